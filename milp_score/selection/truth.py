"""Read the true model that the theorem is checked for, and what section 3.2 promises about it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

import numpy as np

from milp_score.base import Floats, InputError, as_named, some
from milp_score.engines.enumeration import Support
from milp_score.model import INTERCEPT, Problem, Specification, entry_names

PROVED = (
    "The verdicts are about this sample alone, and need no assumption. They do not show that the "
    "given support is the true one."
)
ASSUMED = (
    "The probability bounds assume independent rows, an error with median 0 given X, the margin "
    "condition (A1), the wedge condition (A2), a known sparsity with s0 log p log n small beside "
    "n (A3), and the beta-min condition (A4). The paper states no bound for (b)."
)

_NO_INTERCEPT = "the model has none; ask for one with `intercept`, or leave it out"


@dataclass(frozen=True)
class Theory:
    """The paper's figures for a problem's n, p and s0. None of them looks at the outcomes."""

    pair_failure: float  # Theorem 3.5: (a) fails with at most this probability
    selection_failure: float  # Corollary 3.6: the same for an optimal model that misses a column
    beta_min: float | None  # the least true coefficient on the unit sphere, given `beta_true`
    beta_min_threshold: float | None  # what (A4) asks of it, given `constants`
    outside: tuple[str, ...]  # why the theorem does not cover this problem

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"proved": PROVED, "assumed": ASSUMED}


@dataclass(frozen=True)
class Truth:
    """Supports hold only groups that can be selected: kept and fixed columns are in every model."""

    support: Support
    pair: tuple[Support, Support] | None
    theory: Theory


def read_truth(
    problem: Problem, true_support: Any, beta_true: Any, pair: Any, constants: Any
) -> Truth:
    """Validate the arguments of `check_theorem`."""
    spec = problem.spec
    if spec.constraints or spec.ancestors:
        raise InputError(
            "The theorem compares all models of one size; drop `constraints` and `hierarchy` to "
            "check it."
        )
    if (true_support is None) == (beta_true is None):
        raise InputError("The theorem is about a true model; give `true_support` or `beta_true`.")
    beta = None if beta_true is None else true_coefficients(spec, beta_true)
    support = (
        _groups(problem, true_support, "true_support") if beta is None else spec.groups_of(beta)
    )
    models = None if pair is None else _pair(problem, pair, support)
    return Truth(support, models, _theory(problem, len(support), beta, constants))


def true_coefficients(spec: Specification, given: Any) -> Floats:
    """Read `beta_true`: in the columns' order, or by name. What it leaves out is 0."""
    names = entry_names(spec)
    if isinstance(given, Mapping) or (hasattr(given, "iloc") and given.index.isin(names).any()):
        named = {as_named(name, names): value for name, value in dict(given).items()}
        if not spec.intercept and INTERCEPT in named.keys() - set(names):
            raise InputError(f"`beta_true` has an intercept, but {_NO_INTERCEPT}.")
        for name in named.keys() - set(names):
            raise InputError(
                f"`beta_true` names {name!r}, which is no coefficient; choose from {some(names)}."
            )
        given = [named.get(name, 0.0) for name in names]
    try:
        beta = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        beta = np.empty(0)
    p = len(spec.names)
    if beta.shape == (p + 1,) and not spec.intercept:
        raise InputError(
            f"`beta_true` has {p + 1} numbers for {p} columns, as if the last were an intercept, "
            f"but {_NO_INTERCEPT}."
        )
    if beta.shape not in ((p,), (spec.size,)) or not np.isfinite(beta).all() or not beta.any():
        raise InputError(
            f"`beta_true` is not a direction in {p} columns; give {p} finite numbers, not all 0."
        )
    return np.append(beta, np.zeros(spec.size - len(beta)))


def _groups(problem: Problem, columns: Any, argument: str) -> Support:
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        columns = [columns]
    spec, marked = problem.spec, np.zeros(problem.spec.size)
    members = [own for name in columns for own in problem.origin.members(name, spec.names)]
    marked[[spec.index_of(column, argument) for column in members]] = 1.0
    return spec.groups_of(marked)


