"""A table's cells and what they mean: numbers with their marks, missing values, words or codes."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import Any

import pandas as pd

from milp_score.base import Booleans, InputError, some
from milp_score.io.columns import cell, inferred, level_text
from milp_score.io.layout import Layout

UNNAMED = "Unnamed: {}"  # a column without a name, as pandas spells it
# pandas' own list includes "None", which in a survey is an answer.
_MISSING = {
    *("NA", "N/A", "n/a", "n.a.", "<NA>", "NaN", "nan", "NULL", "null", ".."),
    *("#N/A", "#VALUE!", "#DIV/0!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),  # Excel's errors
    *(f".{letter}" for letter in ("", *ascii_lowercase)),  # Stata's codes
}
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_ABBREVIATION = re.compile(r"(?!YES$|NO$|TRUE$|FALSE$)[A-Z]{2,5}")
_ALIKE = {" ": " \u00a0\u202f", "'": "'\u2019", None: "\0"}  # marks between thousands


@dataclass(frozen=True, eq=False)
class Table:
    """A frame with distinct column names. A labelled column holds its codes."""

    frame: pd.DataFrame
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    variable_labels: Mapping[str, str] = field(default_factory=dict)
    row_labels: tuple[str, ...] = ()  # columns that are used only when named
    notes: tuple[str, ...] = ()
    written: Callable[[int], pd.Series] | None = None  # a column as typed, by position
    layout: Layout | None = None  # by which the cells were parsed

    def __post_init__(self) -> None:
        names = [unicodedata.normalize("NFC", str(name)) for name in self.frame.columns]
        self.frame.columns = [name or UNNAMED.format(j) for j, name in enumerate(names)]
        for name, times in Counter(self.frame.columns).most_common(1):
            if times > 1:
                raise InputError(f"{times} columns are named {name!r}; give each its own name.")

    def require(self, names: Iterable[str], argument: str) -> None:
        """Refuse names that are not columns. `argument` is what named them."""
        for name in (name for name in names if name not in self.frame.columns):
            known = {column.casefold(): column for column in self.frame.columns}
            close = difflib.get_close_matches(str(name).casefold(), known, n=1)
            choices = f"choose from {some(self.frame.columns, 12)}."
            hint = f"did you mean {known[close[0]]!r}?" if close else choices
            raise InputError(f"{argument} names {name!r}, which is no column of the data; {hint}")

    def column(self, name: str, argument: str = "The model") -> pd.Series:
        """Return a column that the model uses, unless its cells could mean something else."""
        column, layout = self._cells(name, argument), self.layout
        # Where no cell has shown what a point means, 3.390 may be over three thousand. Text counts
        # too, since it may become numbers once some rows are dropped.
        if layout and layout.decimal is None and column.dtype.kind in "fO":
            cells = spellings(self._written(name))
            pointed = [text for text in cells if "." in text and NUMBER.fullmatch(text)]
            if pointed and all(map(_MAYBE_THOUSANDS.fullmatch, pointed)):
                raise InputError(
                    f"Column {name!r} has {pointed[0]!r}, whose point could mark decimals or "
                    "thousands; give it as `decimal` or as `thousands`."
                )
        return inferred(column)

    def labels(self, name: str, argument: str) -> pd.Series:
        """Return a column whose cells only tell groups of rows apart."""
        return without_blanks(self._cells(name, argument))

    def _cells(self, name: str, argument: str) -> pd.Series:
        self.require([name], argument)
        column, layout = self.frame[name], self.layout
        # Among codes like EU and US, NA may be North America or Namibia.
        if layout and layout.missing is None and column.dtype.kind == "O" and column.hasnans:
            codes = spellings(column)
            is_abbreviated = codes and all(map(_ABBREVIATION.fullmatch, codes))
            if is_abbreviated and "NA" in spellings(self._written(name)):
                raise InputError(
                    f"Column {name!r} has 'NA' among codes like {min(codes)!r}; list it in "
                    "`missing` if it means missing, and else give `missing` without it."
                )
        return column

    def kept(self, column: pd.Series, rows: Booleans) -> pd.Series:
        """Return these rows of a column; they are categories if any has a label."""
        if not rows.all():
            column = column[rows]
            if self.layout and column.dtype.kind == "O":  # perhaps only for a row of units
                column = parsed(column, self.layout)
        labels = self.value_labels.get(column.name)
        if not labels or not column.isin(list(labels)).any():
            return column
        codes, values = pd.factorize(column, sort=True)
        levels = pd.Index([labels.get(value, value) for value in values.tolist()], dtype=object)
        return pd.Series(pd.Categorical.from_codes(codes, levels), column.index, name=column.name)

    def check_codes(self, column: pd.Series, rows: Booleans) -> None:
        """Refuse to make categories of `kept` numbers if reading may have merged two codes."""
        remedy = "put a letter before each code"
        if column.dtype == float and (long := column.abs() >= 2**53).any():
            raise InputError(f"{cell(column, long)}, a code too long to read exactly; {remedy}.")
        if self.written and column.dtype.kind in "iuf":
            typed = self._written(column.name)[rows].set_axis(pd.factorize(column)[0])
            typed = typed.drop_duplicates().astype(str).str.strip().drop_duplicates()
            for number in typed.index[typed.index.duplicated()]:
                raise InputError(
                    f"Column {column.name!r} has {some(map(repr, typed.loc[number]), 2, ' and ')}, "
                    f"which read as one number; spell them one way, or {remedy} if they differ."
                )

    def _written(self, name: str) -> pd.Series:
        return self.written(self.frame.columns.get_loc(name)) if self.written else self.frame[name]


def without_blanks(labels: pd.Series) -> pd.Series:
    """Mark blank labels as missing, and merge those that differ only in padding or in type."""
    if labels.dtype.kind != "O":
        return labels
    try:
        codes, distinct = pd.factorize(labels)
    except TypeError:  # these are no labels, as the caller will say
        return labels
    texts = pd.Index([level_text(label) for label in distinct], dtype=object)
    if texts.is_unique and "" not in texts:
        return labels
    spelled = pd.Series(texts[codes], labels.index, name=labels.name)
    return spelled.mask((codes < 0) | (spelled == ""))


def missing_spellings(layout: Layout) -> set[str]:
    """Return the cells that are missing."""
    return {"", *(_MISSING if layout.missing is None else layout.missing)}


def decimal_mark(cells: Collection[str], layout: Layout) -> str | None:
    """Return the mark that is given or that the cells prove; 1,234 and 1.234 prove none."""
    if given := layout.decimal or {".": ",", ",": "."}.get(layout.thousands or ""):
        return given
    for mark in ".,":
        for text in cells:
            if mark in text and NUMBER.fullmatch(text) and not _MAYBE_THOUSANDS.fullmatch(text):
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
    point = f"[{re.escape(mark)}]"
    between = f"[{_ALIKE.get(layout.thousands) or re.escape(layout.thousands or '')}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{between}\d{{2,3}})*{between}\d{{3}})"  # 0.13 is never 13
    is_number = text.str.fullmatch(rf"[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?")
    if not (is_number | column.index.isin(footer)).all() or not is_number.any():
        return column.mask(text.isna())
    text = text.where(is_number).str.replace(between, "", regex=True)
    numbers = text.str.replace(mark, ".", regex=False).astype("float64[pyarrow]").astype(float)
    return parsed(numbers, layout)  # since -99.0 is the code -99


def spellings(cells: Any) -> list[str]:
    """Return the different cells that are text."""
    return [text.strip() for text in pd.unique(cells) if isinstance(text, str)]
