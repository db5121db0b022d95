"""Which columns are interactions or powers of which others, and which supports respect that."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

Powers = Counter[str]  # of the variables in a product

_FACTOR = re.compile(r"(?:`[^`]*`|\[.*?\](?=:|$)|\((?:[^()]|\([^()]*\))*\)|[^:])+")
_LEVEL = re.compile(r"(?<=.)\[.*\]$")
_SAME_VARIABLE = "I", "center", "scale", "standardize"


def parents_by_name(names: Sequence[str]) -> dict[int, list[int]]:
    """Map each column to those whose product divides its own, as `a` and `b` do `a:I(b ** 2)`.

    All the dummies of a categorical count as one variable.
    """
    powers = [sum(map(_factor, _FACTOR.findall(name)), Powers()) for name in names]
    by_variable = defaultdict[str, list[int]](list)
    for j, own in enumerate(powers):
        by_variable[min(own, default="")].append(j)
    found = {
        j: [k for variable in own for k in by_variable[variable] if powers[k] < own]
        for j, own in enumerate(powers)
        if own.total() > 1
    }
    return {j: parents for j, parents in found.items() if parents}


def can_close(prefix: Sequence[int], size: int, ancestors: Mapping[int, set[int]]) -> bool:
    """Say whether later groups could give these ascending ones their ancestors, within `size`."""
    lacking = set[int]().union(*(ancestors.get(group, ()) for group in prefix)) - set(prefix)
    return len(prefix) + len(lacking) <= size and all(group > prefix[-1] for group in lacking)


def _factor(name: str) -> Powers:
    name = _LEVEL.sub("", name)
    if name.isidentifier():
        return Powers([name])
    code = re.sub(r"`([^`]*)`", lambda match: f"Q({match[1]!r})", name).replace("^", "**")
    try:
        return _powers(ast.parse(code, mode="eval").body) or Powers([name])
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Powers([name])


def _powers(node: ast.expr) -> Powers:
    """Nothing is run. Shifting or scaling a variable leaves it the same one."""
    match node:
        case ast.Constant():
            return Powers()
        case ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
            return Powers([name])
        case ast.Call(ast.Name(function), [inner]) if function in _SAME_VARIABLE:
            return _powers(inner)
        case ast.Call(ast.Attribute(attr="square"), [base]):
            return _powers(base) + _powers(base)
        case ast.BinOp(base, ast.Pow(), ast.Constant(int(power) | float(power))) | ast.Call(
            ast.Attribute(attr="power"), [base, ast.Constant(int(power) | float(power))]
        ) if power % 1 == 0:
            return Powers({variable: k * int(power) for variable, k in _powers(base).items()})
        case ast.BinOp(left, ast.Mult(), right):
            return _powers(left) + _powers(right)
        case ast.BinOp(inner, ast.Add() | ast.Sub() | ast.Div(), ast.Constant()) | ast.BinOp(
            ast.Constant(), ast.Add() | ast.Sub(), inner
        ):
            return _powers(inner)
    return Powers([ast.unparse(node)])
