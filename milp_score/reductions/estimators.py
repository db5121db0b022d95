"""Each estimator's rows, from the covariates and outcomes of a table."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from milp_score.base import Floats, InputError, Integers, number, some
from milp_score.io import Instance, cell, level_text
from milp_score.model import Reduction, outcome_signs, row_weights, says_chosen
from milp_score.reductions.columns import (
    column_of,
    first_repeat,
    groups_of,
    levels_of,
    numbers_of,
    weights_of,
)
from milp_score.reductions.differences import (
    check_size,
    differenced,
    ordered_pairs,
    runs,
    subtraction,
)


def given_rows(table: Instance, clusters: Any = None) -> Instance:
    """The caller's own rows, each of which should have a positive index."""
    reduction = Reduction("rows", (("Rows", str(len(table.X))),))
    if clusters is not None:
        units, labels = groups_of(table, clusters, "clusters")
        facts = (("Rows", f"{len(units)}, in {len(labels)} clusters"),)
        reduction = Reduction(
            "rows", facts, units[:, None], np.ones(len(labels)), (table.origin, units)
        )
    origin = replace(table.origin, reduction=reduction)
    return replace(table, y=np.ones(len(table.X)), origin=origin)


def panel_rows(table: Instance, entity: Any, time: Any = None) -> Instance:
    """Manski (1987): of a person's two periods, the higher outcome has the higher index."""
    people, names = groups_of(table, entity, "entity")
    if time is not None:
        periods, dates = groups_of(table, time, "time")
        if (row := first_repeat(people, periods)) is not None:
            raise InputError(
                f"Person {names[people[row]]!r} has two rows for the period "
                f"{dates[periods[row]]!r}; keep one, or check `entity` and `time`."
            )
    higher, lower = ordered_pairs(people, levels_of(table), len(table.feature_names))
    if not len(higher):
        raise InputError("No person's outcome ever changes, so there is no pair; check `entity`.")
    weights, units = weights_of(table, people, "person"), people[higher]
    changing = np.count_nonzero(np.bincount(units))
    facts = (
        _outcome(table),
        ("People", f"{len(names)} in {len(people)} rows; the outcome changes for {changing}"),
        ("Pairs", f"{len(units)} of a person's periods, with different outcomes"),
    )
    reduction = Reduction("panel", facts, units[:, None], weights, (table.origin, people))
    operator = subtraction(higher, lower, len(people))
    return differenced(table, operator, weights[units], reduction, "as a person's outcome changes")


def choice_rows(table: Instance, case: Any) -> Instance:
    """Fox (2007): the chosen alternative has a higher index than each other one of its case."""
    if not isinstance(case, str):
        raise InputError("`case` must name a column, by which predictions find the choice sets.")
    (cases, names), notes = groups_of(table, case, "case"), table.notes
    signs, labels = outcome_signs(table.y, len(cases), _chosen_label(table, cases))
    chosen = np.bincount(cases, signs > 0)
    is_lost = np.zeros(len(names), bool)
    if (kept := table.origin.rows) is not None:
        dropped = np.delete(table.origin.source.labels(case, "`case`").to_numpy(), kept)
        is_lost = (chosen == 0) & pd.Index(names).isin(dropped)
        mark = level_text(labels[1]).casefold()
        was_chosen = [level_text(own).casefold() == mark for own in table.dropped_outcomes]
        places = pd.Index(names).get_indexer(dropped[was_chosen])
        is_twice = chosen + np.bincount(places[places >= 0], minlength=len(names)) > 1
        chosen[is_twice] = 2
    if is_lost.any():
        notes += (f"Left out {is_lost.sum():,} cases with no chosen row among the complete ones.",)
    for wrong, count in (((chosen == 0) & ~is_lost, "no"), (chosen > 1, "more than one")):
        if wrong.any():
            raise InputError(
                f"There is {count} chosen row in case {some(map(repr, names[wrong]))}; mark "
                f"exactly one alternative of each `case` with {labels[1]!r}, or drop the case."
            )
    higher, lower = ordered_pairs(cases, (signs > 0).astype(np.int64), len(table.feature_names))
    if not len(higher):
        raise InputError("No case has a second alternative; give a row for each alternative.")
    weights, units, sizes = weights_of(table, cases, "case"), cases[higher], np.bincount(cases)
    alternatives = " to ".join(map(str, sorted({sizes[~is_lost].min(), sizes[~is_lost].max()})))
    facts = (
        ("Outcome", f"{table.origin.encoding.target} ({labels[1]} is chosen)"),
        ("Cases", f"{np.count_nonzero(chosen)}, with {alternatives} alternatives each"),
        ("Pairs", f"{len(units)} of a chosen and another alternative"),
    )
    reduction = Reduction("choice", facts, units[:, None], weights, (table.origin, cases), case)
    table = replace(table, notes=notes, origin=replace(table.origin, labels=labels))
    operator = subtraction(higher, lower, len(cases))
    return differenced(table, operator, weights[units], reduction, "among a case's alternatives")


