"""`table`: several fits side by side, as a paper shows them."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from milp_score.base import InputError, as_named, number, some
from milp_score.model import (
    ALL_DIGITS,
    UNCHECKED,
    Result,
    Status,
    decimals_for,
    enough_decimals,
    recount_test,
    whole_number,
)
from milp_score.report import facts
from milp_score.report.estimates import Estimates, SideBySide, on_one_scale
from milp_score.report.rendering import Summary

_CAPTION = "Binary choice estimates"
_SIGNIFICANT = 2  # digits that the largest estimate of a row keeps


def table(
    fits: Any,
    *,
    scale: str | None = None,
    level: float | None = None,
    digits: int = 3,
    caption: str | None = None,
    label: str | None = None,
    labels: Mapping[str, str] | bool = False,
) -> Summary:
    """Put fits side by side on one scale, with their intervals and errors.

    Args:
        fits: A dict from each column's title to a result, its intervals, a fitted statsmodels
            model, "probit" or "logit"; or a list of these. "probit" and "logit" are fitted to the
            data, weights and clusters of the maximum score fit before them.
        scale: The covariate whose coefficient has the same absolute value in every column. By
            default it is the first fixed one, or else the most influential one.
        level: Of all the intervals; by default that of the first.
        digits: Decimals. A small coefficient gets more, and so does a fit whose errors need them.
        caption: Plain text; by default it names the estimator.
        label: The key for LaTeX's `\\ref`.
        labels: What to call the coefficients, or True for the variable labels of the data's file.
    """
    check_style(digits, caption, label)
    compared = on_one_scale(fits, scale, level)
    names, columns = compared.names, compared.columns
    shown = _row_names(compared, labels)
    found = np.array([[column.of(name) for name in names] for column in columns])
    least = np.maximum(digits, decimals_for(np.nanmax(np.abs(found[..., 0]), axis=0), _SIGNIFICANT))
    decimals = dict(zip(names, least.tolist(), strict=True))
    estimates, remarks = zip(*(_rounded(column, decimals) for column in columns), strict=True)
    body = []
    for name, places in decimals.items():
        body.append([shown[name], *(cells.get(name, "") for cells in estimates)])
        if any(intervals := [_interval(*column.of(name)[1:], places) for column in columns]):
            body.append(["", *intervals])
    if caption is None:
        titles = (facts.title(c.result) for c in columns if c.result and c.result.standing)
        caption = next(titles, _CAPTION)
    return Summary(
        caption,
        [[["", *(column.title for column in columns)]], body, _totals(columns)],
        list(shown.values()),
        {
            (column.title, part): values
            for column, rows in zip(columns, found, strict=True)
            for part, values in zip(("coef", "low", "high"), rows.T, strict=True)
        },
        _notes(compared, shown[compared.scale], remarks),
        label=label,
        alignment="c",
    )


def check_style(digits: int = 0, caption: str | None = None, label: str | None = None) -> None:
    """Check the arguments of `table` that need no fit."""
    if whole_number(digits, "digits", minimum=0) > ALL_DIGITS:
        raise InputError(f"`digits` is {digits}; choose at most {ALL_DIGITS}.")
    if not isinstance(caption, str | None):
        raise InputError(f"`caption` is {caption!r}; give text.")
    if label is not None and not re.fullmatch(r"[\w:./-]+", str(label), re.ASCII):
        raise InputError(
            f"The label is {label!r}; use letters, digits and : . / _ -, as in tab:main."
        )


def _row_names(compared: SideBySide, labels: Mapping[str, str] | bool) -> dict[str, str]:
    names = compared.names
    if isinstance(labels, bool):
        results = [column.result for column in compared.columns if column.result and labels]
        known = {k: v for result in results for k, v in facts.variable_labels(result).items()}
        labels = {name: known[name] for name in names if name in known}
    elif not isinstance(labels, Mapping):
        raise InputError(
            f"`labels` is {labels!r}; pass True, or a dict such as {{'educ': 'Schooling'}}."
        )
    labels = {as_named(key, names): label for key, label in labels.items()}
    if unknown := [repr(key) for key in labels if key not in names]:
        raise InputError(
            f"`labels` names {some(unknown)}, which no fit uses; choose from {some(names)}."
        )
    return {name: str(labels.get(name, name)) for name in names}


def _rounded(column: Estimates, least: dict[str, int]) -> tuple[dict[str, str], list[str]]:
    """Return a fit's estimates with enough decimals to give its errors, and any note on that."""
    entries = list(column.entries.values())
    values = column.values[entries]
    decimals = asked = np.array([least[name] for name in column.entries])
    notes = [UNCHECKED]
    if column.problem is not None:
        has_same_errors, whole = recount_test(column.problem, column.values), column.values.copy()

        def holds(shown: Any) -> bool:
            whole[entries] = shown
            return has_same_errors(whole)

        decimals = enough_decimals(values, asked, holds)
        notes = ["Fewer decimals would give other errors."] if (decimals > asked).any() else []
    return dict(zip(column.entries, map(_decimal, values, decimals), strict=True)), notes


