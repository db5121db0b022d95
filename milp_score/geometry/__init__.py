"""Cones of rows, coordinates for them, and the test of whether rows can all be right."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
