"""`milp-score select`: how firmly the data chose a model, or how large it should be."""

import argparse
from typing import Any

from milp_score import selection
from milp_score.base import InputError
from milp_score.cli import arguments as shared
from milp_score.cli.dispatch import INTERRUPTED
from milp_score.cli.output import live_progress, print_json
from milp_score.io import Instance
from milp_score.model import Status
from milp_score.runtime import connect

VERSION = 1
_ONE_SIZE_FLAGS = ("next_best", "max_ties", "true_support", "pair", "constants")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_data_arguments(parser)
    shared.add_model_arguments(parser)
    add = parser.add_argument_group("one size: ties, rivals and Theorem 3.5").add_argument
    add("--next-best", type=int, metavar="K", help="models to list after the ties (default: 5)")
    add("--max-ties", type=int, metavar="N", help="tied models to list (default: 20)")
    truth = "check the theorem for these columns (default: those of the file's beta_true)"
    add("--true-support", **shared.NAMES, help=truth)
    pair = "a model to compare, once with the true support and once without"
    shared.repeatable(add)("--pair", pair, nargs="+", metavar="COLUMN")
    constants = "of the paper's assumptions A1 and A2, for its beta-min threshold"
    add("--constants", nargs=3, type=float, metavar=("ALPHA", "C", "c"), help=constants)
    sizes = parser.add_argument_group("instead, sizes up to --sparsity")
    add = sizes.add_mutually_exclusive_group().add_argument
    add("--path", action="store_true", help="the best model of each size")
    add("--penalty", type=float, metavar="ERRORS", help="minimise errors + ERRORS * size")
    add("--folds", type=int, metavar="N", help="choose the size by cross-validation")
    sizes.add_argument("--clusters", metavar="COLUMN", help="with --folds: groups to keep whole")
    shared.add_search_arguments(parser)
    shared.add_scheduler_argument(parser)
    shared.add_json_argument(parser)
    add = parser.add_argument_group("files to write").add_argument
    add("--output", metavar="OUT", help="the chosen fit as JSON, which `milp-score predict` reads")
    add("--plot", metavar="OUT", help="with --path or --folds: errors by size (.png, .pdf, .svg)")


def run(arguments: argparse.Namespace) -> int:
    mode = _mode(arguments)
    shared.check_files(arguments, arguments.output)
    instance = shared.load_instance(arguments)
    with connect(arguments.scheduler) as client, live_progress(arguments.quiet) as progress:
        found = _analyse(mode, instance, arguments, progress=progress, client=client)
    try:
        if arguments.output:
            found.fit.save(arguments.output)
        if arguments.plot:
            from milp_score import plots

            plots.save(type(found).plot, found, arguments.plot)
    finally:
        if arguments.json:
            notes = instance.notes if mode == "path" else ()  # otherwise the fit carries them
            print_json({"version": VERSION, "kind": mode, **found.to_dict(), "notes": notes})
        else:
            print(found)
    return INTERRUPTED if found.status is Status.INTERRUPTED else 0


def _mode(arguments: argparse.Namespace) -> str:
    """Return which analysis is asked for, and refuse flags that it would ignore."""
    asked = {
        "path": arguments.path,
        "penalty": arguments.penalty is not None,
        "folds": arguments.folds is not None,
    }
    mode = next((name for name, is_asked in asked.items() if is_asked), "ranking")
    for name in _ONE_SIZE_FLAGS:
        if mode != "ranking" and getattr(arguments, name) is not None:
            raise InputError(f"`{name}` is about one size, and `{mode}` about several; drop one.")
    if arguments.plot and mode not in ("path", "folds"):
        raise InputError("--plot draws errors against size; add --path or --folds, or drop it.")
    if arguments.clusters is not None and mode != "folds":
        raise InputError("--clusters keeps groups whole in folds; add --folds, or drop it.")
    if arguments.output and mode == "path":
        raise InputError("--output saves one fit, and --path chooses none; drop one of them.")
    return mode


def _analyse(mode: str, instance: Instance, arguments: argparse.Namespace, **given: Any) -> Any:
    given |= shared.problem_arguments(instance, arguments) | shared.search_arguments(arguments)
    if mode == "penalty":
        return selection.solve_penalised(penalty=arguments.penalty, **given)
    if given["sparsity"] is None:
        raise InputError("--sparsity is missing; say how many columns a model may select.")
    if mode == "path":
        return selection.sparsity_path(**given)
    if mode == "folds":
        return selection.cross_validate(folds=arguments.folds, clusters=arguments.clusters, **given)
    for name in ("next_best", "max_ties"):
        if getattr(arguments, name) is not None:
            given[name] = getattr(arguments, name)
    return selection.select(**given, **_truth(instance, arguments))


def _truth(instance: Instance, arguments: argparse.Namespace) -> dict[str, Any]:
    def columns(names: list[str]) -> list[Any]:
        return [shared.column(instance, name) for name in names]

    is_restricted = arguments.constraint or arguments.hierarchy or arguments.parents
    truth: dict[str, Any] = {"beta_true": None if is_restricted else instance.beta_true}
    if arguments.true_support:
        truth = {"true_support": columns(arguments.true_support)}
    if arguments.pair:
        truth["pair"] = [columns(model) for model in arguments.pair]
    if arguments.constants:
        truth["constants"] = dict(zip(("alpha", "C", "c"), arguments.constants, strict=True))
    return truth
