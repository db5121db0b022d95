"""`milp-score generate`: save a simulated instance with its true coefficients."""

import argparse
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from milp_score.base import Array, InputError, check_writable, printable
from milp_score.cli.arguments import add_json_argument
from milp_score.cli.output import print_json
from milp_score.designs import DESIGNS, Design, make_design
from milp_score.io import read_instance, write_instance
from milp_score.model import whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", metavar="OUT.npz", help="the file to write")
    parser.add_argument("--overwrite", action="store_true", help="replace a file of other data")
    add_design_arguments(parser)
    parser.add_argument("--seed", type=int, default=0, help="equal seeds give equal samples")
    add_json_argument(parser)


def add_design_arguments(parser: argparse.ArgumentParser, **several: Any) -> None:
    """Add the flags that `design_arguments` reads; a study takes several values of each."""
    add = partial(parser.add_argument_group("design").add_argument, **several)
    add("--design", metavar="NAME", help=f"{', '.join(DESIGNS)} (default: dense)")
    add("--n", type=int, help="rows (default: p^2, or p^(1/1.1) for sparse)")
    add("--p", type=int, help="columns (default: 5)")
    add("--sparsity", type=int, help="active columns (default: all, or sqrt(n) for sparse)")
    setting = partial(add, type=float)
    setting("--rho", help="the correlation of neighbouring columns (default: 0.3)")
    setting("--noise", help="the scale of the noise (default: 0.5, or 1 for margin)")
    setting("--alpha", help="the margin exponent of margin (default: 1)")
    setting("--df", help="degrees of freedom (default: 3 for elliptical, 1 for heavy-tailed)")
    setting("--smallest", help="the smallest nonzero true coefficient")


def design_arguments(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the design's flags that were given."""
    given = {field.name: getattr(arguments, field.name) for field in fields(Design)}
    return {name: value for name, value in given.items() if value is not None}


def run(arguments: argparse.Namespace) -> int:
    design = make_design(**design_arguments(arguments))
    target = check_writable(arguments.out)
    X, y, beta_true = design.draw(whole_number(arguments.seed, "seed", minimum=0))
    if target.exists() and not arguments.overwrite and not _holds(target, X, y):
        raise InputError(
            f"{arguments.out} holds other data; choose a new name, or add --overwrite."
        )
    write_instance(arguments.out, X, y, sparsity=design.sparsity, beta_true=beta_true)
    settings = {**asdict(design), "seed": arguments.seed}
    if arguments.json:
        print_json({"file": arguments.out, **settings})
    else:
        shown = ", ".join(f"{name} {v}" for name, v in settings.items() if v is not None)
        print(printable(f"Wrote {arguments.out}: {shown}."))
    return 0


def _holds(path: Path, X: Array, y: Array) -> bool:
    try:
        saved = read_instance(path)
    except InputError:
        return False
    return np.array_equal(saved.X, X) and np.array_equal(saved.y, y)
