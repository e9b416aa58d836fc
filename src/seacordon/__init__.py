"""Teams of small autonomous boats that surround moving vessels without touching them: simulate, train, compare."""

import lazy_loader

# The names are listed in __init__.pyi and imported on first use, so that the command line starts without JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
