"""modelgen compiles SymPy models of mechanics into fast C extensions."""

import lazy_loader as _lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi load on first use, so that a generated module never imports SymPy.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
