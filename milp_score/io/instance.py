"""Data ready for `solve`, with what its file or formula says about the model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from milp_score.base import Floats, Integers
from milp_score.io.encoding import Encoding
from milp_score.model import Origin

if TYPE_CHECKING:
    from milp_score.model import Result


@dataclass(frozen=True, eq=False)
class Instance:
    """What `read_instance` returns. `solve(**instance.arguments())` fits it."""

    X: Any  # an array, or a frame of numbers; float32 stays float32, so that decimals are recovered
    y: Any
    feature_names: tuple[str, ...]
    weights: Any = None
    sparsity: int | None = None
    intercept: bool = False
    beta_true: Floats | None = None
    positive: Any = None
    terms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # a factor's dummies
    encoding: Encoding | None = None  # how a table's columns became X
    notes: tuple[str, ...] = ()
    quantile: float = 0.5  # whose factors `weights` include
    table: Any = field(default=None, repr=False)  # the frame that was read, with all its columns
    table_rows: Integers | None = None  # those that X has, if some were dropped

    def arguments(self, **model: Any) -> dict[str, Any]:
        """Return the keyword arguments of `solve`, with `model` overriding the file's.

        In `keep`, `groups` and `bounds`, the name of a categorical stands for all its dummies.
        """
        quantile = 0.5 if "weights" in model else self.quantile
        arguments = {
            "X": self.X,
            "y": self.y,
            "weights": self.weights,
            "positive": self.positive,
            "feature_names": self.feature_names,
            "intercept": self.intercept,
            "sparsity": self.sparsity,
            "origin": Origin(self.encoding, quantile, self.table, self.table_rows),
            **model,
        }
        if "keep" in model:
            arguments["keep"] = self._expanded(model["keep"])
        if isinstance(bounds := model.get("bounds"), Mapping):
            arguments["bounds"] = {c: bounds[name] for name in bounds for c in self._expanded(name)}
        arguments["groups"] = self._groups(model.get("groups"))
        return arguments

    def describe(self, result: Result) -> Result:
        """Return a fit of this instance with its encoding and the notes on how it was read."""
        return replace(result, encoding=self.encoding, notes=(*self.notes, *result.notes))

    def _expanded(self, columns: Any) -> list[Any]:
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            columns = [] if columns is None else [columns]
        return [member for column in columns for member in self._members(column)]

    def _members(self, column: Any) -> tuple[Any, ...]:
        if not isinstance(column, str) or column in self.feature_names:
            return (column,)
        return self.terms.get(column) or self.terms.get(f"C({column})") or (column,)

    def _groups(self, given: Any) -> Any:
        if isinstance(given, Mapping):
            given = given.values()
        if given is not None and (isinstance(given, str) or not isinstance(given, Iterable)):
            return given  # `solve` says what is wrong with it
        groups = [self._expanded(members) for members in ([] if given is None else given)]
        taken = {column for members in groups for column in members}
        factors = [list(dummies) for dummies in self.terms.values() if taken.isdisjoint(dummies)]
        return groups + [dummies for dummies in factors if len(dummies) > 1] or None
