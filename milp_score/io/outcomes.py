"""Which outcome is positive, and the weights that turn the median into another quantile."""

from numbers import Real
from typing import Any

import numpy as np

from milp_score.arrays import Floats
from milp_score.errors import InputError
from milp_score.problem import outcome_signs, row_weights


def matching_label(y: Any, wanted: Any) -> Any:
    """Return the label that `wanted` spells: on a command line, 1 and True are text too."""
    _, labels = outcome_signs(y, _rows(y))
    if isinstance(wanted, str) and wanted not in labels:
        for label in labels:
            spellings = [str(label)] if isinstance(label, str) else [str(label), f"{label:g}"]
            if wanted.casefold().removeprefix("+") in map(str.casefold, spellings):
                return label
    return wanted


def quantile_weights(y: Any, quantile: float, weights: Any = None, positive: Any = None) -> Floats:
    """Return the weights of Manski's estimator when this quantile of the latent error is zero.

    The index is then positive exactly where P(positive | x) > 1 - quantile. The factor of 2
    leaves the weights as they were at the median.
    """
    if not (isinstance(quantile, Real) and 0 < float(quantile) < 1):
        raise InputError(f"`quantile` is {quantile!r}; choose a level between 0 and 1.")
    signs, _ = outcome_signs(y, _rows(y), positive)
    level = float(quantile)
    # Rounding keeps 1 - 0.9 the decimal it stands for, so that the search adds weights exactly.
    return row_weights(weights, len(signs)) * 2 * np.where(signs > 0, level, round(1 - level, 15))


def _rows(y: Any) -> int:
    return (*np.shape(y), 0)[0]
