"""Named entity recognition for clinical text."""

import lazy_loader

# The names are listed in __init__.pyi and imported on first use, so --help stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
