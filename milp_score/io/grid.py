"""Delimited text and workbooks: grids of cells in which the table has first to be found.

Frames are indexed by row as a spreadsheet numbers them, so that messages can point at a row.
"""

import csv
import io
import itertools
import re
import warnings
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.io.common import get_handle

from milp_score.base import InputError
from milp_score.io.layout import Layout
from milp_score.io.table import NUMBER, Table, decimal_mark, missing_spellings, parsed, spellings

PACKED = ".gz", ".bz2", ".xz", ".zip"
MAX_UNPACKED_BYTES = 2**30  # only unpacking shows the size, so a higher limit would refuse slowly
_HEAD_ROWS = 200
_FEWEST_HEAD_ROWS, _HEAD_CHARACTERS = 20, 200_000  # less is looked at in a very wide file
_FOOT_ROWS = 20
_DELIMITERS = "\t;|, "  # a comma or space inside a cell is common, so they are tried last
_VALUE = re.compile(r"\d|^(true|false|[-+]?inf)$", re.IGNORECASE)
_IS_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_SHAPES = bytes.maketrans(b"123456789E", b"000000000e")

Rows = list[list[str]]


def read_workbook(path: Path, layout: Layout) -> Table:
    """Read one sheet of a spreadsheet, by default the first that is not hidden."""
    with pd.ExcelFile(path, engine="calamine") as book:
        about = book.book.sheets_metadata
        sheets = [sheet.name for sheet in about if str(sheet.visible).endswith(".Visible")]
        sheet = sheets[0] if layout.sheet is None else layout.sheet
        if sheet not in book.sheet_names:
            raise InputError(f"{path} has no sheet {sheet!r}; choose from {', '.join(sheets)}.")
        grid = pd.read_excel(book, sheet, header=None, dtype=object, keep_default_na=False)
    others = ", ".join(sheets[1:]) if layout.sheet is None else ""
    if others and min(grid.shape) < 2:
        raise InputError(f"{path} begins with no table; choose a `sheet` from {others}.")
    rows = [[str(cell).strip() for cell in row] for row in grid.head(_HEAD_ROWS).to_numpy()]
    header = _header_row(rows, layout, f"sheet {sheet!r} of {path}")
    body = grid.iloc[header + 1 :]
    layout = replace(layout, decimal=decimal_mark(spellings(body.to_numpy().ravel()), layout))
    table = _table(body.mask(body == "").infer_objects(), rows[header], header, layout, body.get)
    notes = (f"The data are from {sheet!r}, the first of {len(sheets)} sheets.",)
    return replace(table, notes=notes) if others else table


