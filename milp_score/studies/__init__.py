"""Simulation studies that run in parallel, survive a kill, and report their sampling error."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
