"""What every estimator returns, and the checked inputs that it starts from."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from milp_score.base import Array, Floats, InputError, Integers
from milp_score.heuristics import linear_index, row_blocks
from milp_score.model import check_same_index, design_matrix, make_problem, whole_number

Data = tuple[Any, Any]  # covariates and labels


@dataclass(frozen=True, eq=False)
class Estimate:
    """A fit without a proof. A row on the plane counts as half an error."""

    coef: Floats  # with `intercept`, of unit length; all zero if no column was found to matter
    intercept: float
    errors: float  # weight of the misclassified rows of X, y
    test_errors: float | None  # number of misclassified rows of the test set, if one was given
    seconds: float
    tuning: dict[str, Any]  # the values used, whether given or chosen
    initial: "Estimate | None" = None  # the first stage of a two-stage estimator


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows to fit or to judge on."""

    X: Array
    signs: Floats
    weights: Floats

    def rows(self, rows: Integers) -> "Observations":
        return Observations(self.X[rows], self.signs[rows], self.weights[rows])

    def columns(self, columns: Integers) -> "Observations":
        return replace(self, X=self.X.take(columns, axis=1))

    def errors(self, coefficients: Floats) -> Floats:
        """Return the weight misclassified by a coefficient vector, or by each row of a matrix."""
        errors = np.zeros(coefficients.shape[:-1])
        for rows, block in row_blocks(self.X):
            sides = np.sign(linear_index(block, coefficients))
            errors += (1 - sides * self.signs[rows]) @ self.weights[rows] / 2
        return errors


class Fitting:
    """One call of an estimator: its clock, random numbers and validated data."""

    def __init__(
        self, X: Any, y: Any, weights: Any, intercept: bool, seed: int, test: Data | None
    ) -> None:
        self._started = time.perf_counter()
        self.rng = np.random.default_rng(whole_number(seed, "seed", minimum=0))
        problem = make_problem(X, y, weights=weights, intercept=intercept)
        self.sample = Observations(problem.stored_X, problem.signs, problem.weights)
        self.intercept, self.size = problem.spec.intercept, problem.spec.size
        self._labels = problem.origin.labels
        self._test = None if test is None else self.held_out(test, "test")

    def held_out(self, data: Data, argument: str) -> Observations:
        """Check a development or test set. A float32 array is used as it is, to save memory."""
        if not isinstance(data, tuple | list) or len(data) != 2:
            raise InputError(f"`{argument}` is not a pair; pass (X, y).")
        check_same_index(X=data[0], y=data[1])
        X, y = data[0], np.asarray(data[1]).ravel()
        is_single = isinstance(X, np.ndarray) and X.dtype == np.float32 and X.ndim == 2
        if not (is_single and X.size and np.isfinite([X.min(), X.max()]).all()):
            try:
                X = design_matrix(X)[0]
            except InputError as error:
                raise InputError(f"In `{argument}`, {error}") from None
        expected = len(y), self.sample.X.shape[1]
        if X.shape != expected:
            raise InputError(
                f"`{argument}` has covariates of shape {X.shape}; give {expected}: a row for each "
                "of its labels and the columns of `X`."
            )
        negative, positive = (y == label for label in self._labels)
        if not (negative | positive).all():
            raise InputError(
                f"`{argument}` has the label {y[~(negative | positive)].tolist()[0]!r}; "
                f"use those of `y`, {self._labels[0]!r} and {self._labels[1]!r}."
            )
        return Observations(X, np.where(positive, 1.0, -1.0), np.ones(len(y)))

    def folds(self, count: int) -> Iterator[tuple[Observations, Observations]]:
        """Yield training and held-out rows, stratified so that training has both outcomes."""
        sample = self.sample
        rows = self.rng.permutation(np.flatnonzero(sample.weights))
        rows = rows[np.argsort(sample.signs[rows], kind="stable")]
        rarer = int(min((sample.signs[rows] > 0).sum(), (sample.signs[rows] < 0).sum()))
        if rarer < 2:
            raise InputError(
                f"The rarer outcome has {rarer} row(s) of positive weight, too few to hold some "
                "out for tuning; add rows, or pass `development` or a single `penalty`."
            )
        count = min(count, len(rows))
        for fold in range(count):
            out = np.arange(len(rows)) % count == fold
            yield sample.rows(np.sort(rows[~out])), sample.rows(np.sort(rows[out]))

    def estimate(
        self, coefficients: Floats, tuning: dict[str, Any], initial: Estimate | None = None
    ) -> Estimate:
        """Normalise a coefficient vector and count its errors."""
        coefficients, p = on_sphere(coefficients), self.sample.X.shape[1]
        errors = float(self.sample.errors(coefficients))
        test_errors = None if self._test is None else float(self._test.errors(coefficients))
        seconds = time.perf_counter() - self._started
        intercept = float(coefficients[p:].sum())
        return Estimate(coefficients[:p], intercept, errors, test_errors, seconds, tuning, initial)


def on_sphere(coefficients: Floats) -> Floats:
    """Scale a vector, or each row of a matrix, to unit length. Zero stays zero."""
    lengths = np.hypot.reduce(coefficients, axis=-1, keepdims=True, initial=0.0)
    return coefficients / np.where(lengths > 0, lengths, 1.0) + 0.0


def candidates(given: Any, argument: str, zero_allowed: bool = False) -> Floats:
    """Return the one value given for a tuning parameter, or the several to choose from."""
    try:
        values = np.asarray(given, dtype=float).ravel()
    except (TypeError, ValueError):
        values = np.empty(0)
    valid = np.isfinite(values) & (values >= 0 if zero_allowed else values > 0)
    if not len(values) or not valid.all():
        kind = "nonnegative" if zero_allowed else "positive"
        raise InputError(
            f"`{argument}` is {given!r}; give a {kind} number, or several to choose from."
        )
    return values
