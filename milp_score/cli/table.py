"""`milp-score table`: put saved fits side by side."""

import argparse
from pathlib import Path

from milp_score.base import InputError, check_outputs
from milp_score.cli import paper_table
from milp_score.cli.arguments import check_plot
from milp_score.inference import load_fit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", nargs="+", metavar="RESULT", help="fits saved by --output, with or without --ci")
    add("--titles", nargs="+", metavar="TEXT", help="of the columns (default: the files' names)")
    add("--scale", metavar="COLUMN", help="the coefficient to divide by (default: the fixed one)")
    add("--level", type=float, help="of all the intervals (default: that of the first)")
    add("--labels", action="store_true", help="show the variable labels of the fits' files")
    add("--plot-quantiles", metavar="OUT", help="the estimates against each fit's quantile")
    paper_table.add_arguments(parser, is_binary=False)


def run(arguments: argparse.Namespace) -> int:
    pictures = arguments.plot_coefficients, arguments.plot_quantiles
    check_outputs([arguments.table, *pictures], arguments.results)
    check_plot(arguments.plot_quantiles, "--plot-quantiles")
    paper_table.check(arguments, is_printed=True)
    titles = arguments.titles or [Path(file).stem for file in arguments.results]
    if not len(set(titles)) == len(titles) == len(arguments.results):
        raise InputError(
            f"The {len(arguments.results)} fits need as many different titles; give each its own "
            "with --titles."
        )
    fits = dict(zip(titles, map(load_fit, arguments.results), strict=True))
    shared = {"scale": arguments.scale, "level": arguments.level}
    print(paper_table.deliver(fits, arguments, is_printed=True, **shared))
    if arguments.plot_quantiles:
        from milp_score import plots

        plots.save(plots.plot_quantiles, list(fits.values()), arguments.plot_quantiles, **shared)
    return 0
