"""The plugin API: a base class for each hook, and what its methods take and give."""

import lazy_loader

# The names are listed in __init__.pyi and imported on first use, so a hook file stays light.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
