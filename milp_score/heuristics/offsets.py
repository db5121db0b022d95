"""A random walk on the slopes alone, in which each level of a fixed effect gets its best offset."""

import numpy as np

from milp_score.base import Floats
from milp_score.geometry import effects_around
from milp_score.heuristics.sigmoid import unit
from milp_score.model import match_pairs, room_for
from milp_score.runtime import Run

_MOST_SLOPES = 30
_STEPS = np.geomspace(0.01, 1.0, 7)  # as angles between whitened slopes


def refit_offsets(run: Run, work: float) -> None:
    """Improve the incumbent with about this much work, if its columns hold many levels."""
    effects = None if run.proved else effects_around(run.problem, run.incumbent, _MOST_SLOPES)
    if effects is None:
        return
    space, room, r = effects.cone.space, room_for(effects.levels), effects.slopes
    to_slopes, rng = np.linalg.inv(effects.metric), np.random.default_rng(run.options.seed)

    def errors_at(point: Floats) -> int:
        corners = np.tile(np.append(to_slopes @ point, np.zeros(r)), (r, 1))
        return match_pairs(effects.levels, corners, room)[2]

    best = effects.metric @ np.delete(space.vector(run.incumbent), effects.offsets)
    least = errors_at(best := unit(best + 1e-9 * rng.standard_normal(r)))
    try:
        for _ in range(min(100 * (r - 1) ** 2, int(work / len(room.order) / (50 + r * r)))):
            run.poll()
            point = unit(best + rng.choice(_STEPS) * rng.standard_normal(r) / np.sqrt(r))
            if (errors := errors_at(point)) <= least:
                best, least = point, errors
    finally:
        run.offer(space.coefficients(effects.cell(to_slopes @ best).vector))
