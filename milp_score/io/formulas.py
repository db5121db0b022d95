"""A formula as terms, parsed by formulaic. It runs as code, so only the caller's own comes here."""

import ast
import itertools
import operator
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial, reduce
from numbers import Real
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.parser.algos import tokenize
from formulaic.transforms import TRANSFORMS
from formulaic.transforms.contrasts import encode_contrasts
from formulaic.utils.cast import as_columns

from milp_score.base import InputError, plain
from milp_score.io import columns
from milp_score.io.matrix import Term, Variable
from milp_score.io.table import Table
from milp_score.model import decimal_sum

_MENTION = re.compile(
    r"""`(?P<quoted>[^`]+)`|(?<=\bQ\()(['"])(?P<string>.+?)\2|'[^']*'|"[^"]*"|\^|"""
    r"(?<![\w.])(?!np\.|contr\.)(?P<bare>[^\W\d][\w.]*+)(?P<called>(?=\(|\s*=[^=]))?"
)
_HABITS = {  # of R and Stata
    r"factor\(": "write a categorical as C(A)",
    r"ifelse\(|cond\(": "write np.where(A > 0, B, C)",
    r"%in%|inlist\(": "write A.isin([1, 2])",
    r"is\.na\(|missing\(": "write A.isna()",
    r"!(?!=)": "write ~ for not",
    r"#": "write A:B or A*B",
    r"\bln\(": "write log(A)",
}
_JUMP = 1e-3  # of a term's largest value; single precision moves a smooth term by far less
_ALIAS = re.compile(r"\b_column(\d+)_\b")
_QUOTED = re.compile(rf"\bQ\({_ALIAS.pattern}\)")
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


class Formula:
    """A formula evaluated on a table.

    `available` is what a dot stands for, and `coded` names the columns that are categories.
    """

    def __init__(
        self, text: str, table: Table, available: Sequence[str], coded: Any = (), learnt: Any = None
    ) -> None:
        self.text, self._table, self._coded, self._learnt = str(text), table, coded, learnt
        self.expressions = _Expressions(table, learnt)
        self._aliases = {name: f"_column{j}_" for j, name in enumerate(table.frame.columns)}
        left, tilde, right = unicodedata.normalize("NFC", self.text).partition("~")
        if not tilde or left.count("(") > left.count(")"):  # the ~ of I(~A) has no left side
            left, right = "", left + tilde + right
        left = _MENTION.sub(self._aliased, left) if learnt is None else ""
        right = _MENTION.sub(self._aliased, right)
        self.outcome_columns = self._columns(left)
        dot = [self._aliases[name] for name in available if name not in self.outcome_columns]
        outcome, terms = self._parsed(left, []), self._parsed(right, dot)
        if sum(map(len, outcome)) > 1:
            raise InputError(f"`formula` {text!r} needs one outcome; write it as 'Y ~ A + B'.")
        variable = cache(self._variable)
        with self._explained():
            self.outcome = next((variable(term[0]) for term in outcome if term), None)
            self.terms: list[Term] = [tuple(map(variable, term)) for term in terms if term]
        self.intercept = () in terms
        self.columns = self._columns(" ".join(itertools.chain(*terms)))

    def _aliased(self, mention: re.Match[str]) -> str:
        """Replace a column's name, so that Python never has to parse one."""
        if name := mention["quoted"] or mention["string"]:
            self._table.require([name], "`formula`")
            return self._aliases[name]
        parts = (mention["bare"] or "").split(".")
        for length in range(len(parts) - (mention["called"] is not None), 0, -1):
            if (name := ".".join(parts[:length])) in self._aliases:
                return ".".join([self._aliases[name], *parts[length:]])
        return "**" if mention[0] == "^" else mention[0]  # Python's ^ is no power

    def _columns(self, text: str) -> set[str]:
        return {self._table.frame.columns[int(j)] for j in _ALIAS.findall(text)}

    def _unaliased(self, text: str) -> str:
        return _ALIAS.sub(lambda alias: self._table.frame.columns[int(alias[1])], text)

    def _parsed(self, side: str, dot: list[str]) -> list[tuple[str, ...]]:
        """Return the expressions in each term of one side; the intercept has none."""
        with self._explained():
            tokens = list(tokenize(side))
            context = {"__formulaic_variables_available__": dot}
            parsed: Any = formulaic.Formula(side or "0", _context=context)
        if not isinstance(parsed, formulaic.SimpleFormula):
            raise InputError(f"`formula` {self.text!r} has several parts; write it as 'Y ~ A + B'.")
        names = [t.token for t in tokens if t.kind and t.kind.value == "name" and t.token != "."]
        self._table.require(map(self._unaliased, names), "`formula`")
        for base, sign in itertools.pairwise(self._unaliased(token.token) for token in tokens):
            if sign == "**" and base not in (")", "."):  # age^2 would silently be age
                raise InputError(
                    f"In `formula`, a bare power of {base} makes interactions; "
                    f"write I({base}**2) for a square."
                )
        return [tuple(f.expr for f in term.factors if f.expr != "1") for term in parsed]

    def _variable(self, code: str) -> Variable:
        node: Any = ast.parse(code, mode="eval").body
        inner = node.args[0] if (declared := _callee(node) == "C") else node
        inner = inner.args[0] if _callee(inner) == "Q" else inner
        column = self.expressions.name(inner)
        values = self._table.column(column) if column else self.expressions.values(inner)
        name = self.expressions.name(node) or self.expressions.spelled(node)
        is_coded = declared or name in self._coded
        variable = Variable(name, values, not column, "category" if is_coded else None)
        if not column and not is_coded:
            variable = replace(variable, stored=self.expressions.as_stored(inner, values))
        if declared:
            given = [self.expressions.value(argument) for argument in node.args[1:]]
            options = {str(k.arg): self.expressions.value(k.value) for k in node.keywords}
            variable = self._coded_by(variable, *given, **options)
        if self._learnt is None:
            return variable
        levels = self._learnt.get("categories", {}).get(name)
        return replace(variable, levels=levels, kind="category" if levels else "number")

    def _coded_by(self, variable: Variable, contrasts: Any = None, levels: Any = None) -> Variable:
        """Apply the further arguments of C(), in which a code stands for its label."""
        labels: Mapping[Any, str] = self._table.value_labels.get(variable.values.name, {})
        if isinstance(base := getattr(contrasts, "base", None), str | int | float):
            contrasts = replace(contrasts, base=columns.level_text(labels.get(base, base)))
        coding = None if contrasts is None else partial(self._coding, variable.name, contrasts)
        if levels is not None:
            levels = list(dict.fromkeys(columns.level_text(labels.get(v, v)) for v in levels))
        return replace(variable, contrasts=coding, levels=levels)

    def _coding(self, name: str, how: Any, levels: list[str], reduced: bool) -> pd.DataFrame:
        with self._explained():
            coded = encode_contrasts(pd.Series(levels), how, levels=levels, reduced_rank=reduced)
        spelling = coded.__formulaic_metadata__.get_format()
        return pd.DataFrame({spelling.format(name=name, field=part): coded[part] for part in coded})

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # a formula is code, and can raise anything
            cause = self._unaliased(str(error).split("\n")[0].rstrip("."))
            hints = [hint for habit, hint in _HABITS.items() if re.search(habit, self.text)]
            remedy = ", and ".join(hints) or "correct it"
            raise InputError(f"`formula` {self.text!r} failed ({cause}); {remedy}.") from None


