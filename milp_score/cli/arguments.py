"""The flags that commands share, and their translation into arguments of the library."""

import argparse
import math
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from milp_score.base import InputError, check_outputs
from milp_score.io import Instance, Layout, read_instance
from milp_score.model import INTERCEPT

NAMES: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}
# Flags with the names of the arguments of `read_instance`.
_DATA = "target", "formula", "columns", "drop", "categorical", "weights", "positive", "quantile"
_DATA_SWITCHES = "intercept", "drop_missing"


def repeatable(add: Callable[..., Any]) -> Callable[..., Any]:
    """Turn a group's `add_argument` into one for flags whose repeats are collected."""
    return lambda flag, help, **rest: add(flag, action="append", help=f"{help}; may repeat", **rest)


def add_data_arguments(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    """Add FILE and the flags that `reading` reads, except those named `without`."""
    kinds = "a CSV, Excel, Stata, SPSS, SAS, Parquet, MATLAB or .npz file"
    parser.add_argument("file", metavar="FILE", help=kinds)
    group = parser.add_argument_group("data")
    parser.set_defaults(**dict.fromkeys(without))

    def add(flag: str, **settings: Any) -> None:
        if flag.removeprefix("--") not in without:
            group.add_argument(flag, **settings)

    add("--target", metavar="COLUMN", help="the outcome (default: y, or else the last column)")
    add("--formula", help='outcome and covariates, such as "Y ~ A + C(B) + A:D"')
    add("--columns", **NAMES, help="the covariates (default: all other columns)")
    add("--drop", **NAMES, help="columns to leave out, such as an ID")
    add("--categorical", **NAMES, help="numeric columns to turn into dummies")
    add("--weights", metavar="COLUMN", help="the column of nonnegative row weights")
    add("--positive", metavar="LABEL", help="the outcome coded +1 (default: yes, or the later)")
    add("--quantile", type=float, metavar="LEVEL", help="Manski's quantile version (default: 0.5)")
    add(
        "--intercept",
        action=argparse.BooleanOptionalAction,
        help="add a constant (default: for tables, but not for arrays)",
    )
    add("--drop-missing", action="store_true", help="drop the rows that have a missing value")
    add_layout_arguments(parser)


def add_layout_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `layout` reads."""
    add = parser.add_argument_group("file layout, where the file does not show it").add_argument
    add("--delimiter", metavar="CHAR", help=r"between fields; \t is a tab")
    add("--decimal", metavar="CHAR", help="the decimal mark")
    add("--thousands", metavar="CHAR", help="the mark between thousands (default: none)")
    add("--encoding", default=Layout.encoding, metavar="NAME", help="of text (default: UTF-8)")
    add("--header-row", type=int, metavar="N", help="the row of column names, counting from 1")
    add("--sheet", metavar="NAME", help="of a workbook (default: the first visible one)")
    add("--missing", nargs="*", metavar="TEXT", help="all that mean missing (default: NA, ...)")


def add_model_arguments(parser: argparse.ArgumentParser, has_intercept: bool = True) -> None:
    """Add the flags that `problem_arguments` reads."""
    add = parser.add_argument_group("model").add_argument
    add("--sparsity", type=int, metavar="K", help="select at most K columns or groups")
    add("--keep", **NAMES, help="columns that are always allowed and not counted")
    each = repeatable(add)
    each("--group", "columns that enter together and count once", nargs="+", metavar="COLUMN")
    scale = "set the scale: A=1 imposes the sign, and A or A=-1,1 tries both"
    each("--fix", scale, metavar="COLUMN[=VALUES]")
    free = f"for all free coefficients{' and the intercept' * has_intercept}; needs --fix"
    add("--bounds", nargs=2, type=float, metavar=("LOW", "HIGH"), help=free)
    one = "for one coefficient" + " or 'intercept'" * has_intercept
    one += "; inf and -inf leave a side open"
    each("--bound", one, nargs=3, metavar=("COLUMN", "LOW", "HIGH"))
    each("--constraint", 'a linear comparison, such as "A >= 0" or "A <= B"', metavar="TEXT")
    nested = "select an interaction or a power only with the terms that it is made of"
    add("--hierarchy", action="store_true", help=nested)
    parents = "select the first column only with the others, in place of --hierarchy"
    each("--parents", parents, nargs="+", metavar="COLUMN")


def add_search_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `search_arguments` reads, and --quiet."""
    add = parser.add_argument_group("search").add_argument
    from milp_score.engines import METHODS  # `verify` shares this module, and loads no engine

    add("--method", choices=METHODS, default="auto", help="the engine (default: auto)")
    limit = "a number or 'none' (default: 300)"
    add("--time-limit", type=seconds, default=300.0, metavar="SECONDS", help=limit)
    add("--seed", type=int, default=0, help="picks among tied optima (default: 0)")
    add_work_arguments(add)


def add_work_arguments(add: Callable[..., Any]) -> None:
    """Add --n-jobs and --quiet through a group's `add_argument`."""
    add("--n-jobs", type=int, default=-1, metavar="N", help="cores to use (default: -1, all)")
    add("--quiet", action="store_true", default=False, help="show no progress")


def add_scheduler_argument(parser: argparse.ArgumentParser) -> None:
    """Add --scheduler, whose value goes to `cluster.connect`."""
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="work on this Dask cluster, not on local cores"
    )


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    """Add --json."""
    parser.add_argument("--json", action="store_true", help="print one JSON object and no more")


