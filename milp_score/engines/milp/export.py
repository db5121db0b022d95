"""The big-M model for other solvers, as a Pyomo object or a file, and the way back from them."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pyomo.core as pyo
from pyomo.repn.plugins.lp_writer import LPWriter
from pyomo.repn.plugins.mps import ProblemWriter_mps

from milp_score.base import FilePath, Floats, InputError, atomic, reading
from milp_score.engines.milp.formulation import formulate
from milp_score.engines.milp.highs import PYOMO
from milp_score.engines.milp.whole import WholeModel, check_size, whole_model
from milp_score.geometry import finished
from milp_score.model import INTERCEPT, half_counts, make_problem

DEFAULT_MARGIN = 1e-4
FORMAT_VERSION = 1
_COMMENT_MARKS = {".lp": "\\", ".mps": "*"}
_LONGEST_NAME = 120  # some readers limit the length of a line


def build_model(X: Any, y: Any, *, margin: float = DEFAULT_MARGIN, **options: Any) -> Any:
    """Return the big-M model as a Pyomo `ConcreteModel`, whose objective is the weight of errors.

    Args:
        X: Covariates, as for `solve`.
        y: Two labels, as for `solve`.
        margin: How far from the plane a row must be to count as right, where the scaled row has
            length 1 and the largest scaled coefficient is 1. A positive margin gives real fits
            but can miss a thin optimal cell. With 0, the optimum is a lower bound.
        **options: `sparsity`, `keep`, `groups`, `weights`, `intercept`, `fix`, `bounds`,
            `constraints`, `hierarchy`, `positive` and `feature_names`, as for `solve`.
    """
    if isinstance(margin, bool) or not isinstance(margin, Real) or not 0 <= float(margin) < 1:
        raise InputError(f"`margin` is {margin!r}; choose from 0 to below 1, such as 1e-4.")
    problem = make_problem(X, y, **options)
    check_size(problem)
    whole = whole_model(problem, float(margin), problem.weights)
    with PYOMO:
        model = formulate(whole.data)
    model.maximum_score = whole
    return model


def whole_of(model: Any) -> WholeModel:
    """Return the data behind a model from `build_model`."""
    whole = getattr(model, "maximum_score", None)
    if not isinstance(whole, WholeModel):
        raise InputError(f"`model` is a {type(model).__name__}; pass one from `build_model`.")
    return whole


def file_name(component: Any) -> str:
    """Return the name of a variable or constraint in a file, such as `wrong_12`."""
    return str(pyo.AlphaNumericTextLabeler()(component)).rstrip("_")


def check_format(path: FilePath) -> str:
    """Return ".lp" or ".mps", or refuse the name."""
    suffix = Path(path).suffix.lower()
    if suffix not in _COMMENT_MARKS:
        raise InputError(f"Cannot tell the format of {path}; end the name in .lp or .mps.")
    return suffix


def write_model(model: Any, path: FilePath) -> None:
    """Write a model from `build_model` as an LP or MPS file, chosen by the name's ending."""
    whole, suffix = whole_of(model), check_format(path)
    header = "".join(f"{_COMMENT_MARKS[suffix]} {line}\n" for line in _header(whole))
    with atomic(path) as temporary, PYOMO:
        if suffix == ".lp":
            with temporary.open("w", encoding="ascii") as file:
                LPWriter().write(model, file, labeler=file_name)
        else:
            settings = {"labeler": file_name, "skip_objective_sense": True}
            ProblemWriter_mps(int_marker=True)(model, str(temporary), lambda _: True, settings)
        temporary.write_text(header + temporary.read_text("ascii"), "ascii")


def _header(whole: WholeModel) -> list[str]:
    spec, margin = whole.problem.spec, whole.data.margin
    # JSON leaves no line break or non-ASCII character in a name, so it stays inside its comment.
    names = [json.dumps(name)[:_LONGEST_NAME] for name in spec.names]
    names += [INTERCEPT] * spec.intercept + ["the scale of the fixed values"] * bool(spec.fixed)
    return [
        f"milp-score model, format {FORMAT_VERSION}. Minimise the weight of misclassified rows.",
        f"margin = {margin!r}: a scaled row is right if its index is at least this.",
        "A positive margin can miss a thin optimal cell; with 0 the optimum is a lower bound.",
        "Change it with --margin. The b are scaled: map a solution back with --solution.",
        *(f"b_{j}: {name}" for j, name in enumerate(names)),
    ]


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
    variables = model.b, model.wrong, model.tied, model.selected
    if solution is None:
        solution = {v.name: v.value or 0.0 for each in variables for v in each.values()}
    named = solution if isinstance(solution, Mapping) else _read(solution)
    b, wrong, tied, selected = (_values(each, named) for each in variables)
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


def _values(variables: Any, solution: Mapping[str, Any]) -> Floats:
    values = []
    for variable in variables.values():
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