def _pair(problem: Problem, given: Any, truth: Support) -> tuple[Support, Support]:
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    if len(listed) != 2:
        raise InputError(f"`pair` is {given!r}; give two lists of columns, one for each model.")
    first, second = (_groups(problem, columns, "pair") for columns in listed)
    if set(truth) <= set(first):
        first, second = second, first
    if set(truth) <= set(first) or not set(truth) <= set(second):
        raise InputError(
            f"`pair` is {given!r}; give one model that contains the true support and one that "
            "does not."
        )
    if (size := max(len(first), len(second))) > (limit := problem.spec.sparsity or 0):
        raise InputError(
            f"`pair` has a model of size {size} but `sparsity` is {limit}; raise it, or "
            "give smaller models."
        )
    return first, second


def _theory(problem: Problem, true_size: int, beta: Floats | None, constants: Any) -> Theory:
    """Evaluate the bounds, with p the number of columns or groups to select from."""
    n, p = len(problem.X), len(problem.spec.groups)
    size = min(problem.spec.sparsity or 0, p)
    complexity = size * math.log(math.e * p / size) if size else 0.0
    beta_min = None
    if beta is not None:
        beta_min = float(np.abs(beta[beta != 0]).min() / np.hypot.reduce(beta, initial=0.0))
    threshold = None if constants is None else _threshold(n, complexity, *_constants(constants))
    outside = _departures(problem)
    if true_size > size:
        outside.append(f"(A3) fails: the true support has size {true_size}, above s0 = {size}.")
    # No unit vector has k entries that all exceed 1 / sqrt(k).
    most = beta_min or 1 / math.sqrt(max(1, true_size))
    if threshold is not None and threshold > most:
        outside.append(
            f"(A4) fails: it asks for true coefficients of at least {threshold:.3g}, and the "
            f"smallest is {'' if beta_min else 'at most '}{most:.3g}."
        )
    failures = (min(1.0, 2 * math.exp(-power * complexity)) for power in (2, 1))
    return Theory(next(failures), next(failures), beta_min, threshold, tuple(outside))


def _constants(given: Any) -> tuple[float, float, float]:
    if not isinstance(given, Mapping) or set(given) != {"alpha", "C", "c"}:
        raise InputError(f"`constants` is {given!r}; pass a dict with the keys alpha, C and c.")
    alpha, margin, wedge = values = given["alpha"], given["C"], given["c"]
    if not all(isinstance(v, Real) and 1e-50 < float(v) < 1e50 for v in values) or alpha < 1:
        raise InputError(
            f"`constants` are alpha = {alpha!r}, C = {margin!r} and c = {wedge!r}; give positive, "
            "finite numbers, with alpha at least 1."
        )
    return float(alpha), float(margin), float(wedge)


def _threshold(n: int, complexity: float, alpha: float, margin: float, wedge: float) -> float:
    """Return the right side of (A4), with the curvature u- of Proposition 3.1."""
    kappa = (1 + alpha) / alpha
    curvature = 4 * alpha * margin ** (-1 / alpha) * (wedge / (alpha + 1)) ** kappa
    deviation = 30 * math.sqrt(2) * math.sqrt(2 * math.log2(math.e) * complexity * math.log(n) / n)
    return float((deviation / curvature) ** (1 / kappa))


def _departures(problem: Problem) -> list[str]:
    spec = problem.spec
    options = {
        "weights": bool((problem.weights != problem.weights[0]).any()),
        "an intercept": spec.intercept,
        "kept columns": bool(spec.keep),
        "groups": bool(spec.joint_groups),
        "a fixed coefficient": bool(spec.fixed),
        "bounds": bool(np.isfinite([spec.low, spec.high]).any()),
    }
    used = ", ".join(name for name, is_used in options.items() if is_used)
    reason = (
        "The theorem is for equal weights and the unit sphere, with every column counted in s0, "
        f"and this problem has {used}."
    )
    return [reason] if used else []
