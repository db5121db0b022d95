"""Search a whole problem: every support, every cone of it, by whichever branching suits."""

import itertools
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import cached_property, partial
from weakref import WeakValueDictionary

import numpy as np

from milp_score.base import Count, Floats, HalfCounts
from milp_score.engines.enumeration.checkpoint import ResumeState, fingerprint
from milp_score.engines.enumeration.cone_search import ConeSearch
from milp_score.engines.enumeration.conflicts import INFINITE_COUNT
from milp_score.engines.enumeration.costs import branching_shares, is_discrete, typical_error
from milp_score.engines.enumeration.fallback import Fallback
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.engines.enumeration.race import Race
from milp_score.engines.enumeration.screen_data import Screen
from milp_score.engines.enumeration.shortcuts import shortcut_for
from milp_score.engines.enumeration.supersets import FAMILY, over_supersets
from milp_score.engines.enumeration.supports import Support, over_supports
from milp_score.geometry import Cell, Cone, express, make_cone
from milp_score.model import Problem, spaces_of
from milp_score.runtime import Shared, Steps, Strand, Workers, interleave, is_dropped

_SETUP_WORK = 300_000
_WALK_SHARE = 0.25
_BESIDE_SHORTCUT, _FRAME_WORK = 1 / 8, 2

Recorder = Callable[[Support, Cone, ConeSearch], None]


def no_tally(supports: int) -> None:
    """Ignore a report of progress."""


