"""`milp-score study`: run or resume a simulation study, and print what it found."""

import argparse
import sys
from contextlib import redirect_stdout, suppress
from typing import Any

from milp_score import studies
from milp_score.base import InputError
from milp_score.cli import arguments as shared
from milp_score.cli.compare import add_fitting_arguments, fitting_arguments
from milp_score.cli.generate import add_design_arguments, design_arguments
from milp_score.cli.output import print_json, status_line
from milp_score.runtime import connect

_MODEL_FLAGS = ("formula", "intercept", "weights", "quantile")
_INTERVAL_FLAGS = ("level", "resamples", "clusters")
_LISTED: dict[str, Any] = {"action": "append", "metavar": "NAME=VALUES"}
_MILESTONES = 10  # lines of progress that stay, so that a log shows some too


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    kinds = "a ready-made study, or the grid that the design flags span (default: grid)"
    add("name", nargs="?", default="grid", choices=["grid", *studies.READY_MADE], help=kinds)
    add("--out", required=True, metavar="FOLDER", help="for the results; name it again to resume")
    add_design_arguments(parser, nargs="+", action="extend")
    add_fitting_arguments(parser)
    _add_coefficient_arguments(parser)
    add = parser.add_argument_group("running").add_argument
    add("--replications", type=int, metavar="R", help="per design; may grow on a later run")
    add("--only", **_LISTED, help="run just some designs now, such as p=50,100")
    add("--retry-failed", action="store_true", help="run failed replications again")
    shared.add_scheduler_argument(parser)
    shared.add_json_argument(parser)


def _add_coefficient_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "bias, RMSE and coverage by coefficient",
        "Reported with --fix, or with your own --design MODULE:FUNCTION.",
    ).add_argument
    add("--set", **_LISTED, help="an argument of your function, such as skew=0,1; may repeat")
    add("--fix", **_LISTED, help="set the scale: A=1 imposes the sign, and A tries both")
    add("--intercept", action=argparse.BooleanOptionalAction, help="(default: for frames only)")
    add("--formula", help='if your function returns a frame, such as "Y ~ A + C(B)"')
    add("--weights", metavar="COLUMN", help="the frame's column of row weights")
    add("--quantile", type=float, metavar="LEVEL", help="for a frame (default: 0.5)")
    add("--ci", metavar="METHOD", help="of the intervals, or 'none' (default: reshaped)")
    add("--level", type=float, help="of the intervals (default: 0.95)")
    add("--resamples", type=int, metavar="N", help="for each fit's intervals (default: 500)")
    add("--clusters", metavar="COLUMN", help="the frame's groups of rows, to resample whole")


def run(arguments: argparse.Namespace) -> int:
    with redirect_stdout(sys.stderr):  # what the user's function prints must not spoil the JSON
        study, only = _study(arguments), _named_values(arguments.only, "--only")
    with connect(arguments.scheduler) as client, status_line(arguments.quiet) as show:
        reached = -1

        def progress(done: int, asked: int) -> None:
            nonlocal reached
            text, milestone = f"{done:,} of {asked:,} replications", _MILESTONES * done // asked
            show(text, text if milestone > reached else None)
            reached = milestone

        try:
            found = studies.run_study(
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
    if arguments.json:
        tables = {name: table.to_dict("records") for name, table in found.tables.items()}
        about = {"version": studies.VERSION, "folder": found.folder, "notes": found.notes}
        print_json({**about, "tables": tables, "summary": found.summary.to_dict("records")})
    else:
        print(found)
    return int((found.results["status"] == studies.FAILED).all())


def _study(arguments: argparse.Namespace) -> studies.Study:
    designs = design_arguments(arguments)
    fitting = fitting_arguments(arguments, *designs.get("design", ()))
    own = _given(arguments, "set", "fix", *_MODEL_FLAGS, "ci", *_INTERVAL_FLAGS)
    if arguments.name != "grid":
        return studies.ready_made(arguments.name, **designs, **fitting, **own)
    is_function = any(":" in name for name in designs.get("design", ()))
    if is_function or "fix" in own:
        return _coefficient_study(arguments, designs, fitting)
    for name in own:
        raise InputError(f"`{name}` is for a study by coefficient; add --fix, or drop it.")
    return studies.grid_study(**designs, **fitting)


def _coefficient_study(
    arguments: argparse.Namespace, settings: dict[str, Any], fitting: dict[str, Any]
) -> studies.Study:
    design, *others = settings.pop("design", ["dense"])
    if others:
        raise InputError("A study by coefficient has one --design; vary it with --set.")
    for name, values in _named_values(arguments.set, "--set").items():
        settings[name] = [*settings.get(name, ()), *values]
    model, intervals = _given(arguments, *_MODEL_FLAGS), _given(arguments, *_INTERVAL_FLAGS)
    if arguments.fix:
        both = [text if "=" in text else f"{text}=-1,1" for text in arguments.fix]
        fix = _named_values(both, "--fix")
        model["fix"] = {int(name) if name.isdecimal() else name: fix[name] for name in fix}
    if arguments.ci == "none":
        for name in intervals:
            raise InputError(f"`{name}` is for intervals, and --ci is none; drop one.")
    elif arguments.ci:
        intervals["method"] = arguments.ci
    asked = intervals or arguments.ci != "none"
    return studies.coefficient_study(design, None, settings, intervals=asked, **fitting, **model)


def _given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _named_values(texts: list[str] | None, flag: str) -> dict[str, list[Any]]:
    named = {}
    for text in texts or ():
        name, _, listed = text.rpartition("=")
        if not (name and listed):
            raise InputError(f"{flag} is {text!r}; write it like p=50,100.")
        if name in named:
            raise InputError(f"{flag} names {name!r} twice; list its values once, with commas.")
        named[name] = [_value(word) for word in listed.split(",")]
    return named


def _value(word: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    return {"true": True, "false": False}.get(word.lower(), word)
