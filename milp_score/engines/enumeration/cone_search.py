"""The two searches over one cone's directions, and the smaller problems solved on the way."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from milp_score.base import Array, Floats, Integers
from milp_score.engines.enumeration.box_axes import box_axes
from milp_score.engines.enumeration.boxes import cube_faces, explore_boxes
from milp_score.engines.enumeration.checkpoint import ResumeState, State, fingerprint
from milp_score.engines.enumeration.conflicts import (
    BLOCKED,
    INFINITE_COUNT,
    WRONG,
    branch_on_conflicts,
)
from milp_score.engines.enumeration.costs import Shares, pairs_pay, subset_shares, suits_boxes
from milp_score.engines.enumeration.forecast import OpenBoxes
from milp_score.engines.enumeration.frontier import Frontier, PieceResult, joined
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.engines.enumeration.opposites import room_for_pairs
from milp_score.engines.enumeration.race import Race
from milp_score.engines.enumeration.stalls import Stalls
from milp_score.geometry import (
    Cell,
    Cone,
    Frame,
    Grounds,
    can_decide,
    cell_at,
    checked_relations,
    decide_exactly,
    focused_frame,
    frame_of,
    grounds_of,
    in_frame,
    levelled,
    pad_rows,
)
from milp_score.proof import BY_CONFLICTS_ALONE
from milp_score.runtime import Shared, Steps, Strand, Workers

_FEW_ROWS = 3  # per dimension
_FEW_TO_TURN = 1000  # so few rows on a circle take less time to search than to turn
_EXACT_WORK, _SETUP_WORK = 2_000_000, 400_000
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
        heavy, solve = self.cone.space.problem.heavy, partial(self.solve, part)
        stalls = Stalls(
            incumbent, frame, part.numbers, part.counts, heavy, solve, self.workers.poll
        )

        def settle(outcome: PieceResult) -> Steps:
            centre, radii = outcome.open_nodes[-1, : 2 * frame.rank].reshape(2, -1)
            return stalls.settle(centre, radii, outcome.stuck == BLOCKED)

        def piece() -> tuple[Any, ...]:
            return _box_piece, shared, is_paired(), self._floors

        for work in frontier.drive(self.workers, piece, settle, 30 * table.size):
            self._box_work += work
            yield work
        dependent, weights = (frame.relations or (NO_ROWS, np.zeros(0)))[:2]
        self.conclude(frontier, subset, frame.rank, [dependent], [frame.axes, weights])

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
        self.conclude(frontier, subset, BY_CONFLICTS_ALONE, [], [])

    def strands(
        self,
        race: Race,
        shares: Callable[[], Shares],
        subset: Subset | None = None,
        with_boxes: bool = True,
    ) -> dict[str, Strand]:
        """Enter boxes, where they suit, and conflicts in a race, with these shares of the work."""
        boxes = race.enter(partial(self.by_boxes, subset=subset))
        conflicts = race.enter(partial(self.by_conflicts, subset=subset))
        strands = {
            "boxes": Strand(boxes, lambda: shares()[0]),
            "conflicts": Strand(conflicts, lambda: shares()[1]),
        }
        if not (with_boxes and suits_boxes((subset or self.cone).frame)):
            del strands["boxes"]
        return strands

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
        frontier: Frontier,
        subset: Subset | None,
        kind: int,
        integers: list[Integers],
        reals: list[Floats],
    ) -> None:
        """Keep the floor of a finished search, and its lemma if a proof is being recorded."""
        bound, members, fence = frontier.incumbent.bound, NO_ROWS, NO_ROWS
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
        subset, race = Subset(numbers, counts, len(members), frame), Race(solved, hint)
        shares = subset_shares(counts, len(members), frame.rank)
        is_large = _FEW_ROWS * frame.rank < len(numbers) < len(part.numbers)
        strands = self.strands(race, lambda: shares(solved.cutoff), subset, is_large)
        yield _SETUP_WORK
        yield from race.run(list(strands.values()))
        if self._state is not None:
            for kind in strands:
                self._state.forget(self.key_of(kind, numbers, counts))
        solved.undecided = race.undecided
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
