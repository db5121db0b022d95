"""Summaries of a result, as text, HTML, LaTeX and a data frame."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
