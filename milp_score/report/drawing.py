"""What all plots share: colours, and names that stay text."""

from typing import Any

from milp_score.base import printable

# Distinct to colour-blind readers too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
BLUE, ORANGE = COLOURS[:2]


def literal(text: str) -> str:
    """Keep matplotlib from reading a name with dollar signs as mathematics."""
    return printable(text).replace("$", r"\$")


def legend_entry(text: str) -> str:
    return literal(text).lstrip("_")  # or the legend would skip it


def new_axes() -> Any:
    from matplotlib import pyplot  # picks a window system, which saving a file has no use for

    return pyplot.subplots(layout="constrained")[1]
