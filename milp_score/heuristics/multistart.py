"""Share work among supports and values of `fix`, and pass the best fit on to the run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice

import numpy as np

from milp_score.base import Floats
from milp_score.heuristics.effort import quick_work
from milp_score.heuristics.local_search import LocalSearch
from milp_score.heuristics.sigmoid import unit
from milp_score.heuristics.sphere import Sphere
from milp_score.heuristics.stumps import boosted_fit
from milp_score.heuristics.swaps import Swaps
from milp_score.model import Space
from milp_score.runtime import Run

_FIRST_CHOICES = 4  # combinations of the values in `fix` that a first fit tries
_FIRST_SCALES = 3  # and draws of the scales of humped columns
_ROUNDS_PER_COLUMN = 4
_PENALTY = 0.02
_REFUSAL_WORK = 2e5
_REMEMBERED_SUPPORTS = 20_000
_JITTER = 1e-3  # keeps a start off the planes of rows that cancel or have no weight


class MultiStart:
    """Holds the `leader`, the search with the best fit, and counts all the work `spent`.

    `stream` separates the random numbers of searches on the same run.
    """

    def __init__(self, run: Run, stream: int) -> None:
        self.run, self.spec, self.spent = run, run.problem.spec, 0.0
        self.rng = np.random.default_rng([run.options.seed, stream])
        self.selects = bool(self.spec.sparsity and self.spec.groups)
        self._choices = list(self.spec.fixed_choices())
        self._has_other_pins = len(self._choices) > 1 or bool(self.spec.ends_at_zero.any())
        self._leader: LocalSearch | None = None
        self._followed: Floats | None = None
        self._offered: Floats | None = None
        # Supports are compared after equal effort, or the polished leader would always win.
        self._tried: dict[tuple[int, ...], int] = {}
        self._base: LocalSearch  # the fit that swaps start from
        self._base_errors = 0

    def begin(self, work: float) -> None:
        """Fit from the paper's initial estimate, spending about `work`."""
        problem, spec = self.run.problem, self.spec
        columns = spec.always
        if self.selects:
            size = self._swaps.size
            pool = self._swaps.screened(12 + 4 * size)
            exempt = np.isin(np.arange(spec.size), spec.always)
            rounds = _ROUNDS_PER_COLUMN * (2 + size + len(columns))
            start = boosted_fit(problem, spec.columns_of(pool), rounds, self.rng, _PENALTY, exempt)
            columns = self._columns_near(self._swaps.largest(start, pool))
            self.spent += self._swaps.work
        start = boosted_fit(problem, columns, _ROUNDS_PER_COLUMN * len(columns), self.rng)
        choices = self._likely_choices(columns, start)
        effort = quick_work(len(problem.X), len(columns)) if self.selects else work
        if len(choices) > 1:
            effort = min(effort, work / 3 / len(choices))
        elif not self.selects and work > 20 * quick_work(len(problem.X), len(columns)):
            effort = work / 2  # the rest goes to restarts
        fits = [self._fit(columns, fixed, start, effort, keeps_scales=False) for fixed in choices]
        self._lead(min(fits, key=lambda search: search.errors))
        for _ in range(_FIRST_SCALES * self.leader.sphere.humps.exist):
            self._try_other_scales(effort / _FIRST_SCALES)
        if self.selects:
            # Boosting on few rows can miss a column that a fresh selection on all of them finds.
            self._swap(np.zeros(spec.size), timid=True)
            while self.spent < 0.7 * work and self._swap(self._base.coefficients, timid=True):
                pass

    def follow(self) -> bool:
        """Take the lead from the run's best fit, if that is new; say whether it was."""
        best, spec = self.run.incumbent, self.spec
        if best is self._followed:
            return False
        self._followed = best
        columns = spec.columns_of(spec.groups_of(best))
        pinned = spec.pinned_in(best, columns)
        sphere = self._leader.sphere if self._leader else None
        is_other = sphere is None or (tuple(sphere.columns), sphere.pinned) != (columns, pinned)
        if sphere is None or is_other or sphere.humps.exist:
            sphere = self._sphere(columns, pinned, best)
        self._lead(LocalSearch(sphere, sphere.direction(best), self.rng))
        return True

    def polish(self, work: float) -> None:
        """Search close to the leader's fit."""
        leader = self.leader
        before = leader.spent
        leader.wander(leader.best, work, heat=0.7)
        if leader.spent == before and not leader.perfect:  # too many columns to walk
            leader.descend(leader.best, work, widest=0.05)
        self.spent += max(work, leader.spent - before)

    def refit(self, work: float) -> None:
        """Anneal the leader's fit from a wide bandwidth, in one slow descent."""
        before = self.leader.spent
        self.leader.descend(self.leader.best, work, widest=0.7)
        self.spent += self.leader.spent - before

    def advance(self, work: float) -> None:
        """Spend about `work` on other basins, supports and values of `fix`."""
        until, sphere = self.spent + work, self.leader.sphere
        effort = min(work, 4 * quick_work(len(self.run.problem.X), len(sphere.columns)))
        if sphere.dimension > 12 and not self.selects:
            effort = work  # here one slow cooling beats several fast ones
        while self.spent < until and not self.finished:
            self.run.poll()
            if self.selects and (self.leader.perfect or self.rng.random() < 0.85):
                self._swap(self._base.coefficients, timid=False)
            elif self._has_other_pins and (self.leader.perfect or self.rng.random() < 0.25):
                columns = self.leader.sphere.columns
                pins = self._random_pins(columns)
                if not self._has_fits(columns, pins):
                    self.spent += _REFUSAL_WORK
                    continue
                self._challenge(pins, self.leader.coefficients, effort)
            elif self.leader.sphere.humps.exist and self.rng.random() < 0.5:
                self._try_other_scales(effort)
            else:
                before = self.leader.spent
                self.leader.explore(effort)
                self.spent += self.leader.spent - before

    @property
    def finished(self) -> bool:
        """Whether the leader is known to be unbeatable."""
        only_sphere = not (self.selects or self._has_other_pins)
        return self.leader.errors <= self.run.dual_bound or (only_sphere and self.leader.perfect)

    @contextmanager
    def offering(self) -> Iterator[None]:
        """Offer the leader's fit afterwards, also when the time limit or Ctrl-C ends the search."""
        try:
            yield
        finally:
            leader = self._leader
            if leader and leader.errors < self.run.errors and leader.best is not self._offered:
                self._offered = leader.best
                self.run.offer(leader.coefficients)
                self._followed = self.run.incumbent

    @property
    def leader(self) -> LocalSearch:
        assert self._leader is not None, "call `begin` or `follow` first"
        return self._leader

    @cached_property
    def _swaps(self) -> Swaps:
        return Swaps(self.run.problem, self.rng, self.run.poll)

    def _random_pins(self, columns: Sequence[int]) -> dict[int, float]:
        """Draw values for `fix`, and put some coefficients exactly on a bound of 0.

        There, a row with no other entries costs half, which may beat the side that is allowed.
        """
        share = self.rng.uniform(-0.3, 1.0)
        zeros = {j: 0.0 for j in columns if self.spec.ends_at_zero[j] and self.rng.random() < share}
        return self._choices[self.rng.integers(len(self._choices))] | zeros

    def _has_fits(self, columns: Sequence[int], fixed: Mapping[int, float]) -> bool:
        return self.spec.face(columns, self.spec.pins(columns, fixed)) is not None

    def _columns_near(self, groups: Sequence[int]) -> tuple[int, ...]:
        """Return the entries of a support that has a fit, with what it can of these groups."""
        spec = self.spec
        known = spec.groups_of(self.run.incumbent)
        for preferred in (groups, [*known, *groups]):
            columns = spec.columns_of(spec.within_sparsity(preferred))
            if any(self._has_fits(columns, fixed) for fixed in self._choices):
                return columns
        return spec.columns_of(known)

    def _likely_choices(self, columns: Sequence[int], start: Floats) -> list[dict[int, float]]:
        """Return the values of `fix` whose signs agree best with a fit, of those that have one."""

        def agreement(fixed: Mapping[int, float]) -> float:
            return float(sum(np.sign(value) * np.sign(start[j]) for j, value in fixed.items()))

        ranked = sorted(self._choices, key=agreement, reverse=True)
        return list(islice(filter(partial(self._has_fits, columns), ranked), _FIRST_CHOICES))

    def _sphere(
        self, columns: Sequence[int], fixed: Mapping[int, float], near: Floats | None
    ) -> Sphere:
        space = Space(self.run.problem, columns, self.spec.pins(columns, fixed))
        sphere = Sphere(space, near, self.rng, self.run.poll)
        self.spent += sphere.work
        return sphere

    def _fit(
        self,
        columns: Sequence[int],
        fixed: Mapping[int, float],
        start: Floats,
        work: float,
        widest: float = 1.0,
        keeps_scales: bool = True,
    ) -> LocalSearch:
        sphere = self._sphere(columns, fixed, start if keeps_scales else None)
        jitter = _JITTER * unit(self.rng.standard_normal(sphere.dimension))
        search = LocalSearch(sphere, unit(sphere.direction(start) + jitter), self.rng)
        self._leader = self._leader or search  # so that a time limit finds something to offer
        search.descend(search.best, work, widest)
        self.spent += search.spent
        if len(self._tried) >= _REMEMBERED_SUPPORTS:
            self._tried.clear()
        self._tried[tuple(columns)] = search.errors
        return search

    def _try_other_scales(self, work: float) -> None:
        sphere = self.leader.sphere
        self._challenge(sphere.pinned, sphere.on_other_scales(self.leader.best, self.rng), work)

    def _challenge(self, fixed: Mapping[int, float], start: Floats, work: float) -> None:
        """Fit the leader's columns afresh, and hand over the lead if that does better."""
        rival = self._fit(self.leader.sphere.columns, fixed, start, work)
        if rival.errors < self.leader.errors:
            self._lead(rival)

    def _lead(self, search: LocalSearch) -> None:
        self._leader = self._base = search
        self._base_errors = self._tried.get(tuple(search.sphere.columns), search.errors)

    def _swap(self, origin: Floats, timid: bool) -> bool:
        """Fit one support near that of `origin`; say whether it became the base.

        A timid swap takes the model's advice, and others disturb it first.
        """
        bandwidth = 0.3 if timid else 2 ** self.rng.uniform(-4.5, -0.5)
        groups, start = self._proposal(origin, bandwidth, timid)
        columns = self._columns_near(groups)
        if columns in self._tried and (timid or self.rng.random() < 0.8):
            return False
        fixed: dict[int, float] | None = {j: self._base.sphere.pinned[j] for j in self.spec.fixed}
        if self._has_other_pins and not timid and self.rng.random() < 0.5:
            fixed = None if self.rng.random() < 0.5 else self._random_pins(columns)
        if fixed is None or not self._has_fits(columns, fixed):
            fixed = self._likely_choices(columns, start)[0]
        effort = quick_work(len(self.run.problem.X), len(columns))
        rival = self._fit(columns, fixed, start, effort, widest=min(1.0, 2 * bandwidth))
        errors, row = rival.errors, 2 * rival.sphere.typical_count
        slack = 0.0 if timid else 0.25 * (errors * row) ** 0.5 * self.rng.exponential(0.5)
        if errors > self._base_errors + slack:
            if self.rng.random() < 0.05:
                self._lead(self.leader)
            return False
        self._base, self._base_errors = rival, errors
        rank = self._tried.get(tuple(self.leader.sphere.columns), self.leader.errors)
        if not timid and errors <= rank + row:
            rival.wander(rival.best, 3 * effort)
            self.spent += 3 * effort
        if rival.errors <= self.leader.errors:
            self._leader = rival
        return True

    def _proposal(self, start: Floats, bandwidth: float, timid: bool) -> tuple[list[int], Floats]:
        spec, rng, swaps = self.spec, self.rng, self._swaps
        self.spent += swaps.work
        if timid:
            return swaps.propose(start, bandwidth)
        chosen = rng.permutation(spec.groups_of(start)).astype(int).tolist()
        if rng.random() < 0.6:  # the weakest leave first
            chosen = swaps.largest(start, chosen)[::-1]
        leaving = min(len(chosen), int(rng.geometric(0.5)) - 1)
        if rng.random() < (0.3 if len(spec.groups) < 20 * swaps.size < 200 else 0.05):
            # Few rows or binding bounds can make the true score unlike any smooth model of it.
            staying = chosen[max(1, leaving) :]
            room = swaps.size - len(staying)
            if spec.fixed and rng.random() < 0.3:  # `bounds` may keep an idle column from 0
                room = int(rng.integers(room))
            return list({*staying, *rng.integers(len(spec.groups), size=room).tolist()}), start
        banned = chosen[: min(leaving, len(spec.groups) - swaps.size)]
        return swaps.propose(start, bandwidth, rng.uniform(0.05, 0.7), banned)
