"""What a user may say about a table file, where the file does not show it."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from milp_score.base import InputError


@dataclass(frozen=True)
class Layout:
    """How to read a text file or a workbook. None means as the file's first lines show."""

    delimiter: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    header_row: int | None = None  # counting from 1
    missing: Sequence[str] | None = None  # in place of the usual spellings; an empty cell always is

    def __post_init__(self) -> None:
        if self.missing is not None:
            given = [self.missing] if isinstance(self.missing, str | float | int) else self.missing
            object.__setattr__(self, "missing", tuple(map(str, given)))
        marks = {"delimiter": self.delimiter, "decimal": self.decimal, "thousands": self.thousands}
        for name, mark in marks.items():
            if mark is not None and len(mark) != 1:
                raise InputError(f"`{name}` is {mark!r}; give one character.")
        if self.decimal is not None and self.decimal == self.thousands:
            raise InputError(f"`decimal` and `thousands` are both {self.decimal!r}; change one.")
        if self.header_row is not None and self.header_row < 1:
            raise InputError(f"`header_row` is {self.header_row}; count rows from 1.")
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise InputError(
                f"`encoding` is {self.encoding!r}; name one such as utf-8, cp1252 or utf-16."
            ) from None
