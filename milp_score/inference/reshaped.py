"""The reshaped bootstrap of Cattaneo, Jansson and Nagasawa."""

import numpy as np

from milp_score.arrays import Floats
from milp_score.inference.boxes import BoxSearch
from milp_score.inference.curvature import Curvature
from milp_score.inference.resampling import Draw, Limits
from milp_score.inference.sample import Sample

# Limiting work, not time, gives the same answer on a busy machine.
_WORK_PER_SECOND = 2e8
_MOST_PROVED = 4  # free coefficients; with more, a proof takes over ten times the search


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
        self._stakes = sample.weights * sample.signs
        self._axes, self._clusters, self._prove = curvature.axes, sample.clusters, prove
        BoxSearch(*self._planes).maximise(np.zeros(len(order)))  # compile off the clock

    def __call__(self) -> Draw:
        search = BoxSearch(*self._planes)
        prove = self._prove or self._axes.shape[1] <= _MOST_PROVED

        def draw(rng: np.random.Generator, limits: Limits) -> tuple[Floats, bool]:
            extra_copies = self._clusters.copies(rng) - 1
            gains = np.asarray(np.bincount(self._plane_of_row, extra_copies * self._stakes), float)
            work = np.inf if self._prove else limits.seconds * _WORK_PER_SECOND
            point, proved = search.maximise(gains, prove, work, limits.stop.is_set)
            return self._axes @ point, proved

        return draw
