"""The two searches over one cone's directions, and the flats that they solve on the way."""

from collections.abc import Generator
from typing import Any

import numpy as np

from milp_score.arrays import Array, Floats, Integers
from milp_score.enumeration.boxes import cube_faces, explore_boxes
from milp_score.enumeration.conflicts import NOTHING, branch_on_conflicts
from milp_score.enumeration.flats import flats_within
from milp_score.enumeration.frames import choose_frame, longest_component
from milp_score.enumeration.frontier import Frontier, Outcome
from milp_score.enumeration.goal import Goal, Steps
from milp_score.enumeration.ledger import Ledger, State, fingerprint
from milp_score.enumeration.margin import CLEAR, pad_rows, widest_direction
from milp_score.enumeration.transcript import Lemma, joined
from milp_score.enumeration.workers import PIECE_OVERHEAD, Shared, Workers

_CHEAP_RANK = 4


class Regions:
    """Searches over the directions of one set of (d, n) rows.

    With dummies and counts many rows' planes meet in one flat, and no box along it is ever decided.
    Those rows span fewer dimensions, so they are solved on their own, once. Their least count is a
    floor that holds for every direction, and closes the boxes along the flat.

    When `recording`, `lemmas` proves each floor, and `conclusion` the best bound on all rows.
    """

    def __init__(
        self,
        rows: Floats,
        counts: Integers,
        workers: Workers,
        ledger: Ledger | None = None,
        recording: bool = False,
    ) -> None:
        self.rows, self.counts, self.workers = rows, counts, workers
        self.lemmas: list[Lemma] = []
        self.conclusion: Lemma | None = None
        self.overflowed = False
        self._ledger, self._recording = ledger, recording
        self._solved: dict[bytes, Goal] = {}
        self._floors = np.zeros(0, np.int64)
        self.key = "" if ledger is None else fingerprint(rows, counts)
        if ledger is not None:
            self._floors = (ledger.saved(self.key) or {}).get("floors", self._floors)
            ledger.track(self.key, lambda: {"floors": self._floors})

    def by_boxes(self, goal: Goal, hint: Floats | None, members: Integers | None = None) -> Steps:
        """Bisect boxes; `members` limits the count to some rows."""
        rows = self.rows if members is None else self.rows[:, members]
        numbers = np.arange(len(self.counts)) if members is None else members
        if not len(numbers):
            goal.offer(np.eye(1, len(rows))[0], 0)
            return
        key = self._key("boxes", numbers)
        start = self._resume(key, goal)
        axes = start["layout"] if start else np.ascontiguousarray(choose_frame(rows, hint))
        frontier = self._frontier(
            key, goal, start["nodes"] if start else cube_faces(len(axes)), axes
        )
        table = pad_rows(np.vstack([axes @ rows, self.counts[numbers], numbers]))
        shared = Shared(
            (self.rows, self.counts, axes, longest_component(axes), table, len(numbers))
        )

        def settle(outcome: Outcome) -> Steps:
            if outcome.flat is not None and len(outcome.flat):
                centre, radii = outcome.open_nodes[-1, : 2 * len(axes)].reshape(2, -1)
                coordinates = table[:-2, : len(numbers)]
                wrong = numbers[centre @ coordinates + radii @ np.abs(coordinates) < 0]
                yield from self._settle_flat(goal, numbers, wrong, outcome.flat, len(axes))

        yield from frontier.drive(
            self.workers, lambda: (_box_piece, shared, self._floors), settle, 30 * table.size
        )
        self._conclude(frontier, members, axes)
        if members is not None and self._ledger is not None:
            self._ledger.forget(key)

    def by_conflicts(self, goal: Goal, hint: Floats | None) -> Steps:
        """Branch on conflicts."""
        key = self._key("conflicts", self.counts[:0])
        start = self._resume(key, goal)
        # With the hint's errors last, each conflict tends to use up only one of them.
        wrong = np.zeros(len(self.counts), bool) if hint is None else hint @ self.rows <= 0
        wrong = start["layout"] if start else wrong
        order = np.argsort(wrong, kind="stable")
        roots = start["nodes"] if start else np.zeros((1, len(order)), np.int8)
        frontier = self._frontier(key, goal, roots, wrong)
        rows = pad_rows(self.rows[:, order])
        shared = Shared((rows, self.counts[order], order, int((~wrong).sum()), len(order)))
        yield from frontier.drive(self.workers, lambda: (_conflict_piece, shared))
        self._conclude(frontier, None, None)

    def _key(self, kind: str, numbers: Integers) -> str:
        return "" if self._ledger is None else f"{self.key}-{kind}-{fingerprint(numbers)}"

    def _resume(self, key: str, goal: Goal) -> State | None:
        """Return a saved search, if what it has closed is closed for this goal too."""
        saved = None if self._ledger is None else self._ledger.saved(key)
        if saved is None:
            return None
        cutoff, count, undecided = saved["counts"].tolist()
        if len(saved["direction"]):
            goal.offer(saved["direction"], count)
        if goal.cutoff > cutoff:
            return None
        goal.undecided = min(goal.undecided, undecided)
        return saved

    def _frontier(self, key: str, goal: Goal, roots: Array, layout: Array) -> Frontier:
        frontier = Frontier(roots, goal, self._recording)

        def state() -> State:
            return {
                "nodes": frontier.open_nodes(),
                "layout": layout,
                "counts": np.array([goal.cutoff, goal.count, goal.undecided]),
                "direction": np.zeros(0) if goal.direction is None else goal.direction,
            }

        if self._ledger is not None:
            self._ledger.track(key, state)
        return frontier

    def _conclude(self, frontier: Frontier, members: Integers | None, axes: Floats | None) -> None:
        bound = frontier.goal.bound
        if not 0 < bound < NOTHING:
            return
        if members is not None:
            self._floors = np.concatenate([self._floors, [bound, len(members)], members])
        if self._recording and not frontier.parts:
            self.overflowed = True
        elif self._recording:
            lemma = Lemma(members, bound, axes, joined(frontier.parts))
            if members is not None:
                self.lemmas.append(lemma)
            elif self.conclusion is None or bound > self.conclusion.floor:
                self.conclusion = lemma

    def _settle_flat(
        self, goal: Goal, members: Integers, wrong: Integers, undecided: Integers, rank: int
    ) -> Steps:
        """Solve the flats behind a stalled box, and try their best direction just off the flat."""
        charged, counted = np.zeros((2, len(self.counts)), bool)
        charged[wrong] = counted[members] = True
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
        return solved


# Plain functions travel to a cluster by name, so its workers use their own compiled kernels.
def _box_piece(shared: tuple[Any, ...], *arguments: Any) -> Outcome:
    return Outcome(*explore_boxes(*shared, *arguments))


def _conflict_piece(shared: tuple[Any, ...], *arguments: Any) -> Outcome:
    return Outcome(*branch_on_conflicts(*shared, *arguments))
