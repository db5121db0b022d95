"""Good fits without a proof."""

import itertools
from collections.abc import Iterator

import numpy as np

from milp_score.heuristics.frame import Frame
from milp_score.heuristics.search import Search
from milp_score.heuristics.start import boosted_fit
from milp_score.run import Run


def warm_start(run: Run) -> None:
    """Offer a good fit at a small share of the cost of an easy proof."""
    problem, spec = run.problem, run.problem.spec
    rng = np.random.default_rng(run.options.seed)
    columns = spec.always
    start = np.zeros(spec.size)
    if spec.sparsity is not None:
        start = boosted_fit(problem, range(spec.size), 10 + 4 * spec.sparsity, rng, 0.01)
        sizes = np.abs(start[: problem.X.shape[1]]) * problem.X.std(axis=0)
        ranked = np.argsort([-sizes[list(group)].sum() for group in spec.groups])
        columns = spec.columns_of(ranked[: spec.sparsity])
    start = boosted_fit(problem, columns, 4 * len(columns), rng)
    work = min(2e8, 1.5e5 * 3.0 ** min(10, max(0, len(columns) - 3)) * (1 + len(problem.X) / 3000))
    for fixed in itertools.islice(spec.fixed_choices(), 16):
        frame = Frame(problem, columns, fixed, rng, run.poll)
        search = Search(frame, frame.direction(start), rng)
        search.walk(search.anneal(search.best, work / 4), work)
        if search.errors < run.errors:
            run.offer(frame.coefficients(search.best))


def search_thoroughly(run: Run) -> None:
    """Continue from the run's best fit for as long as `method="heuristic"` warrants."""


def improvements(run: Run) -> Iterator[None]:
    """Search on for ever, yielding after each step."""
    while True:
        run.poll()
        yield
