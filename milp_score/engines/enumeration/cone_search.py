"""The two searches over one cone's directions, and the smaller problems solved on the way."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from milp_score.base import Array, Booleans, Floats, Integers
from milp_score.engines.enumeration.box_axes import box_axes
from milp_score.engines.enumeration.boxes import cube_faces, explore_boxes
from milp_score.engines.enumeration.checkpoint import ResumeState, State, fingerprint
from milp_score.engines.enumeration.conflicts import (
    BLOCKED,
    INFINITE_COUNT,
    WRONG,
    branch_on_conflicts,
)
from milp_score.engines.enumeration.costs import pairs_pay, suits_boxes
from milp_score.engines.enumeration.forecast import OpenBoxes
from milp_score.engines.enumeration.frontier import Frontier, PieceResult, joined
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.engines.enumeration.opposites import room_for_pairs
from milp_score.geometry import (
    NEARNESS,
    Cell,
    Cone,
    Conflict,
    Flat,
    Frame,
    Grounds,
    can_decide,
    cell_at,
    checked_relations,
    decide,
    decide_exactly,
    flats_within,
    focused_frame,
    frame_of,
    grounds_of,
    in_frame,
    levelled,
    pad_rows,
    widest_direction,
)
from milp_score.proof import BY_CONFLICTS_ALONE
from milp_score.runtime import PIECE_OVERHEAD, Shared, Steps, Workers

_CHEAP_RANK = 4
_FEW_ROWS = 3  # per dimension
_FEW_TO_TURN = 1000  # so few rows on a circle take less time to search than to turn
_EXACT_WORK = 5_000_000
NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Subset:
    """Some of a cone's rows: its *members*, and then a *fence* of rows that must be right."""

    numbers: Integers
    counts: Integers
    members: int
    frame: Frame


@dataclass(frozen=True, eq=False)
class Lemma:
    """Wherever the `fence` rows are right, the errors among `members` count at least `floor`.

    With neither, it is about all rows. `kind` is a rank, for a tree of boxes, or else names what
    `records` hold. `integers` and `reals` set the scene for them; docs/proof-format.md has each.
    """

    members: Integers
    fence: Integers
    floor: int
    kind: int
    integers: list[Integers]
    reals: list[Floats]
    records: Integers


