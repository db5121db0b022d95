"""A study of any methods on a grid of designs and sizes."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from milp_score.base import InputError
from milp_score.designs import Design, make_design, settings_of
from milp_score.model import Status, make_problem
from milp_score.studies.comparison import FAILED, Record, compare_problem
from milp_score.studies.figures import draw_means, mark_values, panels, shared_legend
from milp_score.studies.methods import EXACT_METHODS, Methods, labelled
from milp_score.studies.reporting import UNPROVED, Report, measure_of, side_by_side, varying
from milp_score.studies.simulation import combinations_of
from milp_score.studies.study import Study

_MAX_PLOTTED_GROUPS = 12
_SHOWN = ["errors", "gap_low", "gap_high", "distance", "seconds"]


def grid_study(
    design: str | Iterable[str] = "dense",
    n: Any = None,
    p: Any = 5,
    sparsity: Any = None,
    *,
    methods: Methods | None = None,
    replications: int = 100,
    seed: int = 0,
    time_limit: float | None = 60,
    **settings: Any,
) -> Study:
    """Return the study that compares `methods` on every combination of the other arguments.

    `design`, `n`, `p`, `sparsity` and `settings` are those of `generate`, each one value or a
    list. `methods` and `time_limit` are those of `compare`, but no exact method is added. A fit
    is allowed as many columns as the truth has.
    """
    if any(callable(chosen["design"]) for chosen in combinations_of({"design": design})):
        raise InputError("`design` is a function; pass it to `coefficient_study`.")
    designs = design_grid(design=design, n=n, p=p, sparsity=sparsity, **settings)
    chosen = {} if methods is None else labelled(methods)
    return Study("grid", designs, compare_on, _report, chosen, replications, seed, time_limit)


def design_grid(**values: Any) -> tuple[Design, ...]:
    """Return each combination once. A setting that only some designs take is left to those."""
    combinations = combinations_of(values)
    taken = {name for chosen in combinations for name in settings_of(chosen["design"])}
    designs = []
    for chosen in combinations:
        foreign = taken.difference(settings_of(chosen["design"]))
        designs.append(make_design(**{k: v for k, v in chosen.items() if k not in foreign}))
    return tuple(dict.fromkeys(designs))


def compare_on(
    study: Study, design: Design, seed: int, methods: Methods | None = None
) -> list[Record]:
    """Compare methods on one sample. An unproved exact fit is relabelled, so no mean hides it."""
    methods = labelled(methods or study.methods or None, design.sparsity)
    X, y, truth = design.draw(seed)
    problem = make_problem(X, y, sparsity=design.sparsity)
    records, _ = compare_problem(problem, methods, study.options(seed), truth)
    for record in records:
        is_exact = methods[record["method"]] in EXACT_METHODS
        if is_exact and record["status"] not in (Status.OPTIMAL, FAILED):
            record["method"] += UNPROVED
    return records


def _report(results: pd.DataFrame, summary: pd.DataFrame) -> Report:
    """Plot against the first field that varies, with a row of panels for each of the others."""
    fields = varying(summary)
    x = next((name for name in fields if name != "design" and summary[name].notna().all()), "n")
    others = [name for name in fields if summary.groupby(x)[name].nunique(dropna=False).max() > 1]
    grouped = summary.groupby(others, dropna=False, sort=False) if others else [((), summary)]
    groups = list(iter(grouped))  # pandas 2 cannot give the length where a key is missing
    groups = groups[:_MAX_PLOTTED_GROUPS]
    all_proved = "gap" in results and results["gap"].count() == results["errors"].count()
    quality = ("gap", "errors above the optimum") if all_proved else ("errors", "errors")
    shown = [quality, ("distance", "distance to the truth"), ("seconds", "seconds")]
    figure, grid = panels(len(groups), len(shown))
    for row, (values, group) in zip(grid, groups, strict=True):
        for axes, (measure, title) in zip(row, shown, strict=True):
            for series, method in enumerate(summary["method"].unique()):
                rows = measure_of(group, measure, method)
                draw_means(axes, rows, x, method, series)
            mark_values(axes, x, group[x], log=x == "n")
            axes.set_ylabel(title)
        named = [f"{k} = {v}" for k, v in zip(others, values, strict=True) if pd.notna(v)]
        row[1].set_title(", ".join(named), fontsize=10)
        row[2].set_yscale("log")
    shared_legend(figure)
    return Report({"means": side_by_side(summary, _SHOWN)}, figure)
