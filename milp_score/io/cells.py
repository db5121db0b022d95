"""What written cells mean: numbers with their marks, missing values, or words."""

import re
from collections.abc import Callable, Collection
from string import ascii_lowercase
from typing import Any

import pandas as pd

from milp_score.base import InputError
from milp_score.io.layout import Layout

# pandas' own list includes "None", which in a survey is an answer.
_MISSING = {
    *("NA", "N/A", "n/a", "n.a.", "<NA>", "NaN", "nan", "NULL", "null", ".."),
    *("#N/A", "#VALUE!", "#DIV/0!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),  # Excel's errors
    *(f".{letter}" for letter in ("", *ascii_lowercase)),  # Stata's codes
}
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_ABBREVIATION = re.compile(r"(?!YES$|NO$|TRUE$|FALSE$)[A-Z]{2,5}")


def missing_spellings(layout: Layout) -> set[str]:
    """Return the cells that are missing."""
    return {"", *(_MISSING if layout.missing is None else layout.missing)}


def decimal_mark(cells: Collection[str], layout: Layout) -> str | None:
    """Return the mark that is given or that the cells prove; 1,234 and 1.234 prove none."""
    if given := layout.decimal or {".": ",", ",": "."}.get(layout.thousands or ""):
        return given
    for mark in ".,":
        for cell in cells:
            if mark in cell and NUMBER.fullmatch(cell) and not _MAYBE_THOUSANDS.fullmatch(cell):
                return mark
    return "." if layout.thousands else None


def parsed(column: pd.Series, layout: Layout, footer: Collection[int] = ()) -> pd.Series:
    """Mark the missing cells, and return numbers if the rest are, but for rows of the `footer`."""
    gaps, mark = missing_spellings(layout), decimal_mark((), layout) or "."
    if column.dtype.kind in "iuf":
        codes = pd.to_numeric([gap.replace(mark, ".") for gap in gaps], errors="coerce")
        is_single = str(column.dtype).lower() == "float32"  # which holds -9.9 rounded
        return column.mask(column.isin(codes.astype("float32" if is_single else float)))
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = [level for level in column.cat.categories if str(level).strip() not in gaps]
        return column.cat.set_categories(levels)
    if column.dtype.kind != "O":
        return column
    written = column
    if column.dtype == object:  # a sheet mixes numbers with text
        written = column.map(lambda c: str(c).replace(".", mark) if isinstance(c, float) else c)
    text = written.mask(column.isna()).astype("string[pyarrow]").str.strip()
    text = text.mask(text.isin(gaps))
    if text.str.fullmatch("(?i)true|false").all() and text.notna().any():
        return text.str.lower() == "true"
    is_number = text.str.fullmatch(_number(mark, layout.thousands))
    if not (is_number | column.index.isin(footer)).all() or not is_number.any():
        return column.mask(text.isna())
    text = text.where(is_number).str.replace(_marks(layout.thousands), "", regex=True)
    numbers = text.str.replace(mark, ".", regex=False).astype("float64[pyarrow]").astype(float)
    return parsed(numbers, layout)  # since -99.0 is the code -99


def spellings(cells: Any) -> list[str]:
    """Return the different cells that are text."""
    return [cell.strip() for cell in pd.unique(cells) if isinstance(cell, str)]


def refuse_doubtful(column: pd.Series, written: Callable[[], list[str]], layout: Layout) -> None:
    """Refuse a parsed column whose `written` cells could mean something else."""
    # Among codes like EU and US, NA may be North America or Namibia.
    if column.dtype.kind == "O" and layout.missing is None and column.hasnans:
        codes = spellings(column)
        if codes and all(map(_ABBREVIATION.fullmatch, codes)) and "NA" in written():
            raise InputError(
                f"Column {column.name!r} has 'NA' among codes like {min(codes)!r}; list it in "
                "`missing` if it means missing, and else give `missing` without it."
            )
    # Where no cell has shown what a point means, 3.390 may be over three thousand. Text counts
    # too, since it may become numbers once some rows are dropped.
    if layout.decimal is None and column.dtype.kind in "fO":
        pointed = [cell for cell in written() if "." in cell and NUMBER.fullmatch(cell)]
        if pointed and all(map(_MAYBE_THOUSANDS.fullmatch, pointed)):
            raise InputError(
                f"Column {column.name!r} has {pointed[0]!r}, whose point could mark decimals or "
                "thousands; give it as `decimal` or as `thousands`."
            )


def _number(decimal: str = ".", thousands: str | None = None) -> str:
    """Return the pattern of a number. Thousands come in groups, so 0.13 is never 13."""
    point, between = f"[{re.escape(decimal)}]", _marks(thousands)
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{between}\d{{2,3}})*{between}\d{{3}})"
    return rf"[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"


def _marks(thousands: str | None) -> str:
    alike = {" ": " \u00a0\u202f", "'": "'\u2019", None: "\0"}
    return f"[{alike.get(thousands) or re.escape(thousands or '')}]"