class _Expressions:
    """Evaluates by the rules of R and Stata where Python's differ.

    True is 1 in arithmetic, a comparison with a missing value is missing, and new rows are
    evaluated with what a fit `learnt`. Columns appear as aliases, such as _column3_.
    """

    def __init__(self, table: Table, learnt: Mapping[str, Any] | None) -> None:
        self._table, self._is_fit = table, learnt is None
        self._rows = pd.RangeIndex(len(table.frame))  # the table's own labels may repeat
        self._states = _restored((learnt or {}).get("transforms", {"pairs": []}))
        self._constants = dict((learnt or {}).get("constants", {}))
        self._recovers = True  # the decimals of float32 columns
        self._has_recovered = False

    def learnt(self, categories: Mapping[str, Any]) -> dict[str, Any]:
        """Return the means, knots, categories and the like, as plain JSON."""
        transforms, constants = _tagged(self._states), plain(self._constants)
        return {"transforms": transforms, "constants": constants, "categories": categories}

    def name(self, node: ast.expr) -> str | None:
        """Return the column that a node is, if it is one."""
        alias = isinstance(node, ast.Name) and _ALIAS.fullmatch(node.id)
        return self._table.frame.columns[int(alias[1])] if alias else None

    def spelled(self, node: ast.expr) -> str:
        """Spell a node with the columns' names."""
        names = self._table.frame.columns
        text = _QUOTED.sub(lambda m: f"Q({names[int(m[1])]!r})", ast.unparse(node))
        return _ALIAS.sub(lambda m: n if (n := names[int(m[1])]).isidentifier() else f"`{n}`", text)

    def values(self, node: ast.expr) -> Any:
        """Return a Series with a value for each row, or a frame of several."""
        for part in ast.walk(node):
            sides = [part.left, *part.comparators] if isinstance(part, ast.Compare) else []
            if len(sides) > 2 or any(type(getattr(side, "op", None)) in _LOGIC for side in sides):
                raise ValueError("put each comparison in parentheses, as in (A > 0) & (A < 9)")
        with np.errstate(all="ignore"):
            values, text = self.value(node), self.spelled(node)
        if not isinstance(values, pd.Series | pd.DataFrame) or not values.index.equals(self._rows):
            raise ValueError(f"{text} does not give one value for each row")
        values = values.set_axis(self._table.frame.index)
        return values.rename(text) if values.ndim == 1 else values.add_prefix(text)

    def as_stored(self, node: ast.expr, typed: Any) -> Any:
        """Evaluate a fit's term again from float32 columns as stored, or return None if in vain.

        A row where it jumps, as x > 0.3 does at 0.3, keeps the value that the decimals give it.
        """
        if not (self._is_fit and self._has_recovered and typed.to_numpy().dtype.kind == "f"):
            return None
        self._recovers = False
        try:
            stored = self.values(node)
        except Exception:  # a formula is code: 0.3 may then be no key of a mapping, say
            return None
        finally:
            self._recovers = True
        return stored.where((stored - typed).abs() <= _JUMP * typed.abs().max(), typed)

    def value(self, node: ast.expr) -> Any:
        """Evaluate any node."""
        if not any(map(self.name, ast.walk(node))):  # type: ignore[arg-type]
            return eval(compile(ast.Expression(node), "<formula>", "eval"), dict(_FUNCTIONS))
        if (text := self.spelled(node)) in self._constants:
            return self._constants[text]
        if np.isscalar(value := self._computed(node)):  # such as x.mean()
            self._constants[text] = value
        if not isinstance(value, pd.Series):
            return value
        widened = _widened(value, self._recovers)
        if value.dtype.kind == "f" and not self._has_recovered:
            self._has_recovered = not widened.equals(value.astype(float))
        return widened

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
                    return self._arithmetic(op, operands)
                truths = [pd.Series(x, self._rows).astype("Float64") != 0 for x in operands]
                return _LOGIC[type(op)](*truths)  # type: ignore[operator]
            case ast.Compare(left, [test], [right]) if type(test) in _OPERATORS:
                return self._call(node, ast.Attribute(left, _OPERATORS[type(test)]), [right])
            case ast.Subscript(owner, key):
                return self._call(node, ast.Attribute(owner, "__getitem__"), [key])
            case ast.Attribute():
                return self._call(node, node, None)
            case ast.Call(function, arguments):
                return self._call(node, function, arguments)
        raise ValueError(f"for {self.spelled(node)}, use &, |, ~, A.isin() or np.where()")

    def _arithmetic(self, op: ast.AST, operands: list[Any]) -> Any:
        result = _OPERATORS[type(op)](*operands)
        is_sum = isinstance(op, ast.Add | ast.Sub) and all(map(_is_numeric, (result, *operands)))
        if not (is_sum and isinstance(result, pd.Series)):
            return result
        first, second = (pd.Series(x, result.index, float).to_numpy() for x in operands)
        return pd.Series(
            decimal_sum(first, -second if isinstance(op, ast.Sub) else second), result.index
        )

    def _call(self, node: ast.expr, root: Any, parts: Any) -> Any:
        """Evaluate root(parts). What works row by row is given only the complete rows."""
        path: list[str] = []
        while isinstance(root, ast.Attribute):  # split a.b.c into a and its attributes
            root, path = root.value, [root.attr, *path]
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
            options["_state"] = self._state(self.spelled(node))
        by_row = stateful or isinstance(function, np.ufunc) or name in _BY_ROW
        if not (by_row or self._is_fit):
            raise ValueError(f"{self.spelled(node)} depends on other rows: make it a column")
        judged = given[:1] if name in ("where", "mask") else [owner, *given, *options.values()]
        series = [value for value in judged if by_row and isinstance(value, pd.Series)]
        if not all(value.index.equals(self._rows) for value in series):
            raise ValueError(f"{self.spelled(node)} is not given one value for each row")
        gaps = [value.isna().to_numpy() for value in series if name not in _SEE_MISSING]
        known = ~reduce(np.logical_or, gaps, np.zeros(len(self._rows), dtype=bool))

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
                raise ValueError(f"{self.spelled(node)} holds no value like {value!r}")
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


def _widened(column: pd.Series, recover: bool) -> pd.Series:
    """Return numbers as float64, since the square of one of Stata's bytes would overflow."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    column = columns.inferred(column)
    if column.dtype.kind in "iuf":
        values = columns.as_typed(column) if recover else column.to_numpy(dtype=float)
        return pd.Series(values, column.index, name=column.name)
    if column.dtype.kind == "O":
        spelled = {value: columns.level_text(value) for value in column.dropna().unique()}
        return column.map(spelled).astype(object)
    return column.astype("boolean") if column.dtype.kind == "b" else column


def _is_numeric(value: Any) -> bool:
    return isinstance(value, Real) or (isinstance(value, pd.Series) and value.dtype.kind == "f")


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


def _callee(node: ast.expr) -> str:
    return getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
