"""Table files and data frames of any kind, as a `Table`."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from milp_score.base import Array, FilePath, InputError, reading
from milp_score.io.columns import level_text
from milp_score.io.grid import PACKED, read_text, read_workbook
from milp_score.io.layout import Layout
from milp_score.io.table import Table, parsed

_TEXT = ".csv", ".tsv", ".tab", ".txt", ".dat", ""


def read_table(path: FilePath, layout: Layout) -> Table | dict[str, Array]:
    """Read a file by its suffix. A MATLAB file with `X` and `y` gives arrays, like an `.npz`."""
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS and Path(path).is_file():
        known = ", ".join(name for name in (*_FORMATS, ".npz") if name)
        raise InputError(f"{path} is not of a type that can be read; save it as one of {known}.")
    if suffix in PACKED and Path(Path(path).stem).suffix.lower() in _FORMATS.keys() - _TEXT:
        raise InputError(f"Only text is read compressed; unpack {path}.")
    with reading(path, f"a {suffix or 'text'} file") as source:
        try:
            table: Table | dict[str, Array] = _FORMATS[suffix](source, layout)
        except InputError:
            raise
        except Exception as error:  # say so where an option mends a library's failure
            if isinstance(error, UnicodeError) or re.search("codec|encoding", str(error)):
                raise InputError(
                    f"{path} is not {layout.encoding.removesuffix('-sig')} text; save it as UTF-8, "
                    "or name its `encoding`, such as cp1252, latin1 or utf-16."
                ) from None
            line = re.search(r"in line (\d+), saw", str(error))
            if line or isinstance(error, pd.errors.ParserWarning):
                raise InputError(
                    f"{f'Row {line[1]}' if line else 'The first row'} of {path} has more fields "
                    "than the header; name the `delimiter`, or quote the values that hold it."
                ) from None
            raise
    if isinstance(table, Table) and not table.layout:  # a grid numbers its own rows
        table.frame.index = pd.RangeIndex(1, len(table.frame) + 1)
    if isinstance(table, Table) and table.frame.empty:
        raise InputError(f"There are no rows of data in {path}; give a header and rows below it.")
    return table


def frame_table(data: Any, layout: Layout, **facts: Any) -> Table:
    """Wrap a pandas or polars frame. `facts` are fields of the table."""
    if isinstance(data, Table):
        return data
    if hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"`data` is a {type(data).__name__}; pass a data frame or a file's path.")
    keys = [key for key in data.index.names if isinstance(key, str) and key not in data.columns]
    frame = data.assign(**{key: data.index.get_level_values(key) for key in keys})
    if layout.decimal or layout.thousands or layout.missing:  # else a typed cell is what it says
        facts["written"] = lambda j, given=frame: given.iloc[:, j]
        frame = frame.apply(parsed, layout=replace(layout, missing=layout.missing or ()))
    return Table(frame, row_labels=tuple(keys), **facts)


def _read_labelled(path: Path, layout: Layout) -> Table:
    import pyreadstat

    kind = path.suffix.lower()[1:].replace("zsav", "sav").replace("xpt", "xport")
    read = getattr(pyreadstat, f"read_{kind}")
    given = {} if layout.encoding == Layout.encoding else {"encoding": layout.encoding}
    frame, about = read(str(path), metadataonly=kind == "dta", **given)
    if kind == "dta":  # pandas reads the cells twenty times faster
        frame = pd.read_stata(path, convert_categoricals=False)
        for name, shown in about.original_variable_types.items():
            if shown.startswith("%ty"):
                frame[name] = pd.to_datetime(frame[name]).dt.year
    value_labels = {name: _distinct(own) for name, own in about.variable_value_labels.items()}
    for name, own in about.variable_value_labels.items():
        if gaps := [code for code, text in own.items() if text.strip() in (layout.missing or ())]:
            frame[name] = frame[name].mask(frame[name].isin(gaps))
    titles = {name: title for name, title in about.column_names_to_labels.items() if title}
    return frame_table(frame, layout, value_labels=value_labels, variable_labels=titles)


def _distinct(labels: dict[Any, str]) -> dict[Any, str]:
    """Codes may share a label, and are still different categories."""
    texts = {code: text.strip() for code, text in labels.items() if text.strip()}
    times = Counter(texts.values())
    return {c: t if times[t] == 1 else f"{t} ({level_text(c)})" for c, t in texts.items()}


def _read_matlab(path: Path, layout: Layout) -> Table | dict[str, Array]:
    from scipy.io import matlab

    try:
        stored = matlab.loadmat(path, simplify_cells=True)
    except NotImplementedError:
        raise InputError(f"{path} is a version 7.3 file; save it with save(name, '-v7').") from None
    variables = {name: value for name, value in stored.items() if not name.startswith("__")}
    if len(variables) == 1 and isinstance(struct := next(iter(variables.values())), dict):
        variables = struct
    arrays = {name: _matlab_array(value) for name, value in variables.items()}
    objects = {name for name, value in variables.items() if isinstance(value, matlab.MatlabOpaque)}
    if {"X", "y"} <= arrays.keys() - objects:
        return arrays
    if objects:
        raise InputError(
            f"{path} holds an object such as a table or a string array, which only MATLAB can "
            "read; save it with writetable, or as plain vectors."
        )
    rows = Counter(len(array) for array in arrays.values() if array.ndim in (1, 2))
    if not rows:
        raise InputError(f"{path} has no vector or matrix; save X and y, or one vector a column.")
    length = max(rows, key=lambda count: (rows[count], count))
    columns, others = {}, []
    for name, array in arrays.items():
        if array.shape == (length,):
            columns[name] = array
        elif array.ndim == 2 and len(array) == length:
            columns.update({f"{name}{j}": column for j, column in enumerate(array.T, start=1)})
        else:
            others.append(name)
    notes = (f"Left out for not having {length} rows: {', '.join(others)}.",) if others else ()
    return frame_table(pd.DataFrame(columns), layout, notes=notes)


def _matlab_array(value: Any) -> Array:
    array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    return np.char.strip(array) if array.dtype.kind == "U" else array  # MATLAB pads with spaces


_FORMATS: dict[str, Any] = {
    **dict.fromkeys((*_TEXT, *PACKED), read_text),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt"), _read_labelled),
    **dict.fromkeys((".parquet", ".pq"), lambda path, how: frame_table(pd.read_parquet(path), how)),
    ".mat": _read_matlab,
}
