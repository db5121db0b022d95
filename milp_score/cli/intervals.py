"""The flags of `milp-score solve` that ask for confidence intervals, ratios and tests."""

import argparse
import csv
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from milp_score.base import InputError, atomic
from milp_score.io import intervals_document
from milp_score.model import entry_names, make_problem, parse_combination

_SETTINGS = ("resamples", "bandwidth", "subsample_size", "clusters")
_OTHER_FLAGS = ("level", "split", "frequency_weights", "prove", "test", "ratio", "draws")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("confidence intervals").add_argument
    add(
        "--ci",
        nargs="?",
        const="",
        metavar="METHOD",
        help="add intervals, by the default method or by reshaped, smoothed, m_out_of_n "
        "or subsampling; needs --fix on a continuous covariate",
    )
    add("--level", type=float, action="append", help="the coverage (default: 0.95); may repeat")
    add("--clusters", metavar="COLUMN", help="resample whole groups of rows")
    add(
        "--test",
        action="append",
        metavar="EQUATIONS",
        help="such as 'educ = 2 * exper', or jointly 'age = 0, kids = 0'; may repeat",
    )
    add(
        "--ratio",
        nargs=2,
        action="append",
        metavar=("A", "B"),
        help="an interval for the ratio of two coefficients; may repeat",
    )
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
    if arguments.ci is None:
        for name in (*given, *(flag for flag in _OTHER_FLAGS if getattr(arguments, flag))):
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


def _check_ahead(
    arguments: argparse.Namespace, given: dict[str, Any], problem: Mapping[str, Any]
) -> None:
    from milp_score.inference import check_request, clusters_of, parse_hypothesis

    try:
        for level in arguments.level or [0.95]:
            check_request(level, **given)
    except InputError as error:
        raise InputError(str(error).replace("`method`", "--ci")) from None
    data = make_problem(**problem)
    clusters_of(data, arguments.clusters)
    for hypothesis in arguments.test or ():
        parse_hypothesis(hypothesis, entry_names(data.spec))
    for part in (part for ratio in arguments.ratio or () for part in ratio):
        parse_combination(part, entry_names(data.spec), "--ratio")


@dataclass(frozen=True)
class Derived:
    """What the flags ask of the intervals' draws."""

    other_levels: list[Any]
    ratios: list[Any]
    tests: list[Any]

    @classmethod
    def of(cls, intervals: Any, arguments: argparse.Namespace) -> "Derived":
        levels = [intervals, *map(intervals.at_level, (arguments.level or [])[1:])]
        ratios = [each.ratio(*ratio) for ratio in arguments.ratio or () for each in levels]
        return cls(levels[1:], ratios, list(map(intervals.test, arguments.test or ())))

    def document(self) -> dict[str, Any]:
        return {
            "other_levels": list(map(intervals_document, self.other_levels)),
            "ratios": list(map(asdict, self.ratios)),
            "tests": list(map(asdict, self.tests)),
        }

    def __str__(self) -> str:
        lines = "\n".join(map(str, [*self.ratios, *self.tests]))
        return "\n\n".join([*map(str, self.other_levels), lines]).strip()


def write_draws(intervals: Any, path: str) -> None:
    with atomic(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([intervals.names, *intervals.draws.tolist()])
