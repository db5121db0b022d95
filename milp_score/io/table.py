"""A table's cells, with what its file says about them."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from milp_score.base import Booleans, InputError, some
from milp_score.io.cells import parsed, refuse_doubtful, spellings
from milp_score.io.columns import inferred
from milp_score.io.layout import Layout

UNNAMED = "Unnamed: {}"  # a column without a name, as pandas spells it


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
            hint = f"did you mean {known[close[0]]!r}?" if close else ""
            hint = hint or f"choose from {some(self.frame.columns, 12)}."
            raise InputError(f"{argument} names {name!r}, which is no column of the data; {hint}")

    def column(self, name: str) -> pd.Series:
        """Return a column that the model uses."""
        column = self.frame[name]
        if self.layout:
            refuse_doubtful(column, lambda: self._spellings(name), self.layout)
        return inferred(column)

    def kept(self, column: pd.Series, rows: Booleans | None) -> pd.Series:
        """Return these rows of a column, or all; they are categories if any has a label."""
        if rows is not None:
            column = column[rows]
            if self.layout and column.dtype.kind == "O":  # perhaps only for a row of units
                column = parsed(column, self.layout)
        labels = self.value_labels.get(column.name)
        if not labels or not column.isin(list(labels)).any():
            return column
        codes, values = pd.factorize(column, sort=True)
        levels = pd.Index([labels.get(value, value) for value in values.tolist()], dtype=object)
        return pd.Series(pd.Categorical.from_codes(codes, levels), column.index, name=column.name)

    def check_codes(self, column: pd.Series) -> None:
        """Refuse to make categories of codes such as 1.1 and 1.10, which were read as one."""
        if self.written and column.dtype.kind == "f" and (column % 1).any():
            seen: dict[str, str] = {}
            for code in self._spellings(column.name):
                if {".", ","} & set(code) and seen.setdefault(code.rstrip("0"), code) != code:
                    raise InputError(
                        f"Column {column.name!r} has {seen[code.rstrip('0')]!r} and {code!r}; "
                        "spell them one way, or put a letter before each code if they differ."
                    )

    def _spellings(self, name: str) -> list[str]:
        return spellings(self.written(self.frame.columns.get_loc(name))) if self.written else []
