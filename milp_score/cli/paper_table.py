"""The flags that put a fit in a table for a paper, and a binary one beside probit and logit."""

import argparse
from typing import Any

from milp_score import report
from milp_score.base import InputError
from milp_score.cli.arguments import check_plot
from milp_score.report import Summary, table_form

_STYLE = ("digits", "caption", "table_label")


def add_arguments(parser: argparse.ArgumentParser, is_binary: bool = True) -> None:
    add = parser.add_argument_group("the table for a paper").add_argument
    if is_binary:
        add("--beside", nargs="+", choices=["probit", "logit"], help="add these, on the same scale")
    add("--table", metavar="OUT", help="write the table as .tex, .html or .txt")
    add("--digits", type=int, metavar="N", help="the fewest decimals (default: 3)")
    add("--caption", metavar="TEXT", help="the table's caption")
    add("--table-label", metavar="KEY", help="its LaTeX label, such as tab:main")
    add("--plot-coefficients", metavar="OUT", help="the same estimates as .png, .pdf or .svg")


def check(arguments: argparse.Namespace, is_printed: bool) -> None:
    """Refuse before the fit what is sure to fail after it."""
    check_plot(arguments.plot_coefficients, "--plot-coefficients")
    if arguments.table:
        table_form(arguments.table)
    for name in _STYLE:
        if getattr(arguments, name) is not None and not (arguments.table or is_printed):
            raise InputError(f"`{name}` needs --table or --beside; add one.")
    if style := _style(arguments):
        report.check_style(**style)


def deliver(
    fits: dict[str, Any], arguments: argparse.Namespace, is_printed: bool, **scaling: Any
) -> Summary | None:
    """Write the files that the flags ask for, and return the table if it is to be printed."""
    made = None
    if arguments.table or is_printed:
        made = report.table(fits, labels=arguments.labels, **_style(arguments), **scaling)
        if arguments.table:
            made.save(arguments.table)
    if arguments.plot_coefficients:
        from milp_score import plots

        plots.save(plots.plot_coefficients, fits, arguments.plot_coefficients, **scaling)
    return made if is_printed else None


def document(made: Summary) -> dict[str, Any]:
    """Return a table's unrounded numbers, its totals and its notes, for JSON."""
    fits: dict[str, dict[str, Any]] = {}
    for (title, part), values in made.columns.items():
        fits.setdefault(title, {})[part] = values.tolist()
    totals = {name: cells for name, *cells in made.blocks[-1]}
    return {"names": made.names, "fits": fits, "totals": totals, "notes": made.notes}


def _style(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name.removeprefix("table_"): getattr(arguments, name) for name in _STYLE}
    return {name: value for name, value in given.items() if value is not None}
