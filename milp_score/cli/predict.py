"""`milp-score predict`: apply a saved fit to a new file."""

import argparse
import io
import sys

import pandas as pd

from milp_score.base import check_outputs, write_text
from milp_score.cli import arguments as shared
from milp_score.cli.output import print_json
from milp_score.io import index_values, load_result, predictions
from milp_score.report import csv_text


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
    data = arguments.file, arguments.formula, arguments.drop_missing
    if result.labels[1] is None:  # the estimator only compares rows
        index, rows = index_values(result, *data, layout=shared.layout(arguments))
        table = {"row": 1 + rows, "index": index}
    else:
        labels, index, rows = predictions(result, *data, layout=shared.layout(arguments))
        table = {"row": 1 + rows, "index": index, "prediction": labels}
    if arguments.output:
        write_text(arguments.output, csv_text(pd.DataFrame(table)))
    if arguments.json:
        print_json({"version": 1, **table})
    elif not arguments.output:
        if isinstance(sys.stdout, io.TextIOWrapper):  # so that `> file` equals --output on Windows
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        print(csv_text(pd.DataFrame(table)), end="")
    return 0
