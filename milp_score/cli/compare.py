"""`milp-score compare`: a row per file and method, with each one's gap to the optimum."""

import argparse
import sys
from contextlib import redirect_stdout
from typing import Any

import pandas as pd

from milp_score.base import number, printable, reading
from milp_score.cli import arguments as shared
from milp_score.cli.output import live_progress, print_json
from milp_score.model import Status
from milp_score.report import csv_text, frame_text
from milp_score.studies import FAILED, METHODS, compare, labelled

VERSION = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_data_arguments(parser)
    parser.add_argument("more", nargs="*", default=[], metavar="FILE", help="further files")
    shared.add_model_arguments(parser)
    add = parser.add_argument_group("search").add_argument
    add_methods_argument(add)
    add(
        "--time-limit",
        type=shared.seconds,
        default=60.0,
        metavar="S",
        help="seconds for each of our own methods, or 'none' (default: 60)",
    )
    add("--n-jobs", type=int, default=-1, metavar="N", help="threads (default: -1, all cores)")
    add("--seed", type=int, default=0, help="passed to every method (default: 0)")
    add("--quiet", action="store_true", help="show no progress")
    output = parser.add_mutually_exclusive_group().add_argument
    output("--csv", action="store_true", help="print CSV")
    output("--json", action="store_true", help="print one JSON object and no more")


def add_methods_argument(add: Any) -> None:
    """Add the flag that `chosen_methods` reads, through a parser's or a group's `add_argument`."""
    add(
        "--methods",
        nargs="+",
        action="extend",
        metavar="METHOD",
        help=f"any of {', '.join(METHODS)}, or your own as module:function",
    )


def chosen_methods(arguments: argparse.Namespace) -> Any:
    """Return the methods asked for, looking for the user's modules in the working folder too."""
    if arguments.methods is None:
        return None
    if any(":" in name for name in arguments.methods):
        sys.path.append(".")
    return labelled(arguments.methods)


def run(arguments: argparse.Namespace) -> int:
    files, methods = [arguments.file, *arguments.more], chosen_methods(arguments)
    for file in files:
        with reading(file, "data"):  # a mistyped name should not wait for the fits before it
            pass
    tables = []
    for file in files:
        tables.append(_compare_file(file, methods, arguments))
        if (tables[-1]["status"] == Status.INTERRUPTED).any():
            break
    table = pd.concat(tables, ignore_index=True)
    table["note"] = table.pop("note")
    if arguments.json:
        print_json({"version": VERSION, "rows": json_rows(table)})
    elif arguments.csv:
        print(csv_text(table), end="")
    else:
        print("\n\n".join(_readable(one) for one in tables))
    if (table["status"] == Status.INTERRUPTED).any():
        raise KeyboardInterrupt
    return int((table["status"] == FAILED).any())


def json_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a table's rows as objects, with null for an empty cell."""
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))


def _compare_file(file: str, methods: Any, arguments: argparse.Namespace) -> pd.DataFrame:
    instance = shared.load_instance(argparse.Namespace(**{**vars(arguments), "file": file}))
    problem = shared.problem_arguments(instance, arguments)
    search = {name: getattr(arguments, name) for name in ("time_limit", "n_jobs", "seed")}
    # What a user's method prints must not end up in the JSON or the CSV.
    with live_progress(arguments.quiet) as progress, redirect_stdout(sys.stderr):
        table = compare(
            **problem, methods=methods, beta_true=instance.beta_true, progress=progress, **search
        )
    table.insert(0, "file", file)
    return table


def _readable(table: pd.DataFrame) -> str:
    shown = table.drop(columns=["file", "gap_low", "gap_high", "note"])
    shown["errors"] = table["errors"].map(number, na_action="ignore")
    shown["gap"] = [
        None if pd.isna(low) else number(low) if low == high else f"{number(low)} to {number(high)}"
        for low, high in zip(table["gap_low"], table["gap_high"], strict=True)
    ]
    notes = [f"{row.method}: {row.note}" for row in table.itertuples() if row.note]
    if table["gap"].isna().all():
        notes.append("The optimum is not proved, so each gap is a range; raise --time-limit.")
    return "\n".join([printable(table["file"].iloc[0]), frame_text(shown), *map(printable, notes)])
