"""Table files and data frames of any kind, as a pandas frame with distinct column names."""

import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from milp_score.arrays import Array
from milp_score.errors import InputError
from milp_score.io.files import FilePath, reading
from milp_score.io.grid import read_text, read_workbook
from milp_score.io.layout import Layout


def read_table(path: FilePath, layout: Layout) -> pd.DataFrame | dict[str, Array]:
    """Read a file by its suffix. A MATLAB file with `X` and `y` gives arrays, like an `.npz`."""
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS and Path(path).is_file():
        known = ", ".join(name for name in (*_FORMATS, ".npz") if name)
        raise InputError(f"{path} is not of a type that can be read; save it as one of {known}.")
    kind, read = _FORMATS.get(suffix, _FORMATS[".csv"])
    with reading(path, kind) as source:
        table = read(source, layout)
    if isinstance(table, dict):
        return table
    if table.empty:
        raise InputError(f"There are no rows of data in {path}; give a header and rows below it.")
    return as_frame(table)


def as_frame(data: Any) -> pd.DataFrame:
    """Return a pandas or polars frame, or a dict of columns, as a pandas frame."""
    if hasattr(data, "to_pandas"):
        data = data.to_pandas()
    elif isinstance(data, dict):
        try:
            data = pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"`data` is no table ({error}); give equally long columns.") from None
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"`data` is a {type(data).__name__}; pass a data frame or a file's path.")
    names = [unicodedata.normalize("NFC", str(name)) for name in data.columns]
    names = [name or unnamed(j) for j, name in enumerate(names)]
    for name, times in Counter(names).most_common(1):
        if times > 1:
            raise InputError(f"{times} columns are named {name!r}; give each its own name.")
    return data.set_axis(names, axis=1)


def unnamed(position: int) -> str:
    """Return the name for a column without one, as pandas spells it."""
    return f"Unnamed: {position}"


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _read_stata(path: Path, _: Layout) -> pd.DataFrame:
    with pd.read_stata(path, iterator=True) as reader:
        for labels in reader.value_labels().values():  # Stata lets codes share a label; pandas not
            times = Counter(labels.values())
            labels.update({c: f"{text} ({c})" for c, text in labels.items() if times[text] > 1})
        frame = reader.read()
    # An age whose only label is 99 "refused", which nobody gave, is a number and not categories.
    unlabelled = [
        name
        for name, column in frame.select_dtypes("category").items()
        if not any(isinstance(level, str) for level in column.cat.categories)
    ]
    if unlabelled:
        frame[unlabelled] = pd.read_stata(path, columns=unlabelled, convert_categoricals=False)
    return _numbered(frame)


def _read_parquet(path: Path, _: Layout) -> pd.DataFrame:
    return _numbered(pd.read_parquet(path))


def _read_matlab(path: Path, _: Layout) -> pd.DataFrame | dict[str, Array]:
    from scipy.io import loadmat

    try:
        stored = loadmat(path, simplify_cells=True)
    except NotImplementedError:
        raise InputError(f"{path} is a version 7.3 file; save it with save(name, '-v7').") from None
    variables = {name: value for name, value in stored.items() if not name.startswith("__")}
    if len(variables) == 1 and isinstance(struct := next(iter(variables.values())), dict):
        variables = struct
    arrays = {name: _matlab_array(value) for name, value in variables.items()}
    if "X" in arrays and "y" in arrays:
        return arrays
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
    frame = _numbered(pd.DataFrame(columns))
    if others:
        frame.attrs["notes"] = [f"Left out for not having {length} rows: {', '.join(others)}."]
    return frame


def _matlab_array(value: Any) -> Array:
    array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    return np.char.strip(array) if array.dtype.kind == "U" else array  # MATLAB pads with spaces


_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat", ""), ("delimited text", read_text)),
    **dict.fromkeys((".xlsx", ".xlsm"), ("an Excel workbook", read_workbook)),
    ".dta": ("a Stata file", _read_stata),
    **dict.fromkeys((".parquet", ".pq"), ("a Parquet file", _read_parquet)),
    ".mat": ("a MATLAB file", _read_matlab),
}