def _chosen_label(table: Instance, cases: Integers) -> Any:
    """Of two words, return the one that says "chosen", or else that no case has twice."""
    words = np.unique(table.y).tolist() if table.y.dtype.kind == "U" else []
    if "positive" in table.origin.flags or all(word.isdigit() for word in words):
        return table.positive
    found = [word for word in words if says_chosen(word)]
    if len(found) != 1:
        found = [word for word in words if np.bincount(cases, table.y == word).max() == 1]
    if len(found) != 1:
        raise InputError(
            f"The data do not show which of {words[0]!r} and {words[1]!r} marks the chosen "
            "alternative; name it in `positive`."
        )
    return found[0]


def rank_rows(table: Instance) -> Instance:
    """Han (1987): of two observations, the higher outcome has the higher index."""
    levels = levels_of(table)
    higher, lower = ordered_pairs(np.zeros_like(levels), levels, len(table.feature_names))
    if not len(higher):
        raise InputError("The outcome never varies, so there is no pair; choose another one.")
    weights = row_weights(table.weights, len(levels))
    facts = (
        _outcome(table),
        ("Observations", f"{len(levels)}, with {levels.max() + 1} different outcomes"),
        ("Pairs", f"{len(higher)} with different outcomes"),
    )
    source = table.origin, np.arange(len(levels))
    reduction = Reduction("rank", facts, np.column_stack([higher, lower]), weights, source)
    operator, products = subtraction(higher, lower, len(levels)), weights[higher] * weights[lower]
    return differenced(table, operator, products, reduction, "between different outcomes")


def matching_rows(table: Instance, market: Any, upstream: Any, downstream: Any) -> Instance:
    """Fox (2010): no two upstream agents of a market gain in total by swapping their partners."""
    markets, market_names = groups_of(table, market, "market")
    ups, up_names = groups_of(table, upstream, "upstream")
    downs, down_names = groups_of(table, downstream, "downstream")
    keys = markets * len(up_names) + ups
    _, firsts, agents = np.unique(keys, return_index=True, return_inverse=True)

    def couple(agent: int, down: int) -> str:
        up, own = up_names[ups[firsts[agent]]], market_names[markets[firsts[agent]]]
        return f"upstream {up!r} with downstream {down_names[down]!r} in market {own!r}"

    if (row := first_repeat(agents, downs)) is not None:
        raise InputError(f"There are two rows for {couple(agents[row], downs[row])}; keep one.")
    matches = np.flatnonzero(levels_of(table))
    matches = matches[np.argsort(agents[matches], kind="stable")]
    partners, columns = np.bincount(agents[matches], minlength=len(firsts)), table.X.shape[1]
    pairs = ordered_pairs(markets[firsts], np.arange(len(firsts)), columns)
    # Each agent of a pair gives each of its partners to the other.
    givers, takers = np.concatenate(pairs), np.concatenate(pairs[::-1])
    given = partners[givers]
    if not given.any():
        raise InputError("No market has a match and two upstream agents; check the columns.")
    check_size(int(given.sum()), "swaps of a partner", columns)
    actual, takers = (
        matches[runs((np.cumsum(partners) - partners)[givers], given)],
        takers.repeat(given),
    )
    couples = pd.Index(agents * len(down_names) + downs)
    swapped = couples.get_indexer(takers * len(down_names) + downs[actual])
    for k in np.flatnonzero(swapped < 0)[:1]:
        raise InputError(
            f"There is no complete row for {couple(takers[k], downs[actual[k]])}; give a row for "
            "each upstream and downstream agent of a market, matched or not."
        )
    units, weights = markets[firsts[pairs[0]]], weights_of(table, markets, "market")
    operator = subtraction(
        actual, swapped, len(agents), np.tile(np.arange(len(units)), 2).repeat(given)
    )
    operator.resize(len(units), len(agents))  # two unmatched agents give a row of zeros
    facts = (
        ("Markets", f"{len(market_names)}, with {len(matches)} matches"),
        ("Upstream agents", f"{len(firsts)}, of whom {np.sum(partners == 0)} are unmatched"),
        ("Inequalities", f"{len(units)}, one for each two upstream agents of a market"),
    )
    reduction = Reduction("matching", facts, units[:, None], weights, (table.origin, markets))
    return differenced(table, operator, weights[units], reduction, "as partners are swapped")


