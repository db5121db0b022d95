"""Delimited text and workbooks: grids of cells in which the table has first to be found.

Frames are indexed by row as a spreadsheet numbers them, so that messages can point at a row.
"""

import csv
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.io.common import get_handle

from milp_score.errors import InputError
from milp_score.io import cells
from milp_score.io.layout import Layout
from milp_score.io.table import Table

_HEAD_ROWS = 200
_FEWEST_HEAD_ROWS, _HEAD_CHARACTERS = 20, 200_000  # less is looked at in a very wide file
_FOOT_ROWS = 20
_DELIMITERS = "\t;|, "  # a comma or space inside a cell is common, so they are tried last
_VALUE = re.compile(r"\d|^(true|false|[-+]?inf)$", re.IGNORECASE)
# From pandas 3.1 on, every parser rounds correctly and the choice is deprecated.
_IS_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT = {"float_precision": "round_trip"} if _IS_OLD_PANDAS else {}

Rows = Sequence[Sequence[str]]


def read_text(path: Path, layout: Layout) -> Table:
    """Read a CSV or TSV file, which may be compressed."""
    try:
        return _read_text(path, layout)
    except UnicodeError:
        raise InputError(
            f"{path} is not {layout.encoding.removesuffix('-sig')} text; save it as UTF-8, or "
            "name its `encoding`, such as cp1252 or utf-16."
        ) from None
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        line = re.search(r"in line (\d+), saw", str(error))
        if line is None and isinstance(error, pd.errors.ParserError):
            raise
        raise InputError(
            f"{f'Row {line[1]}' if line else 'The first row'} of {path} has more fields than the "
            "header; quote values that contain the delimiter, or name the `delimiter`."
        ) from None


def read_workbook(path: Path, layout: Layout) -> Table:
    """Read one sheet of a spreadsheet, by default the first that is not hidden."""
    with pd.ExcelFile(path, engine="calamine") as book:
        about = book.book.sheets_metadata
        sheets = [sheet.name for sheet in about if str(sheet.visible).endswith(".Visible")]
        sheet = sheets[0] if layout.sheet is None else layout.sheet
        if sheet not in book.sheet_names:
            raise InputError(f"{path} has no sheet {sheet!r}; choose from {', '.join(sheets)}.")
        grid = pd.read_excel(book, sheet, header=None, dtype=object, keep_default_na=False)
    is_guess = layout.sheet is None and len(sheets) > 1
    if is_guess and min(grid.shape) < 2:
        raise InputError(
            f"The first sheet of {path} holds no table; choose a `sheet` from "
            f"{', '.join(sheets[1:])}."
        )
    rows = [[str(cell).strip() for cell in row] for row in grid.head(_HEAD_ROWS).to_numpy()]
    header = _header_row(rows, layout, f"sheet {sheet!r} of {path}")
    body = grid.iloc[header + 1 :]

    def spellings(j: int) -> list[str]:
        return [cell.strip() for cell in body[j].unique() if isinstance(cell, str)]

    written = [cell for j in body.columns for cell in spellings(j)]
    layout = replace(layout, decimal=cells.decimal_mark(written, layout))
    table = _table(body.mask(body == "").infer_objects(), rows[header], header, layout, spellings)
    notes = (f"The data are from {sheet!r}, the first of {len(sheets)} sheets.",)
    return replace(table, notes=notes) if is_guess else table


def _read_text(path: Path, layout: Layout) -> Table:
    with get_handle(path, "r", encoding=layout.encoding, compression="infer") as opened:
        lines = list(itertools.islice(opened.handle, _FEWEST_HEAD_ROWS + (layout.header_row or 0)))
        lines += opened.handle.readlines(_HEAD_CHARACTERS)[: _HEAD_ROWS - _FEWEST_HEAD_ROWS]
    if any("\0" in line for line in lines):
        raise UnicodeError
    delimiter = layout.delimiter or _delimiter(lines)
    rows = _split(lines, delimiter)
    header = _header_row(rows, layout, str(path))
    names, head = rows[header], rows[header + 1 :]
    # Between commas, an extra field is more likely a decimal comma.
    if delimiter != "," and _has_row_names(names, head):
        names = ["", *names]

    def read(**options: Any) -> pd.DataFrame:
        with warnings.catch_warnings():
            warnings.simplefilter(
                "ignore", pd.errors.DtypeWarning
            )  # mixed columns are parsed later
            warnings.simplefilter("error", pd.errors.ParserWarning)
            return pd.read_csv(
                path,
                sep=r"\s+" if delimiter == " " else delimiter,
                encoding=layout.encoding,
                header=None,
                names=range(len(names)),
                index_col=False,
                skiprows=header + 1,
                skip_blank_lines=False,
                skipinitialspace=any(f"{delimiter} " in line for line in lines),  # it slows pandas
                keep_default_na=False,
                **options,
            )

    def spellings(j: int) -> list[str]:
        return [cell.strip() for cell in read(dtype={j: str})[j].dropna().unique()]

    mark = cells.decimal_mark(list(itertools.chain(*head)), layout)
    layout = replace(layout, decimal=mark or ("." if delimiter == "," else None))
    gaps = cells.missing_spellings(layout)
    seen = itertools.islice(itertools.zip_longest(*head, fillvalue=""), len(names))
    words = {j for j, column in enumerate(seen) if _is_words(set(column) - gaps)}
    body = read(
        decimal=layout.decimal or ".",
        dtype=dict.fromkeys(words, "category"),  # far quicker than text
        na_values={j: [""] if j in words else gaps for j in range(len(names))} if words else gaps,
        **_EXACT,
    )
    for j in words:
        levels = sorted(body[j].cat.categories, key=lambda level: level.strip().casefold())
        body[j] = body[j].cat.reorder_categories(levels)
    return _table(body, names, header, layout, spellings)


