"""A table with its facts and notes, rendered as text, HTML, LaTeX or a data frame."""

import html
import math
import re
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from milp_score.base import (
    NO_MATHEMATICS,
    FilePath,
    Floats,
    InputError,
    aligned,
    printable,
    wrapped,
    write_text,
)

_FORMS = {".tex": "as_latex", ".html": "as_html", ".txt": "as_text"}
_TEXT_WIDTH = 345  # points across a default article
_NORMAL, _SMALL = (5.6, 12), (4.8, 6)  # points per character, and between columns
_NARROW = re.compile(r"[\[\] .,fijlrt]")  # these count as 0.55 of a character
_FOLDED = 10  # characters in a line of a folded cell
_NUMBERS = re.compile(r"([-+.,\d\[\] ]|inf|(?<=\d)e)+")
_GREEK = {  # pdflatex stops at these letters and signs unless they are spelled as mathematics
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
_LATEX = {
    **{c: f"$\\{name.title() if c.isupper() else name}$" for c, name in _GREEK.items()},
    **{"≤": r"$\leq$", "≥": r"$\geq$", "≠": r"$\neq$", "\u2212": "$-$"},
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # else they are options of \\
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}

_RULED = ' style="border-top:1px solid"'

Facts = Sequence[tuple[str, str]]
Rows = Sequence[Sequence[str]]


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """Prints as text, and shows as a table in a notebook."""

    caption: str
    blocks: Sequence[Rows]  # the cells, with a rule between blocks; the first is the header
    names: Sequence[str]
    columns: Mapping[Any, Floats]  # the unrounded numbers, one per name
    notes: Sequence[str]
    facts: Facts = ()
    search: Facts = ()  # about the computation, which a paper leaves out
    label: str | None = None  # for LaTeX's \ref
    alignment: str = "r"  # of the numbers in LaTeX

    def as_text(self) -> str:
        """Return the table for a terminal."""
        about = [*self.facts, *self.search]
        indent = max((len(label) for label, _ in about), default=0) + 2
        head = [wrapped(value, label.ljust(indent), indent) for label, value in about]
        lines = iter(aligned(row for block in self.blocks for row in block))
        blocks = [[next(lines) for _ in block] for block in self.blocks]
        rule = "-" * len(blocks[0][0])
        body = [f"\n{rule}\n".join(map("\n".join, blocks))]
        notes = [wrapped(note, "Note: ", 6) for note in self.notes]
        parts = [printable(self.caption)], head, body, notes
        return "\n\n".join("\n".join(part) for part in parts if part)

    def as_html(self) -> str:
        """Return an HTML fragment."""
        header, *blocks = self.blocks
        tables = [
            _html_rows([*self.facts, *self.search], "td", "left"),
            f"<thead>{_html_rows(header, 'th', 'right')}</thead>"
            + "".join(f"<tbody{_RULED}>{_html_rows(b, 'td', 'right')}</tbody>" for b in blocks),
        ]
        start = '<table style="border-collapse:collapse">'
        body = f"</table>{start}".join(filter(None, tables))
        notes = "".join(f"<p>{_html(note)}</p>" for note in self.notes)
        caption = f"<caption>{_html(self.caption)}</caption>"
        return f'<div class="{NO_MATHEMATICS}">{start}{caption}{body}</table>{notes}</div>'

    def as_latex(self) -> str:
        """Return a `table` environment, which needs the booktabs package."""
        wide = _spare_characters(self.blocks, *_NORMAL) < 0
        too_wide = _spare_characters(self.blocks, *_SMALL) < 0
        shown = _folded(self.blocks) if too_wide else self.blocks
        size = "scriptsize" if _spare_characters(shown, *_SMALL) < 0 else "footnotesize"
        header, *blocks = shown
        body = [" & ".join(map(_latex, row)) + r" \\" for row in header]
        for block in blocks:
            rows = (" & ".join([_latex(name), *map(_math, cells)]) for name, *cells in block)
            body += [r"\midrule", *(row + r" \\" for row in rows)]
        about = [f"{label}: {value}." for label, value in self.facts]
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex(self.caption)}}}",
            *([rf"\label{{{self.label}}}"] if self.label else []),
            r"\smallskip",
            *([rf"\{size}\setlength{{\tabcolsep}}{{3pt}}"] if wide else []),
            rf"\begin{{tabular}}{{l{self.alignment * (len(header[0]) - 1)}}}",
            r"\toprule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            r"\par\smallskip",
            r"\begin{minipage}{0.9\linewidth}\footnotesize",
            *map(_latex, about),
            *(r"\par " + _latex_note(note) for note in self.notes),
            r"\end{minipage}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def as_frame(self) -> Any:
        """Return the unrounded numbers as a pandas frame, with the rest in its `attrs`."""
        import pandas as pd

        frame = pd.DataFrame(self.columns, index=list(self.names))
        totals = [(name, list(cells)) for block in self.blocks[2:] for name, *cells in block]
        frame.attrs.update([*self.facts, *self.search, *totals], Notes=list(self.notes))
        return frame

    def save(self, path: FilePath) -> None:
        """Write the table as .tex, .html or .txt."""
        text = getattr(self, table_form(path))()
        write_text(path, text.rstrip("\n") + "\n")

    __repr__ = as_text
    _repr_html_ = as_html


