"""How a table's columns became a design matrix, in a form that is data and never code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Factor(NamedTuple):
    """A column of the table or, with a `level`, the dummy for one of its categories."""

    column: str
    level: str | None = None


Recipe = tuple[Factor, ...] | None  # a product of factors, or None where a formula computes it


@dataclass(frozen=True)
class Encoding:
    """The recipe for each covariate."""

    target: str
    recipes: tuple[Recipe, ...]
    levels: Mapping[str, Sequence[str]]  # every category seen, the reference included
    # What a formula learnt from the rows, such as the mean in center(x), as plain JSON.
    learnt: Mapping[str, Any] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)  # the file's variable labels
    formula: str | None = field(default=None, compare=False)  # the caller's own; never saved

    def titles(self, names: Sequence[str]) -> dict[str, str]:
        """Spell the covariates that have a recipe with their variables' labels."""
        return {
            name: " \u00d7 ".join(
                self.labels.get(column, column) + ("" if level is None else f": {level}")
                for column, level in recipe
            )
            for name, recipe in zip(names, self.recipes, strict=True)
            if recipe
        }


def recipes_of(stored: Any) -> tuple[Recipe, ...]:
    """Return the recipes that JSON holds."""
    return tuple(
        recipe and tuple(Factor(str(name), level and str(level)) for name, level in recipe)
        for recipe in stored
    )
