"""`milp-score solve`: fit one model and print what was proved."""

import argparse

from milp_score.cli import arguments as shared
from milp_score.cli.output import live_progress, print_json
from milp_score.solve import solve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_data_arguments(parser)
    shared.add_model_arguments(parser)
    shared.add_search_arguments(parser)
    shared.add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    instance = shared.load_instance(arguments)
    problem = shared.problem_arguments(instance, arguments)
    with live_progress(arguments.quiet) as progress:
        result = solve(**problem, **shared.search_arguments(arguments), progress=progress)
    print_json({"errors": result.errors, "status": result.status})
    return 0