class Search:
    """Exact searches of one problem. An incumbent is a coefficient vector with half-counts.

    `hint` gives the best fit so far. With a `state` the search can be resumed. A `recorder` makes
    it record proofs, and is shown each cone once that is finished.
    """

    def __init__(
        self,
        problem: Problem,
        workers: Workers,
        hint: Callable[[], Floats | None] = lambda: None,
        state: ResumeState | None = None,
        recorder: Recorder | None = None,
    ) -> None:
        self._state, self._recorder = state, recorder
        self.problem, self.workers, self._hint = problem, workers, hint
        # A trial leaves no record, so a proof does without it.
        self._trial = Shared(partial(_refutes, problem)) if recorder is None else None
        spec, self.sizes = problem.spec, problem.spec.sizes
        self.largest = self.sizes[-1]
        self.screens = any(0 < size < len(spec.groups) for size in self.sizes)
        self.supports = sum(math.comb(len(spec.groups), size) for size in self.sizes)
        # Of the latest cone: whether it has a shortcut, and its search if boxes lead the rest.
        self.has_shortcut = False
        self.led_by_boxes: ConeSearch | None = None
        self._cones = WeakValueDictionary[tuple[Support, int], Cone]()

    def beside(self, state: ResumeState | None, recorder: Recorder | None) -> "Search":
        """Return another search, which shares with this one any cone that both are on."""
        other = Search(self.problem, self.workers, self._hint, state, recorder)
        other._cones = self._cones
        return other

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.problem, self.largest, plain=self._recorder is not None)

    def everything(self, incumbent: Incumbent, tally: Callable[[int], None] = no_tally) -> Steps:
        """Search all admissible fits. `tally` hears how many more supports are done."""
        spec, hint = self.problem.spec, self._hint()
        if self._state is not None:
            # A finished support is never searched again, so what it left undecided must be kept.
            if saved := self._state.saved("undecided"):
                incumbent.undecided = min(incumbent.undecided, int(saved["bound"]))
            self._state.track("undecided", lambda: {"bound": np.array(incumbent.undecided)})
        # The best fit so far is the likeliest to improve, which helps to refute the rest.
        first = None if hint is None else spec.groups_of(hint)
        if first is None or len(first) not in self.sizes or self.supports == 1:
            first = None
        else:
            yield from self.support(first, incumbent)

        def visit(support: Support) -> Steps:
            if support != first:
                keys = yield from self.support(support, incumbent)
                # The walk through the supports remembers that this one is done. The best fit's
                # support is kept, because a resumed search begins with it.
                best = self._hint()
                is_best = best is not None and spec.groups_of(best) == support
                if self._state is not None and 0 < len(support) < len(spec.groups) and not is_best:
                    for key in keys:
                        self._state.forget(key)

        walk = itertools.chain.from_iterable(
            self.each_support(size, lambda: incumbent.cutoff, visit, tally) for size in self.sizes
        )
        if not self._supersets_may_pay(incumbent):
            yield from walk
            return
        section = self._state and self._state.section(FAMILY)
        plain = Search(self.problem, self.workers, self._hint, section)
        families = over_supersets(self.problem, self.largest, incumbent, plain.support, self._state)
        strands = [Strand(walk, lambda: _WALK_SHARE), Strand(families, lambda: 1.0)]
        yield from interleave(strands, lambda: any(strand.ended for strand in strands))

    def _supersets_may_pay(self, incumbent: Incumbent) -> bool:
        """Say whether to try `over_supersets`, whose reasoning a proof cannot hold."""
        problem, size = self.problem, self.largest
        if self._recorder is not None or len(self.sizes) > 1 or not self.screens:
            return False
        if problem.spec.ancestors:  # its families hold supports that break the hierarchy
            return False
        errors = incumbent.cutoff / 2 / problem.counts.mean()
        return size >= 5 and len(problem.spec.groups) <= 5 * size and errors <= size + 3

    def each_support(
        self,
        size: int,
        limit: Callable[[], int],
        visit: Callable[[Support], Steps],
        tally: Callable[[int], None] = no_tally,
    ) -> Steps:
        """Visit every support of `size` groups that may hold a fit with under `limit()`."""
        if size in (0, len(self.problem.spec.groups)):
            yield from visit(tuple(range(size)))
            tally(1)
        else:
            yield from over_supports(
                self.screen, size, limit, visit, self.workers, tally, self._state, self._trial
            )

    def support(
        self, support: Sequence[int], incumbent: Incumbent
    ) -> Generator[int, None, list[str]]:
        """Search the fits that use these groups at most; return their cones' keys in the state."""
        spec, hint = self.problem.spec, self._hint()
        inside = hint is not None and set(spec.groups_of(hint)) <= set(support)
        keys, recording = [], self._recorder is not None
        for cone in self._cones_of(tuple(support)):
            # A cone's key names its columns and rows, which two faces can share.
            face = _face_name(cone)
            state = self._state and self._state.section(face)
            cone_search = ConeSearch(cone, self.workers, state, recording)
            if incumbent.cutoff > cone.offset:
                yield from self.cone(cone, incumbent, hint if inside else None, cone_search)
            if self._recorder is not None:
                self._recorder(tuple(support), cone, cone_search)
            keys.append(face + cone_search.key)
            yield _SETUP_WORK + 20 * cone.rows.entries.size
        return keys

    def _cones_of(self, support: Support) -> Iterator[Cone]:
        spaces = spaces_of(self.problem, self.problem.spec.columns_of(support))
        for number, space in enumerate(spaces):
            cone = self._cones.get((support, number)) or make_cone(space)
            yield self._cones.setdefault((support, number), cone)

    def cone(
        self,
        cone: Cone,
        incumbent: Incumbent,
        hint: Floats | None,
        cone_search: ConeSearch | None = None,
    ) -> Steps:
        """Search one cone, which may have more walls than the problem gave it."""
        cone_search = cone_search or ConeSearch(cone, self.workers)

        def report(cell: Cell, count: int) -> None:
            errors = cone.half_counts(Count(count))
            coefficients, holds = express(cone, cell, self.workers.poll)
            if holds:
                incumbent.offer(coefficients, errors)
            elif errors < incumbent.undecided:
                incumbent.undecided, incumbent.inexpressible = errors, coefficients

        def cutoff() -> Count:
            return cone.cutoff(HalfCounts(incumbent.cutoff))

        inner = Incumbent(cutoff, report)
        vector = None if hint is None else cone.space.vector(hint)
        race, shortcut = Race(inner, vector), shortcut_for(cone_search)

        def general() -> Steps:
            typical, rank = typical_error(cone, vector), cone.frame.rank
            discrete = rank > 5 and is_discrete(self.problem, cone.space.columns)

            def shares() -> tuple[float, float]:
                return branching_shares(rank, inner.cutoff / typical, discrete)

            self.led_by_boxes = cone_search if shares()[0] > shares()[1] else None
            strands = list(cone_search.strands(race, shares).values())
            if shortcut is None:
                fallback, first = Fallback(cone_search), strands[0]
                strands.append(Strand(race.enter(fallback), lambda: fallback.share(first.used)))
            yield from race.run(strands)

        steps = general()
        if shortcut is not None:
            # The general searches begin late, since their frame alone is costly with many levels.
            late = _FRAME_WORK * cone.rows.entries.size * cone.space.dimension / _BESIDE_SHORTCUT
            hedge = Strand(steps, lambda: _BESIDE_SHORTCUT, late)
            steps = race.run([Strand(race.enter(shortcut), lambda: 1.0), hedge])
        self.has_shortcut = shortcut is not None
        yield from steps
        if race.undecided < min(inner.cutoff, INFINITE_COUNT):
            incumbent.undecided = min(incumbent.undecided, cone.half_counts(Count(race.undecided)))
        # Where float64 cannot express the best cell, another may be as good, or at least better.
        blurred = cone.blurred() if inner.count < cutoff() else cone
        if blurred is not cone and (blurred.rows.computed != cone.rows.computed).any():
            for work in self.cone(blurred, incumbent, hint):
                yield work
                if cutoff() <= inner.count:
                    break


def _face_name(cone: Cone) -> str:
    equations = (*cone.space.equations, *cone.space.sides.items())
    return f"face-{fingerprint(np.array(repr(equations)))}-" if equations else ""


def _refutes(problem: Problem, support: Support, limit: int, budget: int) -> tuple[bool, int]:
    """Search one support inside a piece; see `supports.Trial`."""
    incumbent, work = Incumbent(lambda: limit), 0
    for step in Search(problem, Workers(1, lambda: None)).support(support, incumbent):
        work += step
        if work > budget or incumbent.bound < limit or is_dropped():
            return False, work
    return incumbent.bound >= limit, work
