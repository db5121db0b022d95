"""Read linear expressions in named coefficients, such as "educ = 2 * exper" or "a >= b"."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np

from milp_score.base import Floats, InputError, as_named, some, squeezed
from milp_score.model.polyhedra import CONSTANT, Linear, combined

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SIGNS = {ast.Add: 1, ast.UAdd: 1, ast.Sub: -1, ast.USub: -1}
_SPELLED = {ast.Eq: "=", ast.GtE: ">=", ast.LtE: "<="}
RELATIONS = {"=": (1, -1), ">=": (1,), "<=": (-1,)}  # the multiples that are at least 0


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
    found = [pair for text in texts or [""] for pair in comparisons(text, names, argument, "=")]
    terms = np.array([RELATIONS[relation][0] * _dense(own, names) for own, relation in found])
    equal = tuple(relation == "=" for _, relation in found)
    return Restrictions(", ".join(texts), terms[:, :-1], -terms[:, -1], equal)


def comparisons(
    text: str, names: Sequence[str], argument: str, signs: str = "=, >= or <="
) -> Iterator[tuple[Linear, str]]:
    """Yield exactly the left side less the right of each comparison, and one of `RELATIONS`."""
    reader = _Reader(text, names, argument)
    for node in reader.tree.elts if isinstance(reader.tree, ast.Tuple) else [reader.tree]:
        if not isinstance(node, ast.Compare) or any(type(op) not in _SPELLED for op in node.ops):
            raise reader.error(f"write a comparison, such as '{names[0]} = 0', with {signs}")
        sides = [node.left, *node.comparators]
        for relation, (left, right) in zip(node.ops, pairwise(sides), strict=True):
            difference = reader.terms(ast.BinOp(left, ast.Sub(), right))
            if difference.keys() <= {CONSTANT}:
                raise reader.error("no coefficient is left in a comparison, so name one")
            yield difference, _SPELLED[type(relation)]


def parse_combination(text: str, names: Sequence[str], argument: str) -> tuple[Floats, float]:
    """Return the multiplier of each coefficient in an expression, and its constant term."""
    reader = _Reader(text, names, argument)
    terms = _dense(reader.terms(reader.tree), names)
    return terms[:-1], float(terms[-1])


def _dense(linear: Linear, names: Sequence[str]) -> Floats:
    """Return the multiplier of each name, followed by the constant."""
    terms = np.zeros(len(names) + 1)
    terms[list(linear)] = list(map(float, linear.values()))
    return terms


def quoted(name: str) -> str:
    """Spell a coefficient's name so that no expression takes it for a number."""
    return f"`{name}`" if re.fullmatch(_NUMBER, name) else name


def _pattern(name: str) -> str:
    spelled = r"\s*".join(map(re.escape, squeezed(name))) if "(" in name else re.escape(name)
    return spelled + "(?!:)" + r"(?![\w.])" * name[-1].isalnum()


class _Reader:
    """Parses as Python once each name is replaced, so that `C(kids)[T.2]` needs no quoting.

    Nothing is run. Formulaic's parser has no inequalities, and rejects "a = -1" and "1e-3 * a".
    """

    def __init__(self, text: str, names: Sequence[str], argument: str) -> None:
        self._text, self._names, self._argument = text, list(names), argument
        if not isinstance(text, str):
            raise self.error("give text that names the coefficients")
        # A name that is a number needs its backticks, and one with brackets may be spaced anyhow.
        compact = squeezed(text)
        spaced = {n for n in names if "(" in n and squeezed(n) in compact}
        typed = {n for n in names if n and n in text and quoted(n) == n}
        known = "|".join(map(_pattern, sorted(typed | spaced, key=len)[::-1]))
        tokens = rf"(?P<known>{known or '(?!)'})|{_NUMBER}|`[^`]*`|\w[\w.:]*(\[.*?\])?|[<>=!]=?"
        try:
            self.tree = ast.parse(re.sub(tokens, self._in_python, text).strip(), mode="eval").body
        except (SyntaxError, RecursionError, MemoryError):
            raise self.error("write it with names, numbers, +, -, *, / and brackets") from None

    def error(self, remedy: str) -> InputError:
        return InputError(f"{self._argument} is {self._text!r}; {remedy}.")

    def terms(self, node: ast.expr) -> Linear:
        """Return an expression's multipliers. A number stands for the decimal that was typed."""
        with suppress(ZeroDivisionError, RecursionError):
            terms = self._terms(node)
            if all(sys.float_info.min <= abs(a) <= sys.float_info.max for a in terms.values()):
                return terms
        raise self.error("it is not finite, so check its numbers and divisors")

    def _terms(self, node: ast.expr) -> Linear:
        match node:
            case ast.Name(name) if name[1:].isdecimal():
                return {int(name[1:]): Fraction(1)}
            case ast.Constant(float(value)):
                return {CONSTANT: Fraction(repr(value))} if value else {}
            case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
                return combined([(_SIGNS[type(sign)], self._terms(operand))])
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                return combined([(1, self._terms(left)), (_SIGNS[type(sign)], self._terms(right))])
            case ast.BinOp(left, ast.Mult() | ast.Div() as operation, right):
                first, second = self._terms(left), self._terms(right)
                product = isinstance(operation, ast.Mult)
                if second.keys() <= {CONSTANT}:
                    number = second.get(CONSTANT, Fraction(0))
                    return combined([(number if product else 1 / number, first)])
                if product and first.keys() <= {CONSTANT}:
                    return combined([(first.get(CONSTANT, 0), second)])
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
        name = as_named(name, self._names)
        if name not in self._names:
            raise self.error(self._unknown(name, token.string[token.start() :]))
        return f" _{self._names.index(name)} "

    def _unknown(self, name: str, rest: str) -> str:
        """Say what to write for a name that is no coefficient. `rest` is the text from it on."""
        for own in self._names:
            if sorted(own.split(":")) == sorted(name.split(":")):
                return f"write {name!r} as {own!r}"
        written = call[0] if (call := re.match(r"C\(.*?\)", rest)) else name
        if dummies := [n for n in self._names if n.startswith((f"{written}[", f"C({written})["))]:
            return f"{written!r} is no coefficient but has dummies, so name {some(dummies, 12)}"
        return f"{name!r} is no coefficient, so choose from {some(self._names, 12)}"