def policy_rows(
    table: Instance, treatment: Any = None, propensity: Any = None, cost: Any = 0, gains: Any = None
) -> Instance:
    """Kitagawa and Tetenov (2018): treat those who gain, with each weighted by the gain's size."""
    n = len(table.X)
    weights, own_gains = row_weights(table.weights, n), gains
    if gains is None:
        gains, facts = _estimated_gains(table, weights, treatment, propensity, cost)
    elif propensity is not None or not np.array_equal(cost, 0):
        raise InputError(
            "`gains` are used as they are; subtract any cost from them, and leave out `propensity` "
            "and `cost`."
        )
    else:
        facts = [("Gains", _spelled(gains)), ("People", str(n))]
        gains = numbers_of(table, gains, "gains")
    for role, given in {"treatment": treatment, "gains": own_gains}.items():
        if given is not None:
            _refuse_as_covariate(table, given, role)
    if not (weights * gains).any():
        raise InputError("Every gain is 0, so all rules are equally good; check the outcome.")
    people = np.arange(n)
    reduction = Reduction("policy", tuple(facts), people[:, None], weights, (table.origin, people))
    origin = replace(table.origin, labels=(0, 1), reduction=reduction)
    signs = np.where(gains > 0, 1.0, -1.0)
    return replace(table, y=signs, weights=weights * np.abs(gains), origin=origin)


def _refuse_as_covariate(table: Instance, given: Any, role: str) -> None:
    """The column is known by its values, since an array has no name."""
    values = column_of(table, given, role).dropna().tolist()
    for name in table.used_columns:
        if column_of(table, name, role).dropna().tolist() == values:
            raise InputError(f"The rule cannot depend on the {role} {name!r}; leave it out.")


def _estimated_gains(
    table: Instance, weights: Floats, treatment: Any, propensity: Any, cost: Any
) -> tuple[Floats, list[tuple[str, str]]]:
    if treatment is None or propensity is None:
        raise InputError("A policy needs `treatment` and `propensity`, or else `gains`.")
    arms = column_of(table, treatment, "treatment")
    if isinstance(arms.dtype, pd.CategoricalDtype):
        arms = pd.Series(np.asarray(arms), arms.index, name=arms.name)
    if arms.dtype.kind not in "biuf" or not np.isin(arms.to_numpy(float), (0, 1)).all():
        raise InputError(f"{cell(arms, ~arms.isin([0, 1]))}; code `treatment` as 1 and 0.")
    treated = arms.to_numpy(bool)
    if treated.all() or not treated.any():
        raise InputError("`treatment` never varies; the data need treated and untreated people.")
    chances, costs = (
        np.full(len(arms), given, float)
        if isinstance(given, Real)
        else numbers_of(table, given, name)
        for name, given in (("propensity", propensity), ("cost", cost))
    )
    for row in np.flatnonzero(~((chances > 0) & (chances < 1)))[:1]:
        raise InputError(
            f"`propensity` is {chances[row]:g} in row {arms.index[row]}; give chances of treatment "
            "strictly between 0 and 1, or drop the people who had none of one arm."
        )
    if not np.isfinite(costs).all():
        raise InputError(f"`cost` is {cost}; give a finite number, in the outcome's units.")
    terms = f"propensity {_spelled(propensity)}, cost {_spelled(cost)}"
    facts = [
        ("Outcome", table.origin.encoding.target),
        ("Treatment", f"{_spelled(treatment)}; {terms}"),
        ("People", f"{len(arms)}, of whom {treated.sum()} were treated"),
    ]
    net = table.y - costs * treated
    # The mean of equal outcomes may be rounded, and what it leaves is no gain.
    centred = (net - np.average(net, weights=weights)) * (np.ptp(net) > 0)
    return centred / np.where(treated, chances, chances - 1), facts


def _spelled(given: Any) -> str:
    if isinstance(given, Real):
        return number(float(given))
    return given if isinstance(given, str) else "given for each row"


def _outcome(table: Instance) -> tuple[str, str]:
    higher = "" if table.positive is None else f" ({table.positive} is higher)"
    return "Outcome", table.origin.encoding.target + higher
