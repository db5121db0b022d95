"""Good fits without a proof. Given the seed they are deterministic: no clock limits their work."""

from collections.abc import Iterator

from milp_score.heuristics.campaign import Campaign
from milp_score.heuristics.effort import STEP_WORK, thorough_work, warm_work, worthwhile_work
from milp_score.run import Run

__all__ = ["improvements", "search_thoroughly", "warm_start"]

_THOROUGH_STEPS = 8
_FIRST_WORK = 1e6


def warm_start(run: Run) -> None:
    """Offer a good fit at a small share of the cost of an easy proof."""
    campaign, work = Campaign(run, stream=0), warm_work(run.problem)
    with campaign.offering():
        campaign.begin(work if campaign.selects else min(work, _FIRST_WORK))
        # A fit with few errors is proved quickly in any dimension, so the budget follows them.
        while not campaign.finished:
            work = min(work, worthwhile_work(run.problem, campaign.leader.errors))
            if 4 * campaign.spent > work:
                break
            campaign.advance(campaign.spent)
        if campaign.spent < 0.8 * work:
            campaign.advance(0.85 * work - campaign.spent)
            campaign.polish(0.15 * work)


def search_thoroughly(run: Run) -> None:
    """Continue from the run's best fit for as long as `method="heuristic"` warrants."""
    if run.proved:
        return
    campaign, work = Campaign(run, stream=1), thorough_work(run.problem)
    with campaign.offering():
        campaign.follow()
        campaign.refit(0.4 * work if not campaign.selects else 0.05 * work)
    while campaign.spent < 0.9 * work and not campaign.finished:
        with campaign.offering():
            campaign.advance(work / _THOROUGH_STEPS)
    with campaign.offering():
        campaign.polish(0.1 * work)


def improvements(run: Run) -> Iterator[None]:
    """Search for ever, yielding after about 10 ms of work, or the few passes that X allows.

    Each step starts from `run.best`, and polishes it first if someone else has changed it.
    """
    campaign = Campaign(run, stream=2)
    while True:
        run.poll()
        with campaign.offering():
            if campaign.follow():
                campaign.polish(STEP_WORK)
            else:
                campaign.advance(STEP_WORK)
        yield
