"""The one path from a table to a design matrix, for fitting, predicting and verifying."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from milp_score.base import Array, Booleans, Floats, InputError, some
from milp_score.io import columns
from milp_score.io.results import Encoding, Recipe
from milp_score.io.table import Table


@dataclass(frozen=True, eq=False)
class Variable:
    """A column of the table, or what an expression made of some, before any row is dropped."""

    name: str  # as in the covariates' names, such as C(region)
    values: Any  # a Series, or a frame of numbers for a basis like poly(x, 2)
    computed: bool = False
    kind: Literal["number", "category"] | None = None  # None is as the values show
    levels: Sequence[Any] | None = None  # the only categories allowed, in order
    only: str | None = None  # the one category that gets a dummy
    contrasts: Callable[[list[str], bool], pd.DataFrame] | None = None  # a row for each level
    stored: Any = None  # like `values`, from float32 columns as they are stored, if that differs


Term = tuple[Variable, ...]
_Coding = tuple[bool | None, ...]  # for each variable: without its reference, in full, or absent


class Covariate(NamedTuple):
    """A column of the design matrix."""

    name: str
    values: Array
    recipe: Recipe
    stored: Array  # `values` again, unless they were computed from the decimals of float32 columns


def stored_terms(table: Table, recipes: Sequence[Any], levels: Any, argument: str) -> list[Term]:
    """Return a term of one covariate for each recipe. `levels` are the fit's, if known."""
    column = cache(lambda name: table.column(name, argument))

    def variable(name: str, level: str | None) -> Variable:
        kind: Any = "number" if level is None else "category"
        return Variable(name, column(name), kind=kind, levels=levels.get(name), only=level)

    return [tuple(itertools.starmap(variable, recipe)) for recipe in recipes]


def complete_rows(table: Table, used: Sequence[Any], drop_missing: bool | None) -> Booleans:
    """Mark the rows in which the `used` values are known. None is for callers that cannot drop."""
    frames = [v if v.ndim == 1 else v.iloc[:, 0] for v in {id(v): v for v in used}.values()]
    missing = {v.name: mask for v in frames if (mask := pd.isna(v.array)).any()}
    rows = ~np.logical_or.reduce([np.zeros(len(table.frame), dtype=bool), *missing.values()])
    if missing and not (drop_missing and rows.any()):
        places = [
            f"{name!r} (row{'s' * int(mask.sum() > 1)} {some(table.frame.index[mask])})"
            for name, mask in missing.items()
        ]
        how = "" if drop_missing is None else " with `drop_missing`"
        remedy = f"fill them in, or drop those rows{how}"
        if not rows.any():
            remedy = "no row is complete, so leave out some of these columns"
        raise InputError(f"Values are missing in {some(places, 4)}; {remedy}.")
    return rows


