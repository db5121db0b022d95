"""Map another solver's solution back to coefficients, and recount it on the data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from milp_score.base import FilePath, Floats, InputError, reading
from milp_score.engines.milp.export import file_name, whole_of
from milp_score.geometry import finished
from milp_score.model import half_counts


@dataclass(frozen=True, eq=False)
class RecountedFit:
    """An outside solution in the units of `X`. Nothing is proved about it."""

    coef: Floats
    intercept: float
    errors: float  # recounted from `coef`
    claimed_errors: float  # the model's objective at the solution
    score: float
    feature_names: tuple[str, ...]


def recount_solution(
    model: Any, solution: Mapping[str, float] | FilePath | None = None
) -> RecountedFit:
    """Return the coefficients of a solution, centred in their cell, and their true errors.

    Args:
        model: From `build_model`, with the same arguments as the model that was solved.
        solution: None for the values that a Pyomo solver loaded into `model`; a mapping from
            variable name (`b_0` or `b[0]`) to value; or a text file with a name and its value
            on each line, as HiGHS and Gurobi write. Variables left out are 0.
    """
    whole = whole_of(model)
    problem, data, spec = whole.problem, whole.data, whole.problem.spec
    named = solution if solution is None or isinstance(solution, Mapping) else _read(solution)
    b, wrong, tied, selected = (
        _values(variables, named)
        for variables in (model.b, model.wrong, model.tied, model.selected)
    )
    coefficients = whole.coefficients(b, selected > 0.5)
    if not b.any() or not spec.admits(coefficients):
        raise InputError(
            "The solution holds no admissible coefficients (b_0, b_1, ...); solve the model "
            "first, and build it here with the same data and options."
        )
    coefficients = finished(problem, coefficients, half_counts(problem, coefficients))
    errors, p = problem.errors(coefficients), len(spec.names)
    claimed = data.costs @ wrong.round() + data.costs[list(data.ties)] @ tied.round() / 2
    return RecountedFit(
        coef=coefficients[:p],
        intercept=float(coefficients[p:].sum()),
        errors=errors,
        claimed_errors=float(claimed) + data.constant,
        score=1 - 2 * errors / float(problem.weights.sum()),
        feature_names=spec.names,
    )


def _values(variables: Any, solution: Mapping[str, Any] | None) -> Floats:
    values = []
    for variable in variables.values():
        if solution is None:
            value = variable.value or 0.0
        else:
            value = solution.get(file_name(variable), solution.get(variable.name, 0.0))
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not math.isfinite(number):
            raise InputError(
                f"The solution sets {file_name(variable)} to {value!r}; give a finite number."
            )
        values.append(number)
    return np.array(values)


def _read(path: FilePath) -> dict[str, str]:
    """Return the first value after each name; dual values and the basis come later in a file."""
    values: dict[str, str] = {}
    with reading(path, "a solution file") as source, source.open(encoding="utf-8") as lines:
        for words in map(str.split, lines):
            if len(words) >= 2:
                values.setdefault(words[0], words[1])
    return values
