"""`milp-score solve`: fit one model and print what was proved."""

import argparse
from dataclasses import dataclass, field, replace
from typing import Any

from milp_score.base import InputError, write_json, write_text
from milp_score.cli import arguments as shared, intervals, paper_table, verify
from milp_score.cli.dispatch import INTERRUPTED
from milp_score.cli.output import live_progress, print_json
from milp_score.model import Result, Status
from milp_score.runtime import connect
from milp_score.solving import solve


@dataclass
class _Findings:
    """A fit and what has been added to it so far."""

    result: Result
    ranges: Any = None
    intervals: Any = None
    derived: dict[str, Any] = field(default_factory=dict)  # from the intervals' draws
    derived_text: str = ""
    welfare: Any = None
    table: Any = None

    def document(self) -> dict[str, Any]:
        document = self.result.to_dict()
        if self.ranges is not None:
            document["ranges"] = self.ranges.to_dict()
        if self.intervals is not None:
            document["intervals"] = self.intervals.with_draws() | self.derived
        if self.welfare is not None:
            document["welfare"] = self.welfare.to_dict()
        if self.table is not None:
            document["table"] = paper_table.document(self.table)
        return document


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_data_arguments(parser)
    shared.add_model_arguments(parser)
    shared.add_search_arguments(parser)
    intervals.add_arguments(parser)
    paper_table.add_arguments(parser)
    boundary = "write the boundary over the data, as .png, .pdf or .svg"
    parser.add_argument("--plot", metavar="OUT", help=boundary)
    add_output_arguments(parser)


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that say what to report and write, for any estimator."""
    parser.add_argument(
        "--ranges", action="store_true", help="add each coefficient's range over all optimal fits"
    )
    parser.add_argument(
        "--shortest", action="store_true", help="use few decimals, with the same errors"
    )
    parser.add_argument("--labels", action="store_true", help="show the file's variable labels")
    shared.add_scheduler_argument(parser)
    shared.add_json_argument(parser)
    add = parser.add_argument_group("files to write").add_argument
    add("--output", metavar="OUT", help="the fit as JSON, which `milp-score predict` reads")
    add("--latex", metavar="OUT", help="the summary as a LaTeX table")
    add("--proof", metavar="OUT", help="a proof, which `milp-score verify` checks")
    add("--checkpoint", metavar="FILE", help="saves the search as it goes, and resumes it")


def run(arguments: argparse.Namespace) -> int:
    check(arguments)
    instance = shared.load_instance(arguments)
    problem = shared.problem_arguments(instance, arguments)
    problem["origin"] = replace(problem["origin"], flags=verify.proof_flags(arguments, instance))
    return fit(problem, arguments)


def check(arguments: argparse.Namespace) -> None:
    """Refuse, before the data are read, what is sure to fail after the fit."""
    outputs = (
        arguments.output,
        arguments.latex,
        arguments.draws,
        arguments.proof,
        arguments.checkpoint,
    )
    shared.check_files(arguments, *outputs, arguments.table, arguments.plot_coefficients)
    paper_table.check(arguments, is_printed=bool(arguments.beside))
    if arguments.ranges and arguments.method == "heuristic":
        raise InputError("--ranges needs a proved fit; choose another --method than heuristic.")


def fit(problem: dict[str, Any], arguments: argparse.Namespace) -> int:
    """Solve, add the intervals and whatever else was asked for, and deliver it all."""
    settings = intervals.settings(arguments, problem)
    records = {"proof": arguments.proof, "checkpoint": arguments.checkpoint}
    search = shared.search_arguments(arguments)
    with connect(arguments.scheduler) as client:
        with live_progress(arguments.quiet) as progress:
            result = solve(**problem, **search, **records, client=client, progress=progress)
        fits = [_Findings(result)]  # --split adds the fit of held-out rows
        # From here on, neither Ctrl-C, a refusal of intervals nor a full disk may lose the fit.
        try:
            if result.status is not Status.INTERRUPTED:
                with live_progress(arguments.quiet) as progress:
                    _examine(fits, arguments, settings, progress=progress, client=client)
                last = fits[-1]
                beside = {link.title(): link for link in arguments.beside or ()}
                columns = {"Maximum score": last.intervals or last.result} | beside
                last.table = paper_table.deliver(columns, arguments, is_printed=bool(beside))
        finally:
            _deliver(fits, arguments)
    return INTERRUPTED if result.status is Status.INTERRUPTED else 0


def _examine(fits: list[_Findings], arguments: Any, settings: Any, **running: Any) -> None:
    found = fits[0]
    if arguments.shortest:
        found.result = found.result.shortest()
    if arguments.ranges:
        limits = {"time_limit": arguments.time_limit, "n_jobs": arguments.n_jobs}
        found.ranges = found.result.ranges(**limits, progress=running["progress"])
        if found.ranges.status is Status.INTERRUPTED:
            raise KeyboardInterrupt
    if arguments.welfare:
        found.welfare = found.result.welfare(**intervals.welfare_settings(arguments), **running)
        if found.welfare.interrupted:
            raise KeyboardInterrupt
    if settings is None:
        return
    if arguments.split is None:
        found.intervals = found.result.conf_int(**settings, **running)
    else:
        split = found.result.split_conf_int(arguments.split, **settings, **running)
        fits.append(found := _Findings(split.fit, intervals=split.intervals))
    if arguments.draws:
        intervals.write_draws(found.intervals, arguments.draws)
    if found.intervals.interrupted:
        raise KeyboardInterrupt
    found.derived, found.derived_text = intervals.derive(found.intervals, arguments)


def _deliver(fits: list[_Findings], arguments: argparse.Namespace) -> None:
    document = fits[0].document() | ({"held_out": fits[1].document()} if fits[1:] else {})
    summaries = [fit.result.summary(fit.intervals, fit.ranges, arguments.labels) for fit in fits]
    try:
        if arguments.output:
            write_json(arguments.output, document)
        if arguments.latex:
            write_text(arguments.latex, "\n".join(summary.as_latex() for summary in summaries))
        if arguments.plot:
            from milp_score import plots

            plots.save(plots.plot_boundary, fits[0].result, arguments.plot)
    finally:
        if arguments.json:
            print_json(document)
        else:
            print(*summaries, sep="\n\n\n")
            if fits[-1].derived_text:
                print(f"\n{fits[-1].derived_text}")
            if fits[0].welfare:
                print(f"\n{fits[0].welfare}")
            if fits[-1].table:
                print(f"\n\n{fits[-1].table}")
