"""Drop the selected columns that a sparse fit can do without."""

from milp_score.engines.enumeration import Enumerator
from milp_score.runtime import Run, Workers

_MAX_RECOUNT_WORK = 3e7


def trim_exactly(run: Run) -> None:
    """Leave out each selected group in turn, if some fit on the rest is as good.

    One pass is enough where supports are nested. Under `bounds` that exclude 0 they are not, so
    every drop starts the pass again.
    """
    spec = run.problem.spec
    with Workers(run.options.threads, run.poll, run.options.client) as workers:
        enumerator = Enumerator(run.problem, workers)
        untried = list(spec.groups_of(run.incumbent))
        while untried:
            left_out = untried.pop()
            rest = [group for group in spec.groups_of(run.incumbent) if group != left_out]
            found = enumerator.best_on(rest, lambda: run.errors + 1, enough=run.errors).coefficients
            if found is not None and run.offer(found, ties=True):
                kept = spec.groups_of(run.incumbent)
                untried = [g for g in kept if g in untried or not spec.is_nested]


def trim_quickly(run: Run) -> None:
    """Set each selected group to zero in turn, if that alone costs no error."""
    spec = run.problem.spec
    selected = spec.groups_of(run.incumbent)
    if len(run.problem.X) * len(spec.columns_of(selected)) * len(selected) > _MAX_RECOUNT_WORK:
        return
    for group in selected:
        trimmed = run.incumbent.copy()
        trimmed[list(spec.groups[group])] = 0.0
        run.offer(trimmed, ties=True)
