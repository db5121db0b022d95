"""The format of a proof and its checker, which shares no code with presolve or the engines."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
