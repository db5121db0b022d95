"""Choose the number of columns by cross-validation."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from milp_score.base import Floats, InputError, Integers
from milp_score.model import Problem, Result, Status, whole_number
from milp_score.selection import text
from milp_score.selection.path import trace
from milp_score.solving import Analysis, Budget

if TYPE_CHECKING:
    import pandas as pd

    from milp_score.inference import Clusters

_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Analysis):
    """What `cross_validate` returns. The arrays have an entry for each of `sizes`."""

    fit: Result  # on all rows, at the chosen size
    sparsity: int  # the smallest size with the least held-out error
    sparsity_one_se: int  # the smallest within one standard error of that
    sizes: tuple[int, ...]
    error_rate: Floats  # the weighted share of held-out rows that are wrong
    standard_error: Floats
    constant_rate: float  # the error rate of predicting each training set's weightier outcome
    unproved: Integers  # how many of the folds' fits have no proof
    folds_done: int  # fewer than asked for only after Ctrl-C
    fold_of_row: Integers = field(repr=False)
    independent: str  # what the folds keep whole, such as "545 clusters by person"

    def rows(self) -> list[dict[str, Any]]:
        """Return the facts about each size."""
        keys = "sparsity", "error_rate", "standard_error", "unproved"
        columns = self.error_rate.tolist(), self.standard_error.tolist(), self.unproved.tolist()
        return [dict(zip(keys, row, strict=True)) for row in zip(self.sizes, *columns, strict=True)]

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each size."""
        import pandas as pd

        return pd.DataFrame(self.rows()).set_index("sparsity")

    def to_dict(self) -> dict[str, Any]:
        keys = "status", "sparsity", "sparsity_one_se", "folds_done", "independent", "seconds"
        facts = {key: getattr(self, key) for key in (*keys, "constant_rate")}
        return facts | {"sizes": self.rows(), "fit": self.fit.to_dict()}

    def plot(self, ax: Any = None) -> Any:
        """Draw the held-out error against the size, on `ax` or a new figure; return the axes."""
        from milp_score.plots import plot_validation

        return plot_validation(self, ax)

    __str__ = text.validation_text


def cross_validate(
    X: Any,
    y: Any = None,
    sparsity: int | None = None,
    folds: Any = 5,
    *,
    clusters: Any = None,
    **arguments: Any,
) -> CrossValidation:
    """Choose among the sizes 1 to `sparsity` by held-out errors, and fit the winner on all rows.

    Args:
        X, y: Covariates and outcomes, or a table and a formula as for `solve_table`.
        folds: How many, drawn with `seed` and stratified by outcome; or each row's fold, given
            in any of the ways that `clusters` is.
        clusters: As for `conf_int`. Each cluster then lies in one fold.
        arguments: Those of `solve` or `solve_table`. `time_limit` covers all fits.

    Raises:
        KeyboardInterrupt: Only if it comes before the first fold is done.
    """
    # The package is slow to import.
    from milp_score.inference import clusters_of, labels_of

    size = whole_number(sparsity, "sparsity", minimum=1)
    groupings = {"clusters": clusters, "folds": folds}
    budget = Budget.of(X, y, {"sparsity": size, "groupings": groupings, **arguments})
    if isinstance(folds, str) or np.ndim(folds):
        folds = labels_of(budget.problem, folds, "`folds`")
    clusters = clusters_of(budget.problem, clusters)
    fold_of_row = _assign_folds(budget.problem, clusters, folds, budget.options.seed)
    return budget.conduct("The cross-validation", _validated, budget, fold_of_row, clusters)


def _validated(budget: Budget, fold_of_row: Integers, clusters: "Clusters") -> CrossValidation:
    problem, count = budget.problem, int(fold_of_row.max()) + 1
    errors, weights, proofs, starts = [], [], [], []
    constant_errors = 0.0
    for fold in range(count):
        training = problem.take_rows(np.flatnonzero(fold_of_row != fold))
        part = Budget(budget.run_of(training, 1 / (1 + count - fold)))
        fits = trace(part).fits
        budget.deadline.timed_out |= part.deadline.timed_out
        if budget.deadline.interrupted:
            break
        sizes, starts = tuple(fits), [fit.coefficients for fit in fits.values()]
        held_out = problem.weights * (fold_of_row == fold)
        errors.append([held_out @ problem.losses(start) for start in starts])
        majority = 1 if training.weights @ training.signs > 0 else -1
        constant_errors += held_out @ (problem.signs != majority)
        weights.append(held_out.sum())
        proofs.append([fit.status is Status.OPTIMAL for fit in fits.values()])
    if not errors:
        raise KeyboardInterrupt
    rate, standard_error = _pooled(np.array(errors), np.array(weights))
    best = int(np.argmax(rate <= rate.min() + _ROUNDING))
    close = int(np.argmax(rate <= rate[best] + np.nan_to_num(standard_error[best]) + _ROUNDING))
    fit = budget.solve(problem.with_spec(sparsity=sizes[best]), 1.0, starts[best])
    return CrossValidation(
        *budget.ending(bool(np.all(proofs)) and fit.status is Status.OPTIMAL),
        fit=fit,
        sparsity=sizes[best],
        sparsity_one_se=sizes[close],
        sizes=sizes,
        error_rate=rate,
        standard_error=standard_error,
        constant_rate=float(constant_errors / sum(weights)),
        unproved=(~np.array(proofs)).sum(axis=0),
        folds_done=len(errors),
        fold_of_row=fold_of_row,
        independent=clusters.description,
    )


def _pooled(errors: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return each size's error rate over the (folds, sizes) errors, and its standard error."""
    folds, rate = len(weights), errors.sum(axis=0) / weights.sum()
    if folds == 1:
        return rate, np.full(len(rate), np.nan)
    residuals = (errors - np.outer(weights, rate)) / weights.sum()
    return rate, np.sqrt((residuals**2).sum(axis=0) * folds / (folds - 1))


def _assign_folds(problem: Problem, clusters: "Clusters", folds: Any, seed: int) -> Integers:
    if np.ndim(folds) == 0:
        count, used = whole_number(folds, "folds", minimum=2), clusters.totals(problem.weights) > 0
        if count > used.sum():
            raise InputError(
                f"`folds` is {count} but only {used.sum()} "
                f"{'clusters' if clusters.given else 'rows'} have weight; choose fewer."
            )
        chance = np.random.default_rng(seed).random(clusters.count)
        order = np.lexsort((chance, clusters.totals(problem.signs), ~used))
        return np.argsort(order)[clusters.of_row] % count
    labels, fold_of_row = np.unique(folds.astype(str), return_inverse=True)
    if not 1 < len(labels) == len(np.unique(fold_of_row[problem.weights > 0])):
        raise InputError("`folds` has one label only, or a fold with no weight; label them anew.")
    if len(np.unique(clusters.of_row * len(labels) + fold_of_row)) > clusters.count:
        raise InputError("`folds` splits a cluster; give a number of folds, or keep each whole.")
    return fold_of_row
