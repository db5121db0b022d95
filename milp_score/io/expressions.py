"""The expressions in a formula, evaluated by the rules of R and Stata where Python's differ.

True is 1 in arithmetic, a comparison with a missing value is missing, and new rows are evaluated
with what was learnt from the fitted ones. Columns appear as aliases, such as _column3_.
"""

import ast
import operator
import re
from collections.abc import Mapping
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS
from formulaic.utils.cast import as_columns

from milp_score.base import plain
from milp_score.io import columns
from milp_score.io.table import Table

ALIAS = re.compile(r"\b_column(\d+)_\b")
_QUOTED = re.compile(rf"\bQ\({ALIAS.pattern}\)")
_FUNCTIONS = {**TRANSFORMS, "Q": TRANSFORMS["I"], "sqrt": np.sqrt, "exp10": lambda x: 10.0**x}
del _FUNCTIONS["C"], _FUNCTIONS["hashed"]  # inside an expression, their categories would be lost
_LOGIC = {ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.Invert: operator.invert}
_OPERATORS: dict[type, Any] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Pow: np.power, ast.Mod: np.mod, ast.FloorDiv: np.floor_divide},
    **{ast.USub: np.negative, ast.UAdd: np.positive, ast.Eq: "eq", ast.NotEq: "ne"},
    **{ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
}
_COMPARISONS = {"eq", "ne", "isin", "lt", "le", "gt", "ge", "between"}
_SEE_MISSING = {"I", "Q", "fillna", "replace", "isna", "notna", "isnull", "notnull", "isnan"}
_SEE_MISSING |= {"isfinite", "nan_to_num", "fmax", "fmin"}
_BY_ROW = {*_COMPARISONS, *_SEE_MISSING, "where", "mask", "abs", "round", "clip", "astype", "map"}
_BY_ROW |= {"apply", "digitize", "sqrt", "exp10", "str", "dt"}


