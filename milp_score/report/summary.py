"""The summary of one fit."""

from typing import Any

import numpy as np

from milp_score.base import InputError, named_table
from milp_score.model import UNCHECKED, Result, entry_names
from milp_score.report import facts
from milp_score.report.rendering import Summary

_DIGITS = 6


def summarise(
    result: Result, intervals: Any = None, ranges: Any = None, labels: bool = False
) -> Summary:
    """Summarise a fit. A sparse one lists only the columns it uses."""
    spec, coefficients = result.spec, result.coefficients
    shown = list(spec.columns_of(spec.groups_of(coefficients)))
    columns, notes, names = (
        {"coef": coefficients},
        [*result.notes, *facts.one_class(result), *facts.objective_notes(result)],
        entry_names(spec),
    )
    if ranges is not None:
        from milp_score.ranges import Ranges  # checking a proof must load no search

        _check("ranges", ranges, Ranges, result)
        columns |= {"range low": ranges.low, "range high": ranges.high}
        notes += [*ranges.notes, *facts.binding(result)]
        tied = np.flatnonzero((ranges.low != 0) | (ranges.high != 0))  # in another optimal model
        shown = sorted({*shown, *tied.tolist()})
    else:
        notes += facts.cautions(result, shown)
    if intervals is not None:
        from milp_score.inference import Intervals

        _check("intervals", intervals, Intervals, result)
        for end, values in {"low": intervals.low, "high": intervals.high}.items():
            columns[f"{100 * intervals.level:g}% {end}"] = np.where(intervals.free, values, np.nan)
        notes += [f"{intervals.description}.", *intervals.notes]
    if (digits := result.digits) is None:
        digits, notes = _DIGITS, [*notes, UNCHECKED]
    titles = facts.variable_labels(result) if labels else {}
    row_names = [titles.get(names[j], names[j]) for j in shown]
    columns = {title: values[shown] for title, values in columns.items()}
    header, *rows = named_table(row_names, columns, digits)
    return Summary(
        facts.title(result),
        [[header], rows],
        row_names,
        columns,
        list(dict.fromkeys(notes)),
        [*facts.model_facts(result), *facts.fit_facts(result)],
        facts.search_facts(result),
    )


def _check(argument: str, given: Any, kind: type[Any], result: Result) -> None:
    if not isinstance(given, kind):
        raise InputError(
            f"`{argument}` is of type {type(given).__name__}; pass the fit's {argument}, as in "
            "summary(fit.conf_int(), fit.ranges()) or split.fit.summary(split.intervals)."
        )
    same = np.array_equal(getattr(given, "estimate", result.coefficients), result.coefficients)
    if not same or given.names != entry_names(result.spec):
        raise InputError(f"`{argument}` belong to another fit; summarise that one.")
