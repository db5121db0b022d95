"""What a treatment rule is worth on other people than those who were used to choose it."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from milp_score.base import (
    Booleans,
    Deadline,
    Floats,
    InputError,
    Printable,
    UnprovedWarning,
    printable,
)
from milp_score.inference.clusters import Clusters, clusters_of
from milp_score.inference.diagnostics import few_clusters, few_gains, heavy_tail, skewness_of_sum
from milp_score.inference.hypotheses import fewest_exceeding
from milp_score.inference.intervals import check_share
from milp_score.inference.methods import DEFAULT_RESAMPLES, check_request, shortfalls_of
from milp_score.inference.refits import refit, solved
from milp_score.inference.resampling import INTERRUPTION, Draw, Draws, resample
from milp_score.model import Options, Problem, Progress, Result, Status, problem_of, whole_number
from milp_score.runtime import Run

DEFAULT_FOLDS = 5
MAX_FOLDS = 100
_QUICKLY_PROVED = 3  # coefficients; with more, the heuristic is quicker than a proof


@dataclass(frozen=True, eq=False, repr=False)
class Welfare(Printable):
    """Mean gains per person over treating nobody.

    The interval holds both the fitted rule's gain in the population and that of the population's
    best admissible rule.
    """

    in_sample: float  # the fit's `objective`
    low: float
    high: float
    cross_fitted: float  # of rules that were fitted without the people whom they are tried on
    standard_error: float  # of `cross_fitted`
    level: float
    resamples: int  # that were finished
    folds: int
    independent: str
    notes: tuple[str, ...]
    interrupted: bool  # Ctrl-C ended the resampling

    def to_dict(self) -> dict[str, Any]:
        """Return every field."""
        return asdict(self)

    def __str__(self) -> str:
        rows = {
            "In the sample": f"{self.in_sample:.6g}",
            f"{100 * self.level:g}% interval": f"[{self.low:.6g}, {self.high:.6g}], for the "
            "population's gain from this rule and from the best one",
            "Cross-fitted": f"{self.cross_fitted:.6g}, standard error {self.standard_error:.3g}",
        }
        lines = [
            "Welfare gain per person, over treating nobody",
            *(f"{label:<15} {text}" for label, text in rows.items()),
            f"{self.resamples} resamples and {self.folds} folds, taking {self.independent} as "
            "independent.",
            *self.notes,
        ]
        return "\n".join(map(printable, lines))


def welfare_of(
    result: Result,
    level: float = 0.95,
    resamples: int = DEFAULT_RESAMPLES,
    folds: int = DEFAULT_FOLDS,
    seed: int = 0,
    n_jobs: int = -1,
    progress: Callable[[Progress], None] | None = None,
    *,
    clusters: Any = None,
    time_limit: float | None = 300,
    prove: bool = False,
    client: Any = None,
) -> Welfare:
    """Return an interval for the welfare of a `solve_policy` fit, and a cross-fitted value.

    It needs no `fix`, and allows for `sparsity` and any other restriction on the rules. `folds` is
    the number of parts for cross-fitting, whose fits share half of `time_limit`. With `prove`, each
    resample's maximum is proved. The other arguments are those of `conf_int`.

    Raises:
        InputError: The fit is no policy, or an option cannot be used.

    Warns:
        UnprovedWarning: The time limit or Ctrl-C cut the resampling short.
    """
    options = Options("auto", time_limit, n_jobs, seed, progress, client=client)
    clock = Deadline(time_limit)
    problem = problem_of(result, "resample")
    if result.estimator != "policy":
        raise InputError("Only a treatment rule has a welfare; pass a fit of `solve_policy`.")
    trial = _Trial.of(problem, clusters_of(problem, clusters))
    check_welfare_request(trial.clusters, level, resamples, folds)
    treated, notes = _cross_fit(trial, folds, options)
    draws, low, high, standard_error = Draws([], 0, None), -np.inf, np.inf, np.inf
    stakes, chosen = problem.weights, problem.index(result.coefficients) > 0
    if reason := few_clusters(trial.clusters, stakes) or few_gains(stakes):
        notes.append(f"The interval and the standard error are infinite. {reason}")
    else:
        standard_error = trial.standard_error(treated)
        draws = resample(_Optimism(trial, prove), resamples, Run.beside(result, options, clock))
        tail = (1 + level) / 2
        if not chosen.any():
            low = 0.0
            notes.append(
                "The rule treats nobody in the sample. The interval takes it to treat nobody at "
                "all, which gains exactly 0."
            )
        elif rank := fewest_exceeding(len(draws.errors), tail):
            low = result.objective - max(float(np.sort(np.ravel(draws.errors))[-rank]), 0.0)
        if reason := heavy_tail(trial.stakes):
            notes.append(f"The interval has no upper end. {reason}")
        else:
            # The best rule does not depend on the sample, and does no better on it than the bound.
            high = result.objective_bound + trial.upper_margin(chosen, tail)
        if shortfalls := shortfalls_of(draws, resamples, tail, prove):
            notes += shortfalls
            warnings.warn(" ".join(shortfalls), UnprovedWarning, stacklevel=2)
    return Welfare(
        in_sample=result.objective,
        low=low,
        high=high,
        cross_fitted=trial.value(treated),
        standard_error=standard_error,
        level=float(level),
        resamples=len(draws.errors),
        folds=int(folds),
        independent=trial.clusters.description,
        notes=tuple(notes),
        interrupted=draws.ending == INTERRUPTION,
    )


def check_welfare_request(
    clusters: Clusters,
    level: float = 0.95,
    resamples: int = DEFAULT_RESAMPLES,
    folds: int = DEFAULT_FOLDS,
) -> None:
    """Check what needs no fit, so that a caller can refuse before a long one."""
    check_share(level, "level", 0.95)
    check_request((1 + level) / 2, resamples=resamples)  # each end may miss half as often
    if whole_number(folds, "folds", minimum=2) > (most := min(clusters.count, MAX_FOLDS)):
        raise InputError(f"`folds` is {folds:,}; choose at most {most}.")


@dataclass(frozen=True, eq=False)
class _Trial:
    """The people of an experiment. Centring their outcomes again would change gains by O(1 / n)."""

    problem: Problem
    clusters: Clusters
    shares: Floats  # each person's part of the sampling weight
    stakes: Floats  # what treating that person adds to the mean gain

    @classmethod
    def of(cls, problem: Problem, clusters: Clusters) -> "_Trial":
        reduction = problem.origin.reduction
        assert reduction is not None
        assert reduction.units is not None
        assert reduction.unit_weights is not None
        weights = reduction.unit_weights[reduction.units[:, 0]]
        total = weights.sum()
        return cls(problem, clusters, weights / total, problem.weights * problem.signs / total)

    def value(self, treated: Booleans) -> float:
        return float(self.stakes @ treated)

    def standard_error(self, treated: Booleans) -> float:
        """Return the error of a fixed rule's value, or that of treating everyone if larger."""
        return float(max(map(np.linalg.norm, self._influences(treated))))

    def upper_margin(self, treated: Booleans, level: float) -> float:
        """Return how much the sample may understate a fixed rule's value, at a one-sided level.

        A sample that lacks the largest gains has a low mean and a low standard error at once. The
        Cornish-Fisher expansion of the t-ratio allows for that.
        """
        z = NormalDist().inv_cdf(level)
        skewness = max(0, *map(skewness_of_sum, self._influences(treated)))
        return (z + skewness * (2 * z**2 + 1) / 6) * self.standard_error(treated)

    def _influences(self, treated: Booleans) -> list[Floats]:
        """Return each cluster's part in the error of this rule's value, and of treating everyone.

        The latter allows for a rule that another sample would have chosen differently.
        """
        rules = treated, np.ones_like(treated)
        influences = (self.stakes * rule - self.shares * self.value(rule) for rule in rules)
        return [self.clusters.totals(own) for own in influences]


