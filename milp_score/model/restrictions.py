"""Read linear expressions in named coefficients, such as "educ = 2 * exper" or "a >= b"."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from milp_score.base import Floats, InputError

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SIGNS = {ast.Add: 1, ast.UAdd: 1, ast.Eq: 1, ast.GtE: 1, ast.Sub: -1, ast.USub: -1, ast.LtE: -1}
_MOST_NAMES_SHOWN = 12


@dataclass(frozen=True, eq=False)
class Restrictions:
    """`matrix @ coefficients` equals `values` where `equal`, and elsewhere is at least that."""

    text: str
    matrix: Floats
    values: Floats
    equal: tuple[bool, ...]


def parse_restrictions(
    given: str | Iterable[str], names: Sequence[str], argument: str
) -> Restrictions:
    """Read comparisons by =, >= or <=, which may be chained, listed, or separated by commas.

    `argument` is what the caller called them, for the message of an `InputError`.
    """
    texts = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    rows, equal = [], []
    for text in texts or [""]:
        reader = _Reader(text, names, argument)
        for node in reader.tree.elts if isinstance(reader.tree, ast.Tuple) else [reader.tree]:
            if not isinstance(node, ast.Compare) or any(type(op) not in _SIGNS for op in node.ops):
                raise reader.error(f"write a comparison, such as '{names[0]} = 0'")
            sides = [reader.terms(side) for side in (node.left, *node.comparators)]
            for relation, (left, right) in zip(node.ops, pairwise(sides), strict=True):
                if np.array_equal(left[:-1], right[:-1]):
                    raise reader.error("no coefficient is left in a comparison, so name one")
                rows.append(_SIGNS[type(relation)] * (left - right))
                equal.append(isinstance(relation, ast.Eq))
    terms = np.array(rows)
    return Restrictions(", ".join(texts), terms[:, :-1], -terms[:, -1], tuple(equal))


def parse_combination(text: str, names: Sequence[str], argument: str) -> tuple[Floats, float]:
    """Return the multiplier of each coefficient in an expression, and its constant term."""
    reader = _Reader(text, names, argument)
    terms = reader.terms(reader.tree)
    return terms[:-1], float(terms[-1])


def quoted(name: str) -> str:
    """Spell a coefficient's name so that no expression takes it for a number."""
    return f"`{name}`" if re.fullmatch(_NUMBER, name) else name


class _Reader:
    """Parses as Python once each name is replaced, so that `C(kids)[T.2]` needs no quoting.

    Nothing is run. Formulaic's parser has no inequalities, and rejects "a = -1" and "1e-3 * a".
    """

    def __init__(self, text: str, names: Sequence[str], argument: str) -> None:
        self._text, self._names, self._argument = text, list(names), argument
        if not isinstance(text, str):
            raise self.error("give text that names the coefficients")
        # A name that is a number needs its backticks.
        bare = sorted((n for n in names if n and quoted(n) == n), key=len)[::-1]
        known = "|".join(re.escape(name) + r"(?![\w.])" * name[-1].isalnum() for name in bare)
        tokens = rf"(?P<known>{known or '(?!)'})|{_NUMBER}|`[^`]*`|\w[\w.:]*(\[.*?\])?|[<>=!]=?"
        try:
            self.tree = ast.parse(re.sub(tokens, self._in_python, text).strip(), mode="eval").body
        except (SyntaxError, RecursionError, MemoryError):
            raise self.error("write it with names, numbers, +, -, *, / and brackets") from None

    def error(self, remedy: str) -> InputError:
        return InputError(f"{self._argument} is {self._text!r}; {remedy}.")

    def terms(self, node: ast.expr) -> Floats:
        """Return the multiplier of each name, followed by the constant."""
        with np.errstate(all="ignore"):
            terms = self._terms(node)
        if not np.isfinite(terms).all():
            raise self.error("it is not finite, so check its numbers and divisors")
        return terms

    def _terms(self, node: ast.expr) -> Floats:
        positions = np.arange(len(self._names) + 1)
        match node:
            case ast.Name(name) if name[1:].isdecimal():
                return 1.0 * (positions == int(name[1:]))
            case ast.Constant(float(value)):
                return value * (positions == len(self._names))
            case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
                return _SIGNS[type(sign)] * self._terms(operand)
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                return self._terms(left) + _SIGNS[type(sign)] * self._terms(right)
            case ast.BinOp(left, ast.Mult() | ast.Div() as operation, right):
                first, second = self._terms(left), self._terms(right)
                product = isinstance(operation, ast.Mult)
                if not second[:-1].any():
                    return first * second[-1] if product else first / second[-1]
                if product and not first[:-1].any():
                    return first[-1] * second
        raise self.error("make it linear: add coefficients, and multiply or divide them by numbers")

    def _in_python(self, token: re.Match[str]) -> str:
        name = token["known"]
        if name is None:
            if token[0][0] in "<>=!":
                return "==" if token[0] == "=" else token[0]
            if re.fullmatch(_NUMBER, token[0]):
                if token[0] in self._names:
                    number = f"{token[0]}.0" if token[0].isdecimal() else f"0{token[0]}"
                    raise self.error(
                        f"{token[0]} is also a coefficient's name, so write `{token[0]}` in "
                        f"backticks for the coefficient, or {number} for the number"
                    )
                return f" {min(float(token[0]), 1e308)!r} "
            name = token[0].strip("`")
        if name not in self._names:
            shown = ", ".join(self._names[:_MOST_NAMES_SHOWN])
            more = ", ..." * (len(self._names) > _MOST_NAMES_SHOWN)
            raise self.error(f"{name!r} is no coefficient, so choose from {shown}{more}")
        return f" _{self._names.index(name)} "
