"""One summary of a fit, rendered as text, HTML, LaTeX or a data frame."""

import html
import re
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from milp_score.base import Floats, InputError, named_table, printable, table
from milp_score.model import Result
from milp_score.report import facts

TITLE = "Maximum score estimates"
_WIDTH = 88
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

    model: Facts
    fit: Facts
    search: Facts
    names: Sequence[str]
    columns: Mapping[str, Floats]  # one value per name; NaN is an empty cell
    notes: Sequence[str]

    def as_text(self) -> str:
        """Return the summary for a terminal."""
        about = [*self.model, *self.fit, *self.search]
        indent = max(len(label) for label, _ in about) + 2
        head = [_wrapped(value, label.ljust(indent)) for label, value in about]
        body = table(self._cells())
        body.insert(1, "-" * len(body[0]))
        notes = [_wrapped(note, "Note: ") for note in self.notes]
        return "\n\n".join("\n".join(block) for block in ([TITLE], head, body, notes) if block)

    def as_html(self) -> str:
        """Return an HTML fragment."""
        left = ' style="text-align:left"'
        about = "".join(
            f"<tr><th{left}>{label}</th><td{left}>{html.escape(value)}</td></tr>"
            for label, value in (*self.model, *self.fit, *self.search)
        )
        header, *rows = [list(map(html.escape, row)) for row in self._cells()]
        head = "".join(f"<th>{cell}</th>" for cell in header)
        body = "".join(
            f"<tr><th{left}>{name}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
            for name, *cells in rows
        )
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        # The classes stop notebooks from reading a $ in a name as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table><caption>{TITLE}</caption>{about}'
            f"</table><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
            f"{notes}</div>"
        )

    def as_latex(self) -> str:
        """Return a `table` environment, which needs the booktabs package."""
        header, *rows = self._cells()
        about = [f"{label}: {value}." for label, value in (*self.model, *self.fit)]
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{TITLE}}}",
            rf"\begin{{tabular}}{{l{'r' * len(self.columns)}}}",
            r"\toprule",
            " & ".join(map(_latex, header)) + r" \\",
            r"\midrule",
            *(" & ".join([_latex(name), *map(_math, cells)]) + r" \\" for name, *cells in rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\par\smallskip",
            r"\begin{minipage}{0.8\linewidth}\footnotesize",
            *map(_latex, [*about, *self.notes]),
            r"\end{minipage}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def as_frame(self) -> Any:
        """Return the table as a pandas frame, with the other facts and notes in its `attrs`."""
        import pandas as pd

        frame = pd.DataFrame(self.columns, index=list(self.names))
        frame.attrs.update([*self.model, *self.fit, *self.search], Notes=list(self.notes))
        return frame

    def _cells(self) -> list[list[str]]:
        return named_table(self.names, self.columns)

    __repr__ = as_text
    _repr_html_ = as_html


def summarise(result: Result, intervals: Any = None, ranges: Any = None) -> Summary:
    """Summarise a fit. A sparse one lists only the columns it uses."""
    spec, coefficients = result.spec, result.coefficients
    shown = list(spec.columns_of(spec.groups_of(coefficients)))
    columns = {"coef": coefficients}
    notes = list(result.notes)
    names = facts.entry_names(spec)
    if ranges is None and result.engine != "proof":  # a check must not load presolve
        from milp_score.report.cautions import cautions

        notes += cautions(result, shown)
    elif ranges is not None:
        _check_same_fit(result, ranges, "Ranges", "ranges")
        columns |= {"range low": ranges.low, "range high": ranges.high}
        notes += ranges.notes
        tied = np.flatnonzero((ranges.low != 0) | (ranges.high != 0))  # in another optimal model
        shown = sorted({*shown, *tied.tolist()})
    if intervals is not None:
        _check_same_fit(result, intervals, "Intervals", "conf_int")
        columns |= _interval_columns(intervals)
        notes += [f"{intervals.description}.", *intervals.notes]
    return Summary(
        facts.model_facts(result),
        facts.fit_facts(result),
        facts.search_facts(result),
        [names[j] for j in shown],
        {title: values[shown] for title, values in columns.items()},
        list(dict.fromkeys(notes)),
    )


def _check_same_fit(result: Result, given: Any, kind: str, source: str) -> None:
    argument, found = kind.lower(), type(given).__name__
    if found != kind:  # by name, since importing the class would load its whole package
        remedy = f"pass what `{source}` returned"
        if found == "SplitInference":
            remedy = "call split.fit.summary(split.intervals)"
        raise InputError(f"`{argument}` is of type {found}; {remedy}.")
    names = given.names
    same = len(names) == result.spec.size and names[: len(result.coef)] == result.feature_names
    if same and kind == "Intervals":
        same = np.array_equal(given.estimate, result.coefficients)
    if not same:
        raise InputError(f"`{argument}` belong to another fit; summarise that one.")


def _interval_columns(intervals: Any) -> dict[str, Floats]:
    level = f"{100 * intervals.level:g}%"
    columns = {f"{level} low": intervals.low, f"{level} high": intervals.high}
    return {title: np.where(intervals.free, ends, np.nan) for title, ends in columns.items()}


def _wrapped(text: str, label: str) -> str:
    hanging = " " * len(label)
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=label,
        subsequent_indent=hanging,
        break_on_hyphens=False,
    )


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(str.maketrans(_LATEX)))


def _math(cell: str) -> str:
    cell = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", cell).replace("inf", r"\infty")
    return cell and f"${cell}$"
