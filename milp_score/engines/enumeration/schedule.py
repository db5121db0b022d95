"""The `enumerate` method: a proof, with a rising bound and a better answer sought on the side.

The schedule never looks at the time limit or the clock. So a longer run repeats a shorter one and
goes on from there, and cannot end with a weaker bound.
"""

import itertools
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from milp_score import heuristics
from milp_score.base import HalfCounts
from milp_score.engines.enumeration.checkpoint import Checkpoint, ResumeState
from milp_score.engines.enumeration.forecast import Forecast
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.engines.enumeration.recorder import ProofRecorder
from milp_score.engines.enumeration.search import Search, no_tally
from milp_score.heuristics import log_proof_work
from milp_score.runtime import Engine, Run, Steps, Strand, Workers, interleave

# Beyond this rows * columns * min(rows, columns), one linear program would overrun a time limit.
MAX_SIZE = 2e10
_SIDE_SHARE = 1 / 24
_HEURISTIC_STEP = 10_000_000
_SETTLING_WORK = 500_000_000
_COPYING_WORK = 100  # for each entry
_SHORTCUT_WORK = 10_000_000_000
_RESTARTS, _RESTART_WORK = 8, 40_000_000
_DISTANT = 100  # times the work done so far
# Work that nobody waits for: about eight hours, or three years if a checkpoint carries it on.
_HOPELESS, _HOPELESS_WITH_CHECKPOINT = 3e13, 1e17
OUT_OF_REACH = (
    "A proof looks out of reach, so most of the time goes to a better answer and bound. "
    "Fewer columns, or a smaller sparsity, would bring it closer."
)


class Enumeration(Engine):
    """Our own branch-and-bound. A checkpoint is read as soon as this is made."""

    takes = "proof", "checkpoint", "client"

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        path = run.options.checkpoint
        self._checkpoint = None if path is None else Checkpoint(path, run)

    def saving(self) -> AbstractContextManager[None]:
        return super().saving() if self._checkpoint is None else self._checkpoint.saving()

    def search(self) -> None:
        with self.saving():
            enumerate_all(self.run, self._checkpoint)


def enumerate_all(run: Run, checkpoint: Checkpoint | None = None) -> None:
    """Search until the run is proved or out of time."""
    run.begin("enumerate")
    with Workers(run.options.threads, run.poll, run.options.client) as workers:
        scheduler = Scheduler(run, workers, checkpoint)
        for work in interleave(scheduler.strands(), lambda: run.proved or scheduler.ended):
            scheduler.account(work)
            if checkpoint is not None:
                checkpoint.tick()
            run.poll()


