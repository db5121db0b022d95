"""What a fit returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from milp_score.base import Array, Deadline, Floats, InputError, Integers
from milp_score.model.problem import Problem
from milp_score.model.reduction import BINARY
from milp_score.model.shown_digits import significant_digits
from milp_score.model.specification import Specification
from milp_score.model.standing import Standing, standing_of

if TYPE_CHECKING:
    from milp_score.base import FilePath
    from milp_score.inference import Intervals, SplitInference, Welfare
    from milp_score.io import Encoding
    from milp_score.ranges import Ranges
    from milp_score.report import Summary


class Status(StrEnum):
    """How a fit ended. Only `optimal` comes with a proof; `lower_bound` holds in every case."""

    OPTIMAL = "optimal"
    TIME_LIMIT = "time_limit"
    INTERRUPTED = "interrupted"
    HEURISTIC = "heuristic"
    NUMERICAL_LIMIT = "numerical_limit"

    @classmethod
    def stopping(cls, deadline: Deadline, method: str) -> Status | None:
        """Return why a search ended before its proof, or None if nothing stopped it."""
        if deadline.interrupted or deadline.timed_out:
            return cls.INTERRUPTED if deadline.interrupted else cls.TIME_LIMIT
        return cls.HEURISTIC if method == "heuristic" else None


class ConstantRule(NamedTuple):
    """Predicting the weightier outcome for every row, which a fit should beat."""

    label: Any
    errors: float
    fit_predicts_only: Any  # the label that the fit itself gives every row, or None

    @classmethod
    def beside(cls, problem: Problem, coefficients: Floats) -> ConstantRule:
        """Return the constant rule of the data that these coefficients were fitted to."""
        weights = [float(problem.weights[problem.signs == sign].sum()) for sign in (-1, 1)]
        positive = problem.index(coefficients)[problem.weights > 0] > 0
        only = (
            problem.origin.labels[int(positive[0])]
            if positive.all() or not positive.any()
            else None
        )
        return cls(problem.origin.labels[int(np.argmax(weights))], min(weights), only)


@dataclass(frozen=True, eq=False)
class Result:
    """A maximum score fit and what is proved about it."""

    coef: Floats
    intercept: float
    errors: float
    lower_bound: float
    status: Status
    seconds: float
    heuristic_errors: float
    heuristic_seconds: float
    method: str  # as asked for
    engine: str  # the one that `lower_bound` rests on: "enumerate", "milp" or "heuristic"
    rows: int
    total_weight: float
    labels: tuple[Any, Any]  # the outcomes coded -1 and +1; both None if nothing is predicted
    notes: tuple[str, ...]
    spec: Specification = field(repr=False)
    history: Floats = field(repr=False)  # rows of (seconds, errors, lower bound)
    problem: Problem | None = field(default=None, repr=False)  # None once loaded from a file
    encoding: Encoding | None = field(default=None, repr=False)  # how a table became X
    forecast: float | None = field(default=None, repr=False)  # see `seconds_needed`
    restart_errors: tuple[float, ...] = ()  # of the warm start, repeated with other seeds
    saved_digits: int | None = field(default=None, repr=False)
    saved_constant_rule: ConstantRule | None = field(default=None, repr=False)
    saved_quantile: float | None = field(default=None, repr=False)
    saved_standing: Standing | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.encoding is None and self.problem is not None:
            object.__setattr__(self, "encoding", self.problem.origin.encoding)

    @property
    def gap(self) -> float:
        """How many errors a better fit could still save."""
        return self.errors - self.lower_bound

    @property
    def seconds_needed(self) -> float | None:
        """A forecast of the whole proof's time, if there is one; `seconds` once it is proved."""
        return self.seconds if self.status is Status.OPTIMAL else self.forecast

    @property
    def score(self) -> float:
        """Manski's sample score, between -1 and 1."""
        return 1 - 2 * self.errors / self.total_weight

    @cached_property
    def standing(self) -> Standing | None:
        """The fit in the terms of its own estimator; None for binary choice."""
        if self.problem is None or self.problem.origin.reduction is None:
            return self.saved_standing
        return standing_of(self.problem, self.coefficients, self.gap)

    @property
    def estimator(self) -> str:
        """One of "binary", "panel", "choice", "rank", "matching", "policy" and "rows"."""
        return self.standing.estimator if self.standing else BINARY

    @property
    def objective(self) -> float:
        """What the estimator maximises, in its own terms; `score` for binary choice."""
        return self.standing.objective if self.standing else self.score

    @property
    def objective_bound(self) -> float:
        """A value of `objective` that no admissible, reliable fit exceeds.

        Like `lower_bound`, it leaves out a fit on a nonzero end of `bounds` with an index of 0.
        """
        if self.standing:
            return self.standing.objective_bound
        return 1 - 2 * self.lower_bound / self.total_weight

    @property
    def constant_rule(self) -> ConstantRule | None:
        """Binary choice's rule without covariates; None too for a file that does not record it."""
        if self.problem is None or self.standing:
            return self.saved_constant_rule
        return ConstantRule.beside(self.problem, self.coefficients)

    @property
    def quantile(self) -> float | None:
        """The quantile of binary choice's latent error that is zero; None where it is unknown."""
        if self.problem is None or self.standing:
            return self.saved_quantile
        return float(self.problem.origin.quantile)

    @property
    def digits(self) -> int | None:
        """The significant digits, at least 6, from which the coefficients give `errors` again."""
        if self.problem is None:
            return self.saved_digits
        return significant_digits(self.problem, self.coefficients, 6)

    @property
    def support(self) -> Integers:
        """The indices of the nonzero entries of `coef`."""
        return np.flatnonzero(self.coef)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The name of each entry of `coef`."""
        return self.spec.names

    @property
    def target(self) -> str:
        """The name of the outcome."""
        return "y" if self.encoding is None else self.encoding.target

    @property
    def coefficients(self) -> Floats:
        """`coef`, followed by the intercept if the model has one."""
        return np.append(self.coef, self.intercept) if self.spec.intercept else self.coef

    def require_binary(self, what: str) -> None:
        """Refuse something that holds for binary choice only."""
        if self.estimator != BINARY:
            raise InputError(
                f"{what} for binary choice only, and this is a fit of `solve_{self.estimator}`; "
                "its summary, ranges and intervals are available."
            )

    def labels_at(self, index: Floats) -> Array:
        """Return the positive label where the index is positive, and else the negative one."""
        return np.array(self.labels)[(index > 0).astype(int)]

    # The methods below import on use, which keeps pandas and matplotlib out of a plain fit.

    def summary(
        self, intervals: Intervals | None = None, ranges: Ranges | None = None, labels: bool = False
    ) -> Summary:
        """Return the fit as a table that prints as text and converts to HTML, LaTeX or a frame.

        What `conf_int` and `ranges` returned can be added as columns. With `labels`, rows are
        named by the variable labels of a Stata, SPSS or SAS file.
        """
        from milp_score.report import summarise

        return summarise(self, intervals, ranges, labels)

    def shortest(self, time_limit: float | None = 10) -> Result:
        """Return this fit with coefficients of few decimals; see `report.shortest`."""
        from milp_score.report import shortest

        return shortest(self, time_limit)

    def ranges(self, *arguments: Any, **settings: Any) -> Ranges:
        """Return each coefficient's range over all optimal fits; see `coefficient_ranges`."""
        from milp_score.ranges import coefficient_ranges

        return coefficient_ranges(self, *arguments, **settings)

    def conf_int(self, *arguments: Any, **settings: Any) -> Intervals:
        """Return confidence intervals; the arguments are those of `inference.conf_int`."""
        from milp_score.inference import conf_int

        return conf_int(self, *arguments, **settings)

    def split_conf_int(self, share: float = 0.5, **settings: Any) -> SplitInference:
        """Select on a share of the rows and infer on the rest; see `inference.split_conf_int`."""
        from milp_score.inference import split_conf_int

        return split_conf_int(self, share, **settings)

    def welfare(self, *arguments: Any, **settings: Any) -> Welfare:
        """Return what a treatment rule gains outside its sample; see `inference.welfare_of`."""
        from milp_score.inference import welfare_of

        return welfare_of(self, *arguments, **settings)

    def decision_function(self, data: Any, formula: str | None = None, **layout: Any) -> Floats:
        """Return `X @ coef + intercept` for an array, a data frame or a file.

        A table's columns are found by name and encoded as in the fit. `formula` is needed only
        by a loaded result whose formula computed columns, such as log(x). `layout` says how to
        read a file, as in `read_instance`.
        """
        from milp_score.io import index_values

        return index_values(self, data, formula, **layout)[0]

    def predict(self, data: Any, formula: str | None = None, **layout: Any) -> Array:
        """Return the label of each row; the arguments are those of `decision_function`.

        A choice fit marks the best alternative of each case, and a policy gives 1 for "treat".
        """
        from milp_score.io import predictions

        return predictions(self, data, formula, **layout)[0]

    def to_dict(self) -> dict[str, Any]:
        """Return what `save` writes and `--json` prints."""
        from milp_score.io import result_document

        return result_document(self)

    def save(self, path: FilePath) -> None:
        """Write the fit, without its data, as JSON that `load_result` reads."""
        from milp_score.base import check_outputs, write_json

        check_outputs([path], [self.problem.origin.file] if self.problem else [])
        write_json(path, self.to_dict())

    def _repr_html_(self) -> str:
        return self.summary().as_html()


def problem_of(result: Result, purpose: str) -> Problem:
    """Return the data that a user's `result` was fitted to. `purpose` is a verb, for the error."""
    if not isinstance(result, Result):
        raise InputError(f"`result` is a {type(result).__name__}; pass what `solve` returned.")
    if result.problem is None:
        raise InputError(f"A result loaded from a file holds no data to {purpose}; fit it again.")
    return result.problem
