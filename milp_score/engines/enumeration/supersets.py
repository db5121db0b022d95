"""Refute whole families of supports at once, through the set of columns that they share.

With few errors a fit on many columns is cheap to refute, and once a strong column is left out, even
all the others together do badly. Safe: a support's fits are among those of any superset, provided
that `bounds` let the other coefficients be 0. A constraint means the same on both, since it takes
the coefficient of a column that is left out as 0.
"""

import math
from collections.abc import Callable, Generator, Sequence

import numpy as np

from milp_score.base import Floats
from milp_score.engines.enumeration.checkpoint import ResumeState
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.model import Problem
from milp_score.runtime import Steps

_LEFT_OUT, _OPTIONAL, _CHOSEN = 0, 1, 2
_KEY = "supersets"
FAMILY = "family-"  # the section of the state for the search of the current family
# Refuting a family may take this much work for each of its supports.
_ALLOWANCE = 500_000


def over_supersets(
    problem: Problem,
    size: int,
    incumbent: Incumbent,
    search: Callable[[Sequence[int], Incumbent], Steps],
    state: ResumeState | None,
) -> Steps:
    """Search every support of `size` groups, branching on whether a group is in it."""
    spec = problem.spec
    stack = [np.full(len(spec.groups), _OPTIONAL)]
    if state is not None:
        saved = state.saved(_KEY)
        if saved is not None and incumbent.cutoff <= saved["limit"]:
            stack[:] = saved["families"]
        state.track(
            _KEY, lambda: {"families": np.array(stack), "limit": np.array(incumbent.cutoff)}
        )

    def finish_family() -> None:
        stack.pop()
        if state is not None:
            state.forget(FAMILY)

    spread = np.append(problem.X.std(axis=0), 0.0)
    while stack and incumbent.cutoff > 0:
        family = stack[-1].copy()
        columns, missing = np.flatnonzero(family), size - int((family == _CHOSEN).sum())
        optional = np.flatnonzero(family == _OPTIONAL)
        if missing in (0, len(optional)):
            yield from search(
                (columns if missing else np.flatnonzero(family == _CHOSEN)).tolist(), incumbent
            )
            finish_family()
            continue
        allowance = _ALLOWANCE * math.comb(len(optional), missing)
        refuted, fit = yield from _try_to_refute(search, columns.tolist(), incumbent, allowance)
        finish_family()
        if not refuted:
            # Leaving out a group that the superset's fit leans on is likeliest to be refuted.
            effect = np.zeros(spec.size) if fit is None else abs(fit) * spread[: spec.size]
            strongest = sorted(optional, key=lambda g: -effect[list(spec.groups[g])].sum())
            for group in strongest[:missing]:
                stack.append(np.where(np.arange(len(family)) == group, _LEFT_OUT, family))
                family[group] = _CHOSEN
            stack.append(family)


def _try_to_refute(
    search: Callable[[Sequence[int], Incumbent], Steps],
    groups: list[int],
    incumbent: Incumbent,
    allowance: int,
) -> Generator[int, None, tuple[bool, Floats | None]]:
    """Say whether no fit on these groups beats the incumbent, and return any found that does."""
    relaxed = Incumbent(lambda: incumbent.cutoff)
    for work in search(groups, relaxed):
        yield work
        allowance -= work
        if relaxed.solution is not None or allowance < 0:
            return False, relaxed.solution
    return relaxed.solution is None and relaxed.bound >= incumbent.cutoff, relaxed.solution
