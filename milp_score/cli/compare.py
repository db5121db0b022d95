"""`milp-score compare`: a row per file and method, with each one's gap to the optimum."""

import argparse
import os
import sys
from contextlib import redirect_stdout
from typing import Any

import pandas as pd

from milp_score.base import number, printable, reading
from milp_score.cli import arguments as shared
from milp_score.cli.output import live_progress, print_json
from milp_score.model import Status
from milp_score.report import csv_text, frame_text
from milp_score.studies import COEFFICIENT, FAILED, METHODS, compare, labelled

VERSION = 1
_MAX_SHOWN = 20  # coefficients, of those that some method uses


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_data_arguments(parser)
    parser.add_argument("more", nargs="*", default=[], metavar="FILE", help="further files")
    shared.add_model_arguments(parser)
    add_fitting_arguments(parser)
    output = parser.add_mutually_exclusive_group().add_argument
    output("--csv", action="store_true", help="print CSV")
    output("--json", action="store_true", help="print one JSON object and no more")


def add_fitting_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `fitting_arguments` reads, and --n-jobs and --quiet."""
    add = parser.add_argument_group("fitting", argument_default=argparse.SUPPRESS).add_argument
    listed = f"any of {', '.join(METHODS)}, or your own as module:function"
    add("--methods", nargs="+", action="extend", metavar="METHOD", help=listed)
    add("--time-limit", type=shared.seconds, metavar="S", help="per fit, or 'none' (default: 60)")
    add("--seed", type=int, help="equal seeds give equal results (default: 0)")
    shared.add_work_arguments(add)


def fitting_arguments(arguments: argparse.Namespace, *designs: str) -> dict[str, Any]:
    """Return the flags that were given, looking for the user's modules in the working folder."""
    given = {k: v for k, v in vars(arguments).items() if k in ("methods", "time_limit", "seed")}
    if any(":" in name for name in (*given.get("methods", ()), *designs)):
        sys.path.append(os.getcwd())
    if "methods" in given:
        given["methods"] = labelled(given["methods"])
    return given


def run(arguments: argparse.Namespace) -> int:
    files, fitting = [arguments.file, *arguments.more], fitting_arguments(arguments)
    for file in files:
        with reading(file, "data"):  # a mistyped name should not wait for the fits before it
            pass
    tables = []
    for file in files:
        tables.append(_compare_file(file, fitting, arguments))
        if interrupted := (tables[-1]["status"] == Status.INTERRUPTED).any():
            break
    table = pd.concat(tables, ignore_index=True)
    coefficients = [name for name in table if name.startswith(COEFFICIENT)]
    table = table[[*table.columns.drop(["note", *coefficients]), "note", *coefficients]]
    if arguments.json:
        print_json({"version": VERSION, "rows": table.to_dict("records")})
    elif arguments.csv:
        print(csv_text(table), end="")
    else:
        print("\n\n".join(_readable(one) for one in tables))
    if interrupted:
        raise KeyboardInterrupt
    return int((table["status"] == FAILED).any())


def _compare_file(file: str, fitting: Any, arguments: argparse.Namespace) -> pd.DataFrame:
    instance = shared.load_instance(argparse.Namespace(**{**vars(arguments), "file": file}))
    problem = shared.problem_arguments(instance, arguments)
    problem |= {"beta_true": instance.beta_true, "n_jobs": arguments.n_jobs}
    # What a user's method prints must not end up in the JSON or the CSV.
    with live_progress(arguments.quiet) as progress, redirect_stdout(sys.stderr):
        table = compare(**problem, **fitting, progress=progress)
    table.insert(0, "file", file)
    return table


def _readable(table: pd.DataFrame) -> str:
    coefficients = table.filter(regex=f"^{COEFFICIENT}")
    shown = table.drop(columns=["file", "gap_low", "gap_high", "note", *coefficients])
    shown["errors"] = table["errors"].map(number, na_action="ignore")
    shown["gap"] = [
        None if pd.isna(low) else number(low) if low == high else f"{number(low)} to {number(high)}"
        for low, high in zip(table["gap_low"], table["gap_high"], strict=True)
    ]
    notes = [f"The constant rule makes {number(table.attrs['constant_rule'])} errors."]
    notes += [f"{row.method}: {row.note}" for row in table.itertuples() if row.note]
    if table["gap"].isna().all():
        notes.append("The optimum is not proved, so each gap is a range; raise --time-limit.")
    used = coefficients.set_index(table["method"]).T[coefficients.abs().max() > 0]
    if len(used) > _MAX_SHOWN:
        notes.append(f"--csv and --json give all {len(used):,} coefficients.")
    used = used[:_MAX_SHOWN].rename(index=lambda name: name.removeprefix(COEFFICIENT))
    used = used.reset_index(names="coefficient", allow_duplicates=True)
    lines = [printable(table["file"].iloc[0]), frame_text(shown)]
    lines += ["", frame_text(used)] if len(used) else []
    return "\n".join([*lines, *map(printable, notes)])
