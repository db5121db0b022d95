"""The paper's estimators as published, and logistic baselines. None of them proves anything."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
