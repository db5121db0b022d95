"""Maximise a smooth version of the score."""

from collections.abc import Callable

import numpy as np

from milp_score.base import Floats, InputError
from milp_score.inference.sample import Sample

_MOST_GROWTH = 3.0  # of the index's standard deviation


def climb(
    score: Callable[[Floats], tuple[float, Floats]], sample: Sample, bandwidth: float, bounded: bool
) -> Floats:
    """Return the step to the best of several local maxima of `score`, which gives its gradient.

    The climbs start at the maximum score estimate, the global maximum of the unsmoothed score,
    and one bandwidth to either side of it along each axis. A climb can also gain by inflating
    the free coefficients until nothing is smoothed; such climbs do not count.
    """
    from scipy.optimize import LinearConstraint, minimize

    near = max(1, int(np.sum(np.abs(sample.index) < bandwidth)))

    def loss(position: Floats) -> tuple[float, Floats]:
        value, gradient = score(bandwidth * position)
        return -value / near, -gradient * bandwidth / near

    low, high = sample.admissible.limits
    limited = sample.free & (np.isfinite(low) | np.isfinite(high)) & bounded
    constraints = []
    if limited.any():
        normals = sample.axes[limited] * bandwidth
        lengths = np.linalg.norm(normals, axis=1)
        room = [(end - sample.estimate)[limited] / lengths for end in (low, high)]
        constraints.append(LinearConstraint(normals / lengths[:, None], *room))
    walls, slack = sample.admissible.walls
    lengths = np.linalg.norm(normals := walls @ sample.axes * bandwidth, axis=1)
    # An equation's walls are parallel to every step.
    sizes = np.linalg.norm(np.abs(walls) @ np.abs(sample.axes), axis=1) * bandwidth
    if (met := bounded & (lengths > 1e-9 * sizes)).any():
        unit = normals[met] / lengths[met, None]
        constraints.append(LinearConstraint(unit, ub=slack[met] / lengths[met]))
    axes = np.eye(sample.dimension)
    settings = {"ftol": 1e-12, "maxiter": 300}
    climbs = [
        minimize(loss, start, jac=True, method="SLSQP", constraints=constraints, options=settings)
        for start in (0 * axes[0], *axes, *-axes)
    ]
    widest = _MOST_GROWTH * sample.index.std()
    climbs = [
        found
        for found in climbs
        if (sample.index + sample.covariates @ found.x * bandwidth).std() <= widest
    ]
    if not climbs:
        raise InputError(
            f"At bandwidth {bandwidth:.3g} the smoothed score has no maximum near the fit; narrow "
            "`bandwidth`, or fix a covariate with a stronger effect."
        )
    return bandwidth * min(climbs, key=lambda found: (not found.success, found.fun)).x
