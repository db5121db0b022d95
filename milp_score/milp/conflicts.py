"""Find sets of rows that cannot all be right. Each gives the cut "one of these is wrong"."""

import numpy as np

from milp_score.arrays import Booleans, Floats, Integers
from milp_score.milp.boxes import ROOM, Box
from milp_score.milp.highs import Watch
from milp_score.separation import Conflict, grounds_of, widest_direction

_CEILINGS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.9)
_MOST_PER_PASS = 100
_SHUFFLE = 0.1
_VIOLATED = 0.95


class Separator:
    """Finds conflicts in a box among its open rows, of which the first `data` may be wrong."""

    def __init__(self, box: Box, open_rows: Integers, data: int, watch: Watch) -> None:
        frame, self._data, self._watch = box.view.frame, data, watch
        self._rows = np.hstack([frame.rows[:, open_rows], box.walls()])
        self._doubt = frame.doubt[open_rows]
        grounds, (entries, computed) = grounds_of(frame), frame.source.take(open_rows)
        facts = grounds.facts.take(open_rows, axis=1)
        self._grounds = grounds._replace(entries=entries, computed=computed, facts=facts)
        self._rng = np.random.default_rng(0)

    def violated(self, wrong: Floats) -> list[Integers]:
        """Return conflicts on which `wrong` adds up to under 1.

        Each pass requires the rows whose `wrong` is below a ceiling, and gives up one row of every
        conflict that it meets. An empty conflict means that the walls leave no room.
        """
        found: dict[bytes, Integers] = {}
        for ceiling in _CEILINGS:
            required = np.ones(self._rows.shape[1], dtype=bool)
            required[: self._data] = wrong < ceiling
            priority = wrong + _SHUFFLE * self._rng.random(self._data)
            for _ in range(_MOST_PER_PASS):
                self._watch.check()
                if (conflict := self._conflict(required)) is None:
                    break
                rows = np.sort(conflict.rows[conflict.rows < self._data])
                if not len(rows):
                    return [rows]
                if wrong[rows].sum() < _VIOLATED:
                    found[rows.tobytes()] = rows
                required[rows[priority[rows].argmax()]] = False
        return list(found.values())

    def _conflict(self, required: Booleans) -> Conflict | None:
        """Safe: the box's walls are positive on it, so if they outweigh what is left of the sum and
        the doubts, some row is negative. A conflict without them is confirmed in the data.
        """
        own = len(self._doubt)
        if own < len(required):
            conflict = widest_direction(self._rows, required)[1]
            if conflict is None:
                return None
            rows, shares = conflict.rows, conflict.shares[: len(conflict.rows)]
            is_row = rows < own
            left = (
                np.abs(self._rows[:, rows] @ shares).sum()
                + shares[is_row] @ self._doubt[rows[is_row]]
            )
            if ROOM * shares[~is_row].sum() > left:
                return conflict
            required = np.bincount(rows[is_row], minlength=own) > 0
        return widest_direction(self._rows[:, :own], required, self._grounds)[1]
