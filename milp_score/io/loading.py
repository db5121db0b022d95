"""From a file or a data frame to an `Instance`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from milp_score.base import InputError
from milp_score.io.instance import Instance
from milp_score.io.layout import Layout
from milp_score.io.npz import instance_of, read_arrays
from milp_score.model import check_same_index, matching_label, outcome_signs, quantile_weights


def read_instance(
    data: Any,
    target: str | None = None,
    *,
    formula: str | None = None,
    columns: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    weights: Any = None,
    positive: Any = None,
    quantile: float | None = None,
    intercept: bool | None = None,
    drop_missing: bool = False,
    layout: Layout | None = None,
    recipes: Any = None,
    **layout_fields: Any,
) -> Instance:
    """Read an `.npz` instance, a table file, or a pandas or polars frame.

    Args:
        data: A path or a data frame.
        target: The outcome's column. By default the one named y, or else the last.
        formula: Such as "Y ~ A + C(B) + A:D", in place of `target` and `columns`. It can run
            code, so pass only a formula that you wrote or read.
        columns: The covariates; by default every other column.
        drop: Columns to leave out.
        categorical: Columns to turn into dummies even though they hold numbers.
        weights: A column's name, or one weight per row.
        positive: The outcome to code as +1.
        quantile: The quantile of the latent error that is zero, if not the median.
        intercept: By default a table gets one and arrays do not, unless their file says so.
        drop_missing: Whether to drop the rows with a missing value rather than refuse them.
        layout: How to read a text file or a workbook, where that cannot be seen from it. Its
            fields, such as `decimal`, may also be given by name.
        recipes: The `encoding.recipes` of a fit, in place of its formula.
    """
    choices: dict[str, Any] = {
        "target": target,
        "formula": formula,
        "columns": _names(columns),
        "drop": _names(drop),
        "categorical": _names(categorical),
        "drop_missing": drop_missing,
        "recipes": recipes,
    }
    source = read_data(data, layout, **layout_fields)
    if isinstance(source, dict):
        instance = instance_of(source, data)
        for name, value in {**choices, "weights": isinstance(weights, str)}.items():
            if value:
                raise InputError(f"`{name}` is for tables, but {data} holds arrays; leave it out.")
        instance = replace(
            instance,
            weights=instance.weights if weights is None else weights,
            intercept=instance.intercept if intercept is None else intercept,
        )
    else:
        from milp_score.io.design import Choices, table_instance

        if not isinstance(data, str | os.PathLike):  # a file has no index to pair by
            check_same_index(data=data, weights=weights)
        instance = table_instance(source, Choices(**choices), weights, intercept)
    if positive is not None:
        _, labels = outcome_signs(instance.y, instance.y.size)
        instance = replace(instance, positive=matching_label(labels, positive))
    if quantile is not None:
        note = f"Quantile {quantile}: each positive row is weighted by 2 * {quantile}, and each "
        instance = replace(
            instance,
            weights=quantile_weights(instance.y, quantile, instance.weights, instance.positive),
            quantile=quantile,
            notes=(*instance.notes, f"{note}negative row by 2 * (1 - {quantile})."),
        )
    return instance


def read_data(data: Any, layout: Layout | None = None, **layout_fields: Any) -> Any:
    """Return a dict of arrays for an instance file, and a `Table` for anything else."""
    layout = replace(layout or Layout(), **layout_fields)
    is_path = isinstance(data, str | os.PathLike)
    if is_path and Path(data).suffix.lower() == ".npz":
        return read_arrays(data)
    from milp_score.io import readers

    return readers.read_table(data, layout) if is_path else readers.frame_table(data, layout)


def _names(given: Sequence[str] | None) -> tuple[str, ...]:
    """Accept one name, or None, in place of a list of names."""
    names = [given] if isinstance(given, str) else given
    return () if names is None else tuple(dict.fromkeys(map(str, names)))
