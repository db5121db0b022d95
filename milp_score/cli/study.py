"""`milp-score study`: run or resume a simulation study, and print what it found."""

import argparse
import sys
from typing import Any

from milp_score.base import InputError
from milp_score.cli import arguments as shared
from milp_score.cli.compare import add_fitting_arguments, fitting_arguments
from milp_score.cli.generate import add_design_arguments, design_arguments
from milp_score.cli.output import print_json, status_line
from milp_score.runtime import connect
from milp_score.studies import (
    FAILED,
    READY_MADE,
    VERSION,
    Study,
    StudyResults,
    grid_study,
    ready_made,
    run_study,
)

_MILESTONES = 10  # lines of progress that stay, so that a log shows some too


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "name",
        nargs="?",
        default="grid",
        choices=["grid", *READY_MADE],
        help="a ready-made study, or the grid that the design flags span (default: grid)",
    )
    add("--out", required=True, metavar="FOLDER", help="for the results; name it again to resume")
    add_design_arguments(parser, nargs="+", action="extend")
    add_fitting_arguments(parser)
    add = parser.add_argument_group("running").add_argument
    add("--replications", type=int, metavar="R", help="per design; may grow on a later run")
    add(
        "--only",
        action="append",
        metavar="NAME=VALUES",
        help="run just some designs now, such as p=50,100",
    )
    add("--retry-failed", action="store_true", help="run failed replications again")
    shared.add_scheduler_argument(parser)
    shared.add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    study, only = _study(arguments), dict(map(_restriction, arguments.only or ()))
    with connect(arguments.scheduler) as client, status_line(arguments.quiet) as show:
        reached = -1

        def progress(done: int, asked: int) -> None:
            nonlocal reached
            text, milestone = f"{done:,} of {asked:,} replications", _MILESTONES * done // asked
            show(text, text if milestone > reached else None)
            reached = milestone

        try:
            found = run_study(
                study,
                arguments.out,
                replications=arguments.replications,
                only=only,
                retry_failed=arguments.retry_failed,
                n_jobs=arguments.n_jobs,
                progress=progress,
                client=client,
            )
        except KeyboardInterrupt:
            print("Finished replications are saved; repeat the command to resume.", file=sys.stderr)
            raise
    (_print_json if arguments.json else print)(found)
    return int((found.results["status"] == FAILED).all())


def _study(arguments: argparse.Namespace) -> Study:
    settings = design_arguments(arguments) | fitting_arguments(arguments)
    if arguments.name == "grid":
        return grid_study(**settings)
    return ready_made(arguments.name, **settings)


def _restriction(text: str) -> tuple[str, list[Any]]:
    name, _, listed = text.partition("=")
    try:
        return name, [value if name == "design" else float(value) for value in listed.split(",")]
    except ValueError:
        raise InputError(f"--only is {text!r}; write it like p=50,100 or design=dense.") from None


def _print_json(found: StudyResults) -> None:
    tables = {name: table.to_dict("records") for name, table in found.tables.items()}
    summary = found.summary.to_dict("records")
    described = {"version": VERSION, "folder": found.folder, "notes": found.notes}
    print_json({**described, "tables": tables, "summary": summary})
