"""Fuzzy models that a person can read, trained on data of any size."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, so `dfuzzy --help` need not wait for numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
