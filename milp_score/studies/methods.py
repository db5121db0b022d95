"""The methods that can be compared, by name or as the user's functions, and how to run one."""

import inspect
import pkgutil
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from milp_score import paper
from milp_score.base import Floats, InputError
from milp_score.model import Options, Problem, Progress, Result, Specification, Status, make_problem
from milp_score.solving import solve_problem

Method = str | Callable[..., Any]
Methods = Method | Iterable[Method] | Mapping[str, Method]

EXACT_METHODS = ("exact", "enumerate", "milp")
ESTIMATORS = (  # the functions of `milp_score.paper`, with hyphens
    "boosted-ascent",
    "penalised-boosted-ascent",
    "random-grid",
    "l1-smoothed-score",
    "logistic",
    "l1-logistic",
)
METHODS = (*EXACT_METHODS, "heuristic", *ESTIMATORS)
DENSE_METHODS = ("exact", "heuristic", "boosted-ascent", "logistic")
SPARSE_METHODS = (
    "exact",
    "heuristic",
    "penalised-boosted-ascent",
    "l1-smoothed-score",
    "l1-logistic",
)
_UNSCALED = frozenset(ESTIMATORS) - {"logistic"}  # tuned for columns of unit variance
_UNEVEN = 5  # a column this many times from unit size misleads those methods
_TOY_ROWS = 40, 400  # boosting has one kernel for few rows and another for many


@dataclass(frozen=True, eq=False)
class Fit:
    """What any method returns: a coefficient vector, and a bound if it proves one."""

    coefficients: Floats
    seconds: float
    status: str = Status.HEURISTIC.value
    lower_bound: float = 0.0
    result: Result | None = None  # of a method of `solve`


def labelled(methods: Any, sparsity: int | None = None) -> dict[str, Method]:
    """Check `methods` and label each. None stands for those that suit a dense or sparse problem."""
    if methods is None:
        methods = DENSE_METHODS if sparsity is None else SPARSE_METHODS
    if isinstance(methods, Mapping):
        methods = methods.items()
    elif isinstance(methods, str) or not isinstance(methods, Iterable):
        methods = [methods]
    chosen: dict[str, Method] = {}
    for entry in methods:
        label, method = entry if isinstance(entry, tuple) else (None, entry)
        if label is None:
            label = method if isinstance(method, str) else getattr(method, "__name__", "custom")
        if str(label) in chosen:
            raise InputError(
                f"Two `methods` are called {label!r}; drop one, or pass a dict of labels."
            )
        chosen[str(label)] = method = imported(method, "method")
        if not callable(method) and not (isinstance(method, str) and method in METHODS):
            raise InputError(
                f"`methods` holds {method!r}; give a function, or choose from {', '.join(METHODS)}."
            )
    if not chosen:
        raise InputError(f"`methods` is empty; choose from {', '.join(METHODS)}.")
    return chosen


def fit_by(method: Method, problem: Problem, options: Options) -> Fit:
    """Run one method. The time of a built-in one leaves out importing and compiling."""
    if isinstance(method, str):
        rows = int(np.clip(len(problem.X), *_TOY_ROWS))
        _load(method, rows, problem.spec.sparsity is not None, options.progress)
    return (_fit_in_even_units if method in _UNSCALED else _fit)(method, problem, options)


def scale_of(spec: Specification) -> tuple[int, float] | None:
    """Return the first coefficient to which `fix` gives one nonzero absolute value, and that."""
    sizes = {column: {abs(value) for value in values} for column, values in spec.fixed.items()}
    return next(((j, max(own)) for j, own in sizes.items() if len(own) == 1 and max(own)), None)


def normalised(coefficients: Floats, spec: Specification) -> Floats:
    """Return the same rule on the scale that `fix` sets, or else at unit length.

    The factor is positive, so signs are kept. A fit with a 0 where the scale is set becomes NaN.
    """
    if scale := scale_of(spec):
        return coefficients / (abs(coefficients[scale[0]]) or np.nan) * scale[1]
    return coefficients / (np.hypot.reduce(coefficients, initial=0.0) or np.nan)