def _cross_fit(trial: _Trial, folds: int, options: Options) -> tuple[Booleans, list[str]]:
    """Say whether each person is treated by the best rule for the other folds."""
    problem, clusters = trial.problem, trial.clusters
    # A stream of its own: the resamples use the seed too.
    order = np.random.default_rng([options.seed, 1]).permutation(clusters.count)
    fold_of_row = clusters.of_rows(order % folds)
    options = replace(options, time_limit=options.time_limit and options.time_limit / (2 * folds))
    treated, unproved = np.zeros(len(fold_of_row), bool), 0
    for fold in range(folds):
        held_out = fold_of_row == fold
        if problem.weights[~held_out].any():  # or else nobody gains, and nobody is treated
            fit = solved(problem.take_rows(np.flatnonzero(~held_out)), options)
            treated[held_out] = problem.index(fit.coefficients)[held_out] > 0
            unproved += fit.status != Status.OPTIMAL
    note = f"The rules of {unproved} folds are not proved optimal, and count as they were found."
    return treated, [note] * bool(unproved)


class _Optimism:
    """Draws the most by which a sample overstates the welfare of any admissible rule."""

    def __init__(self, trial: _Trial, prove: bool) -> None:
        self._trial, self._must_prove = trial, prove
        is_exact = prove or trial.problem.spec.size <= _QUICKLY_PROVED
        self._method = "auto" if is_exact else "heuristic"

    def __call__(self) -> Draw:
        return self._draw

    def _draw(self, rng: np.random.Generator, seconds: float) -> tuple[Floats, bool]:
        trial = self._trial
        copies = trial.clusters.copies(rng)
        if not (drawn := copies @ trial.shares):  # only people of weight 0
            return np.zeros(1), True
        # A person whose share is as in the sample, but for rounding, gives no row.
        changes = np.round(copies / drawn - 1, 12) * trial.stakes
        if not (rows := np.flatnonzero(changes)).size:
            return np.zeros(1), True
        moved = trial.problem.take_rows(rows, np.abs(changes[rows]))
        moved = replace(moved, signs=np.sign(changes[rows]))
        rule, proved = refit(moved, rng, np.inf if self._must_prove else seconds, self._method)
        return np.array([changes @ (trial.problem.index(rule) > 0)]), proved
