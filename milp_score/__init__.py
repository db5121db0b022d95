"""Manski's maximum score estimator and its best-subset version, computed exactly."""

import lazy_loader

# Names load on first use, since Pyomo, pandas and scikit-learn take longer to import than most
# fits. In each folder, `__init__.pyi` lists all that other folders may use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
