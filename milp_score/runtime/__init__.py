"""The state of a running fit, its deadline, and the threads or cluster that work for it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
