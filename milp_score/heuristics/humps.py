"""Columns with a *hump* of huge values, such as a missing-value code, which have two scales.

On the scale of its other values, such a column decides all the hump's rows alike. On the scale of
the hump it acts as their dummy. No smooth search gets from one kind of fit to the other.
"""

from dataclasses import replace

import numpy as np

from milp_score.base import Floats
from milp_score.geometry import Scaling

_LEAST_HUMP = 100  # times the column's spread
_LEAST_SHARE, _SAMPLE_ROWS = 0.01, 512


class Humps:
    """The humps of a space's (d, n) rows. `scaling` measures each column by its other values."""

    def __init__(self, scaling: Scaling, rows: Floats) -> None:
        self._scaling, self._heights = scaling, np.ones(len(rows))
        sizes = np.abs(scaling.apply(rows[:, :: 1 + rows.shape[1] // _SAMPLE_ROWS]))
        if sizes.max(initial=0.0) >= _LEAST_HUMP:
            large = np.quantile(sizes, 1 - _LEAST_SHARE, axis=1, method="lower")
            self._heights = np.where(large < _LEAST_HUMP, 1.0, large)
        self._is_humped = self._heights > 1
        self.exist = bool(self._is_humped.any())

    def scaling_near(self, vector: Floats) -> Scaling:
        """Return the scaling that measures a column by its hump if its entry is tiny."""
        terms = np.abs(self._scaling.forward(vector))
        is_tiny = terms * np.sqrt(self._heights) <= terms[~self._is_humped].max(initial=0.0)
        spread = self._scaling.spread * np.where(is_tiny, self._heights, 1.0)
        return replace(self._scaling, spread=spread)

    def redrawn(self, vector: Floats, rng: np.random.Generator) -> Floats:
        """Return a vector with each humped entry drawn anew, on either of its scales."""
        terms = self._scaling.forward(vector)
        size = np.abs(terms[~self._is_humped]).max(initial=0.0) or 1.0
        scales = np.where(rng.random(len(terms)) < 0.5, 1.0, self._heights)
        drawn = 0.3 * size * rng.standard_normal(len(terms)) / scales
        return self._scaling.backward(np.where(self._is_humped, drawn, terms))
