"""`milp-score export`: write the big-M model for another solver, or recount its solution."""

import argparse

from milp_score.base import InputError, aligned, check_outputs, number, printable
from milp_score.cli import arguments as shared
from milp_score.cli.output import print_json
from milp_score.engines.milp import (
    DEFAULT_MARGIN,
    RecountedFit,
    build_model,
    check_format,
    recount_solution,
    write_model,
)
from milp_score.model import INTERCEPT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_data_arguments(parser)
    shared.add_model_arguments(parser)
    shared.add_json_argument(parser)
    add = parser.add_argument_group("export").add_argument
    add("--output", metavar="OUT", help="write the model to this .lp or .mps file")
    add("--solution", metavar="SOL", help="recount a solver's solution of that model")
    add(
        "--margin",
        type=float,
        default=DEFAULT_MARGIN,
        help=f"how far from the plane a scaled row must be to count (default: {DEFAULT_MARGIN:g})",
    )


def run(arguments: argparse.Namespace) -> int:
    if bool(arguments.output) == bool(arguments.solution):
        raise InputError("Give either --output to write the model, or --solution to recount one.")
    if arguments.output:
        check_format(arguments.output)
        check_outputs([arguments.output], [arguments.file])
    instance = shared.load_instance(arguments)
    model = build_model(**shared.problem_arguments(instance, arguments), margin=arguments.margin)
    if arguments.solution:
        _print_fit(recount_solution(model, arguments.solution), instance.intercept, arguments.json)
        return 0
    write_model(model, arguments.output)
    size = {"variables": model.nvariables(), "constraints": model.nconstraints()}
    if arguments.json:
        print_json({"output": arguments.output, **size, "margin": arguments.margin})
    else:
        print(
            f"Wrote {printable(arguments.output)}: {size['variables']:,} variables, "
            f"{size['constraints']:,} constraints, margin {arguments.margin:g}.\n"
            "To recount a solution, repeat this command with --solution SOL in place of --output."
        )
    return 0


def _print_fit(fit: RecountedFit, intercept: bool, as_json: bool) -> None:
    coef = dict(zip(fit.feature_names, fit.coef.tolist(), strict=True))
    if as_json:
        numbers = "intercept", "errors", "claimed_errors", "score"
        print_json({"coef": coef} | {key: getattr(fit, key) for key in numbers})
        return
    rows = [(name, repr(value)) for name, value in coef.items() if value]
    rows += [(INTERCEPT, repr(fit.intercept))] * intercept
    print(f"Errors: {number(fit.errors)} on recount; {number(fit.claimed_errors)} in the model.")
    print(*aligned(rows, left=None), sep="\n")
