"""Cross-validation, searches, and the comparison of classifiers."""

import lazy_loader

# The names in __init__.pyi load on first use, so a process that only fits another library's
# model starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
