"""Data frames as text: for a terminal, and as CSV that a spreadsheet cannot take for formulas."""

import csv

import pandas as pd

from milp_score.base import aligned, number

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_text(table: pd.DataFrame) -> str:
    """Return a table as CSV, with an apostrophe before any text that starts like a formula."""
    words = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(**{name: column.map(_as_text) for name, column in words.items()})
    written = str(safe.to_csv(index=False, lineterminator="\n"))
    if "\r" in written:  # it would end the row, and the writer quotes only for its own line ending
        return str(safe.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC))
    return written


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def frame_text(table: pd.DataFrame) -> str:
    """Lay a table out for the terminal, with four significant digits."""
    rows = [list(map(_shown, row)) for row in (table.columns, *table.astype(object).to_numpy())]
    return "\n".join(aligned(rows, left=0))


def _shown(cell: object) -> str:
    if pd.isna(cell):
        return "-"
    if isinstance(cell, float):
        return number(cell) if cell.is_integer() else f"{cell:.4g}"
    return str(cell)
