"""The flags that ask for confidence intervals, ratios, tests and a policy's welfare."""

import argparse
import csv
from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any

from milp_score.base import InputError, atomic
from milp_score.cli.arguments import repeatable
from milp_score.model import BINARY, entry_names, make_problem, parse_combination

_SETTINGS = ("resamples", "bandwidth", "subsample_size", "clusters")
_OTHER_FLAGS = ("level", "split", "frequency_weights", "prove", "test", "ratio", "draws")
_OF_WELFARE = ("level", "resamples", "clusters", "prove", "folds")


def add_arguments(
    parser: argparse.ArgumentParser, without: Collection[str] = (), has_welfare: bool = False
) -> None:
    """Add the flags that `settings` reads, except those named `without`."""
    group = parser.add_argument_group("confidence intervals")
    parser.set_defaults(welfare=False, folds=None)

    def add(flag: str, **settings: Any) -> None:
        if flag.removeprefix("--").replace("-", "_") not in without:
            group.add_argument(flag, **settings)

    if has_welfare:
        gain = "add an interval for the rule's gain in the population, and a cross-fitted value"
        add("--welfare", action="store_true", help=gain)
        add("--folds", type=int, metavar="K", help="for that value (default: 5)")
    add(
        "--ci",
        nargs="?",
        const="",
        metavar="METHOD",
        help="add intervals, by the default method or by reshaped, smoothed, m_out_of_n "
        "or subsampling, and for rank also bootstrap; needs --fix on a continuous covariate",
    )
    each = repeatable(add)
    each("--level", "the coverage (default: 0.95)", type=float)
    add("--clusters", metavar="COLUMN", help="resample whole groups of rows")
    each("--test", "such as 'educ = 2 * exper', or jointly 'a = 0, b = 0'", metavar="EQUATIONS")
    each("--ratio", "an interval for the ratio of two coefficients", nargs=2, metavar=("A", "B"))
    add("--draws", metavar="OUT", help="write the resamples' coefficients as CSV")
    add("--resamples", type=int, metavar="N", help="how many to draw")
    add("--bandwidth", type=float, metavar="H", help="in units of the index")
    add("--subsample-size", type=int, metavar="M", help="for m_out_of_n and subsampling")
    add("--frequency-weights", action="store_true", help="a weight counts repeated observations")
    add("--prove", action="store_true", help="prove every resample, however long that takes")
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
    if arguments.welfare:
        _check_welfare(arguments, problem)
    elif arguments.folds is not None:
        raise InputError("`folds` needs --welfare; add it.")
    if arguments.ci is None:
        for name in (*given, *(flag for flag in _OTHER_FLAGS if getattr(arguments, flag))):
            if not (arguments.welfare and name in _OF_WELFARE):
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
    given |= {"prove": arguments.prove} | ({"method": arguments.ci} if arguments.ci else {})
    _check_ahead(arguments, given, problem)
    given |= {"level": arguments.level[0]} if arguments.level else {}
    search = ("seed", "n_jobs", "time_limit", "frequency_weights")
    return given | {name: getattr(arguments, name) for name in search}


def welfare_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the arguments of `Result.welfare`."""
    given = {name: value for name in _OF_WELFARE if (value := getattr(arguments, name)) is not None}
    given |= {"level": arguments.level[0]} if arguments.level else {}
    return given | {name: getattr(arguments, name) for name in ("seed", "n_jobs", "time_limit")}


def _check_welfare(arguments: argparse.Namespace, problem: Mapping[str, Any]) -> None:
    from milp_score.inference import check_welfare_request, clusters_of

    given = welfare_settings(arguments)
    request = {name: given[name] for name in ("level", "resamples", "folds") if name in given}
    check_welfare_request(clusters_of(make_problem(**problem), arguments.clusters), **request)


def _check_ahead(
    arguments: argparse.Namespace, given: dict[str, Any], problem: Mapping[str, Any]
) -> None:
    from milp_score.inference import check_request, clusters_of, parse_hypothesis

    reduction = problem["origin"].reduction
    try:
        for level in arguments.level or [0.95]:
            check_request(level, **given, estimator=reduction.estimator if reduction else BINARY)
    except InputError as error:
        raise InputError(str(error).replace("`method`", "--ci")) from None
    data = make_problem(**problem)
    clusters_of(data, arguments.clusters)
    for hypothesis in arguments.test or ():
        parse_hypothesis(hypothesis, entry_names(data.spec))
    for part in (part for ratio in arguments.ratio or () for part in ratio):
        parse_combination(part, entry_names(data.spec), "--ratio")


def derive(intervals: Any, arguments: argparse.Namespace) -> tuple[dict[str, Any], str]:
    """Return the other levels, ratios and tests that the flags ask for, as JSON and as text."""
    others = list(map(intervals.at_level, (arguments.level or [])[1:]))
    ratios = [at.ratio(*ratio) for ratio in arguments.ratio or () for at in (intervals, *others)]
    tests = list(map(intervals.test, arguments.test or ()))
    document = {
        "other_levels": [other.to_dict() for other in others],
        "ratios": list(map(asdict, ratios)),
        "tests": list(map(asdict, tests)),
    }
    return document, "\n\n".join([*map(str, others), "\n".join(map(str, ratios + tests))]).strip()


def write_draws(intervals: Any, path: str) -> None:
    with atomic(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([intervals.names, *intervals.draws.tolist()])