def _is_words(seen: set[str]) -> bool:
    return bool(seen) and not any(map(_VALUE.search, seen))


def _split(lines: list[str], delimiter: str) -> Rows:
    if delimiter == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def _delimiter(lines: list[str]) -> str:
    """Return the first delimiter that splits most lines."""
    for delimiter in _DELIMITERS:
        if not any(delimiter in line for line in lines):
            continue
        widths = [len(row) for row in _split(lines, delimiter) if any(row)]
        if 2 * sum(width > 1 for width in widths) > len(widths):
            return delimiter
    return ","


def _header_row(rows: Rows, layout: Layout, place: str) -> int:
    """Return the position of the column names: the first row about as full as the data's."""
    filled = {i: count for i, row in enumerate(rows) if (count := sum(map(bool, row)))}
    if layout.header_row is not None:
        if layout.header_row - 1 not in filled:
            raise InputError(f"`header_row` is {layout.header_row}, which is empty in {place}.")
        return layout.header_row - 1
    if len(filled) < 2:
        raise InputError(f"There are no rows of data in {place}; give a header and rows below it.")
    width = max(Counter(filled.values()).items(), key=lambda item: item[::-1])[0]
    for row, below in itertools.pairwise(filled):
        numbers = [j for j, cell in enumerate(rows[below]) if cells.NUMBER.fullmatch(cell)]
        # A header may leave one column unnamed; a title of that length has the header below it.
        if filled[row] >= width or (filled[row] == width - 1 > 1 and (numbers or not rows[row][0])):
            if numbers and all(
                cells.NUMBER.fullmatch("".join(rows[row][j : j + 1])) for j in numbers
            ):
                raise InputError(
                    f"Row {row + 1} of {place} holds numbers where column names should be; add a "
                    "header, or say which row it is with `header_row`."
                )
            return row
    raise InputError(f"No header is evident in {place}; say which row it is with `header_row`.")


def _table(
    body: pd.DataFrame,
    names: Sequence[str],
    header: int,
    layout: Layout,
    spellings: Callable[[int], Iterable[str]],
) -> Table:
    """Parse, name and number the cells below the header, and leave out empty rows and columns."""
    body.index = pd.RangeIndex(header + 2, header + 2 + len(body))
    # A footnote or a total must not make text of a column of numbers.
    filled = body.tail(_FOOT_ROWS).notna().to_numpy().sum(axis=1)[::-1]
    foot = body.index[::-1][: np.argmax(2 * filled > filled.max(initial=0))] if len(body) else ()
    doubts = {}
    for j, dtype in body.dtypes.items():
        if dtype.kind == "O":
            doubts[j] = cells.doubt_about_na(body[j], layout)
        if dtype.kind == "O" or layout.missing:
            body[j] = cells.parsed(body[j], layout, foot)
        if layout.decimal is None and body[j].dtype.kind in "fO" and not doubts.get(j):
            doubts[j] = cells.doubt_about_point(body[j], spellings)
    blank = body.iloc[:, 0].isna()
    if blank.any():
        body = body.drop(index=body.index[blank][body[blank].isna().all(axis=1)])
    used = [j for j, name in enumerate(names) if name or body[j].notna().any()]
    frame = body if len(used) == len(names) else body[used]
    frame.columns = [names[j] for j in used]
    table = Table(frame, spellings=lambda position: spellings(used[position]), layout=layout)
    named = zip(table.frame.columns, used, strict=True)
    return replace(
        table, doubts={n: f"Column {n!r} {doubts[j]}" for n, j in named if doubts.get(j)}
    )


def _has_row_names(header: Sequence[str], body: Rows) -> bool:
    """R's write.table numbers the rows, and leaves no field for that in the header."""
    body = [row for row in body if any(row)]
    if not all(len(row) == len(header) + 1 and row[-1] and row[0].isdecimal() for row in body):
        return False
    return len(body) > 1 and all(int(a[0]) < int(b[0]) for a, b in itertools.pairwise(body))
