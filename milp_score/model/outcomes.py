"""Which of two labels is positive, and the weights that turn the median into another quantile."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from milp_score.base import Floats, InputError

_YES = {"yes", "y", "true", "ja", "oui", "si", "sí", "+1"}
_NO = {"no", "n", "false", "nein", "nee", "nej", "non", "-1"}
_CHOSEN = _YES | {"chosen", "selected", "picked", "taken", "bought", "purchased", "accepted"}
_CODE = re.compile(r"^[\[(]?\d+[\]).:]?\s+")  # as in "1. Yes", which Stata's numlabel writes


def default_positive(labels: Sequence[Any]) -> Any:
    """Return the later of two labels, unless the first says yes and the second no."""
    first, second = (_CODE.sub("", _folded(label)) for label in labels)
    yes_first = first in _YES and (second in _NO or second.isdigit())
    return labels[0 if yes_first else 1]


def says_chosen(label: Any) -> bool:
    """Say whether a label is a word for the alternative that was chosen."""
    return _CODE.sub("", _folded(label)) in _CHOSEN


def in_order(labels: list[Any], y: Any) -> list[Any]:
    """Order the sorted labels of `y` as its categories are or, if text, whatever their case."""
    dtype: Any = next(iter(y.dtypes)) if hasattr(y, "columns") else getattr(y, "dtype", None)
    if str(dtype).startswith(("category", "Enum")):  # of pandas and of polars
        return sorted(labels, key=list(dtype.categories).index)
    return sorted(labels, key=_folded) if isinstance(labels[0], str) else labels


def matching_label(labels: Sequence[Any], wanted: Any) -> Any:
    """Return the label that `wanted` spells: on a command line, 1 and True are text too."""
    if isinstance(wanted, str) and wanted not in labels:
        for label in labels:
            spellings = [str(label)] if isinstance(label, str) else [str(label), f"{label:g}"]
            if wanted.casefold().removeprefix("+") in map(str.casefold, spellings):
                return label
    return wanted


def quantile_factors(signs: Floats, quantile: float) -> Floats:
    """Return what multiplies each row's weight when this quantile of the latent error is zero.

    The index is then positive exactly where P(positive | x) > 1 - quantile. The factor of 2
    leaves the weights as they were at the median.
    """
    if not (isinstance(quantile, Real) and 0 < float(quantile) < 1):
        raise InputError(f"`quantile` is {quantile!r}; choose a level between 0 and 1.")
    level = float(quantile)
    # Rounding keeps 1 - 0.9 the decimal it stands for, so that the search adds weights exactly.
    return 2 * np.where(signs > 0, level, round(1 - level, 15))


def _folded(label: Any) -> str:
    return str(label).strip().casefold()
