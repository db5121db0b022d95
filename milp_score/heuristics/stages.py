"""Good fits without a proof. Given the seed they are deterministic: no clock limits their work."""

import math
from collections.abc import Iterator

from milp_score.heuristics.effort import STEP_WORK, thorough_work, warm_work, worthwhile_work
from milp_score.heuristics.multistart import MultiStart
from milp_score.heuristics.offsets import refit_offsets
from milp_score.runtime import Engine, Run

_THOROUGH_STEPS = 8
_FIRST_WORK = 1e6


def warm_start(run: Run, most_work: float = math.inf) -> None:
    """Offer a good fit at a small share of the cost of an easy proof."""
    starts, work = MultiStart(run, stream=0), min(warm_work(run.problem), most_work)
    with starts.offering():
        starts.begin(work if starts.selects else min(work, _FIRST_WORK))
        # A fit with few errors is proved quickly in any dimension, so the budget follows them.
        while not starts.finished:
            work = min(work, worthwhile_work(run.problem, starts.leader.errors))
            if 4 * starts.spent > work:
                break
            starts.advance(starts.spent)
        if starts.spent < 0.8 * work:
            starts.advance(0.85 * work - starts.spent)
            starts.polish(0.15 * work)
    refit_offsets(run, work / 4)


class Heuristic(Engine):
    """Continues from the warm start for as long as `method="heuristic"` warrants."""

    def search(self) -> None:
        if self.run.proved:
            return
        starts, work = MultiStart(self.run, stream=1), thorough_work(self.run.problem)
        with starts.offering():
            starts.follow()
            starts.refit(0.4 * work if not starts.selects else 0.05 * work)
        while starts.spent < 0.9 * work and not starts.finished:
            with starts.offering():
                starts.advance(work / _THOROUGH_STEPS)
        with starts.offering():
            starts.polish(0.1 * work)
        refit_offsets(self.run, work)


def improvements(run: Run) -> Iterator[None]:
    """Search for ever, yielding after about 10 ms of work, or the few passes that X allows.

    Each step starts from `run.incumbent`, and polishes it first if someone else has changed it.
    """
    starts = MultiStart(run, stream=2)
    while True:
        run.poll()
        with starts.offering():
            if starts.follow():
                starts.polish(STEP_WORK)
            else:
                starts.advance(STEP_WORK)
        yield
