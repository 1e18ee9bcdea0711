"""Pools of diverse learned attack-graph strategies (Wang and Wellman 2024, section 6)."""

import lazy_loader

# The names are listed in __init__.pyi, and imported on first use to keep start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