class Expressions:
    """Evaluates on a table, and learns from it unless it is given what a fit `learnt`."""

    def __init__(self, table: Table, learnt: Mapping[str, Any] | None) -> None:
        self._table, self._is_fit = table, learnt is None
        self._rows = pd.RangeIndex(len(table.frame))  # the table's own labels may repeat
        self._states = _restored((learnt or {}).get("transforms", {"pairs": []}))
        self._constants = dict((learnt or {}).get("constants", {}))

    def learnt(self) -> dict[str, Any]:
        """Return the means, knots and the like, as plain JSON."""
        return {"transforms": _tagged(self._states), "constants": plain(self._constants)}

    def name(self, node: ast.expr) -> str | None:
        """Return the column that a node is, if it is one."""
        alias = isinstance(node, ast.Name) and ALIAS.fullmatch(node.id)
        return self._table.frame.columns[int(alias[1])] if alias else None

    def text(self, node: ast.expr) -> str:
        """Spell a node with the columns' names."""
        names = self._table.frame.columns
        text = _QUOTED.sub(lambda m: f"Q({names[int(m[1])]!r})", ast.unparse(node))
        return ALIAS.sub(lambda m: n if (n := names[int(m[1])]).isidentifier() else f"`{n}`", text)

    def values(self, node: ast.expr) -> Any:
        """Return a Series with a value for each row, or a frame of several."""
        for part in ast.walk(node):
            sides = [part.left, *part.comparators] if isinstance(part, ast.Compare) else []
            if len(sides) > 2 or any(type(getattr(side, "op", None)) in _LOGIC for side in sides):
                raise ValueError("put each comparison in parentheses, as in (A > 0) & (A < 9)")
        with np.errstate(all="ignore"):
            values, text = self.value(node), self.text(node)
        if not isinstance(values, pd.Series | pd.DataFrame) or not values.index.equals(self._rows):
            raise ValueError(f"{text} does not give one value for each row")
        values = values.set_axis(self._table.frame.index)
        return values.rename(text) if values.ndim == 1 else values.add_prefix(text)

    def value(self, node: ast.expr) -> Any:
        """Evaluate any node."""
        if not any(map(self.name, ast.walk(node))):  # type: ignore[arg-type]
            return eval(compile(ast.Expression(node), "<formula>", "eval"), dict(_FUNCTIONS))
        if (text := self.text(node)) in self._constants:
            return self._constants[text]
        if np.isscalar(value := self._computed(node)):  # such as x.mean()
            self._constants[text] = value
        return _widened(value) if isinstance(value, pd.Series) else value

    def _computed(self, node: ast.expr) -> Any:
        match node:
            case ast.Name():
                return self._table.column(str(self.name(node))).set_axis(self._rows)
            case ast.List(parts) | ast.Tuple(parts):
                return [self.value(part) for part in parts]
            case ast.BinOp(op=op) | ast.UnaryOp(op=op) if type(op) in _LOGIC | _OPERATORS:
                parts = [c for c in ast.iter_child_nodes(node) if isinstance(c, ast.expr)]
                operands = [self._number(self.value(part)) for part in parts]
                if type(op) in _OPERATORS:
                    return _OPERATORS[type(op)](*operands)
                truths = [pd.Series(x, self._rows).astype("Float64") != 0 for x in operands]
                return _LOGIC[type(op)](*truths)  # type: ignore[operator]
            case ast.Compare(left, [test], [right]) if type(test) in _OPERATORS:
                return self._call(node, left, [_OPERATORS[type(test)]], [right])
            case ast.Subscript(owner, key):
                return self._call(node, *_chain(ast.Attribute(owner, "__getitem__")), [key])
            case ast.Attribute():
                return self._call(node, *_chain(node), None)
            case ast.Call(function, arguments):
                return self._call(node, *_chain(function), arguments)
        raise ValueError(f"{self.text(node)} is not allowed: use &, |, ~, A.isin() or np.where()")

    def _call(self, node: ast.expr, root: ast.expr, path: list[str], parts: Any) -> Any:
        """Evaluate root.path(parts). What works row by row is given only the complete rows."""
        owner, given = self.value(root), [self.value(part) for part in parts or ()]
        options = {k.arg: self.value(k.value) for k in getattr(node, "keywords", ())}
        name = path[0] if path else getattr(root, "id", "")
        if name in _COMPARISONS:
            sides = zip([root, *parts], [owner, *given], strict=False)
            owner, *given = self._comparable(name, list(sides))
        function = reduce(getattr, path, owner)
        if isinstance(function, np.ufunc):
            given = list(map(self._number, given))
        if stateful := hasattr(function, "__is_stateful_transform__"):
            options["_state"] = self._state(self.text(node))
        by_row = stateful or isinstance(function, np.ufunc) or name in _BY_ROW
        if not (by_row or self._is_fit):
            raise ValueError(f"{self.text(node)} depends on other rows: make it a column")
        judged = given[:1] if name in ("where", "mask") else [owner, *given, *options.values()]
        series = [value for value in judged if by_row and isinstance(value, pd.Series)]
        if not all(value.index.equals(self._rows) for value in series):
            raise ValueError(f"{self.text(node)} is not given one value for each row")
        known = np.ones(len(self._rows), dtype=bool)
        for value in [] if name in _SEE_MISSING else series:
            known &= value.notna().to_numpy()

        def kept(value: Any) -> Any:
            return value[known] if isinstance(value, pd.Series) and not known.all() else value

        result = reduce(getattr, path, kept(owner))
        if parts is not None:
            result = result(*map(kept, given), **{key: kept(v) for key, v in options.items()})
        if stateful and isinstance(basis := as_columns(result), dict):
            result = pd.DataFrame({f"[{key}]": np.asarray(basis[key]) for key in basis})
        elif isinstance(result, np.ndarray) and result.shape == (known.sum(),):
            result = pd.Series(np.asarray(result))
        elif not (by_row and isinstance(result, pd.Series)):
            return result
        return result.set_axis(self._rows[known]).reindex(self._rows)

    def _comparable(self, test: str, sides: list[tuple[ast.expr, Any]]) -> list[Any]:
        """Let a label stand for its code, and refuse to compare text with a number."""
        node, column = next((side for side in sides if isinstance(side[1], pd.Series)), sides[0])
        column = pd.Series(column, self._rows)
        labels = self._table.value_labels.get(self.name(node) or "", {})
        codes = {label: code for code, label in labels.items()}
        if test not in ("eq", "ne", "isin"):
            self._number(column)  # text has no order
        wanted: Any = {"O": str, "M": object}.get(column.dtype.kind, Real | np.bool_)

        def checked(value: Any) -> Any:
            if isinstance(value, list | tuple | set | range):
                return list(map(checked, value))
            if value is None or value is np.nan:
                raise ValueError("nothing equals a missing value: use A.isna()")
            code = codes.get(value, value) if isinstance(value, str) else value
            if np.isscalar(code) and not isinstance(code, wanted):
                raise ValueError(f"{self.text(node)} holds no value like {value!r}")
            return code

        first, *rest = (checked(value) for _, value in sides)
        return [first if isinstance(first, pd.Series) else pd.Series(first, self._rows), *rest]

    def _number(self, value: Any) -> Any:
        if not isinstance(value, pd.Series) or value.dtype.kind in "mM":
            return value
        if value.dtype.kind == "O":
            columns.numbers(value.set_axis(self._table.frame.index).dropna())  # names a cell
        return value.astype(float)

    def _state(self, text: str) -> Any:
        if self._is_fit:
            return self._states.setdefault(text, {})
        # Version 1 of a saved result spelled `a b` as a_b.
        former = re.sub(r"`(.+?)`", lambda m: re.sub(r"\W|^(?=\d)", "_", m[1]), text)
        if (state := self._states.get(text, self._states.get(former))) is None:
            raise ValueError(f"the fit has no {text}")
        return state


def _chain(node: ast.expr) -> tuple[ast.expr, list[str]]:
    """Split a.b.c into a and its attributes."""
    if not isinstance(node, ast.Attribute):
        return node, []
    root, path = _chain(node.value)
    return root, [*path, node.attr]


def _widened(column: pd.Series) -> pd.Series:
    """Return numbers as float64, since the square of one of Stata's bytes would overflow."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    column = columns.inferred(column)
    if column.dtype.kind in "iuf":
        return pd.Series(columns.as_typed(column), column.index, name=column.name)
    if column.dtype.kind == "O":
        spelled = {value: columns.level_text(value) for value in column.dropna().unique()}
        return column.map(spelled).astype(object)
    return column.astype("boolean") if column.dtype.kind == "b" else column


def _tagged(value: Any) -> Any:
    """Return JSON from which `_restored` rebuilds arrays, and dicts with keys of any type."""
    if isinstance(value, Mapping):
        return {"pairs": [[plain(key), _tagged(entry)] for key, entry in value.items()]}
    return {"array": plain(value)} if isinstance(value, np.ndarray) else plain(value)


def _restored(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return np.array(value["array"], dtype=float)
    return {key: _restored(entry) for key, entry in value["pairs"]}
