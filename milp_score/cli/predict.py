"""`milp-score predict`: apply a saved fit to a new file."""

import argparse

import numpy as np
import pandas as pd

from milp_score.cli import arguments as shared
from milp_score.cli.output import print_json
from milp_score.io import atomic, columns
from milp_score.io.files import check_outputs
from milp_score.io.loading import read_data
from milp_score.io.prediction import needed_columns
from milp_score.io.results import load_result
from milp_score.report.spreadsheet import csv_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="a fit saved by `solve --output`")
    parser.add_argument("file", metavar="FILE", help="the new rows, in any format that solve reads")
    parser.add_argument("--formula", help="the fit's formula, if it computed columns like log(x)")
    parser.add_argument("--drop-missing", action="store_true", help="skip incomplete rows")
    parser.add_argument("--output", metavar="OUT", help="write the CSV here instead of printing it")
    shared.add_json_argument(parser)
    shared.add_layout_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    check_outputs([arguments.output], [arguments.result, arguments.file])
    result = load_result(arguments.result)
    data = read_data(arguments.file, shared.layout(arguments))
    if isinstance(data, dict):
        data, rows = data["X"], None
    else:
        used = data[needed_columns(result, data, arguments.formula)]
        complete = ~columns.incomplete_rows(used, allowed=arguments.drop_missing)
        data, rows = columns.without_rows(data, ~complete), np.flatnonzero(complete)
    index = result.decision_function(data, arguments.formula)
    table = {
        "row": 1 + (np.arange(len(index)) if rows is None else rows),
        "index": index,
        "prediction": result.labels_at(index),
    }
    if arguments.output:
        with atomic(arguments.output) as temporary:
            temporary.write_text(csv_text(pd.DataFrame(table)), encoding="utf-8")
    if arguments.json:
        print_json({"version": 1, **table})
    elif not arguments.output:
        print(csv_text(pd.DataFrame(table)), end="")
    return 0
