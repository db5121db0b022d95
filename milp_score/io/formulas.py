"""Formulas, through formulaic. A formula runs as code, so only the caller's own comes here."""

import itertools
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Factor as FormulaFactor

from milp_score.errors import InputError
from milp_score.io import columns
from milp_score.io.encoding import Encoding, Factor, product
from milp_score.io.instance import Instance
from milp_score.io.plain import plain

_DECLARED = re.compile(r"C\((?:`([^`]+)`|([^`(),]+))(\)$|,)")  # C(column) or C(column, ...)

_MENTION = re.compile(r"""`([^`]+)`|\bQ\(['"](.+?)['"]\)|'[^']*'|"[^"]*"|\b(\w+)\b(?![(]|=[^=])""")

_FROM_R = {"'xor'": "write a power as I(A**2)", "factor(": "write a categorical as C(A)"}


class ModelFormula:
    """A formula parsed against a table's columns; `available` is what a dot stands for."""

    def __init__(
        self, text: str, frame: pd.DataFrame, available: Sequence[str], target: str | None = None
    ) -> None:
        self.text = text
        with self._explained():
            context = {"__formulaic_variables_available__": list(available)}
            parsed: Any = formulaic.Formula(str(text), _context=context)
        _refuse_bare_powers(str(text))
        self.left, self.right = getattr(parsed, "lhs", None), getattr(parsed, "rhs", parsed)
        if not isinstance(self.right, formulaic.SimpleFormula):
            raise InputError(f"`formula` {text!r} has several parts; write it as 'Y ~ A + B'.")
        if self.left is not None and (
            not isinstance(self.left, formulaic.SimpleFormula) or len(_factors(self.left)) != 1
        ):
            raise InputError(f"`formula` {text!r} needs one outcome; write it as 'Y ~ A + B'.")
        self.target = target if self.left is None else _factors(self.left)[0].expr
        if target not in (None, self.target):
            raise InputError(
                f"`target` is {target!r} but the outcome of `formula` is {self.target!r}; "
                "give only one."
            )
        self._frame = frame
        self.covariates = self._columns_in(self.right)

    @property
    def variables(self) -> list[str]:
        """The columns that either side uses."""
        if self.target is None:
            raise InputError(f"`formula` {self.text!r} has no outcome; write it as 'Y ~ A + B'.")
        outcome = [self.target] if self.left is None else self._columns_in(self.left)
        if self.target in self.covariates:
            raise InputError(f"`formula` has the outcome {self.target!r} on both sides; drop one.")
        return [*self.covariates, *outcome]

    def instance(
        self, frame: pd.DataFrame, categorical: Sequence[str], intercept: bool | None
    ) -> Instance:
        """Evaluate both sides on complete rows."""
        terms = [term for term in self.right if term.degree or intercept is not False]
        if intercept and all(term.degree for term in terms):
            raise InputError(f"`intercept` is on but `formula` {self.text!r} removes it; drop one.")
        y, positive = columns.outcome(self._outcome(frame))
        table = self._table(frame, categorical)
        matrix = self._evaluate(formulaic.ModelSpec(formula=terms), table)
        structure = [entry for entry in matrix.model_spec.structure if entry.term.degree]
        names = tuple(name for entry in structure for name in entry.columns)
        recipes, levels = _recipes(structure, matrix.model_spec.encoder_state, table)
        values = {
            name: product(recipes[name], table)
            if recipes.get(name) == (Factor(name),)
            else columns.numbers(matrix[name]).to_numpy(dtype=float)
            for name in names
        }
        encoding = Encoding(
            str(self.target),
            tuple(recipes.get(name) for name in names),
            levels,
            None if recipes.keys() >= set(names) else _learnt(matrix.model_spec, table),
            self.text,
        )
        return Instance(
            pd.DataFrame(values, index=frame.index, copy=False),
            y,
            names,
            intercept=len(structure) < len(matrix.model_spec.structure),
            positive=positive,
            terms={str(entry.term): tuple(entry.columns) for entry in structure},
            encoding=encoding,
        )

    def covariates_as_fitted(
        self, frame: pd.DataFrame, encoding: Encoding, names: Sequence[str], intercept: bool
    ) -> pd.DataFrame:
        """Evaluate the right side on new rows, with the means and categories of the fit."""
        learnt = encoding.learnt or {}
        spec = formulaic.ModelSpec(
            formula=[term for term in self.right if term.degree or intercept],
            transform_state=_restored(learnt.get("transforms", {"pairs": []})),
            encoder_state={
                expression: (FormulaFactor.Kind.CATEGORICAL, {"categories": levels})
                for expression, levels in learnt.get("categories", {}).items()
            },
        )
        text = [name for name in learnt.get("text", ()) if name in self.covariates]
        table = {
            name: columns.categories(frame[name]) if name in text else columns.numbers(frame[name])
            for name in self.covariates
        }
        matrix = self._evaluate(spec, table)
        if not set(names) <= set(matrix.columns):
            raise InputError(
                f"`formula` gives the columns {columns.listed(matrix.columns)}, but the fit has "
                f"{columns.listed(names)}; pass the formula that it was fitted with."
            )
        return pd.DataFrame({name: columns.numbers(matrix[name]) for name in names})

    def _columns_in(self, side: Any) -> list[str]:
        frame = self._frame
        columns.require(frame, [f.expr for f in _factors(side) if _is_column(f)], "`formula`")
        used: set[str] = set()
        for factor in _factors(side):
            # formulaic's `required_variables` misses the arguments of transforms like center().
            mentions = [(factor.expr,)] if _is_column(factor) else _MENTION.findall(factor.expr)
            used.update(itertools.chain(*mentions))
        return [name for name in frame.columns if name in used]

    def _declared(self) -> set[str]:
        matches = (_DECLARED.match(factor.expr) for factor in _factors(self.right))
        return {match[1] or match[2] for match in matches if match}

    def _table(self, frame: pd.DataFrame, categorical: Sequence[str]) -> dict[str, pd.Series]:
        table, declared = {}, self._declared()
        for name in self.covariates:
            if name in declared and name not in categorical:
                coded = columns.covariate(frame[name], categorical=True)  # refuses an ID
                is_number = frame[name].dtype.kind in "biuf"
                table[name] = columns.numbers(frame[name]) if is_number else coded
            else:
                table[name] = columns.covariate(frame[name], name in categorical)
        return table

    def _outcome(self, frame: pd.DataFrame) -> pd.Series:
        if self.left is None or _is_column(_factors(self.left)[0]):
            return frame[self.target]
        table = {name: columns.covariate(frame[name]) for name in self._columns_in(self.left)}
        matrix = self._evaluate(formulaic.ModelSpec(formula=self.left), table)
        if matrix.shape[1] != 1:
            raise InputError(f"The outcome {self.target!r} is not one column; name a column.")
        return matrix.iloc[:, 0]

    def _evaluate(self, spec: Any, table: Mapping[str, pd.Series]) -> Any:
        if not table:
            raise InputError(f"`formula` {self.text!r} uses no covariate of the data; add one.")
        declared = self._declared()
        data = pd.DataFrame({name: _widened(table[name], name in declared) for name in table})
        with self._explained(), np.errstate(all="ignore"):
            matrix = spec.update(na_action="ignore").get_model_matrix(
                data.reset_index(drop=True), context={}
            )
        matrix.index = next(iter(table.values())).index
        return matrix

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", formulaic.errors.DataMismatchWarning)
                yield
        except Exception as error:  # a formula is code, and can raise anything
            cause = str(error).split("\n")[0].rstrip(".")
            remedy = next((hint for sign, hint in _FROM_R.items() if sign in cause), "correct it")
            raise InputError(f"`formula` {self.text!r} failed ({cause}); {remedy}.") from None


