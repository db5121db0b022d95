"""`milp-score solve`: fit one model and print what was proved."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from milp_score.base import InputError, atomic, check_outputs, write_json
from milp_score.cli import arguments as shared, intervals, verify
from milp_score.cli.dispatch import INTERRUPTED
from milp_score.cli.intervals import Derived
from milp_score.cli.output import live_progress, print_json
from milp_score.io import intervals_document, ranges_document
from milp_score.model import Progress, Result, Status
from milp_score.report import Summary
from milp_score.runtime import connect
from milp_score.solving import solve


@dataclass
class _Findings:
    """A fit and what has been added to it so far."""

    result: Result
    intervals: Any = None
    ranges: Any = None
    split: Any = None
    derived: Derived | None = None

    def document(self) -> dict[str, Any]:
        document = self.result.to_dict()
        if self.ranges is not None:
            document["ranges"] = ranges_document(self.ranges)
        if self.intervals is not None:
            document["intervals"] = intervals_document(self.intervals)
            document["intervals"] |= self.derived.document() if self.derived else {}
        if self.split is not None:
            document["held_out"] = _Findings(
                self.split.fit, self.split.intervals, derived=self.derived
            ).document()
        return document

    def summaries(self, labels: bool) -> list[Summary]:
        summaries = [self.result.summary(self.intervals, self.ranges, labels)]
        if self.split is not None:
            summaries.append(self.split.fit.summary(self.split.intervals, labels=labels))
        return summaries


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_data_arguments(parser)
    shared.add_model_arguments(parser)
    shared.add_search_arguments(parser)
    intervals.add_arguments(parser)
    parser.add_argument(
        "--ranges", action="store_true", help="add each coefficient's range over all optimal fits"
    )
    parser.add_argument("--labels", action="store_true", help="show the file's variable labels")
    shared.add_scheduler_argument(parser)
    shared.add_json_argument(parser)
    add = parser.add_argument_group("files to write").add_argument
    add("--output", metavar="OUT", help="the fit as JSON, which `milp-score predict` reads")
    add("--latex", metavar="OUT", help="the summary as a LaTeX table")
    add("--plot", metavar="OUT", help="the boundary over the data, as .png, .pdf or .svg")
    add("--proof", metavar="OUT", help="a proof, which `milp-score verify` checks")
    add("--checkpoint", metavar="FILE", help="saves the search as it goes, and resumes it")


def run(arguments: argparse.Namespace) -> int:
    records = {"proof": arguments.proof, "checkpoint": arguments.checkpoint}
    outputs = [
        arguments.output,
        arguments.latex,
        arguments.plot,
        arguments.draws,
        *records.values(),
    ]
    check_outputs(outputs, [arguments.file])
    shared.check_plot(arguments.plot)
    if arguments.ranges and arguments.method == "heuristic":
        raise InputError("--ranges needs a proved fit; choose another --method than heuristic.")
    instance = shared.load_instance(arguments)
    problem = shared.problem_arguments(instance, arguments)
    settings = intervals.settings(arguments, problem)
    search = shared.search_arguments(arguments)
    with connect(arguments.scheduler) as client:
        with live_progress(arguments.quiet) as progress:
            result = solve(**problem, **search, **records, client=client, progress=progress)
        findings = _Findings(instance.describe(result))
        # From here on, neither Ctrl-C, a refusal of intervals nor a full disk may lose the fit.
        try:
            if arguments.proof:
                verify.remember_flags(arguments, instance)
            if result.status is not Status.INTERRUPTED:
                with live_progress(arguments.quiet) as progress:
                    _examine(findings, arguments, settings, progress, client)
        finally:
            _deliver(findings, arguments)
    return INTERRUPTED if result.status is Status.INTERRUPTED else 0


def _examine(
    findings: _Findings,
    arguments: argparse.Namespace,
    settings: dict[str, Any] | None,
    progress: Callable[[Progress], None],
    client: Any,
) -> None:
    result = findings.result
    if arguments.ranges:
        limits = {"time_limit": arguments.time_limit, "n_jobs": arguments.n_jobs}
        findings.ranges = result.ranges(**limits, progress=progress)
        if findings.ranges.status is Status.INTERRUPTED:
            raise KeyboardInterrupt
    if settings is not None and arguments.split is None:
        findings.intervals = result.conf_int(**settings, progress=progress, client=client)
    elif settings is not None:
        findings.split = result.split_conf_int(
            arguments.split, **settings, progress=progress, client=client
        )
    found = findings.intervals if findings.split is None else findings.split.intervals
    if found is not None:
        if arguments.draws:
            intervals.write_draws(found, arguments.draws)
        if found.interrupted:
            raise KeyboardInterrupt
        findings.derived = Derived.of(found, arguments)


def _deliver(findings: _Findings, arguments: argparse.Namespace) -> None:
    document, summaries = findings.document(), findings.summaries(arguments.labels)
    try:
        if arguments.output:
            write_json(arguments.output, document)
        if arguments.latex:
            with atomic(arguments.latex) as temporary:
                tables = "\n".join(summary.as_latex() for summary in summaries)
                temporary.write_text(tables, encoding="utf-8")
        if arguments.plot:
            from milp_score import plots

            plots.save(plots.plot_boundary, findings.result, arguments.plot)
    finally:
        if arguments.json:
            print_json(document)
        else:
            print(*summaries, sep="\n\n\n")
            if derived := str(findings.derived or ""):
                print(f"\n{derived}")
