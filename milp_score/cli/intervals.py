"""The flags of `milp-score solve` that ask for confidence intervals."""

import argparse
from collections.abc import Mapping
from typing import Any

from milp_score.errors import InputError

_SETTINGS = ("level", "resamples", "bandwidth", "subsample_size")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("confidence intervals").add_argument
    add(
        "--ci",
        nargs="?",
        const="",
        metavar="METHOD",
        help="add intervals, by the default method or by reshaped, smoothed, m_out_of_n, "
        "subsampling or horowitz; needs --fix on a continuous covariate",
    )
    add("--level", type=float, help="the coverage (default: 0.95)")
    add("--resamples", type=int, metavar="N", help="how many to draw")
    add("--bandwidth", type=float, metavar="H", help="in units of the index")
    add("--subsample-size", type=int, metavar="M", help="for m_out_of_n and subsampling")
    add("--frequency-weights", action="store_true", help="a weight counts repeated observations")
    add(
        "--split",
        nargs="?",
        type=float,
        const=0.5,
        metavar="SHARE",
        help="with --sparsity, select on this share of the rows (default: 0.5), infer on the rest",
    )


def settings(arguments: argparse.Namespace, problem: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the arguments of `conf_int`, refusing before the fit what is sure to fail after it."""
    given = {name: value for name in _SETTINGS if (value := getattr(arguments, name)) is not None}
    if arguments.ci is None:
        for name in (*given, *(n for n in ("split", "frequency_weights") if getattr(arguments, n))):
            raise InputError(f"`{name}` needs --ci; add it.")
        return None
    if not problem["fix"]:
        raise InputError(
            "Intervals need the scale fixed on a continuous covariate; add --fix COLUMN."
        )
    if problem["sparsity"] is not None and arguments.split is None:
        raise InputError(
            "Intervals from the rows that selected the columns are invalid; add --split, which "
            "selects on some rows and infers on the others."
        )
    if problem["sparsity"] is None and arguments.split is not None:
        raise InputError("--split is for intervals after selection; add --sparsity, or drop it.")
    if arguments.split is not None and not 0 < arguments.split < 1:
        raise InputError(f"--split is {arguments.split:g}; give a share between 0 and 1.")
    from milp_score.inference import check_request

    given.update({"method": arguments.ci} if arguments.ci else {})
    try:
        check_request(**given)
    except InputError as error:
        raise InputError(str(error).replace("`method`", "--ci")) from None
    search = ("seed", "n_jobs", "time_limit", "frequency_weights")
    return given | {name: getattr(arguments, name) for name in search}