class Matrix:
    """The covariates of some terms on the chosen rows, with dummies coded as R's formulas do."""

    def __init__(self, table: Table, terms: list[Term], intercept: bool, rows: Booleans) -> None:
        self._table, self._rows = table, rows
        variables = {(v.name, v.kind): v for term in terms for v in term}
        self._values = {key: self._checked(variable) for key, variable in variables.items()}
        self._spanned: set[frozenset[str]] = {frozenset()} if intercept else set()
        self._levels: dict[Variable, list[str]] = {}
        self.terms = [(":".join(v.name for v in term), [*self._expanded(term)]) for term in terms]
        self.covariates = [covariate for _, own in self.terms for covariate in own]

    def encoding(self, target: str, formula: Any) -> Encoding:
        """Return what rebuilds these covariates from new rows."""
        recipes = tuple(covariate.recipe for covariate in self.covariates)
        coded = self._levels.items()
        levels = {v.values.name: tuple(own) for v, own in coded if not (v.computed or v.contrasts)}
        categories = {v.name: own for v, own in coded}
        learnt = formula.expressions.learnt(categories) if None in recipes else None
        used = {name for recipe in recipes for name, _ in recipe or ()}
        labels = {c: label for c, label in self._table.variable_labels.items() if c in used}
        return Encoding(target, recipes, levels, learnt, labels, formula and formula.text)

    def roundings(self) -> dict[str, Floats]:
        """Return, on all rows of the table, how far each covariate is from its `stored` values."""
        moved = {}
        for name, values, _, stored in self.covariates:
            if stored is not values and (stored != values).any():
                moved[name] = np.zeros(len(self._rows))
                moved[name][self._rows] = stored - values
        return moved

    def _checked(self, variable: Variable) -> Any:
        """Return a variable's chosen rows, as numbers or as categories."""
        if variable.values.ndim == 2:
            return variable.values.apply(lambda v: columns.numbers(self._table.kept(v, self._rows)))
        values = self._table.kept(variable.values, self._rows)
        if variable.kind == "category" and not variable.computed:
            self._table.check_codes(values, self._rows)
        if variable.kind == "number":
            return columns.numbers(values)
        if variable.levels is None:
            return columns.covariate(values, variable.kind == "category")
        coded, levels = columns.categories(values), list(map(columns.level_text, variable.levels))
        if (unknown := ~coded.isin(levels)).any():
            raise InputError(
                f"{columns.cell(values, unknown)}, a category that the model never saw; recode it "
                f"as one of {some(map(repr, levels))}, or drop the row."
            )
        return coded.cat.set_categories(levels)

    def _codings(self, term: Term) -> list[_Coding]:
        """Choose the dummies that add what earlier terms lack, so that none is redundant."""
        spans = [v.only is None and _is_coded(self._values[v.name, v.kind]) for v in term]
        options = itertools.product(*[(True, None) if s else (False,) for s in spans])
        codings: list[_Coding] = []
        for coding in sorted(options, key=_size):
            names = frozenset(v.name for v, c in zip(term, coding, strict=True) if c is not None)
            if names not in self._spanned or not any(spans):
                self._spanned.add(names)
                codings = _merged(codings, coding)
        return codings

    def _expanded(self, term: Term) -> Iterator[Covariate]:
        for coding in self._codings(term):
            factors = [self._own(v, c) for v, c in zip(term, coding, strict=True) if c is not None]
            for backwards in itertools.product(*factors[::-1]):  # the first changes fastest
                names, values, own, stored = zip(*backwards[::-1], strict=True)
                if len(values) > 1:
                    values = (math.prod(columns.as_typed(pd.Series(v)) for v in values),)
                    stored = (math.prod(v.astype(float, copy=False) for v in stored),)
                recipe = sum(own, ()) if all(own) else None
                yield Covariate(":".join(names), values[0], recipe, stored[0])

    def _own(self, variable: Variable, reduced: bool) -> Iterator[Covariate]:
        values, name = self._values[variable.name, variable.kind], variable.name
        stored = values if variable.stored is None else variable.stored[self._rows]
        if values.ndim == 2:
            for part in values:
                yield Covariate(part, values[part].to_numpy(), None, stored[part].to_numpy())
            return
        source = None if variable.computed else values.name
        if not _is_coded(values):
            numbers = values.to_numpy(np.int8 if values.dtype == bool else None)
            as_stored = numbers if stored is values else stored.to_numpy()
            yield Covariate(name, numbers, source and ((source, None),), as_stored)
            return
        codes, levels = values.cat.codes.to_numpy(), list(values.cat.categories)
        self._levels[variable] = levels
        if variable.contrasts:
            for part, scores in variable.contrasts(levels, reduced).items():
                scored = scores.to_numpy(dtype=float)[codes]
                yield Covariate(part, scored, None, scored)
            return
        as_fitted = dict(zip(levels, variable.levels or (), strict=False))
        for level in [variable.only] if variable.only else levels[reduced:]:
            dummy = (codes == (levels.index(level) if level in levels else -1)).view(np.int8)
            label = f"{name}[{'T.' * reduced}{as_fitted.get(level, level)}]"
            yield Covariate(label, dummy, source and ((source, level),), dummy)


def _is_coded(values: Any) -> bool:
    return values.ndim == 1 and isinstance(values.dtype, pd.CategoricalDtype)


def _size(coding: _Coding) -> int:
    return len(coding) - coding.count(None)


def _merged(codings: list[_Coding], new: _Coding) -> list[_Coding]:
    """A variable without its reference, beside the same product without it, is it in full."""
    for old in codings:
        differing = [j for j, pair in enumerate(zip(old, new, strict=True)) if pair[0] != pair[1]]
        if len(differing) == 1 and {old[j := differing[0]], new[j]} == {None, True}:
            return _merged([c for c in codings if c != old], (*new[:j], False, *new[j + 1 :]))
    return sorted([*codings, new], key=_size)
