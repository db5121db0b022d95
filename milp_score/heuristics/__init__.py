"""Good fits without a proof."""

from milp_score.run import Run


def warm_start(run: Run) -> None:
    """Offer a good fit at a small share of the cost of an easy proof."""


def search_thoroughly(run: Run) -> None:
    """Continue from the run's best fit for as long as `method="heuristic"` warrants."""
