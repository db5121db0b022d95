"""A fit in the affine coordinates that `fix` defines, or the reason it can have no intervals."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from milp_score.base import Booleans, Floats, InputError
from milp_score.geometry import collinear_entries
from milp_score.inference.admissible import Admissible
from milp_score.inference.clusters import Clusters, clusters_of
from milp_score.model import (
    DIFFERENCED,
    Problem,
    Result,
    Status,
    entry_names,
    problem_of,
    quantile_factors,
)

CONTINUOUS_VALUES = 20  # a covariate with fewer distinct values is discrete
ROWS_PER_COEFFICIENT = 10
MAX_FREE = 50
MAX_OBSERVATIONS = 5_000_000
_SINGULAR = 1e-10


@dataclass(frozen=True, eq=False)
class Sample:
    """Observations in independent clusters, whose index is `index + covariates @ step`.

    A *step* moves the free coefficients from the estimate by `axes @ step`. The axes make the
    covariates orthonormal, so that no later calculation depends on the columns' units.
    """

    problem: Problem  # one row per observation, the fixed values settled, without inequalities
    names: tuple[str, ...]  # one per coefficient
    admissible: Admissible
    index: Floats  # (n,)
    offset: Floats  # the part of the index that no free coefficient multiplies
    covariates: Floats  # (n, free)
    axes: Floats  # (coefficients, free), with zero rows for the fixed ones
    weights: Floats  # with mean square 1
    clusters: Clusters
    is_signed: bool  # whether the rows came with their signs, and no outcome
    sign_imposed: bool  # whether `fix` allowed some coefficient one sign only
    notes: tuple[str, ...]

    @property
    def estimate(self) -> Floats:
        return self.admissible.estimate

    @property
    def free(self) -> Booleans:
        return self.admissible.free

    @property
    def rows(self) -> int:
        return len(self.index)

    @property
    def dimension(self) -> int:
        return self.covariates.shape[1]

    @property
    def signs(self) -> Floats:
        return self.problem.signs

    @property
    def stakes(self) -> Floats:
        """What the score gains when a row's index turns positive."""
        return self.weights * self.signs

    def along_index(self, columns: Floats) -> Floats:
        """Return the slope of each column, with a value per row, in a regression on the index."""
        centred = self.weights * (self.index - np.average(self.index, weights=self.weights))
        return np.asarray(centred @ columns / (centred @ self.index))

    def named(self, chosen: Booleans) -> str:
        """List the names of these coefficients."""
        return ", ".join(compress(self.names, chosen))


def is_continuous(values: Floats) -> bool:
    """Say whether a covariate has enough distinct values to be treated as continuous."""
    return len(np.unique(values)) >= CONTINUOUS_VALUES


def data_of(result: Result) -> Problem:
    """Return a fit's data, provided that its coefficients have a scale."""
    problem = problem_of(result, "resample")
    if not result.spec.fixed:
        raise InputError(
            "Intervals need the scale fixed on a continuous covariate, and this fit has no `fix`; "
            "fit again with, for example, fix={'price': (-1, 1)}."
        )
    return problem


def sample_of(result: Result, frequency_weights: bool = False, clusters: Any = None) -> Sample:
    """Check that the theory applies to a fit, and change to its coordinates."""
    problem, spec, estimate = data_of(result), result.spec, result.coefficients
    if spec.sparsity is not None:
        raise InputError(
            f"The columns were selected on these data (`sparsity` is {spec.sparsity}), which makes "
            "intervals from the same data invalid; use `split_conf_int`, which selects on one "
            "part of the rows and infers on the other."
        )
    names = entry_names(spec)
    admissible = Admissible(spec, estimate)
    free, moves = admissible.free, admissible.moves
    problem, clusters = observations(problem, frequency_weights, clusters)
    notes = _notes(result, problem)
    _check_size(len(problem.X), len(moves))
    is_signed = result.estimator in (*DIFFERENCED, "rows")
    problem = _as_binary_choice(problem) if is_signed else problem
    design = problem.design(range(spec.size)).T
    scale_names = ", ".join(repr(names[j]) for j in np.flatnonzero(~free & (estimate != 0)))
    offset = design @ (estimate - estimate[admissible.parameters] @ moves)
    values = np.abs(offset) if is_signed else offset
    if not is_continuous(values):
        raise InputError(
            f"The scale is fixed on {scale_names}, with {len(np.unique(values))} distinct values, "
            "so the coefficients are not point identified; fix a continuous covariate (at least "
            f"{CONTINUOUS_VALUES} distinct values)."
        )
    weights = problem.weights / problem.weights.max()
    weights /= np.sqrt(np.mean(weights**2))
    if collinear := collinear_entries(problem, estimate, range(spec.size)):
        raise InputError(
            f"{names[collinear[-1]]!r} is a linear combination of the other columns, so the "
            "coefficients are not identified; drop one of them."
        )
    moved = design @ moves.T
    sizes = (np.abs(design) @ np.abs(moves.T)).max(axis=0)
    triangle = np.linalg.qr(moved / np.where(sizes, sizes, 1), mode="r")
    if admissible.equations and np.abs(np.diag(triangle)).min() < _SINGULAR:
        raise InputError(
            "The columns are collinear in a way that the `constraints` do not resolve, so the "
            "coefficients are not identified; drop one of them."
        )
    axes = moves.T @ (np.linalg.inv(triangle) / sizes[:, None] * np.sqrt(len(design)))
    settled = {
        int(j): (float(estimate[j]),) for j in np.flatnonzero(~spec.is_free[: len(spec.names)])
    }
    low, high = np.full(spec.size, -np.inf), np.full(spec.size, np.inf)
    if spec.intercept and not spec.is_free[-1]:
        low[-1] = high[-1] = estimate[-1]
    relaxed = replace(spec, fixed=settled, low=low, high=high, constraints=admissible.equations)
    return Sample(
        problem=replace(problem, spec=relaxed),
        names=names,
        admissible=admissible,
        index=design @ estimate,
        offset=offset,
        covariates=design @ axes,
        axes=axes,
        weights=weights,
        clusters=clusters,
        is_signed=is_signed,
        sign_imposed=any(len(set(np.sign(values)) - {0}) == 1 for values in spec.fixed.values()),
        notes=tuple(notes),
    )