def imported(name: Any, role: str) -> Any:
    """Return the user's function that "module:function" names, and anything else as it is."""
    if not (isinstance(name, str) and ":" in name):
        return name
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the user's module, which may raise anything
        raise InputError(
            f"The {role} {name!r} cannot be imported ({describe(error)}); "
            "name it as module:function."
        ) from None


def describe(error: BaseException) -> str:
    """Return what to record about a failure."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _fit_in_even_units(method: Method, problem: Problem, options: Options) -> Fit:
    """Give a method whose tuning suits unit variances a fair chance on raw data."""
    X, shares = problem.X, problem.weights / problem.weights.sum()
    means = X[0] + shares @ (X - X[0])  # exact for a constant column
    spreads = np.sqrt(shares @ (X - means) ** 2)
    varies, origins = spreads > 0, means * problem.spec.intercept
    units = np.where(varies, spreads, np.where(means, np.abs(means), 1.0))
    if ((units >= 1 / _UNEVEN) & (np.hypot(units, origins) <= _UNEVEN)).all():
        return _fit(method, problem, options)
    X = (X - origins) / units
    fit = _fit(method, replace(problem, X=X, stored_X=X), options)
    coef = fit.coefficients[: len(units)] / units
    constant = fit.coefficients[len(units) :] - coef @ origins
    return replace(fit, coefficients=np.append(coef, constant))


def _fit(method: Method, problem: Problem, options: Options) -> Fit:
    if isinstance(method, str) and method not in ESTIMATORS:
        engine = "auto" if method == "exact" else method
        result = solve_problem(problem, replace(options, method=engine))
        return Fit(
            result.coefficients, result.seconds, result.status.value, result.lower_bound, result
        )
    if isinstance(method, str):
        function = getattr(paper, method.replace("-", "_"))
        X, y = problem.stored_X, problem.signs
    else:  # copies, so that a function that edits its input cannot spoil the recount
        function, X, y = method, problem.stored_X.copy(), problem.signs.copy()
    offered = {
        "weights": None if (problem.weights == 1).all() else problem.weights.copy(),
        "intercept": problem.spec.intercept,
        "sparsity": problem.spec.sparsity,
        "seed": options.seed,
    }
    named = inspect.signature(function).parameters
    started = time.perf_counter()
    answer = function(X, y, **{name: value for name, value in offered.items() if name in named})
    seconds = time.perf_counter() - started
    return Fit(_coefficients(answer, problem), seconds)


@lru_cache
def _load(
    method: str, rows: int, sparse: bool, progress: Callable[[Progress], None] | None
) -> None:
    """Fit a toy problem once, which imports and compiles what the method needs."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 3))
    toy = make_problem(X, X.sum(axis=1) > rng.standard_normal(rows), sparsity=2 if sparse else None)
    if _fit(method, toy, Options(n_jobs=1, progress=progress)).status == Status.INTERRUPTED:
        raise KeyboardInterrupt


def _coefficients(answer: Any, problem: Problem) -> Floats:
    """Read a function's answer as a coefficient vector of the problem."""
    size, p = problem.spec.size, problem.X.shape[1]
    for suffix in ("", "_"):
        if hasattr(answer, f"coef{suffix}"):
            constant = getattr(answer, f"intercept{suffix}", 0.0)
            answer = np.append(getattr(answer, f"coef{suffix}"), constant)
            break
    values = np.ravel(np.asarray(answer, dtype=float))
    if len(values) not in (p, p + 1) or not np.isfinite(values).all():
        raise InputError(
            f"The method returned {np.array2string(values, threshold=6)}; return {p} finite "
            "coefficients, then the intercept if there is one."
        )
    if values[size:].any():
        raise InputError(
            f"The method returned the intercept {values[p]:g} but the model has none; "
            "fit without one, or compare with an intercept."
        )
    return np.append(values, 0.0)[:size]
