"""`milp-score verify`: check a proof against a data file."""

import argparse
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from milp_score.base import RELIABLE, number, on_compile, printable
from milp_score.cli import arguments as shared
from milp_score.cli.output import live_progress, print_json
from milp_score.io import DATA_FLAGS, Instance, Layout, checked_flags, stored_recipes
from milp_score.model import Progress, Result, Status
from milp_score.proof import Proof, ProofRejected, read_proof
from milp_score.solving import verify

REJECTED, BOUND_ONLY = 3, 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_data_arguments(parser)
    parser.add_argument("proof", metavar="PROOF", help="a file written by `solve --proof`")
    parser.add_argument("--clusters", metavar="COLUMN", help="as given to `solve`")
    shared.add_work_arguments(parser.add_argument)
    shared.add_json_argument(parser)
    parser.epilog = (
        "The model is the proof's, and so are the data flags that you leave out. Exit codes: "
        f"0 optimal, {BOUND_ONLY} a bound only, {REJECTED} rejected, 2 bad input."
    )


def run(arguments: argparse.Namespace) -> int:
    try:
        result = _verified(arguments, read_proof(arguments.proof))
    except ProofRejected as rejection:
        if arguments.json:
            print_json({"version": 1, "verdict": "rejected", "reason": str(rejection)})
        print(f"rejected: {printable(str(rejection))}.", file=sys.stderr)
        return REJECTED
    optimal = result.status is Status.OPTIMAL
    if arguments.json:
        verdict = "optimal" if optimal else "bound"
        print_json({"verdict": verdict, "resolution": RELIABLE, **result.to_dict()})
    else:
        print(result.summary(), _verdict(result), sep="\n\n")
    return 0 if optimal else BOUND_ONLY


def proof_flags(arguments: argparse.Namespace, instance: Instance) -> dict[str, Any]:
    """Return what a proof keeps of how its data were read."""
    flags = {name: getattr(arguments, name) for name in DATA_FLAGS if _is_given(arguments, name)}
    if arguments.formula is not None and (encoding := instance.origin.encoding):
        flags |= {"target": encoding.target, "recipes": encoding.recipes}
    return flags


def _verified(arguments: argparse.Namespace, proof: Proof) -> Result:
    if arguments.intercept not in (None, proof.spec.intercept):
        raise ProofRejected(f"its model has {'an' if proof.spec.intercept else 'no'} intercept")
    if "estimator" in proof.flags:
        given = {
            name: getattr(arguments, name) for name in DATA_FLAGS if _is_given(arguments, name)
        }
        if "delimiter" in given:
            given["delimiter"] = shared.layout(arguments).delimiter
        with _watching(arguments):
            return verify(
                arguments.file, arguments.formula, proof, **given, n_jobs=arguments.n_jobs
            )
    instance = _instance(arguments, proof)
    data = {"weights": instance.weights, "feature_names": instance.feature_names}
    with _watching(arguments):
        result = verify(instance.X, instance.y, proof, **data, n_jobs=arguments.n_jobs)
    if arguments.positive is not None and instance.positive != result.labels[1]:
        raise ProofRejected(f"its positive outcome is {result.labels[1]!r}")
    return instance.describe(result)


@contextmanager
def _watching(arguments: argparse.Namespace) -> Iterator[None]:
    with live_progress(arguments.quiet) as progress:
        watching = on_compile.set(lambda: progress(Progress("compiling", 0, 0, 0)))
        try:
            yield
        finally:
            on_compile.reset(watching)


def _instance(arguments: argparse.Namespace, proof: Proof) -> Instance:
    """Read FILE by the flags given, and else by the proof's, which a note then shows."""
    flags = checked_flags(proof.flags, arguments.proof)
    taken = {name: value for name, value in flags.items() if not _is_given(arguments, name)}
    if arguments.formula is not None and "recipes" in proof.flags:
        taken.pop("target", None)
    merged = argparse.Namespace(**vars(arguments) | taken)
    if arguments.formula is None:
        merged.intercept = proof.spec.intercept
    is_rebuilt = arguments.formula is None and "recipes" in proof.flags
    instance = shared.load_instance(merged, stored_recipes(proof.flags) if is_rebuilt else None)
    notes = [f"The file was read as the proof says: {_spelled(taken)}"] if taken else []
    return replace(instance, notes=(*notes, *instance.notes))


def _is_given(arguments: argparse.Namespace, name: str) -> bool:
    value = getattr(arguments, name)
    default = Layout.encoding if name == "encoding" else None
    return value is not False and value != default


def _spelled(flags: Mapping[str, Any]) -> str:
    words = []
    for name, value in flags.items():
        values = [] if value is True else value if isinstance(value, list) else [value]
        words += [f"--{name.replace('_', '-')}", *map(str, values)]
    return shlex.join(words)


def _verdict(result: Result) -> str:
    fit = f"the fit makes {number(result.errors)} errors, and none in its model makes fewer"
    if result.status is Status.OPTIMAL:
        return f"Verified optimal: {fit}."
    return f"Verified a bound, not optimality: {fit} than {number(result.lower_bound)}."
