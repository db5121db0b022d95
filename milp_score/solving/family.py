"""The other maximum score estimators. Each is reduced to signed rows, which `solve` then fits.

Their `options` are those of `solve_table`: how to read the data, the model and the search.
"""

import inspect
from typing import Any

from milp_score import reductions
from milp_score.model import Result
from milp_score.solving.fit import check_known, solve

_OF_THE_DATA = {"weights", "intercept", "positive", "feature_names"}
_OF_THE_FIT = inspect.signature(solve).parameters.keys() - _OF_THE_DATA


def solve_rows(A: Any, weights: Any = None, clusters: Any = None, **options: Any) -> Result:
    """Find the `b` with the least weight on the rows where `A @ b < 0`, a tie costing half.

    Args:
        A: An array, a data frame or a file.
        weights: Nonnegative: one per row, or a column's name.
        clusters: Which rows are independent of which: a label per row, or a column's name.
    """
    return _solve("rows", A, weights=weights, clusters=clusters, **options)


def solve_panel(
    data: Any, formula: str | None = None, entity: Any = None, time: Any = None, **options: Any
) -> Result:
    """Fit Manski's (1987) estimator for a panel with fixed effects.

    `objective` is the share of a person's pairs of periods with different outcomes that the index
    orders rightly. `entity` and `time` name the columns of the person and of the period.
    """
    return _solve("panel", data, formula, entity=entity, time=time, **options)


def solve_choice(
    data: Any, formula: str | None = None, case: str | None = None, **options: Any
) -> Result:
    """Fit Fox's (2007) pairwise estimator for multinomial choice, from a row per alternative.

    `objective` is the share of the rejected alternatives whose index is below the chosen one's.
    `case` names the column that tells the choice sets apart.
    """
    return _solve("choice", data, formula, case=case, **options)


def solve_rank(data: Any, formula: str | None = None, **options: Any) -> Result:
    """Fit Han's (1987) maximum rank correlation estimator.

    `objective` is the share of the pairs with different outcomes that the index orders rightly,
    with ties counting half. For a binary outcome that is the AUC.
    """
    return _solve("rank", data, formula, **options)


def solve_matching(
    data: Any,
    formula: str | None = None,
    market: Any = None,
    upstream: Any = None,
    downstream: Any = None,
    match: str | int | None = None,
    **options: Any,
) -> Result:
    """Fit Fox's (2010) estimator for matching games, from a row per possible couple.

    `objective` is the number of inequalities satisfied. `market`, `upstream`, `downstream` and
    `match` give columns by name or position. By default they are the columns of those names, or
    else the first three and the last, as in MSE-R.
    """
    agents = {"market": market, "upstream": upstream, "downstream": downstream}
    return _solve("matching", data, formula, **agents, **{"target": match} | options)


def solve_policy(
    data: Any,
    formula: str | None = None,
    treatment: Any = None,
    propensity: Any = None,
    cost: Any = 0,
    gains: Any = None,
    **options: Any,
) -> Result:
    """Find the linear treatment rule with the most welfare (Kitagawa and Tetenov 2018).

    `objective` is the mean gain per person over treating nobody.

    Args:
        treatment: 1 for those who were treated, and 0 for the others.
        propensity: The chance of treatment. It and `cost` may be one number for all.
        cost: Of treating a person, in the outcome's units.
        gains: Your own estimate of each person's net gain, in place of those three.
            All four take a column's name, or a value for each row.
    """
    experiment = {"treatment": treatment, "propensity": propensity, "cost": cost, "gains": gains}
    return _solve("policy", data, formula, **experiment, **options)


def _solve(estimator: str, data: Any, formula: str | None = None, **options: Any) -> Result:
    check_known(options, *(name for own in reductions.ROLES.values() for name in own))
    fit = {name: options.pop(name) for name in _OF_THE_FIT & options.keys()}
    return solve(**reductions.read_rows(estimator, data, formula, **options).arguments(**fit))