def _as_binary_choice(problem: Problem) -> Problem:
    """Negate some signed rows and their outcomes, which changes no fit's errors.

    The rows then describe a boundary with an outcome on each side, as the diagnostics expect. A
    discrete column, such as an alternative's constant, is made positive, so that a side with few
    of its rows shows as thin. Chance turns the other rows.
    """
    turns = np.random.default_rng(0).choice([-1.0, 1.0], len(problem.X))
    for column in problem.X.T[::-1]:
        if not is_continuous(column):
            turns = np.where(column, np.sign(column), turns)
    X, origin = problem.X * turns[:, None], replace(problem.origin, roundings={})
    return replace(problem, X=X, stored_X=X, signs=turns, origin=origin)


def observations(
    problem: Problem, frequency_weights: bool, clusters: Any
) -> tuple[Problem, Clusters]:
    """Return a problem with one row per observation and none of weight 0, and its clusters."""
    if not isinstance(frequency_weights, bool | np.bool_):
        raise InputError(f"`frequency_weights` is {frequency_weights!r}; pass True or False.")
    weights, clusters = own_weights(problem), clusters_of(problem, clusters)
    if problem.origin.reduction is not None:
        if frequency_weights:
            raise InputError(
                "`frequency_weights` is for binary choice only; repeat the data of each "
                "independent unit as often as its weight says, and fit again."
            )
        weights = weights * (problem.spec.intercept | problem.X.any(axis=1))  # no fit moves a 0
    if not frequency_weights:
        rows = np.flatnonzero(weights)
        return problem if weights.all() else problem.take_rows(rows), clusters.take(rows)
    if (fractional := weights[~np.isclose(weights, np.rint(weights), 1e-14, 0)]).size:
        raise InputError(
            f"`frequency_weights` needs whole numbers, but one weight is {fractional[0]:g}; "
            "leave it off for sampling weights."
        )
    _check_size(int(weights.sum()), 1)
    rows = np.repeat(np.arange(len(weights)), np.rint(weights).astype(np.int64))
    factors = quantile_factors(problem.signs[rows], problem.origin.quantile)
    return problem.take_rows(rows, factors), clusters.take(rows)


def own_weights(problem: Problem) -> Floats:
    """Return the weights that the user gave, without the factors of a quantile."""
    return problem.weights / quantile_factors(problem.signs, problem.origin.quantile)


def _check_size(rows: int, free: int) -> None:
    if free == 0:
        raise InputError("Every coefficient is fixed, so none has an interval; leave one free.")
    if free > MAX_FREE or rows > MAX_OBSERVATIONS:
        raise InputError(
            f"The fit has {rows:,} observations and {free:,} free coefficients, and the limits "
            f"for intervals are {MAX_OBSERVATIONS:,} and {MAX_FREE}; use a subset."
        )
    if rows < ROWS_PER_COEFFICIENT * (free + 1):
        raise InputError(
            f"{rows} observations are too few for intervals on {free} free coefficients; "
            f"use at least {ROWS_PER_COEFFICIENT * (free + 1)}."
        )


def _notes(result: Result, problem: Problem) -> list[str]:
    notes, weights = [], own_weights(problem)
    if result.status != Status.OPTIMAL:
        notes.append(
            f"The fit is not proved optimal ({result.status}), and the intervals assume that it is."
        )
    for j, values in result.spec.fixed.items():
        if len(values) > 1:
            notes.append(
                f"The coefficient of {result.spec.names[j]} is held at its estimate, "
                f"{result.coef[j]:+g}."
            )
    if not problem.origin.reduction and not np.allclose(weights, weights[0], 1e-14, 0):
        notes.append(
            "Each row counts as one observation with a sampling weight; if the weights count "
            "repeated observations, set `frequency_weights`."
        )
    return notes
