"""`select`: the best model of a size, its ties and rivals, and which columns it cannot spare."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from milp_score.model import Column, Result, Status, blurred_ties, whole_number
from milp_score.selection import text
from milp_score.selection.models import Model, model_of, selected_names
from milp_score.selection.ranking import Ranking
from milp_score.selection.restricted import RestrictedFits
from milp_score.selection.theorem import TheoremCheck, decide
from milp_score.selection.truth import Truth, read_truth
from milp_score.solving import Analysis, Budget

if TYPE_CHECKING:
    import pandas as pd

_FIT_SHARE_BESIDE_THEOREM = 0.4
_TIES_SHARE, _NEXT_SHARE = 0.8, 0.5


@dataclass(frozen=True, eq=False)
class Omission:
    """The best model without one chosen column, or one chosen group."""

    names: tuple[str, ...]
    best: Model
    needed: bool | None  # whether every optimal model has it; None if the bounds overlap

    def to_dict(self) -> dict[str, Any]:
        return {"columns": self.names, "needed": self.needed, "best": self.best.to_dict()}


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Analysis):
    """What `select` returns."""

    fit: Result
    tied: tuple[Model, ...]  # the optimal models that contain no smaller optimal one
    ties_cut: bool  # whether more than `max_ties` exist
    ties_complete: bool  # if not, `tied` holds only what was found in time
    next_best: tuple[Model, ...]  # each has fewer errors than all of its own subsets
    next_best_complete: bool
    margin: float | None  # to the best model that contains no tied one; infinite if none exists
    without: tuple[Omission, ...]
    theorem: TheoremCheck | None

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each tied and next best model."""
        import pandas as pd

        rows = [
            (model.names, model.errors, model.errors - self.fit.errors, model in self.tied)
            for model in (*self.tied, *self.next_best)
        ]
        return pd.DataFrame(rows, columns=["columns", "errors", "excess", "tied"])

    __str__ = text.selection_text


def select(
    X: Any,
    y: Any = None,
    sparsity: int | None = None,
    *,
    next_best: int = 5,
    max_ties: int = 20,
    true_support: Iterable[Column] | None = None,
    beta_true: Any = None,
    pair: Sequence[Iterable[Column]] | None = None,
    constants: Mapping[str, float] | None = None,
    **arguments: Any,
) -> Selection:
    """Find the best model with at most `sparsity` columns, and how firmly the data chose it.

    Args:
        X, y: Covariates and outcomes, or a table and a formula as for `solve_table`.
        next_best: How many models to list after the tied ones.
        max_ties: How many tied models to list.
        true_support, beta_true, pair, constants: With them, `check_theorem` is run as well.
        arguments: Those of `solve` or `solve_table`. `time_limit` covers the whole analysis.

    Warns:
        UnprovedWarning: Some part ended without a proof.
    """
    next_best = whole_number(next_best, "next_best", minimum=0)
    max_ties = whole_number(max_ties, "max_ties", minimum=1)
    budget = Budget.of(X, y, {"sparsity": sparsity, **arguments})
    fits, given = RestrictedFits(budget), (true_support, beta_true, pair, constants)
    truth = None if all(value is None for value in given) else read_truth(fits.problem, *given)
    return budget.conduct("The selection", _selection, fits, truth, next_best, max_ties)


def _selection(
    fits: RestrictedFits, truth: Truth | None, next_best: int, max_ties: int
) -> Selection:
    problem = fits.problem
    fit = fits.fit(1.0 if truth is None else _FIT_SHARE_BESIDE_THEOREM)
    chosen = fits.best.support
    ranking = Ranking(fits, max_ties)
    ties_complete = fits.best.exact and ranking.fill(0, _TIES_SHARE)
    complete = ties_complete and ranking.fill(max(1, next_best), _NEXT_SHARE)  # margin takes one
    theorem = None
    if truth is not None:
        theorem = decide(fits, truth, later=len(set(chosen) - set(truth.support)))
    without = tuple(_omission(fits, g, 1 / (len(chosen) - k)) for k, g in enumerate(chosen))

    others = tuple(model_of(problem, scored) for scored in ranking.others)
    complete = complete and fit.status is Status.OPTIMAL and all(model.exact for model in others)
    margin = None
    if complete:
        margin = others[0].errors - fit.errors if others else math.inf
    tied = tuple(model_of(problem, scored) for scored in ranking.tied)
    proved = complete and not blurred_ties(problem, fit.errors)
    proved &= all(model.exact for model in (*tied, *(each.best for each in without)))
    proved &= theorem is None or theorem.status is Status.OPTIMAL
    return Selection(
        *fits.budget.ending(proved),
        fit=fit,
        tied=tied,
        ties_cut=ranking.cut,
        ties_complete=ties_complete,
        next_best=others[:next_best],
        next_best_complete=complete,
        margin=margin,
        without=without,
        theorem=theorem,
    )


def _omission(fits: RestrictedFits, group: int, share: float) -> Omission:
    without, names = fits.without(group, share), selected_names(fits.spec, [group])
    return Omission(names, model_of(fits.problem, without), fits.best.beats(without, fits.slack))
