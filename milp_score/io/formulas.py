"""A formula as terms, parsed by formulaic. It runs as code, so only the caller's own comes here."""

import ast
import itertools
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

import formulaic
import pandas as pd
from formulaic.parser.algos import tokenize
from formulaic.transforms.contrasts import encode_contrasts

from milp_score.base import InputError
from milp_score.io.columns import level_text
from milp_score.io.expressions import ALIAS, Expressions
from milp_score.io.matrix import Term, Variable
from milp_score.io.table import Table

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


class Formula:
    """A formula evaluated on a table.

    `available` is what a dot stands for, and `coded` names the columns that are categories.
    """

    def __init__(
        self, text: str, table: Table, available: Sequence[str], coded: Any = (), learnt: Any = None
    ) -> None:
        self.text, self._table, self._coded, self._learnt = str(text), table, coded, learnt
        self.expressions = Expressions(table, learnt)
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
        return {self._table.frame.columns[int(j)] for j in ALIAS.findall(text)}

    def _spelled(self, text: str) -> str:
        return ALIAS.sub(lambda alias: self._table.frame.columns[int(alias[1])], text)

    def _parsed(self, side: str, dot: list[str]) -> list[tuple[str, ...]]:
        """Return the expressions in each term of one side; the intercept has none."""
        with self._explained():
            tokens = list(tokenize(side))
            context = {"__formulaic_variables_available__": dot}
            parsed: Any = formulaic.Formula(side or "0", _context=context)
        if not isinstance(parsed, formulaic.SimpleFormula):
            raise InputError(f"`formula` {self.text!r} has several parts; write it as 'Y ~ A + B'.")
        names = [t.token for t in tokens if t.kind and t.kind.value == "name" and t.token != "."]
        self._table.require(map(self._spelled, names), "`formula`")
        for base, sign in itertools.pairwise(self._spelled(token.token) for token in tokens):
            if sign == "**" and base not in (")", "."):  # age^2 would silently be age
                raise InputError(
                    f"In `formula`, a bare power of {base} makes interactions; "
                    f"write I({base}**2) for a square."
                )
        return [tuple(f.expr for f in term.factors if f.expr != "1") for term in parsed]

    def _variable(self, code: str) -> Variable:
        node = inner = ast.parse(code, mode="eval").body
        declared = isinstance(node, ast.Call) and getattr(node.func, "id", "") == "C"
        if isinstance(node, ast.Call) and declared:
            inner = node.args[0]
        if isinstance(inner, ast.Call) and getattr(inner.func, "id", "") == "Q":
            inner = inner.args[0]
        column = self.expressions.name(inner)
        values = self._table.column(column) if column else self.expressions.values(inner)
        name = self.expressions.name(node) or self.expressions.text(node)
        is_coded = declared or name in self._coded
        variable = Variable(name, values, not column, "category" if is_coded else None)
        if isinstance(node, ast.Call) and declared:
            given = [self.expressions.value(argument) for argument in node.args[1:]]
            options = {str(k.arg): self.expressions.value(k.value) for k in node.keywords}
            variable = self._with_coding(variable, *given, **options)
        if self._learnt is None:
            return variable
        levels = self._learnt.get("categories", {}).get(name)
        return replace(variable, levels=levels, kind="category" if levels else "number")

    def _with_coding(
        self, variable: Variable, contrasts: Any = None, levels: Any = None
    ) -> Variable:
        """Apply the further arguments of C(), in which a code stands for its label."""
        labels: Mapping[Any, str] = self._table.value_labels.get(variable.values.name, {})
        if isinstance(base := getattr(contrasts, "base", None), str | int | float):
            contrasts = replace(contrasts, base=level_text(labels.get(base, base)))
        coding = None if contrasts is None else partial(self._coding, variable.name, contrasts)
        if levels is not None:
            levels = list(dict.fromkeys(level_text(labels.get(v, v)) for v in levels))
        return replace(variable, contrasts=coding, levels=levels)

    def _coding(self, name: str, contrasts: Any, levels: list[str], reduced: bool) -> pd.DataFrame:
        with self._explained():
            coded = encode_contrasts(
                pd.Series(levels), contrasts, levels=levels, reduced_rank=reduced
            )
        spelling = coded.__formulaic_metadata__.get_format()
        return pd.DataFrame({spelling.format(name=name, field=part): coded[part] for part in coded})

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # a formula is code, and can raise anything
            cause = self._spelled(str(error).split("\n")[0].rstrip("."))
            hints = [hint for habit, hint in _HABITS.items() if re.search(habit, self.text)]
            remedy = ", and ".join(hints) or "correct it"
            raise InputError(f"`formula` {self.text!r} failed ({cause}); {remedy}.") from None
