"""Drive the searches over one cone's directions, piece by piece."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import numpy as np

from milp_score.arrays import Array, Floats, Integers
from milp_score.enumeration.boxes import cube_faces, explore_boxes
from milp_score.enumeration.conflicts import NOTHING, branch_on_conflicts
from milp_score.enumeration.flats import flats_within
from milp_score.enumeration.frames import choose_frame
from milp_score.enumeration.goal import Goal, Steps
from milp_score.enumeration.margin import CLEAR, pad_rows, widest_direction
from milp_score.enumeration.workers import PIECE_OVERHEAD, Pipeline, Workers

_FIRST_BUDGET, _LAST_BUDGET = 1_000_000, 10_000_000
_MAX_TAKEN = 512
_CHEAP_RANK = 4


class Regions:
    """Searches over the directions of one set of (d, n) rows, which share the flats they solve.

    With dummies and counts many rows' planes meet in one flat, and no box along it is ever decided.
    Those rows span fewer dimensions, so they are solved on their own, once. Their least count is a
    floor that holds for every direction, and closes the boxes along the flat.
    """

    def __init__(self, rows: Floats, counts: Integers, workers: Workers) -> None:
        self.rows, self.counts, self.workers = rows, counts, workers
        self._solved: dict[bytes, Goal] = {}
        self._floors = np.zeros(0, np.int64)

    def by_boxes(self, goal: Goal, hint: Floats | None, members: Integers | None = None) -> Steps:
        """Bisect boxes; `members` limits the count to some rows."""
        rows = self.rows if members is None else self.rows[:, members]
        members = np.arange(len(self.counts)) if members is None else members
        if not len(members):
            goal.offer(np.eye(1, len(rows))[0], 0)
            return
        axes = np.ascontiguousarray(choose_frame(rows, hint))
        table = pad_rows(np.vstack([axes @ rows, self.counts[members], members]))

        def prepare() -> Callable[..., Any]:
            fixed = self.rows, self.counts, self._floors, axes, table, len(members)
            return partial(explore_boxes, *fixed)

        def settle(boxes: Floats, flat: Integers) -> Steps:
            if len(flat):
                values, radii = boxes[-1, : len(axes)], boxes[-1, len(axes) : 2 * len(axes)]
                coordinates = table[:-2, : len(members)]
                wrong = values @ coordinates + radii @ np.abs(coordinates) < 0
                yield from self._settle_flat(goal, members, members[wrong], flat, len(axes))

        yield from self._drive(goal, cube_faces(len(axes)), prepare, settle, 30 * table.size)

    def by_conflicts(self, goal: Goal, hint: Floats | None) -> Steps:
        """Branch on conflicts."""
        # With the hint's errors last, each conflict tends to use up only one of them.
        wrong = np.zeros(len(self.counts), bool) if hint is None else hint @ self.rows <= 0
        order = np.argsort(wrong, kind="stable")
        fixed = pad_rows(self.rows[:, order]), self.counts[order], int((~wrong).sum()), len(order)
        piece = partial(branch_on_conflicts, *fixed)
        root = np.zeros((1, len(order)), np.int8)
        yield from self._drive(goal, root, lambda: piece, lambda _: iter(()), 0)

    def _drive(
        self,
        goal: Goal,
        roots: Array,
        prepare: Callable[[], Callable[..., Any]],
        settle: Callable[..., Steps],
        least_budget: int,
    ) -> Steps:
        """Hand out open nodes, the newest first, until none is left."""
        pipeline: Pipeline[Any] = Pipeline(self.workers)
        stack, spent = [roots], 0
        while (stack or pipeline) and goal.cutoff > 0:
            budget = max(least_budget, min(_LAST_BUDGET, _FIRST_BUDGET + spent // 64))
            while stack and pipeline.room > 0:
                nodes = _take(stack, len(roots) if spent == 0 else 0)
                pipeline.submit(_run_piece, prepare(), nodes, goal.cutoff, budget)
            cutoff, (nodes, count, direction, undecided, work, *rest) = pipeline.next()
            if count < cutoff:
                goal.offer(direction, count)
            goal.undecided = min(goal.undecided, undecided)
            yield from settle(nodes, *rest)
            if len(nodes):
                stack.append(nodes)
            spent += work + PIECE_OVERHEAD
            yield work + PIECE_OVERHEAD

    def _settle_flat(
        self, goal: Goal, members: Integers, wrong: Integers, undecided: Integers, rank: int
    ) -> Steps:
        """Solve a box's undecided rows alone, and try their best direction just off the flat."""
        charged = np.zeros(len(self.counts), bool)
        charged[wrong] = True
        counted = np.zeros(len(self.counts), bool)
        counted[members] = True
        yield 5 * PIECE_OVERHEAD
        flats = flats_within(self.rows, undecided, rank)
        for flat in flats:
            own = flat.members[counted[flat.members]]
            gap = goal.cutoff - int(self.counts[wrong].sum() - self.counts[own] @ charged[own])
            if gap <= 0 or not 0 < len(own) < len(members):
                continue
            # A cheap flat is solved outright, so that its floor serves boxes with any gap.
            is_cheap = flat.rank <= max(_CHEAP_RANK, rank - 2)
            solved = yield from self._solve_flat(own, NOTHING if is_cheap else gap)
            if solved.bound >= gap:
                return
            if flat is flats[-1] and solved.direction is not None:
                required = counted & ~charged
                required[own] = solved.direction @ self.rows[:, own] > 0
                direction = widest_direction(self.rows, required)[0]
                if direction is not None:
                    errors = direction @ self.rows[:, members] <= CLEAR
                    goal.offer(direction, int(self.counts[members] @ errors))

    def _solve_flat(self, members: Integers, cutoff: int) -> Generator[int, None, Goal]:
        solved = self._solved.get(members.tobytes())
        if solved is None or (solved.direction is None and solved.cutoff < cutoff):
            solved = Goal(lambda: cutoff)
            yield from self.by_boxes(solved, None, members)
            self._solved[members.tobytes()] = solved
            if 0 < solved.bound < NOTHING:
                self._floors = np.concatenate([self._floors, [solved.bound, len(members)], members])
        return solved


def _run_piece(kernel: Callable[..., Any], nodes: Array, cutoff: int, budget: int) -> Any:
    return cutoff, kernel(nodes, cutoff, budget)


def _take(stack: list[Array], at_least: int) -> Array:
    """Remove nodes from the top: many when many are open, so that a piece is worth starting."""
    wanted = max(at_least, min(_MAX_TAKEN, 1 + sum(map(len, stack)) // 8))
    taken = []
    while stack and wanted > 0:
        nodes = stack.pop()
        if len(nodes) > wanted:
            stack.append(nodes[:-wanted])
        taken.append(nodes[-wanted:])
        wanted -= len(nodes)
    return np.concatenate(taken[::-1])
