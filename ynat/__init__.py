"""The Y-navigation task, its choice models, and the means to fit and compare them."""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi load on first use, so that `ynat --help` doesn't wait for NumPy and pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