class Scheduler:
    """The strands of one run, and its estimate of the work that the proof will take."""

    def __init__(self, run: Run, workers: Workers, checkpoint: Checkpoint | None) -> None:
        self.run = run
        self.search = search = Search(run.problem, workers, lambda: run.incumbent)
        self._state = None if checkpoint is None else checkpoint.state
        # A resumed search has lost the records of what it did before.
        self._recording = run.options.proof is not None and not (checkpoint and checkpoint.resumed)
        self.ended = False
        self.work = self._all_work = 0  # on the proof, and on all strands
        self._forecast = Forecast(run)
        self._proving = search
        self._supports_done = 0
        self._judged: tuple[object, float] = None, 0.0
        self._horizon = (_HOPELESS if checkpoint is None else _HOPELESS_WITH_CHECKPOINT) * max(
            1, workers.cores
        )
        spec, n = run.problem.spec, len(run.problem.X)
        widest = sorted(map(len, spec.groups))[len(spec.groups) - search.largest :]
        size = len(spec.always) + sum(widest)
        self._typical_row = 2 * float(run.problem.counts.mean())
        self._dimension = min(size, n)
        self._too_large = n * size * self._dimension > MAX_SIZE

    def strands(self) -> list[Strand]:
        def share(near: float, distant: float, hopeless: float) -> Callable[[], float]:
            return lambda: hopeless if self.hopeless() else distant if self._distant() else near

        improving = Strand(self._improve(), share(_SIDE_SHARE, _SIDE_SHARE, 1.0), 2e7)
        if self._too_large:
            return [improving]
        bounding = (1 / 2, 1.0) if self.search.supports == 1 else (_SIDE_SHARE, _SIDE_SHARE)
        # A second search copies the rows, which a short proof of many rows should be spared.
        late = max(5e7, _COPYING_WORK * len(self.run.problem.X) * self._dimension / _SIDE_SHARE)
        return [
            Strand(self._prove(), share(1.0, 1.0, 4 * _SIDE_SHARE)),
            Strand(self._raise_bound(), share(_SIDE_SHARE, *bounding), late),
            improving,
            Strand(self._restart(), share(1 / 40, 1 / 8, 1 / 4), _SETTLING_WORK),
        ]

    def account(self, work: int) -> None:
        """Count a step of any strand, and bring the forecast up to date."""
        self._all_work += work
        if self.work > _SETTLING_WORK / 20:
            latest = self._proving.led_by_boxes
            is_whole_proof = self.search.supports == 1 and not self._proving.has_shortcut
            boxes = latest.open_boxes if latest and is_whole_proof else None
            self._forecast.update(boxes, self.work, self._all_work)

    def hopeless(self) -> bool:
        """Say whether the proof seems beyond anyone's patience, and tell the user once."""
        hopeless = self._too_large or self._exceeds(max(self._horizon, _DISTANT * self._all_work))
        if hopeless and (self._too_large or self.work > _SETTLING_WORK / 20):
            self.run.note(OUT_OF_REACH)
        return hopeless

    def _distant(self) -> bool:
        """Say whether the proof has barely begun, so that a stop is likelier than its end."""
        is_settled = self._state is None and self.work > _SETTLING_WORK
        return is_settled and self._exceeds(_DISTANT * self._all_work)

    def _exceeds(self, work: float) -> bool:
        """Say whether the proof seems to need more than this."""
        if self.search.supports == 1 and self._proving.has_shortcut:
            # Its cost has little to do with the dimension. If it is not quick, it may be long.
            return self.work > _SHORTCUT_WORK and self._horizon > work
        state = self.run.errors, self.work > _SETTLING_WORK and self.work
        if state != self._judged[0]:
            self._judged = state, self._log_work_needed()
        return self._judged[1] > math.log10(work)

    def _log_work_needed(self) -> float:
        """Guess log10 of the nanoseconds needed."""
        supports = self.search.supports
        errors = self.run.errors / self._typical_row
        one_support = log_proof_work(self._dimension, len(self.run.problem.X), errors)
        pace = 0.0
        if supports > 1 and self.work > _SETTLING_WORK:
            pace = math.log10(self.work / (1 + self._supports_done))
        return max(one_support, pace + math.log10(supports))

    def _search_below(
        self,
        ceiling: float,
        state: ResumeState | None = None,
        tally: Callable[[int], None] = no_tally,
    ) -> Steps:
        """Look everywhere for a fit below both the ceiling and the best; then prove that bound."""
        run, recorder = self.run, ProofRecorder() if self._recording else None
        incumbent = Incumbent(lambda: int(min(ceiling, run.errors)), lambda fit, _: run.offer(fit))
        search = self.search
        if state is not None or recorder is not None or not search.screens:
            search = search.beside(state, recorder)
        if ceiling == math.inf:
            self._proving = search
        yield from search.everything(incumbent, tally)
        if recorder is not None:
            recorder.finish(search, incumbent.bound)
            if run.record is None or recorder.bound > run.record.bound:
                run.record = recorder
        if incumbent.inexpressible is not None:
            run.inexpressible = incumbent.inexpressible
        run.raise_bound(HalfCounts(incumbent.bound), "enumerate")

    def _prove(self) -> Steps:
        for work in self._search_below(math.inf, self._state, self._tally):
            self.work += work
            yield work
        self.ended = True

    def _tally(self, supports: int) -> None:
        self._supports_done += supports
        if self.search.supports > 1:
            self.run.share_done = self._supports_done / self.search.supports

    def _raise_bound(self) -> Steps:
        """Prove ever higher bounds. Each costs a multiple of the last, so little is repeated."""
        run = self.run
        least_step = max(2, int(self._typical_row / 16))
        step, previous = max(least_step, run.errors // 16), 0
        rounds = itertools.count()
        section = self._state and self._state.section("bound-")
        if self._state is not None:
            if saved := self._state.saved("raising"):
                step, previous = saved["pace"].tolist()
            self._state.track("raising", lambda: {"pace": np.array([step, previous])})
        while run.dual_bound + least_step < run.errors:
            if section is not None and next(rounds):
                section.forget()
            step = min(step, max(least_step, (run.errors - run.dual_bound) // 3))
            spent, before = 0, run.dual_bound
            for work in self._search_below((run.dual_bound + step) // 2 * 2, section):
                spent += work
                yield work
                if step > least_step and spent > 8 * previous + 2e7:
                    break
            else:
                if run.dual_bound == before:
                    return
                step, previous = step * 2 if spent < 1.5 * previous else step, spent
                continue
            step = max(least_step, step // 3)

    def _improve(self) -> Steps:
        fruitless = itertools.count()
        errors = self.run.errors
        for _ in heuristics.improvements(self.run):
            if self.run.errors < errors:
                errors, fruitless = self.run.errors, itertools.count()
            # Steps that find nothing are charged more and more, which leaves the time to the proof.
            yield int(_HEURISTIC_STEP * (1 if self.hopeless() else 1 + next(fruitless) / 16))

    def _restart(self) -> Steps:
        """Repeat the warm start with other seeds, which shows how easily the best fit is found."""
        run = self.run
        for restart in range(1, _RESTARTS + 1):
            yield _RESTART_WORK  # paid in advance, so that a short proof is spared
            seed = run.options.seed + restart
            options = replace(run.options, seed=seed, progress=lambda _: run.poll())
            alone = Run(run.problem, options, run.deadline)
            heuristics.warm_start(alone, _RESTART_WORK)
            if alone.counted:
                run.restart_errors.append(alone.errors)
                run.offer(alone.incumbent)
