"""What the players do under a run's solutions, in the terminal and as one page."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