def seconds(text: str) -> float | None:
    """Parse a time limit."""
    return None if text.lower() in ("none", "inf") else float(text)


def check_files(arguments: argparse.Namespace, *outputs: str | None) -> None:
    """Refuse, before any search, a --plot or other outputs that cannot be written."""
    check_outputs([*outputs, arguments.plot], [arguments.file])
    check_plot(arguments.plot, "--plot")


def check_plot(path: str | None, flag: str) -> None:
    if path and Path(path).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{flag} is {path}; end the name in .png, .pdf or .svg.")


def layout(arguments: argparse.Namespace) -> Layout:
    """Return what the flags say about the file's layout."""
    given = {field.name: getattr(arguments, field.name) for field in fields(Layout)}
    if arguments.delimiter in (r"\t", "tab"):
        given["delimiter"] = "\t"
    return Layout(**given)


def reading(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the data flags, as keyword arguments of `read_instance`."""
    given = {name: getattr(arguments, name) for name in (*_DATA, *_DATA_SWITCHES)}
    return given | {"layout": layout(arguments)}


def load_instance(arguments: argparse.Namespace, recipes: Any = None) -> Instance:
    """Read FILE as the data flags say, with a proof's `recipes` in place of a formula."""
    groupings = {"clusters": getattr(arguments, "clusters", None)}
    return read_instance(arguments.file, **reading(arguments), groupings=groupings, recipes=recipes)


def problem_arguments(instance: Instance, arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `make_problem`, which `solve` takes too."""
    fix = _fix(instance, arguments.fix or [])
    model = {
        "keep": [column(instance, name) for name in arguments.keep or ()],
        "groups": [[column(instance, name) for name in group] for group in arguments.group or ()],
        "fix": fix or None,
        "bounds": _bounds(instance, arguments, fix) if arguments.bound else arguments.bounds,
        "constraints": arguments.constraint,
        "hierarchy": _hierarchy(instance, arguments),
    }
    if arguments.sparsity is not None:
        model["sparsity"] = arguments.sparsity
    return instance.arguments(**model)


def search_arguments(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `Options`, which `solve` takes too."""
    return {name: getattr(arguments, name) for name in ("method", "time_limit", "n_jobs", "seed")}


def column(instance: Instance, text: str) -> str:
    """Return the name of a column typed by name or, counting from 0, by number."""
    names = instance.feature_names
    is_number = text not in names and text.isdecimal() and int(text) < len(names)
    return names[int(text)] if is_number else text


def _fix(instance: Instance, given: list[str]) -> dict[str, list[float]]:
    fix = {}
    for text in given:
        bare = text in instance.feature_names or "=" not in text
        name, values = (text, "-1,1") if bare else text.rsplit("=", 1)
        if (name := column(instance, name)) in fix:
            raise InputError(
                f"--fix names {name!r} twice; list its values once, as in {name}=-1,1."
            )
        fix[name] = [_number(value, "--fix") for value in values.split(",")]
    return fix


def _bounds(instance: Instance, arguments: argparse.Namespace, fix: Any) -> dict[str, Any]:
    entries = [*instance.feature_names, *[INTERCEPT] * instance.intercept]
    bounds = {name: arguments.bounds for name in entries if arguments.bounds and name not in fix}
    for name, low, high in arguments.bound:
        bounds[column(instance, name)] = _number(low, "--bound"), _number(high, "--bound")
    return bounds


def _hierarchy(instance: Instance, arguments: argparse.Namespace) -> bool | dict[str, list[str]]:
    parents: dict[str, list[str]] = {}
    for child, *own in arguments.parents or ():
        if arguments.hierarchy or not own:
            raise InputError("Give --parents a column and then its parents, without --hierarchy.")
        parents.setdefault(column(instance, child), []).extend(column(instance, c) for c in own)
    return parents or arguments.hierarchy


def _number(text: str, flag: str) -> float:
    with suppress(ValueError):
        if not math.isnan(value := float(text)):
            return value
    raise InputError(f"{flag} has the value {text!r}; give a number.")
