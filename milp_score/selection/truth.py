"""Read the true support, the pair of models and the constants that the theorem is checked for."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from milp_score.base import Floats, InputError
from milp_score.engines.enumeration import Support
from milp_score.model import Problem, Specification
from milp_score.selection.theory import Theory, theory_of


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
    if (true_support is None) == (beta_true is None):
        raise InputError("The theorem is about a true model; give `true_support` or `beta_true`.")
    beta = None if beta_true is None else _true_coefficients(spec, beta_true)
    support = _groups(spec, true_support, "true_support") if beta is None else spec.groups_of(beta)
    models = None if pair is None else _pair(spec, pair, support)
    return Truth(support, models, theory_of(problem, len(support), beta, constants))


def _true_coefficients(spec: Specification, given: Any) -> Floats:
    try:
        beta = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        beta = np.empty(0)
    p = len(spec.names)
    if beta.shape not in ((p,), (spec.size,)) or not np.isfinite(beta).all() or not beta.any():
        raise InputError(
            f"`beta_true` is not {p} finite numbers, some of them nonzero; give one per column."
        )
    return np.append(beta, np.zeros(spec.size - len(beta)))


def _groups(spec: Specification, columns: Any, argument: str) -> Support:
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        columns = [columns]
    marked = np.zeros(spec.size)
    marked[[spec.index_of(column, argument) for column in columns]] = 1.0
    return spec.groups_of(marked)


def _pair(spec: Specification, given: Any, truth: Support) -> tuple[Support, Support]:
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    if len(listed) != 2:
        raise InputError(f"`pair` is {given!r}; give two lists of columns, one for each model.")
    first, second = (_groups(spec, columns, "pair") for columns in listed)
    if set(truth) <= set(first):
        first, second = second, first
    if set(truth) <= set(first) or not set(truth) <= set(second):
        raise InputError(
            f"`pair` is {given!r}; give one model that contains the true support and one that "
            "does not."
        )
    if (size := max(len(first), len(second))) > (spec.sparsity or 0):
        raise InputError(
            f"`pair` has a model of size {size} but `sparsity` is {spec.sparsity}; raise it, or "
            "give smaller models."
        )
    return first, second
