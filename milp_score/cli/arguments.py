"""The flags that commands share, and their translation into arguments of the library.

add_data_arguments(parser); add_model_arguments(parser); add_search_arguments(parser)
...
instance = load_instance(arguments)
with live_progress(arguments.quiet) as progress:
    result = solve(
        **problem_arguments(instance, arguments), **search_arguments(arguments), progress=progress
    )
"""

import argparse
import math
from pathlib import Path
from typing import Any

from milp_score.base import InputError
from milp_score.io import Instance, Layout, read_instance
from milp_score.model import INTERCEPT

_NAMES: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    """Add FILE and the flags that `load_instance` reads."""
    parser.add_argument(
        "file", metavar="FILE", help="a CSV, Excel, Stata, SPSS, SAS, Parquet, MATLAB or .npz file"
    )
    add = parser.add_argument_group("data").add_argument
    add("--target", metavar="COLUMN", help="the outcome (default: y, or else the last column)")
    add("--formula", help='outcome and covariates, such as "Y ~ A + C(B) + A:D"')
    add("--columns", **_NAMES, help="the covariates (default: all other columns)")
    add("--drop", **_NAMES, help="columns to leave out, such as an ID")
    add("--categorical", **_NAMES, help="numeric columns to turn into dummies")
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
    add(
        "--missing",
        nargs="*",
        metavar="TEXT",
        help="all that mean missing (default: NA and others)",
    )


def add_model_arguments(parser: argparse.ArgumentParser, sparsity: bool = True) -> None:
    """Add the flags that `problem_arguments` reads; a command may leave out --sparsity."""
    add = parser.add_argument_group("model").add_argument
    if sparsity:
        add("--sparsity", type=int, metavar="K", help="select at most K columns or groups")
    add("--keep", **_NAMES, help="columns that are always allowed and not counted")
    add(
        "--group",
        nargs="+",
        action="append",
        metavar="COLUMN",
        help="columns that enter together and count once; repeat it for each group",
    )
    add(
        "--fix",
        action="append",
        metavar="COLUMN[=VALUES]",
        help="set the scale: A=1 imposes the sign, and A or A=-1,1 tries both",
    )
    add(
        "--bounds",
        nargs=2,
        type=float,
        metavar=("LOW", "HIGH"),
        help="for all free coefficients and the intercept; needs --fix",
    )
    add(
        "--bound",
        nargs=3,
        action="append",
        metavar=("COLUMN", "LOW", "HIGH"),
        help="for one coefficient or 'intercept'; inf and -inf leave a side open",
    )


def add_search_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `search_arguments` reads, and --quiet."""
    add = parser.add_argument_group("search").add_argument
    from milp_score.engines import METHODS  # `verify` shares this module, and loads no engine

    add("--method", choices=METHODS, default="auto", help="the engine (default: auto)")
    add(
        "--time-limit",
        type=seconds,
        default=300.0,
        metavar="S",
        help="seconds, or 'none' (default: 300)",
    )
    add("--n-jobs", type=int, default=-1, metavar="N", help="threads (default: -1, all cores)")
    add("--seed", type=int, default=0, help="picks among tied optima (default: 0)")
    add("--quiet", action="store_true", help="show no progress")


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


def check_plot(path: str | None) -> None:
    """Refuse, before any search, a kind of picture that cannot be written."""
    if path and Path(path).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"--plot is {path}; end the name in .png, .pdf or .svg.")


def layout(arguments: argparse.Namespace) -> Layout:
    """Return what the flags say about the file's layout."""
    delimiter = "\t" if arguments.delimiter in (r"\t", "tab") else arguments.delimiter
    marks = delimiter, arguments.decimal, arguments.thousands
    return Layout(
        *marks, arguments.encoding, arguments.sheet, arguments.header_row, arguments.missing
    )


def load_instance(arguments: argparse.Namespace, recipes: Any = None) -> Instance:
    """Read FILE as the data flags say, with a proof's `recipes` in place of a formula."""
    return read_instance(
        arguments.file,
        arguments.target,
        formula=arguments.formula,
        columns=arguments.columns,
        drop=arguments.drop or (),
        categorical=arguments.categorical or (),
        weights=arguments.weights,
        positive=arguments.positive,
        quantile=arguments.quantile,
        intercept=arguments.intercept,
        drop_missing=arguments.drop_missing,
        layout=layout(arguments),
        recipes=recipes,
    )


def problem_arguments(instance: Instance, arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `make_problem`, which `solve` takes too."""
    model = {
        "keep": [column(instance, name) for name in arguments.keep or ()],
        "groups": [[column(instance, name) for name in group] for group in arguments.group or ()],
        "fix": _fix(instance, arguments.fix or ()),
        "bounds": _bounds(instance, arguments),
    }
    if getattr(arguments, "sparsity", None) is not None:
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


def _fix(instance: Instance, given: list[str] | tuple[()]) -> dict[str, list[float]] | None:
    fix = {}
    for text in given:
        bare = text in instance.feature_names or "=" not in text
        name, values = (text, "-1,1") if bare else text.rsplit("=", 1)
        if (name := column(instance, name)) in fix:
            raise InputError(
                f"--fix names {name!r} twice; list its values once, as in {name}=-1,1."
            )
        fix[name] = [_number(value, "--fix") for value in values.split(",")]
    return fix or None


def _bounds(instance: Instance, arguments: argparse.Namespace) -> Any:
    if not arguments.bound:
        return arguments.bounds
    bounds = {}
    if arguments.bounds:
        fixed = _fix(instance, arguments.fix or ()) or {}
        entries = [*instance.feature_names, *[INTERCEPT] * instance.intercept]
        bounds = {name: arguments.bounds for name in entries if name not in fixed}
    for name, low, high in arguments.bound:
        bounds[column(instance, name)] = _number(low, "--bound"), _number(high, "--bound")
    return bounds


def _number(text: str, flag: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise InputError(f"{flag} has the value {text!r}; give a number.")
    return value
