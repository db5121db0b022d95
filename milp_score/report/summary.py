"""One summary of a fit, rendered as text, HTML, LaTeX or a data frame."""

import html
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from milp_score.base import (
    NO_MATHEMATICS,
    Floats,
    InputError,
    aligned,
    named_table,
    printable,
    wrapped,
)
from milp_score.model import Result, entry_names
from milp_score.report import facts

TITLE = "Maximum score estimates"
_LEFT = ' style="text-align:left"'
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
}

Facts = Sequence[tuple[str, str]]


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """Prints as text, and shows as a table in a notebook."""

    facts: Facts
    search: Facts  # of the computation, which a paper leaves out
    names: Sequence[str]
    columns: Mapping[str, Floats]  # one value per name; NaN is an empty cell
    notes: Sequence[str]

    def as_text(self) -> str:
        """Return the summary for a terminal."""
        about = [*self.facts, *self.search]
        indent = max(len(label) for label, _ in about) + 2
        head = [wrapped(value, label.ljust(indent), indent) for label, value in about]
        body = aligned(named_table(self.names, self.columns))
        body.insert(1, "-" * len(body[0]))
        notes = [wrapped(note, "Note: ", 6) for note in self.notes]
        return "\n\n".join("\n".join(block) for block in ([TITLE], head, body, notes) if block)

    def as_html(self) -> str:
        """Return an HTML fragment."""
        header, *rows = named_table(self.names, self.columns)
        about = _html_rows([*self.facts, *self.search], f"td{_LEFT}")
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        return (
            f'<div class="{NO_MATHEMATICS}"><table><caption>{TITLE}</caption>{about}</table>'
            f"<table><thead>{_html_rows([header], 'th')}</thead>"
            f"<tbody>{_html_rows(rows, 'td')}</tbody></table>{notes}</div>"
        )

    def as_latex(self) -> str:
        """Return a `table` environment, which needs the booktabs package."""
        header, *rows = named_table(self.names, self.columns)
        about = [f"{label}: {value}." for label, value in self.facts]
        lines = [
            r"\begin{table}",
            rf"\centering\caption{{{TITLE}}}",
            rf"\begin{{tabular}}{{l{'r' * len(self.columns)}}}\toprule",
            " & ".join(map(_latex, header)) + r" \\ \midrule",
            *(" & ".join([_latex(name), *map(_math, cells)]) + r" \\" for name, *cells in rows),
            r"\bottomrule\end{tabular}",
            r"\par\smallskip\begin{minipage}{0.8\linewidth}\footnotesize",
            *map(_latex, [*about, *self.notes]),
            r"\end{minipage}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def as_frame(self) -> Any:
        """Return the table as a pandas frame, with the other facts and notes in its `attrs`."""
        import pandas as pd

        frame = pd.DataFrame(self.columns, index=list(self.names))
        frame.attrs.update([*self.facts, *self.search], Notes=list(self.notes))
        return frame

    __repr__ = as_text
    _repr_html_ = as_html


def summarise(result: Result, intervals: Any = None, ranges: Any = None) -> Summary:
    """Summarise a fit. A sparse one lists only the columns it uses."""
    spec, coefficients = result.spec, result.coefficients
    shown = list(spec.columns_of(spec.groups_of(coefficients)))
    columns, notes, names = {"coef": coefficients}, list(result.notes), entry_names(spec)
    if ranges is not None:
        from milp_score.ranges import Ranges  # checking a proof must load no search

        _check("ranges", ranges, Ranges, result)
        columns |= {"range low": ranges.low, "range high": ranges.high}
        notes += ranges.notes
        tied = np.flatnonzero((ranges.low != 0) | (ranges.high != 0))  # in another optimal model
        shown = sorted({*shown, *tied.tolist()})
    else:
        notes += facts.cautions(result, shown)
    if intervals is not None:
        from milp_score.inference import Intervals

        _check("intervals", intervals, Intervals, result)
        for end, values in {"low": intervals.low, "high": intervals.high}.items():
            columns[f"{100 * intervals.level:g}% {end}"] = np.where(intervals.free, values, np.nan)
        notes += [f"{intervals.description}.", *intervals.notes]
    return Summary(
        [*facts.model_facts(result), *facts.fit_facts(result)],
        facts.search_facts(result),
        [names[j] for j in shown],
        {title: values[shown] for title, values in columns.items()},
        list(dict.fromkeys(notes)),
    )


def _check(argument: str, given: Any, kind: type[Any], result: Result) -> None:
    if not isinstance(given, kind):
        raise InputError(
            f"`{argument}` is of type {type(given).__name__}; pass the fit's {argument}, as in "
            "summary(fit.conf_int(), fit.ranges()) or split.fit.summary(split.intervals)."
        )
    same = np.array_equal(getattr(given, "estimate", result.coefficients), result.coefficients)
    if not same or given.names != entry_names(result.spec):
        raise InputError(f"`{argument}` belong to another fit; summarise that one.")


def _html_rows(rows: Sequence[Sequence[str]], tag: str) -> str:
    cells = ([f"<{tag}>{html.escape(cell)}</{tag[:2]}>" for cell in row[1:]] for row in rows)
    heads = (f"<tr><th{_LEFT}>{html.escape(row[0])}</th>" for row in rows)
    return "".join(f"{head}{''.join(rest)}</tr>" for head, rest in zip(heads, cells, strict=True))


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(str.maketrans(_LATEX)))


def _math(cell: str) -> str:
    cell = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", cell).replace("inf", r"\infty")
    return cell and f"${cell}$"