def _decimal(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}"


def _interval(low: float, high: float, decimals: int) -> str:
    return "" if np.isnan(low) else f"[{_decimal(low, decimals)}, {_decimal(high, decimals)}]"


def _totals(columns: list[Estimates]) -> list[list[str]]:
    def of_results(fact: Callable[[Result], str]) -> list[str]:
        return [fact(column.result) if column.result else "" for column in columns]

    own = [facts.objective_cells(column.result) if column.result else {} for column in columns]
    totals = {
        "Outcome": [column.outcome for column in columns],
        "Quantile": ["" if np.isnan(c.quantile) else f"{c.quantile:g}" for c in columns],
        "Observations": [
            "" if lines else str(c.rows) for c, lines in zip(columns, own, strict=True)
        ],
        **{name: [each.get(name, "") for each in own] for lines in own for name in lines},
        "Total weight": [
            number(c.total_weight) if c.total_weight != c.rows and not lines else ""
            for c, lines in zip(columns, own, strict=True)
        ],
        "Errors": [number(column.errors) for column in columns],
        "Errors of the constant rule": [
            number(c.constant_rule.errors) if c.constant_rule else "" for c in columns
        ],
        "Lower bound on errors": of_results(lambda result: number(result.lower_bound)),
        "Proved optimal": of_results(lambda fit: "yes" if fit.status is Status.OPTIMAL else "no"),
    }
    if len(set(totals["Outcome"])) == 1:  # the first note names it
        del totals["Outcome"]
    if set(totals["Quantile"]) <= {"", "0.5"}:
        del totals["Quantile"]
    return [[name, *cells] for name, cells in totals.items() if any(cells)]


def _notes(compared: SideBySide, scale: str, remarks: tuple[list[str], ...]) -> list[str]:
    """State the scale, and then each remark once, after the titles of the fits that it is about."""
    outcomes = {f"The outcome is {c.outcome}. " * bool(c.outcome) for c in compared.columns}
    first = outcomes.pop() if len(outcomes) == 1 else ""
    first += f"Each fit is scaled so that the coefficient of {scale} is \u00b1{compared.size:g}."
    about: dict[str, dict[str, None]] = {}
    for column, more in zip(compared.columns, remarks, strict=True):
        weighted = column.problem is not None and (column.problem.weights != 1).any()
        for note in [*column.notes, *["The errors are weighted."] * int(weighted), *more]:
            about.setdefault(note, {})[column.title] = None
    by_fits: dict[str, list[str]] = {}
    for note, titles in about.items():
        by_fits.setdefault(", ".join(titles), []).append(note)
    return [first, *(f"{titles}: {' '.join(notes)}" for titles, notes in by_fits.items())]
