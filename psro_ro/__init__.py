"""PSRO and JPSRO with generalized response objectives.

The examples in docstrings assume `import numpy as np` and `from psro_ro import *`.
"""

import lazy_loader

# The names are listed in __init__.pyi, and imported on first use to keep start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
