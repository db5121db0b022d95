"""Numbers, users' names, lists and tables as they are shown."""

import html
import math
import operator
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

NAMED = 6
_WIDTH = 88
NO_MATHEMATICS = "tex2jax_ignore mathjax_ignore"  # HTML classes: a $ in a name stays text


class Printable:
    """A result whose `__str__` is also what a prompt or a notebook shows."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f'<pre class="{NO_MATHEMATICS}">{html.escape(str(self))}</pre>'


def number(value: float) -> str:
    """Show a count in full, and a weighted one to eight digits."""
    return f"{value:.0f}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:.8g}"


def duration(seconds: float) -> str:
    """Show a time in a unit that suits it."""
    for unit, length in (("years", 31_557_600), ("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds:.1f} s"


def printable(text: str) -> str:
    """Spell out control characters, so that a column's name cannot command the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def some(names: Iterable[Any], most: int = NAMED, separator: str = ", ") -> str:
    """List the first few names."""
    shown = list(map(str, names))
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return separator.join(shown[:most]) + more


def squeezed(text: str) -> str:
    return "".join(text.split())


def as_named(name: Any, names: Sequence[str]) -> Any:
    """Return the one of `names` that a term stands for. A formula respaces `I(x**2)`."""
    if isinstance(name, str) and "(" in name and name not in names:
        return next((own for own in names if squeezed(own) == squeezed(name)), name)
    return name


def wrapped(text: str, label: str = "", indent: int = 2) -> str:
    """Break a paragraph into lines for a terminal, with all but the first indented."""
    margins: dict[str, Any] = {"initial_indent": label, "subsequent_indent": " " * indent}
    return textwrap.fill(printable(text), _WIDTH, break_on_hyphens=False, **margins)


def aligned(rows: Iterable[Sequence[str]], left: int | None = 1) -> list[str]:
    """Return a table's lines, with the first `left` columns (None is all) flush left."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = [str.ljust if left is None or k < left else str.rjust for k in range(len(widths))]
    return ["  ".join(map(operator.call, sides, row, widths)).rstrip() for row in cells]


def named_table(
    names: Sequence[str], columns: Mapping[str, Iterable[float]], digits: int = 6
) -> list[list[str]]:
    """Return the cells of a table with a row per name, header first. NaN is an empty cell."""
    shown = (
        ["" if math.isnan(v) else f"{v:.{digits}g}" for v in values] for values in columns.values()
    )
    return [["", *columns], *map(list, zip(names, *shown, strict=True))]


def described_table(
    title: str, names: Sequence[str], columns: Mapping[str, Iterable[float]], notes: Iterable[str]
) -> str:
    """Return a table with a row per name, between its title and its notes."""
    return "\n".join(map(printable, [title, *aligned(named_table(names, columns)), *notes]))
