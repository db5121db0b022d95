"""What a proof remembers of how its data were read."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from milp_score.base import InputError
from milp_score.io.results import recipes_of

# A formula can run code, so it is not among them.
DATA_FLAGS: dict[str, type] = {
    **dict.fromkeys(("target", "weights", "clusters", "positive"), str),
    **dict.fromkeys(("columns", "drop", "categorical", "missing"), list),
    **dict.fromkeys(("delimiter", "decimal", "thousands", "encoding", "sheet"), str),
    **{"quantile": float, "drop_missing": bool, "header_row": int},
}


def checked_flags(stored: Mapping[str, Any], proof: Any = "The proof") -> dict[str, Any]:
    """Return the data flags among a proof's, unless one is of the wrong type."""
    flags = {name: value for name, value in stored.items() if name in DATA_FLAGS}
    if any(type(v) is not DATA_FLAGS[name] or "\0" in str(v) for name, v in flags.items()):
        raise InputError(f"{proof} holds damaged data flags; write it again.")
    return flags


def stored_recipes(stored: Mapping[str, Any]) -> Any:
    """Return a formula's products of columns and dummies, if that is all it made."""
    with suppress(TypeError, ValueError):
        if (recipes := recipes_of(stored["recipes"])) and all(recipes):
            return recipes
    raise InputError(
        "A formula computed this proof's columns, and a proof keeps no formula because one "
        "can run code; pass `formula` again."
    )
