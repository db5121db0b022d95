"""`milp-score predict`: apply a saved fit to a new file."""

import argparse
import sys
from typing import Any

import numpy as np
import pandas as pd

from milp_score.cli import arguments as shared
from milp_score.cli.output import print_json, printable
from milp_score.io import atomic, columns
from milp_score.io.loading import read_data
from milp_score.io.prediction import needed_columns
from milp_score.io.results import load_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="a fit saved by `solve --output`")
    parser.add_argument("file", metavar="FILE", help="the new rows, in any format that solve reads")
    parser.add_argument("--formula", help="the fit's formula, if it computed columns like log(x)")
    parser.add_argument("--drop-missing", action="store_true", help="skip incomplete rows")
    parser.add_argument("--output", metavar="OUT", help="write the CSV here instead of printing it")
    shared.add_json_argument(parser)
    shared.add_layout_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    shared.check_outputs([arguments.output], [arguments.result, arguments.file])
    result = load_result(arguments.result)
    data = read_data(arguments.file, shared.layout(arguments))
    if isinstance(data, dict):
        data, rows = data["X"], None
    else:
        used = data[needed_columns(result, data, arguments.formula)]
        complete = ~columns.incomplete_rows(used, allowed=arguments.drop_missing)
        data, rows = data[complete], np.flatnonzero(complete)
    index = result.decision_function(data, arguments.formula)
    positive = (index > 0).astype(int)
    table = {"row": 1 + (np.arange(len(index)) if rows is None else rows), "index": index}
    cells = np.array([_inert(label) for label in result.labels])[positive]
    frame = pd.DataFrame({**table, "prediction": cells})
    if arguments.output:
        with atomic(arguments.output) as temporary:
            frame.to_csv(temporary, index=False)
    if arguments.json:
        print_json({"version": 1, **table, "prediction": np.array(result.labels)[positive]})
    elif not arguments.output:
        frame.to_csv(sys.stdout, index=False, lineterminator="\n")
    return 0


def _inert(label: Any) -> Any:
    """Keep a spreadsheet from running a label as a formula."""
    if not isinstance(label, str):
        return label
    return "'" * label.startswith(("=", "+", "-", "@")) + printable(label)
