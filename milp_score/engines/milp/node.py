"""The model of one support on one box: relax, recount, and cut off false answers."""

from collections.abc import Sequence

import numpy as np

from milp_score.base import RELAXED_MARGIN, Booleans, Floats, Integers
from milp_score.engines.milp.boxes import ROOM, Box, Signs, View
from milp_score.engines.milp.branching import HighsRun
from milp_score.engines.milp.formulation import BigM, Wall
from milp_score.engines.milp.highs import Solver, Start, poll
from milp_score.engines.milp.pieces import Brief
from milp_score.geometry import Conflict, cell_at, decide, express, grounds_of, widest_direction

_MOST_ROUNDS = 30
_STALL = 0.05  # a round of cuts must close this share of the gap that it leaves
_CEILINGS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.9)
_MOST_PER_PASS = 100
_SHUFFLE = 0.1
_VIOLATED = 0.95


class BoxedModel:
    """Raises `bound` and lowers `errors`, both in half-counts, until they meet.

    The model counts a row on the plane as right, so its bound is valid and its answers are claims.
    """

    def __init__(self, box: Box, signs: Signs, bound: int, brief: Brief) -> None:
        self.box, self.signs, self.brief, self.counts = box, signs, brief, box.view.counts
        self.errors: int = brief.errors
        self.bound, self.nodes = bound, 0
        self.undecided = False  # rounding kept HiGHS or a recount from an answer
        is_data = signs.open < box.view.data_rows
        self.open, open_walls = signs.open[is_data], signs.open[~is_data]
        self._separator = Separator(box, signs.open, len(self.open))
        self._position = np.full(len(signs.wrong), -1)
        self._position[self.open] = np.arange(len(self.open))
        self._cuts: list[Integers] = []  # as positions in `open`
        self._relaxed = np.zeros(len(self.open))
        self._may_start = len(self.counts) == len(box.view.cone.counts)
        rows, scale = box.view.frame.rows, brief.units.scale
        margin = -RELAXED_MARGIN - box.view.frame.doubt[signs.open].max()
        walls = [Wall(rows[:, i], margin) for i in open_walls]
        costs, constant = 2 * self.counts[self.open] / scale, signs.errors / scale
        self._data = BigM(rows[:, self.open], costs, box.low, box.high, margin, constant, walls)
        self._solver = Solver(self._data, brief.watch)
        self._wrong = self._solver.columns(self._solver.model.wrong)

    @property
    def closed(self) -> bool:
        return self.bound >= self.errors

    @property
    def gap(self) -> float:
        """The distance from the bound to the incumbent, in rows of average weight."""
        return (self.errors - self.bound) / (2 * self.counts[self.open].mean())

    def add_conflicts(self, conflicts: Sequence[Integers]) -> None:
        """Add conflicts among the cone's rows: a wrong row meets one, and a right row leaves it."""
        places = (self._position[rows] for rows in conflicts if not self.signs.wrong[rows].any())
        self._add([place[place >= 0] for place in places])

    def binding_conflicts(self) -> list[Integers]:
        """Return the conflicts that hold up the last relaxation, as rows of the cone."""
        return [self.open[cut] for cut in self._cuts if self._relaxed[cut].sum() < 1.01]

    def tighten(self) -> None:
        """Add conflicts that the linear relaxation violates, while they raise it fast enough."""
        previous = -np.inf
        for _ in range(_MOST_ROUNDS):
            answer = self._noted(self._solver.relax(self._limit))
            if answer.values is None:
                return
            self._relaxed = answer.values[self._wrong]
            if answer.bound - previous < _STALL * (self._limit - answer.bound):
                return
            previous = answer.bound
            if not (cuts := self._separator.violated(self._relaxed)):
                self._recount(self._relaxed < 0.5)
                return
            self._add(cuts)

    def branch(self, nodes: int) -> None:
        """Let HiGHS branch, and start it again after each answer that it gives."""
        while not (self.closed or self.undecided) and self.nodes < nodes:
            answer = self._solver.search(self._limit, nodes - self.nodes, self._start())
            self.undecided = self._noted(answer).failed
            if answer.values is None:
                return
            right = answer.values[self._wrong] < 0.5
            before = self.errors
            if cuts := self._separator.violated((~right).astype(float)):
                self._add(cuts)
                self.tighten()
            elif not self._recount(right):
                self.undecided = True
            elif self.errors == before <= self._claimed(right):
                # HiGHS's tolerances made this answer look better than it is.
                self._solver.forbid(self._wrong[~right], self._wrong[:0])
                self._may_start = False

    @property
    def _limit(self) -> float:
        step = 2 - (self.errors - self.signs.errors) % 2  # a wrong row costs two half-counts
        return self.brief.units.limit(self.errors, step)

    def _noted(self, answer: HighsRun) -> HighsRun:
        self.nodes += answer.nodes
        bound = self.errors
        if answer.bound < np.inf:
            bound = self.brief.units.bound(answer.bound)
            bound += (bound - self.signs.errors) % 2
        self.bound = max(self.bound, bound)
        return answer

    def _add(self, cuts: list[Integers]) -> None:
        self._cuts += cuts
        self._solver.require([self._wrong[cut] for cut in cuts])

    def _claimed(self, right: Booleans) -> int:
        return self.signs.errors + 2 * int(self.counts[self.open[~right]].sum())

    def _recount(self, right: Booleans) -> bool:
        """Turn the rows claimed right into a fit or a conflict, and say whether that worked."""
        required = ~self.signs.wrong
        required[self.open] = right
        conflict, self.errors = realise_claim(self.box.view, required, self.errors, self.brief)
        if conflict is not None:
            self.add_conflicts([conflict])
        return conflict is not None or self.errors <= self._claimed(right)

    def _start(self) -> Start:
        """Return the incumbent as a solution of this model, if it is one."""
        if not self._may_start:
            return None
        view, best = self.box.view, self.brief.fits[-1] if self.brief.fits else self.brief.incumbent
        b = self.box.point(view.cone.space.vector(best))
        if b is None:
            return None
        errors = view.offset + 2 * view.cone.count(cell_at(view.frame, b).right)
        return self._data.solution(b) if errors <= self.errors else None


def realise_claim(
    view: View, required: Booleans, errors: int, brief: Brief
) -> tuple[Integers | None, int]:
    """Return a conflict among the required rows, if any, and the fewest errors now known.

    The fit that gets them all right goes to the brief if it beats `errors`.
    """
    cone = view.cone
    found = decide(cone.frame, view.in_cone(required), poll)
    if isinstance(found, Conflict):
        return np.flatnonzero(np.isin(view.kept, found.rows)), errors
    if found is None:
        return None, errors
    if (fewer := cone.half_counts(cone.count(found.right))) < errors:
        coefficients, holds = express(cone, found, poll)
        (brief.fits if holds else brief.inexpressible).append(coefficients)
    return None, min(errors, fewer)


class Separator:
    """Finds conflicts in a box among its open rows, of which the first `data` may be wrong."""

    def __init__(self, box: Box, open_rows: Integers, data: int) -> None:
        frame, self._data = box.view.frame, data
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
                poll()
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
            left = np.abs(self._rows[:, rows] @ shares).sum()
            doubts = shares[is_row] @ self._doubt[rows[is_row]]
            if ROOM * shares[~is_row].sum() > left + doubts:
                return conflict
            required = np.bincount(rows[is_row], minlength=own) > 0
        return widest_direction(self._rows[:, :own], required, self._grounds)[1]
