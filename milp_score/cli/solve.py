"""`milp-score solve`: fit one model and print what was proved."""

import argparse
from pathlib import Path

from milp_score.cli import INTERRUPTED
from milp_score.cli import arguments as shared
from milp_score.cli.output import live_progress, print_json
from milp_score.errors import InputError
from milp_score.io import atomic
from milp_score.io.results import write_json
from milp_score.result import Status
from milp_score.solve import solve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_data_arguments(parser)
    shared.add_model_arguments(parser)
    shared.add_search_arguments(parser)
    shared.add_json_argument(parser)
    add = parser.add_argument_group("files to write").add_argument
    add("--output", metavar="OUT", help="the fit as JSON, which `milp-score predict` reads")
    add("--latex", metavar="OUT", help="the summary as a LaTeX table")
    add("--plot", metavar="OUT", help="the boundary over the data, as .png, .pdf or .svg")


def run(arguments: argparse.Namespace) -> int:
    shared.check_outputs([arguments.output, arguments.latex, arguments.plot], [arguments.file])
    if arguments.plot and Path(arguments.plot).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"--plot is {arguments.plot}; end the name in .png, .pdf or .svg.")
    instance = shared.load_instance(arguments)
    problem = shared.problem_arguments(instance, arguments)
    with live_progress(arguments.quiet) as progress:
        result = solve(**problem, **shared.search_arguments(arguments), progress=progress)
    result = instance.describe(result)
    document, summary = result.to_dict(), result.summary()
    try:
        if arguments.output:
            write_json(arguments.output, document)
        if arguments.latex:
            with atomic(arguments.latex) as temporary:
                temporary.write_text(summary.as_latex(), encoding="utf-8")
        if arguments.plot:
            from milp_score import plots

            plots.save(plots.plot_boundary, result, arguments.plot)
    finally:  # a full disk must not lose the answer, nor a closed pipe the files
        if arguments.json:
            print_json(document)
        else:
            print(summary)
    return INTERRUPTED if result.status is Status.INTERRUPTED else 0
