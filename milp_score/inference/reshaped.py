"""The reshaped bootstrap of Cattaneo, Jansson and Nagasawa."""

import numpy as np

from milp_score.arrays import Floats
from milp_score.inference.boxes import BoxSearch
from milp_score.inference.curvature import Curvature
from milp_score.inference.resampling import Draw, Limits
from milp_score.inference.sample import Sample

# Limiting work, not time, gives the same answer on a busy machine.
_WORK_PER_SECOND = 2e8


class ReshapedBootstrap:
    """Maximises the resample's score, less the sample's, less the estimated quadratic."""

    def __init__(self, sample: Sample, curvature: Curvature) -> None:
        # Rows with equal covariates share a plane, whatever their outcomes.
        _, first, group = np.unique(
            sample.problem.X, axis=0, return_index=True, return_inverse=True
        )
        normals = sample.covariates[first] @ curvature.axes
        lengths = np.linalg.norm(normals, axis=1)
        distances = np.divide(
            -sample.index[first], lengths, out=np.full(len(first), np.inf), where=lengths > 0
        )
        order = np.argsort(np.abs(distances), kind="stable")
        self._plane_of_row = np.argsort(order)[group.ravel()]
        order = order[: np.count_nonzero(lengths)]  # no step moves the other rows
        self._planes = (normals[order] / lengths[order, None]).T, distances[order]
        self._stakes = sample.weights * sample.signs
        self._axes = sample.axes @ curvature.axes
        BoxSearch(*self._planes).maximise(np.zeros(len(order)))  # compile off the clock

    def __call__(self) -> Draw:
        search, rows = BoxSearch(*self._planes), len(self._stakes)

        def draw(rng: np.random.Generator, limits: Limits) -> tuple[Floats, bool]:
            extra_copies = np.bincount(rng.integers(rows, size=rows), minlength=rows) - 1
            gains = np.asarray(np.bincount(self._plane_of_row, extra_copies * self._stakes), float)
            work = limits.seconds * _WORK_PER_SECOND
            point, proved = search.maximise(gains, work, limits.stop.is_set)
            return self._axes @ point, proved

        return draw
