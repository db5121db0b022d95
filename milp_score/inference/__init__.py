"""Confidence intervals that are valid at the maximum score estimator's cube-root rate."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
