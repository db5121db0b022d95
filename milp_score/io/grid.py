"""Delimited text and workbooks: grids of cells in which the table has first to be found.

Frames are indexed by row as a spreadsheet numbers them, so that messages can point at a row.
"""

import csv
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from milp_score.errors import InputError
from milp_score.io.columns import retyped
from milp_score.io.layout import Layout

# pandas' own list includes "None", which in a survey is an answer.
MISSING = ("", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
_HEAD_ROWS = 200
_FEWEST_HEAD_ROWS, _HEAD_CHARACTERS = 20, 200_000  # less is looked at in a very wide file
_DELIMITERS = "\t;|, "  # a comma or space inside a cell is common, so they are tried last
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_VALUE = re.compile(r"\d|^(true|false|[-+]?inf)$", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")

Rows = Sequence[Sequence[str]]


def read_text(path: Path, layout: Layout) -> pd.DataFrame:
    """Read a CSV or TSV file."""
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


def read_workbook(path: Path, layout: Layout) -> pd.DataFrame:
    """Read one sheet of an Excel file."""
    with pd.ExcelFile(path) as book:
        sheets = [str(name) for name in book.sheet_names]
        sheet = sheets[0] if layout.sheet is None else layout.sheet
        if sheet not in sheets:
            raise InputError(f"{path} has no sheet {sheet!r}; choose from {', '.join(sheets)}.")
        cells = pd.read_excel(book, sheet, header=None, dtype=object, keep_default_na=False)
    if layout.sheet is None and len(sheets) > 1 and min(cells.shape) < 2:
        raise InputError(
            f"The first sheet of {path} holds no table; choose a `sheet` from "
            f"{', '.join(sheets[1:])}."
        )
    rows = [[str(cell).strip() for cell in row] for row in cells.head(_HEAD_ROWS).to_numpy()]
    header = _header_row(rows, layout, f"sheet {sheet!r} of {path}")
    body = cells.iloc[header + 1 :]
    frame = _table(body.mask(body.isin(MISSING)), rows, header).apply(retyped)
    if layout.sheet is None and len(sheets) > 1:
        frame.attrs["notes"] = [f"The data are from {sheet!r}, the first of {len(sheets)} sheets."]
    return frame


def _read_text(path: Path, layout: Layout) -> pd.DataFrame:
    with path.open(encoding=layout.encoding, newline="") as file:
        lines = list(itertools.islice(file, _FEWEST_HEAD_ROWS + (layout.header_row or 0)))
        lines += file.readlines(_HEAD_CHARACTERS)[: _HEAD_ROWS - _FEWEST_HEAD_ROWS]
    if any("\0" in line for line in lines):
        raise UnicodeError
    delimiter = layout.delimiter or _delimiter(lines)
    rows = _split(lines, delimiter)
    header = _header_row(rows, layout, str(path))
    # Between commas, an extra field is more likely a decimal comma.
    if delimiter != "," and _has_row_names(rows[header], rows[header + 1 :]):
        rows = [*rows[:header], ["", *rows[header]], *rows[header + 1 :]]
    words = _word_columns(rows[header + 1 :], len(rows[header]))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # mixed columns are refused later
        warnings.simplefilter("error", pd.errors.ParserWarning)
        body = pd.read_csv(
            path,
            sep=r"\s+" if delimiter == " " else delimiter,
            decimal=layout.decimal or _decimal(rows[header + 1 :], delimiter, layout, path),
            thousands=layout.thousands,
            encoding=layout.encoding,
            header=None,
            names=range(len(rows[header])),
            index_col=False,
            skiprows=header + 1,
            skip_blank_lines=False,
            skipinitialspace=any(f"{delimiter} " in line for line in lines),  # it slows pandas
            dtype=dict.fromkeys(words, "category"),
            keep_default_na=False,
            na_values=MISSING,
        )
    for j in words:
        levels = sorted(body[j].cat.categories, key=lambda level: level.strip().casefold())
        body[j] = body[j].cat.reorder_categories(levels)
    return _table(body, rows, header)


def _word_columns(rows: Rows, width: int) -> list[int]:
    """Return the columns that repeat a few words, which are far quicker to read as categories."""
    if len(rows) < _HEAD_ROWS // 2:
        return []
    columns = itertools.islice(itertools.zip_longest(*rows, fillvalue=""), width)
    seen = [set(cells).difference(MISSING) for cells in columns]
    return [
        j
        for j, words in enumerate(seen)
        if 0 < len(words) < len(rows) / 4 and not any(map(_VALUE.search, words))
    ]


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


def _decimal(rows: Rows, delimiter: str, layout: Layout, path: Path) -> str:
    """Return the decimal mark that the cells prove. In 1,234 or 1.234 it could be either."""
    if layout.thousands is not None:
        return "," if layout.thousands == "." else _proved_mark(rows) or "."
    mark = _proved_mark(rows)
    if mark is None and delimiter == ";":
        for cell in itertools.chain.from_iterable(rows):
            if "." in cell and _MAYBE_THOUSANDS.fullmatch(cell):
                raise InputError(
                    f"The point in {cell!r} in {path} could mark decimals or thousands; "
                    "give it as `decimal` or as `thousands`."
                )
    return mark or "."


def _proved_mark(rows: Rows) -> str | None:
    for mark in ".,":
        for cell in itertools.chain.from_iterable(rows):
            if mark in cell and _NUMBER.fullmatch(cell) and not _MAYBE_THOUSANDS.fullmatch(cell):
                return mark
    return None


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
        numbers = [j for j, cell in enumerate(rows[below]) if _NUMBER.fullmatch(cell)]
        # A header may leave one column unnamed; a title of that length has the header below it.
        if filled[row] >= width or (filled[row] == width - 1 > 1 and (numbers or not rows[row][0])):
            if numbers and all(_NUMBER.fullmatch("".join(rows[row][j : j + 1])) for j in numbers):
                raise InputError(
                    f"Row {row + 1} of {place} holds numbers where column names should be; add a "
                    "header, or say which row it is with `header_row`."
                )
            return row
    raise InputError(f"No header is evident in {place}; say which row it is with `header_row`.")


def _table(body: pd.DataFrame, rows: Rows, header: int) -> pd.DataFrame:
    """Name and number the cells below the header, and leave out empty rows and columns."""
    body.index = pd.RangeIndex(header + 2, header + 2 + len(body))
    for j in body.columns[[dtype.kind == "O" for dtype in body.dtypes]]:
        body[j] = _without_padded_gaps(body[j])
    blank = body.iloc[:, 0].isna()
    if blank.any():
        body = body.drop(index=body.index[blank][body[blank].isna().all(axis=1)]).infer_objects()
    names = rows[header]
    used = [j for j, name in enumerate(names) if name or body[j].notna().any()]
    table = body if len(used) == len(names) else body[used]
    table.columns = [names[j] for j in used]
    return table


def _without_padded_gaps(column: pd.Series) -> pd.Series:
    """pandas takes "NA " for a word, which would get a dummy."""
    coded = isinstance(column.dtype, pd.CategoricalDtype)
    values = column.cat.categories if coded else column.unique()
    gaps = [value for value in values if isinstance(value, str) and value.strip() in MISSING]
    if not gaps:
        return column
    return column.cat.remove_categories(gaps) if coded else retyped(column.mask(column.isin(gaps)))


def _has_row_names(header: Sequence[str], body: Rows) -> bool:
    """R's write.table numbers the rows, and leaves no field for that in the header."""
    body = [row for row in body if any(row)]
    if not all(len(row) == len(header) + 1 and row[-1] and row[0].isdecimal() for row in body):
        return False
    return len(body) > 1 and all(int(a[0]) < int(b[0]) for a, b in itertools.pairwise(body))