def table_form(path: FilePath) -> str:
    """Name the method that renders a table for this file."""
    if (suffix := Path(path).suffix.lower()) not in _FORMS:
        raise InputError(f"The table's file is {path}; end the name in .tex, .html or .txt.")
    return _FORMS[suffix]


def _html(text: str) -> str:
    """Escape to ASCII, since a fragment cannot declare its encoding."""
    return html.escape(printable(text)).encode("ascii", "xmlcharrefreplace").decode()


def _html_rows(rows: Rows, tag: str, side: str) -> str:
    def cell(text: str, tag: str, side: str) -> str:
        return f'<{tag} style="text-align:{side};padding:0.1em 0.6em">{_html(text)}</{tag}>'

    return "".join(
        f"<tr>{cell(name, 'th', 'left')}{''.join(cell(text, tag, side) for text in rest)}</tr>"
        for name, *rest in rows
    )


def _spare_characters(blocks: Sequence[Rows], per_character: float, gap: float) -> int:
    """Estimate how many more characters would fit across the page."""
    columns = zip(*(row for block in blocks for row in block), strict=False)
    lengths = [max(len(c) - 0.45 * len(_NARROW.findall(c)) for c in cells) for cells in columns]
    return math.floor((_TEXT_WIDTH - gap * len(lengths)) / per_character - sum(lengths))


def _folded(blocks: Sequence[Rows]) -> list[Rows]:
    """Break intervals and titles over lines, and then the names that exceed the room left."""

    def lines(text: str, width: int) -> list[str]:
        return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) or [""]

    def fold(row: Sequence[str], room: int) -> Rows:
        name, *cells = row
        parts = (
            cell.split() if _NUMBERS.fullmatch(cell) else lines(cell, _FOLDED) for cell in cells
        )
        return list(zip_longest(lines(name, room), *parts, fillvalue=""))

    unnamed = [fold(["", *cells], 1) for block in blocks for _, *cells in block]
    room = max(_spare_characters(unnamed, *_SMALL), _FOLDED)
    return [[line for row in block for line in fold(row, room)] for block in blocks]


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(str.maketrans(_LATEX)))


def _latex_note(note: str) -> str:
    """Set the options that a note names between backticks in typewriter type."""
    parts = re.split(r"`([^`]+)`", note)
    return "".join(rf"\texttt{{{_latex(p)}}}" if k % 2 else _latex(p) for k, p in enumerate(parts))


def _math(cell: str) -> str:
    if not _NUMBERS.fullmatch(cell):
        return _latex(cell)
    cell = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", cell).replace("inf", r"\infty")
    return "$" + cell.replace(", ", r",\ ") + "$"