def read_text(path: Path, layout: Layout) -> Table:
    """Read a CSV or TSV file, which may be compressed."""
    unpacked = _unpacked(path) if path.suffix.lower() in PACKED else None

    def source() -> Path | io.BytesIO:
        return path if unpacked is None else io.BytesIO(unpacked)  # a path is read faster

    with get_handle(source(), "r", encoding=layout.encoding) as opened:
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
    read = partial(
        pd.read_csv,
        sep=r"\s+" if delimiter == " " else delimiter,
        encoding=layout.encoding,
        names=range(len(names)),
        index_col=False,
        skiprows=header + 1,
        skip_blank_lines=False,
        skipinitialspace=any(f"{delimiter} " in line for line in lines),  # it slows pandas
        keep_default_na=False,
    )
    first_cells = list(itertools.chain(*head))
    mark = decimal_mark(first_cells, layout)
    layout = replace(layout, decimal=mark or ("." if delimiter == "," else None))
    gaps = missing_spellings(layout)
    seen = itertools.islice(itertools.zip_longest(*head, fillvalue=""), len(names))
    words = [j for j, column in enumerate(seen) if _is_words(set(column) - gaps)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # mixed columns are parsed later
        warnings.simplefilter("error", pd.errors.ParserWarning)
        body = read(
            source(),
            decimal=mark or ".",
            dtype=dict.fromkeys(words, "category") or None,  # far quicker than text
            na_values=gaps & {"", ".", "NA", *first_cells},  # the others would slow a wide file
            **(_exact_parser(unpacked or path.read_bytes(), mark) if _IS_OLD_PANDAS else {}),
        )
    for j in words:
        levels = sorted(body[j].cat.categories, key=lambda level: level.strip().casefold())
        ordered = body[j].cat.reorder_categories(levels)
        body[j] = ordered if _is_words(set(levels) - gaps) else ordered.astype(object)
    # A column in doubt is read again as text. For codes, the whole numbers alone will do.
    whole = {j: object for j, dtype in body.dtypes.items() if dtype.kind == "i"}
    again = cache(lambda only: read(source(), dtype=whole if only else object, low_memory=False))
    return _table(body, names, header, layout, lambda j: again(j in whole)[j])


def _unpacked(path: Path) -> bytes:
    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        content: bytes = opened.handle.read(MAX_UNPACKED_BYTES + 1)
    if len(content) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB; unpack it first.")
    return content


def _exact_parser(content: bytes, decimal: str | None) -> dict[str, str]:
    """Before pandas 3.1, the quick parser misrounds numbers with 16 digits or an exponent."""
    shapes = content.translate(_SHAPES, f"{decimal or '.'}\0".encode())  # UTF-16 pads with \0
    return {"float_precision": "round_trip"} if b"0" * 16 in shapes or b"0e" in shapes else {}


def _is_words(seen: set[str]) -> bool:
    return bool(seen) and not any(map(_VALUE.search, seen))


def _split(lines: list[str], delimiter: str) -> Rows:
    if delimiter == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def _delimiter(lines: list[str]) -> str:
    """Return the first delimiter that splits most lines."""
    for delimiter in (mark for mark in _DELIMITERS if any(mark in line for line in lines)):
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
        numbers = [j for j, cell in enumerate(rows[below]) if NUMBER.fullmatch(cell)]
        # A header may leave one column unnamed; a title of that length has the header below it.
        if filled[row] >= width or (filled[row] == width - 1 > 1 and (numbers or not rows[row][0])):
            above = ["".join(rows[row][j : j + 1]) for j in numbers]
            if numbers and all(map(NUMBER.fullmatch, above)):
                raise InputError(
                    f"Row {row + 1} of {place} holds numbers where column names should be; add a "
                    "header, or say which row it is with `header_row`."
                )
            return row
    raise InputError(f"No header is evident in {place}; say which row it is with `header_row`.")


def _table(body: pd.DataFrame, names: list[str], header: int, layout: Layout, typed: Any) -> Table:
    """Parse, name and number the cells below the header, and leave out empty rows and columns."""
    body.index = rows = pd.RangeIndex(header + 2, header + 2 + len(body))
    unparsed = [j for j, dtype in body.dtypes.items() if dtype.kind == "O" or layout.missing]
    # A footnote or a total must not make text of a column of numbers.
    filled = body.tail(_FOOT_ROWS).count(axis=1)[::-1] if unparsed else pd.Series()
    foot = filled.index[(2 * filled <= filled.max()).cummin()]
    for j in unparsed:
        body[j] = parsed(body[j], layout, foot)
    if len(foot) and body[0].dtype.kind == "O":  # nor be taken for a category
        alone = foot[filled[foot] == 1]
        body = body.drop(
            index=alone[~body[0].loc[alone].isin([*body[0].drop(foot).unique(), np.nan])]
        )
    if (blank := body[0].isna()).any():
        body = body.drop(index=body.index[blank][body[blank].isna().all(axis=1)])
    used = [j for j, name in enumerate(names) if name or body[j].notna().any()]
    frame = body if len(used) == len(names) else body[used]
    frame.columns = [names[j] for j in used]
    return Table(frame, layout=layout, written=lambda j: typed(used[j]).set_axis(rows)[frame.index])


def _has_row_names(header: list[str], body: Rows) -> bool:
    """R's write.table numbers the rows, and leaves no field for that in the header."""
    body = [row for row in body if any(row)]
    if not all(len(row) == len(header) + 1 and row[-1] and row[0].isdecimal() for row in body):
        return False
    return len(body) > 1 and all(int(a[0]) < int(b[0]) for a, b in itertools.pairwise(body))