class ConeSearch:
    """Searches over the directions of one cone. An incumbent is a `Cell` of the rows searched.

    With dummies and counts many rows' planes meet in one flat, and no box along it is ever decided.
    Those rows are solved on their own, once, in a frame of their own. Their least count is a
    *floor* that holds for every direction, and closes the boxes along the flat. Where the planes
    only nearly meet, or rounding blocks a box, a fence confines that search to the box's vicinity.

    When `recording`, `lemmas` proves each floor, and `conclusion` the best bound on all rows.
    """

    def __init__(
        self,
        cone: Cone,
        workers: Workers,
        state: ResumeState | None = None,
        recording: bool = False,
    ) -> None:
        self.cone, self.workers = cone, workers
        self.lemmas: list[Lemma] = []
        self.conclusion: Lemma | None = None
        self.overflowed = False
        self.open_boxes: OpenBoxes | None = None  # of the whole cone, for the forecast
        self._state, self._recording = state, recording
        self._solved: dict[tuple[bytes, int], Incumbent] = {}
        self._floors = np.zeros(0, np.int64)
        self._box_work = 0
        self.key = ""
        if state is not None:
            # The key leaves out the rows' own bits, which may differ on another machine.
            pinned = np.array([cone.space.pinned.get(j, np.inf) for j in cone.space.columns])
            self.key = fingerprint(np.array(cone.space.columns), pinned, cone.twins, cone.counts)
            self._floors = (state.saved(self.key) or {}).get("floors", self._floors)
            state.track(self.key, lambda: {"floors": self._floors})

    def by_boxes(
        self, incumbent: Incumbent, hint: Floats | None, subset: Subset | None = None
    ) -> Steps:
        """Bisect boxes. `hint` is a vector near the optimum."""
        part = subset or self.whole()
        key = self.key_of("boxes", part.numbers, part.counts)
        start = self.resume(key, incumbent)
        frame = _saved_frame(part.frame, start) if start else self._box_frame(part, hint, incumbent)
        roots = start["nodes"] if start else cube_faces(frame.rank).copy()
        cell = partial(cell_at, frame)
        frontier = self.frontier(key, incumbent, roots, cell, lambda: _frame_state(frame))

        def is_paired() -> bool:
            return pairs_pay(frame, self._box_work)

        if subset is None:
            self.open_boxes = OpenBoxes(frontier, frame.rows, part.counts, is_paired)
        table = pad_rows(np.vstack([frame.rows, part.counts, part.numbers, frame.doubt]))
        shared = Shared((self.cone.counts, self._grounds(part, frame), table, len(part.numbers)))

        def settle(outcome: PieceResult) -> Steps:
            centre, radii = outcome.open_nodes[-1, : 2 * frame.rank].reshape(2, -1)
            return self._settle_box(incumbent, part, frame, centre, radii, outcome.stuck == BLOCKED)

        def piece() -> tuple[Any, ...]:
            return _box_piece, shared, is_paired(), self._floors

        for work in frontier.drive(self.workers, piece, settle, 30 * table.size):
            self._box_work += work
            yield work
        dependent, weights = (frame.relations or (NO_ROWS, np.zeros(0)))[:2]
        self.conclude(key, frontier, subset, frame.rank, [dependent], [frame.axes, weights])

    def by_conflicts(
        self, incumbent: Incumbent, hint: Floats | None, subset: Subset | None = None
    ) -> Steps:
        """Branch on conflicts."""
        part = subset or self.whole()
        key, frame = self.key_of("conflicts", part.numbers, part.counts), part.frame
        start = self.resume(key, incumbent)
        # With the hint's errors last, each conflict tends to use up only one of them.
        wrong = np.zeros(len(part.counts), bool) if hint is None else hint @ frame.source[0] <= 0
        wrong = start["layout"] if start else wrong
        order = np.argsort(wrong, kind="stable")
        roots = start["nodes"] if start else np.zeros((1, len(order)), np.int8)
        cell = partial(cell_at, frame)
        frontier = self.frontier(key, incumbent, roots, cell, lambda: {"layout": wrong})
        rows = pad_rows(frame.rows[:, order]), part.counts[order], part.numbers[order]
        grounds = self._grounds(part, frame)
        shared = Shared((*rows, int((~wrong).sum()), len(order), grounds, can_decide(frame)))
        known = np.zeros(0)

        def settle(outcome: PieceResult) -> Steps:
            nonlocal known
            places = np.argsort(order)
            required = outcome.open_nodes[-1, places] != WRONG
            found = decide_exactly(frame, required, self.workers.poll)
            if isinstance(found, Cell):
                incumbent.offer(found, int(part.counts @ ~found.right))
            else:
                known = np.concatenate([known, [len(found.rows)], places[found.rows], found.shares])
            yield _EXACT_WORK

        yield from frontier.drive(self.workers, lambda: (_conflict_piece, shared, known), settle)
        self.conclude(key, frontier, subset, BY_CONFLICTS_ALONE, [], [])

    def keep(self, conclusion: Lemma) -> None:
        """Take a lemma about all rows as the conclusion, if it shows more."""
        if self.conclusion is None or conclusion.floor > self.conclusion.floor:
            self.conclusion = conclusion

    def whole(self) -> Subset:
        counts = self.cone.counts
        return Subset(np.arange(len(counts)), counts, len(counts), self.cone.frame)

    def _box_frame(self, part: Subset, hint: Floats | None, incumbent: Incumbent) -> Frame:
        if part.frame.rank <= 2 and len(part.counts) < _FEW_TO_TURN:
            return part.frame
        frame = levelled(
            part.frame, part.counts < self.cone.space.problem.heavy, 2 * part.frame.rank
        )
        pole = None if hint is None else frame.point(hint)
        return frame.turned(box_axes(frame.rows, pole, incumbent.cutoff / part.counts.min()))

    def _grounds(self, part: Subset, frame: Frame) -> Grounds:
        """Return a frame's grounds, indexed by the rows' numbers in the cone."""
        own = grounds_of(frame)
        if part.frame.source is self.cone.rows:
            return own
        facts = np.zeros((len(own.facts), len(self.cone.counts)))
        facts[:, part.numbers] = own.facts
        entries, computed = self.cone.rows
        return own._replace(entries=entries, computed=computed, facts=facts)

    def key_of(self, kind: str, *inputs: Integers) -> str:
        """Return the name of a search in the saved state."""
        if self._state is None:
            return ""
        return f"{self.key}-{kind}-{fingerprint(*inputs)}"

    def resume(self, key: str, incumbent: Incumbent) -> State | None:
        """Return a saved search, if what it has closed is closed for this incumbent too."""
        saved = None if self._state is None else self._state.saved(key)
        if saved is None:
            return None
        cutoff, count, undecided = saved["counts"].tolist()
        if "right" in saved:
            incumbent.offer(Cell(saved["vector"], saved["right"]), count)
        if incumbent.cutoff > cutoff:
            return None
        incumbent.undecided = min(incumbent.undecided, undecided)
        return saved

    def frontier(
        self,
        key: str,
        incumbent: Incumbent,
        roots: Array,
        solution: Callable[[Floats], Cell],
        layout: Callable[[], State],
    ) -> Frontier:
        """Return the open nodes of a new search, which checkpoints save with its `layout`."""
        frontier = Frontier(roots, incumbent, solution, self._recording)

        def snapshot() -> State:
            counts = np.array([incumbent.cutoff, incumbent.count, incumbent.undecided])
            best = {} if incumbent.solution is None else incumbent.solution._asdict()
            return {"nodes": frontier.open_nodes(), "counts": counts} | layout() | best

        if self._state is not None:
            self._state.track(key, snapshot)
        return frontier

    def conclude(
        self,
        key: str,
        frontier: Frontier,
        subset: Subset | None,
        kind: int,
        integers: list[Integers],
        reals: list[Floats],
    ) -> None:
        """Keep the floor of a finished search, and its lemma if a proof is being recorded."""
        bound, members, fence = frontier.incumbent.bound, NO_ROWS, NO_ROWS
        if subset is not None and self._state is not None:
            self._state.forget(key)
        if not 0 < bound < INFINITE_COUNT:
            return
        if subset is not None:
            members, fence = np.split(subset.numbers, [subset.members])
            places = [fence + len(self.cone.counts), members]
            self._floors = np.concatenate([self._floors, [bound, len(subset.numbers)], *places])
        if self._recording and not frontier.parts:
            self.overflowed = True
        elif self._recording:
            lemma = Lemma(members, fence, bound, kind, integers, reals, joined(frontier.parts))
            if subset is not None:
                self.lemmas.append(lemma)
            else:
                self.keep(lemma)

    def _settle_box(
        self,
        incumbent: Incumbent,
        part: Subset,
        frame: Frame,
        centre: Floats,
        radii: Floats,
        blocked: bool,
    ) -> Steps:
        """Find a floor that closes a box, or a better direction."""
        values, reach = centre @ frame.rows, radii @ np.abs(frame.rows) + 2 * frame.doubt
        wrong, right = values < -reach, values > reach
        undecided = np.flatnonzero(~wrong & ~right)
        yield 5 * PIECE_OVERHEAD
        if not blocked:
            flats, is_exact = flats_within(frame.rows, undecided, NEARNESS * radii.max())
            closed = yield from self._settle_flats(incumbent, part, frame, wrong, flats, is_exact)
            blocked = not (closed or is_exact)
        if blocked:
            yield from self._fence_in(incumbent, part, frame, wrong, right)

    def _settle_flats(
        self,
        incumbent: Incumbent,
        part: Subset,
        frame: Frame,
        wrong: Booleans,
        flats: list[Flat],
        is_exact: bool,
    ) -> Generator[int, None, bool]:
        """Solve the flats behind a stalled box, and say if a floor closes it."""
        for flat in flats:
            own = flat.members
            gap = incumbent.cutoff - int(part.counts @ wrong - part.counts[own] @ wrong[own])
            if gap <= 0 or not 0 < len(own) < len(wrong):
                continue
            # A cheap flat is solved outright, so that its floor serves boxes with any gap.
            is_cheap = is_exact and flat.rank <= max(_CHEAP_RANK, frame.rank - 2)
            solved = yield from self.solve(part, own, own[:0], INFINITE_COUNT if is_cheap else gap)
            if solved.bound >= gap:
                return True
            if flat is flats[-1] and solved.solution is not None:  # try just off the flat
                required = ~wrong
                required[own] = np.isin(part.numbers[own], solved.solution)
                point = widest_direction(frame.rows, required)[0]
                if point is not None:
                    cell = cell_at(frame, point)
                    incumbent.offer(cell, int(part.counts @ ~cell.right))
        return False

    def _fence_in(
        self, incumbent: Incumbent, part: Subset, frame: Frame, wrong: Booleans, right: Booleans
    ) -> Steps:
        """Solve a box's undecided rows, inside more and more of the rows that are right on it.

        Safe: the fenced region holds the box. It ends when a floor closes the box, or when the
        best cell of those rows agrees with all the right ones, which makes it the box's best.
        """
        undecided, fence = np.flatnonzero(~wrong & ~right), np.zeros(0, np.int64)
        while (gap := incumbent.cutoff - int(part.counts @ wrong)) > 0:
            solved = yield from self.solve(part, undecided, fence, gap)
            if solved.bound >= gap or solved.solution is None:
                return
            required = right | np.isin(part.numbers, solved.solution)
            outside = np.setdiff1d(np.flatnonzero(right), fence)
            found = decide(frame, required, self.workers.poll)
            if isinstance(found, Conflict) and not np.isin(found.rows, outside).any():
                found = decide_exactly(frame, required, self.workers.poll)
            yield 10 * PIECE_OVERHEAD
            if isinstance(found, Cell):
                incumbent.offer(found, int(part.counts @ ~found.right))
            if not (isinstance(found, Conflict) and np.isin(found.rows, outside).any()):
                return
            fence = np.union1d(fence, np.intersect1d(found.rows, outside))

    def solve(
        self,
        part: Subset,
        members: Integers,
        fence: Integers,
        cutoff: int,
        hint: Floats | None = None,
    ) -> Generator[int, None, Incumbent]:
        """Solve some rows of a subset. The solution is the numbers of those that are right."""
        heavy, focused = self.cone.space.problem.heavy, len(fence) > 0
        is_heavy = part.counts[members] >= heavy
        members, fence = members[~is_heavy], np.append(members[is_heavy], fence)
        numbers, cutoff = part.numbers[np.append(members, fence)], min(cutoff, heavy)
        solved = self._solved.get(key := (numbers.tobytes(), len(members)))
        if solved is not None and (solved.solution is not None or solved.cutoff >= cutoff):
            return solved
        solved, rows = Incumbent(lambda: cutoff), self.cone.rows.take(numbers)
        frame = focused_frame(rows, len(members)) if focused else frame_of(rows, is_flat=True)
        counts = np.append(part.counts[members], np.full(len(fence), heavy))
        is_large = _FEW_ROWS * frame.rank < len(numbers) < len(part.numbers)
        search = self.by_boxes if is_large and suits_boxes(frame) else self.by_conflicts
        yield from search(solved, hint, Subset(numbers, counts, len(members), frame))
        if solved.solution is not None:
            solved.solution = numbers[solved.solution.right]
        self._solved[key] = solved
        return solved


def _frame_state(frame: Frame) -> State:
    if frame.relations is None:
        return {"axes": frame.axes}
    return {"axes": frame.axes, "dependent": frame.relations[0], "weights": frame.relations[1]}


def _saved_frame(frame: Frame, state: State) -> Frame:
    relations = None
    if "dependent" in state:
        relations = checked_relations(frame.source, state["dependent"], state["weights"])
    return in_frame(frame.source, state["axes"], relations)


# Plain functions travel to a cluster by name, so its workers use their own compiled kernels.
def _box_piece(shared: tuple[Any, ...], with_pairs: bool, *arguments: Any) -> PieceResult:
    counts, grounds, table, n = shared
    pairing = room_for_pairs(len(table), n) if with_pairs else None
    return PieceResult(*explore_boxes(counts, grounds, table, n, pairing, *arguments))


def _conflict_piece(shared: tuple[Any, ...], *arguments: Any) -> PieceResult:
    return PieceResult(*branch_on_conflicts(*shared, *arguments))
