"""Tables as CSV that a spreadsheet cannot take for formulas."""

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_text(table: pd.DataFrame) -> str:
    """Return a table as CSV, with an apostrophe before any text that starts like a formula."""
    text = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(**{name: column.map(_as_text) for name, column in text.items()})
    return str(safe.to_csv(index=False, lineterminator="\n"))


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
