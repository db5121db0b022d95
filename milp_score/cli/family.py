"""`milp-score panel`, `choice`, `rank`, `matching`, `policy` and `rows`: the other estimators."""

import argparse
from fractions import Fraction
from typing import Any

from milp_score.cli import arguments as shared, intervals, paper_table, solve
from milp_score.reductions import ROLES, read_rows


def _number_or_column(text: str) -> float | str:
    try:
        return float(Fraction(text))
    except (ValueError, ArithmeticError):
        return text


_COLUMN: dict[str, Any] = {"metavar": "COLUMN"}
_EITHER = {"type": _number_or_column, "metavar": "VALUE"}
_FLAGS: dict[str, dict[str, Any]] = {
    "entity": {"help": "the person", "required": True},
    "time": {"help": "the period, to check that no person has one twice"},
    "case": {"help": "the choice set", "required": True},
    "market": {"help": "the market (default: the column of that name, or else the first)"},
    "upstream": {"help": "the upstream agent (default: likewise, or else the second)"},
    "downstream": {"help": "the downstream agent (default: likewise, or else the third)"},
    "treatment": {"help": "1 for those who were treated, and 0 for the others"},
    "propensity": {"help": "the chance of treatment, such as 2/3, or its column", **_EITHER},
    "cost": {"help": "of treating a person, or its column (default: 0)", **_EITHER},
    "gains": {"help": "your own estimates of the net gains, in place of those three"},
    "clusters": {"help": "which rows are independent of which, as --ci needs to know"},
}
_NO_MEANING = {"policy": ["positive"], "rows": ["intercept", "positive", "target"]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    estimator = parser.prog.split()[-1]
    add = parser.add_argument_group(estimator).add_argument
    for name in ROLES[estimator]:
        add(f"--{name}", **_COLUMN | _FLAGS[name])
    shared.add_data_arguments(parser, ["quantile", *_NO_MEANING.get(estimator, ["intercept"])])
    shared.add_model_arguments(parser, has_intercept=estimator == "policy")
    shared.add_search_arguments(parser)
    absent = ["frequency_weights", *ROLES[estimator]]
    intervals.add_arguments(parser, absent, has_welfare=estimator == "policy")
    paper_table.add_arguments(parser, is_binary=False)
    solve.add_output_arguments(parser)
    parser.set_defaults(plot=None, beside=None, frequency_weights=False)  # binary choice's own


def run(arguments: argparse.Namespace) -> int:
    solve.check(arguments)
    roles = {name: getattr(arguments, name) for name in ROLES[arguments.command]}
    reading = shared.reading(arguments)
    if "clusters" in roles:
        arguments.clusters = None  # the rows themselves now say it
    elif arguments.clusters and arguments.drop_missing:
        reading["groupings"] = {"clusters": arguments.clusters}
    elif arguments.clusters and not (arguments.formula or arguments.columns):
        reading["drop"] = [*(arguments.drop or ()), arguments.clusters]
    instance = read_rows(arguments.command, arguments.file, **reading, **roles)
    return solve.fit(shared.problem_arguments(instance, arguments), arguments)