def _refuse_bare_powers(text: str) -> None:
    """In a formula, age^2 is the interaction of age with itself, and so silently just age."""
    for base, operator in itertools.pairwise(tokenize(text)):
        if operator.token in ("^", "**") and base.token not in (")", "."):
            raise InputError(
                f"In `formula`, {base.token}{operator.token} makes interactions and not a power; "
                f"write I({base.token}**2) for a square."
            )


def _factors(side: Any) -> list[Any]:
    return [factor for term in side for factor in term.factors if term.degree]


def _is_column(factor: Any) -> bool:
    return bool(factor.eval_method is FormulaFactor.EvalMethod.LOOKUP)


def _widened(column: pd.Series, is_category: bool) -> Any:
    """Return numbers as float64, since the square of one of Stata's bytes would overflow."""
    if column.dtype.kind not in "iuf":
        return column.array
    values = columns.as_typed(column)
    return values.astype(np.int64) if is_category and (values % 1 == 0).all() else values


def _recipes(
    structure: Sequence[Any], encoders: Mapping[str, Any], table: Mapping[str, pd.Series]
) -> tuple[dict[str, tuple[Factor, ...]], dict[str, tuple[str, ...]]]:
    """Describe the covariates that are products of columns and dummies, by formulaic's names."""
    recipes, levels = {}, {}
    for scoped_term in (term for entry in structure for term in entry.scoped_terms):
        choices = []
        for scoped in scoped_term.factors:
            expression = scoped.factor.expr
            match = _DECLARED.match(expression)
            name = match[1] or match[2] if match and match[3] == ")" else expression
            if name not in table or not (match or _is_column(scoped.factor.factor)):
                break
            if "categories" not in (state := encoders[expression][1]):
                choices.append([(expression, Factor(name))])
                continue
            levels[name] = tuple(map(columns.level_text, state["categories"]))
            mark = "T." if scoped.reduced else ""
            pairs = zip(state["categories"], levels[name], strict=True)
            choices.append([(f"{expression}[{mark}{c}]", Factor(name, text)) for c, text in pairs])
        else:
            for parts in itertools.product(*choices):
                labels, factors = zip(*parts, strict=True)
                if len({factor.column for factor in factors}) == len(factors):  # unlike x:C(x)
                    recipes[":".join(labels)] = factors
    return recipes, levels


def _learnt(spec: Any, table: Mapping[str, pd.Series]) -> dict[str, Any]:
    return {
        "transforms": _tagged(spec.transform_state),
        "categories": {
            expression: plain(state["categories"])
            for expression, (_, state) in spec.encoder_state.items()
            if "categories" in state
        },
        "text": [name for name, column in table.items() if column.dtype.kind == "O"],
    }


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
