"""The reshaped bootstrap of Cattaneo, Jansson and Nagasawa."""

import numpy as np

from milp_score.base import Floats
from milp_score.inference.annealing import Annealer
from milp_score.inference.boxes import BoxSearch
from milp_score.inference.curvature import Curvature
from milp_score.inference.resampling import Draw
from milp_score.inference.sample import Sample
from milp_score.runtime import is_dropped

# Limiting work, not time, gives the same answer on a busy machine.
_WORK_OF_A_PROOF = 1e8  # about half a second
_CHEAP_PROOF = 10**12  # rows to the power of the free coefficients, at most
_REACH_ROUNDS = 8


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
        reach = _reach(sample, curvature.normals, np.abs(distances)[group.ravel()])
        self._annealer = Annealer(*self._planes, reach)
        self._stakes = sample.stakes
        self._axes, self._clusters = curvature.axes, sample.clusters
        self._work = np.inf if prove else _WORK_OF_A_PROOF
        self._tries_proof = prove or sample.rows**sample.dimension <= _CHEAP_PROOF

    def __call__(self) -> Draw:
        boxes = BoxSearch(*self._planes) if self._tries_proof else None

        def draw(rng: np.random.Generator, _: float) -> tuple[Floats, bool]:
            extra_copies = self._clusters.copies(rng) - 1
            gains = np.asarray(np.bincount(self._plane_of_row, extra_copies * self._stakes), float)
            if boxes is not None:
                point, proved = boxes.maximise(gains, self._work, is_dropped)
                if proved:
                    return self._axes @ point, True
            return self._axes @ self._annealer.maximise(gains, is_dropped), False

        return draw


def _reach(sample: Sample, normals: Floats, distances: Floats) -> float:
    """Return the distance beyond which the quadratic outweighs the noise of all the nearer rows."""
    reach = float(distances[np.isfinite(distances)].max(initial=0))
    for _ in range(_REACH_ROUNDS):
        variance = float(np.sum(sample.weights[distances <= reach] ** 2))
        if sample.clusters.given:
            variance *= max(1.0, *(_clustering(sample, reach * rates) for rates in normals.T))
        reach = (8 * sample.dimension * variance) ** 0.25
    return reach


def _clustering(sample: Sample, shifts: Floats) -> float:
    """Return the factor by which clusters raise the variance of the score's change over a step."""
    changes = sample.stakes * (np.sign(sample.index + shifts) - np.sign(sample.index))
    return float(np.sum(sample.clusters.totals(changes) ** 2) / (changes @ changes or 1))
