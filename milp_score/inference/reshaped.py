"""The reshaped bootstrap of Cattaneo, Jansson and Nagasawa."""

import numpy as np

from milp_score.base import Floats
from milp_score.inference.boxes import BoxSearch
from milp_score.inference.curvature import Curvature
from milp_score.inference.resampling import Draw
from milp_score.inference.sample import Sample
from milp_score.runtime import is_dropped

# Limiting work, not time, gives the same answer on a busy machine.
_WORK_PER_SECOND = 2e8
_CHEAP_PROOF = 10**12  # rows to the power of the free coefficients, at most


class ReshapedBootstrap:
    """Maximises the resample's score, less the sample's, less the estimated quadratic."""

    def __init__(self, sample: Sample, curvature: Curvature, prove: bool = False) -> None:
        # Rows with equal covariates share a plane, whatever their outcomes.
        _, first, group = np.unique(
            sample.problem.X, axis=0, return_index=True, return_inverse=True
        )
        normals = curvature.normals[first]
        lengths = np.linalg.norm(normals, axis=1)
        distances = np.divide(
            -sample.index[first], lengths, out=np.full(len(first), np.inf), where=lengths > 0
        )
        order = np.argsort(np.abs(distances), kind="stable")
        self._plane_of_row = np.argsort(order)[group.ravel()]
        order = order[: np.count_nonzero(lengths)]  # no step moves the other rows
        self._planes = (normals[order] / lengths[order, None]).T, distances[order]
        self._is_uneven = 2 * len(first) < sample.rows  # most rows share their plane
        self._stakes = sample.stakes
        self._axes, self._clusters = curvature.axes, sample.clusters
        self._must_prove = prove
        self._may_prove = prove or sample.rows**sample.dimension <= _CHEAP_PROOF
        BoxSearch(*self._planes).maximise(np.zeros(len(order)))  # compile off the clock

    def __call__(self) -> Draw:
        search = BoxSearch(*self._planes, self._is_uneven)

        def draw(rng: np.random.Generator, seconds: float) -> tuple[Floats, bool]:
            extra_copies = self._clusters.copies(rng) - 1
            gains = np.asarray(np.bincount(self._plane_of_row, extra_copies * self._stakes), float)
            work = np.inf if self._must_prove else seconds * _WORK_PER_SECOND
            point, proved = search.maximise(gains, self._may_prove, work, is_dropped)
            return self._axes @ point, proved

        return draw
