"""Find sets of rows that cannot all be right. Each gives the cut "one of these is wrong"."""

import numpy as np

from milp_score.arrays import Floats, Integers
from milp_score.enumeration.margin import widest_direction
from milp_score.milp.highs import Watch

_CEILINGS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.9)
_MOST_PER_PASS = 100
_SHUFFLE = 0.1
_VIOLATED = 0.95


def violated_conflicts(
    rows: Floats, walls: Floats, wrong: Floats, rng: np.random.Generator, watch: Watch
) -> list[Integers]:
    """Return conflicts among (d, n) rows, inside the walls, on which `wrong` adds up to under 1.

    Each pass requires the rows whose `wrong` is below a ceiling, and gives up one row of every
    conflict that it meets. An empty conflict means that the walls leave no room.
    """
    n = rows.shape[1]
    stacked = np.hstack([rows, walls])
    found: dict[bytes, Integers] = {}
    for ceiling in _CEILINGS:
        required = np.append(wrong < ceiling, np.ones(walls.shape[1], dtype=bool))
        priority = wrong + _SHUFFLE * rng.random(n)
        for _ in range(_MOST_PER_PASS):
            watch.check()
            conflict = widest_direction(stacked, required)[1]
            if conflict is None:
                break
            conflict = np.sort(conflict[conflict < n])
            if not len(conflict):
                return [conflict]
            if wrong[conflict].sum() < _VIOLATED:
                found[conflict.tobytes()] = conflict
            required[conflict[priority[conflict].argmax()]] = False
    return list(found.values())
