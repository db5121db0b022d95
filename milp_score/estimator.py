"""The maximum score estimator as a scikit-learn classifier."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from milp_score.base import Array, Floats, InputError
from milp_score.model import (
    Options,
    Origin,
    Problem,
    Status,
    make_problem,
    quantile_weights,
    row_weights,
)
from milp_score.report import Summary
from milp_score.solving import solve_problem, warn_if_unproved


@dataclass(eq=False, repr=False)
class MaximumScoreClassifier(ClassifierMixin, BaseEstimator):
    """The linear classifier with the fewest training errors, with a proof.

    Args:
        sparsity, keep, groups, fix, bounds, constraints, hierarchy, method, time_limit, n_jobs: As
            in `solve`. Columns go by name if `X` is a data frame.
        fit_intercept: Whether to add a constant term.
        class_weight: "balanced", or a dict from label to weight.
        quantile: The quantile of the latent error that is zero. The positive class is then
            predicted where its probability exceeds `1 - quantile`.
        random_state: Seeds the heuristic, and so picks among tied optima.

    Attributes:
        result_: The `Result`, with its status and lower bound.
        coef_, intercept_: Of shapes (1, n_features) and (1,).
        classes_: The two labels; the second is positive.
    """

    sparsity: int | None = None
    _: KW_ONLY
    keep: Any = ()
    groups: Any = None
    fit_intercept: bool = True
    fix: Any = None
    bounds: Any = None
    constraints: Any = None
    hierarchy: Any = False
    class_weight: Any = None
    quantile: float = 0.5
    method: str = "auto"
    time_limit: float | None = 300
    n_jobs: int | None = -1
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Minimise the weighted errors. Ctrl-C keeps the best fit and is then raised again."""
        checked, y = validate_data(self, X, y, accept_sparse="csr", dtype=[np.float64, np.float32])
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) > 2:
            raise InputError(
                f"Only binary classification is supported. `y` has {len(self.classes_)} classes; "
                "recode it to two, or wrap this estimator in OneVsRestClassifier."
            )
        n_jobs = 1 if self.n_jobs is None else self.n_jobs
        options = Options(self.method, self.time_limit, n_jobs, self._seed())
        problem = make_problem(
            X if hasattr(self, "feature_names_in_") else checked,  # a frame has a type per column
            y,
            weights=self._weights(y, sample_weight),
            positive=self.classes_[-1],
            origin=Origin(quantile=self.quantile),
            intercept=self.fit_intercept,
            sparsity=self.sparsity,
            keep=self.keep,
            groups=self.groups,
            fix=self.fix,
            bounds=self.bounds,
            constraints=self.constraints,
            hierarchy=self.hierarchy,
        )
        result = solve_problem(_distinct_rows(problem), options)
        self.result_ = replace(result, problem=problem, rows=len(y))
        self.coef_ = self.result_.coef[None, :].copy()
        self.intercept_ = np.array([self.result_.intercept])
        if self.result_.status is Status.INTERRUPTED:
            raise KeyboardInterrupt  # or a grid search would go on to its next fit
        warn_if_unproved(self.result_)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the linear index, which is positive where `classes_[1]` is predicted."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return X @ self.coef_[0] + self.intercept_[0]

    def predict(self, X: Any) -> Array:
        """Return the predicted label of each row."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def summary(self, **options: Any) -> Summary:
        """Return `result_.summary(**options)`."""
        check_is_fitted(self)
        return self.result_.summary(**options)

    def ranges(self, *arguments: Any, **settings: Any) -> Any:
        """Return `result_.ranges(...)`: each coefficient's range over all optimal fits."""
        check_is_fitted(self)
        return self.result_.ranges(*arguments, **settings)

    def conf_int(self, *arguments: Any, **settings: Any) -> Any:
        """Return `result_.conf_int(...)`, which needs `fix` on a continuous covariate."""
        check_is_fitted(self)
        return self.result_.conf_int(*arguments, **settings)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = False
        # On the 50 rows of noise in check_class_weight_classifiers, the proved optimum wins four
        # nearly weightless rows, and so predicts the heavy class for 86% of new rows, not 87%.
        tags.classifier_tags.poor_score = True
        return tags

    def _weights(self, y: Array, sample_weight: Any) -> Floats:
        weights = row_weights(sample_weight, len(y))
        if self.class_weight is not None:
            per_class = compute_class_weight(
                self.class_weight, classes=self.classes_, y=y, sample_weight=weights
            )
            weights = weights * per_class[np.searchsorted(self.classes_, y)]
        return quantile_weights(y, self.quantile, weights, self.classes_[-1])

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))


def _distinct_rows(problem: Problem) -> Problem:
    """Sort the rows, merge equal ones and drop weightless ones.

    The optimum is a set. This makes the point chosen in it the same for a row of weight 2 as for
    that row twice, in any order, which scikit-learn requires.
    """
    used = np.flatnonzero(problem.weights)
    order = used[np.lexsort([problem.signs[used], *problem.stored_X[used].T])]
    X, signs = problem.stored_X[order], problem.signs[order]
    starts = np.flatnonzero(np.r_[True, (X[1:] != X[:-1]).any(axis=1) | (signs[1:] != signs[:-1])])
    weights, counts = (np.add.reduceat(v[order], starts) for v in (problem.weights, problem.counts))
    return replace(problem.take_rows(order[starts], weights), counts=counts, unit=problem.unit)
