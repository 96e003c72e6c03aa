"""An evaluation harness for dependency parsing. `__init__.pyi` lists its public names."""

import lazy_loader

# Each name is imported at its first use, since every command and plug-in imports this package.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
