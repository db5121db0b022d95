"""Read an estimator's data and reduce them to rows, for a fit and again for its proof."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from milp_score.base import InputError, plain
from milp_score.io import (
    DATA_FLAGS,
    Instance,
    Layout,
    checked_flags,
    file_of,
    per_row,
    read_data,
    read_instance,
    stored_recipes,
)
from milp_score.model import DIFFERENCED, check_same_index, design_matrix
from milp_score.reductions import estimators

# Each estimator's reduction, and what its outcome is.
_REDUCTIONS: dict[str, tuple[Callable[..., Instance], str]] = {
    "panel": (estimators.panel_rows, "ordered"),
    "choice": (estimators.choice_rows, "binary"),
    "rank": (estimators.rank_rows, "ordered"),
    "matching": (estimators.matching_rows, "binary"),
    "policy": (estimators.policy_rows, "number"),
    "rows": (estimators.given_rows, "optional"),
}
# The arguments that only one estimator takes: those of its reduction.
ROLES = {name: [*inspect.signature(own).parameters][1:] for name, (own, _) in _REDUCTIONS.items()}
_MATCHING_LAYOUT = {"market": 0, "upstream": 1, "downstream": 2, "match": -1}


def read_rows(estimator: str, data: Any, formula: str | None = None, **options: Any) -> Instance:
    """Return an estimator's signed rows. `options` are its own, and those of `read_instance`."""
    reduce, outcome = _REDUCTIONS[estimator]
    options = {name: value for name, value in options.items() if value is not None}
    _refuse_what_has_no_meaning(estimator, options)
    roles = {name: options.pop(name) for name in ROLES[estimator] if name in options}
    roles |= {
        k: float(v) for k, v in roles.items() if k in ("propensity", "cost") and isinstance(v, Real)
    }
    check_same_index(data=data, weights=options.get("weights"), **roles)
    fields = {name: options.pop(name) for name in vars(Layout()) if name in options}
    layout = replace(options.pop("layout", Layout()), **fields)
    source = _table(estimator, data, layout, options)
    if estimator == "matching":
        roles = _matching_columns(source, roles, formula, options)
    for name in {"entity", "case"}.intersection(ROLES[estimator]) - roles.keys():
        raise InputError(f"`{name}` is missing; name the column that groups the rows.")
    if "gains" in roles:  # a column named y is then still no default covariate
        others = set(source.frame.columns) - {own for own in roles.values() if isinstance(own, str)}
        if formula or options.keys() & {"columns", "recipes"} or not others & {"y", "Y"}:
            outcome = "optional"
    flags = _flags(options | vars(layout), roles)
    if groupings := options.pop("groupings", {}):
        flags["groupings"] = groupings
    if options.get("drop_missing"):
        arrays = roles.keys() & flags["per_row"]
        options["needed"] = [per_row(source, roles[name], name) for name in sorted(arrays)]
    if estimator != "policy":
        options["intercept"] = False
    if estimator in DIFFERENCED:
        options["intercept"] = "cancels"
    options |= {"groupings": groupings | roles, "outcome": outcome}
    table = read_instance(source, formula=formula, **options)
    if estimator == "rows" and table.y is not None:
        raise InputError("Signed rows have no outcome; multiply it into them, and leave it out.")
    if formula is not None:
        encoding = table.origin.encoding
        flags |= {"recipes": encoding.recipes} | (
            {} if table.y is None else {"target": encoding.target}
        )
    origin = replace(
        table.origin,
        file=file_of(data),
        labels=(None, None),
        flags={"estimator": estimator, **flags},
    )
    return reduce(replace(table, origin=origin), **roles)


def reread_rows(
    flags: Mapping[str, Any], data: Any, formula: str | None, **options: Any
) -> Instance:
    """Build the rows as a proof's `flags` say, except where `options` say otherwise."""
    estimator, roles, arrays = flags["estimator"], flags.get("roles"), flags.get("per_row")
    if not (
        isinstance(estimator, str)
        and estimator in ROLES
        and isinstance(arrays, list)
        and isinstance(roles, dict)
        and isinstance(flags.get("groupings", {}), dict)
        and all(
            k in ROLES[estimator] and isinstance(v, str | float | int) for k, v in roles.items()
        )
    ):
        raise InputError("The proof holds damaged data flags; write it again.")
    options = {name: value for name, value in options.items() if value is not None}
    for name in ("weights", "entity", "market", "upstream", "downstream", *ROLES["policy"]):
        if name in arrays and name not in options:
            raise InputError(f"The fit had a value of `{name}` for each row; pass them again.")
    taken = {k: v for k, v in (checked_flags(flags) | roles).items() if k not in options}
    options.setdefault("groupings", flags.get("groupings"))
    if "recipes" in flags and formula is None:
        options |= {"recipes": stored_recipes(flags)}
    elif "recipes" in flags:
        taken.pop("target", None)
    instance = read_rows(estimator, data, formula, **taken, **options)
    spelled = ", ".join(f"{name}={value!r}" for name, value in taken.items())
    note = f"The rows were built as the proof says: {spelled}."
    return replace(instance, notes=(note, *instance.notes)) if taken else instance


def _refuse_what_has_no_meaning(estimator: str, options: Mapping[str, Any]) -> None:
    unused = {"quantile", *(name for own in ROLES.values() for name in own)} - {*ROLES[estimator]}
    unused |= {"positive"} if estimator in ("policy", "rows") else set()
    for name in unused.intersection(options):
        raise InputError(f"`{name}` has no meaning for `solve_{estimator}`; leave it out.")
    if options.get("intercept") and estimator != "policy":
        why = "cancels in every pair" if estimator in DIFFERENCED else "has no sign in signed rows"
        raise InputError(f"A constant {why}; leave out `intercept`.")


def _table(estimator: str, data: Any, layout: Layout, options: dict[str, Any]) -> Any:
    """Read a file or a frame, or an array where the columns need no names."""
    names = options.pop("feature_names", None)
    if file_of(data) or hasattr(data, "columns") or estimator not in ("rows", "matching"):
        if not isinstance(source := read_data(data, layout), dict):
            if names is not None:
                raise InputError("`feature_names` is for arrays; rename the table's columns.")
            return source
        if estimator != "rows" or "y" in source:
            raise InputError(f"{data} holds arrays for `solve`; give a table with named columns.")
        data, names = source["X"], source.get("feature_names", names)
        options.setdefault("weights", source.get("weights"))
    X, single_precision, names = design_matrix(data, names)
    return read_data(
        pd.DataFrame(X.astype(np.float32) if single_precision.all() else X, None, names)
    )


def _matching_columns(
    table: Any, roles: dict[str, Any], formula: str | None, options: dict[str, Any]
) -> dict[str, Any]:
    """Find the columns that are not given by their usual names, or else where MSE-R has them."""
    names = [name for name in table.frame.columns if name != "Unnamed: 0"]
    if len(names) <= len(_MATCHING_LAYOUT):
        raise InputError(
            f"The data have {len(names)} columns; give the market, the upstream and the downstream "
            "agent, then the covariates, and last whether the two are matched."
        )
    usual, found = {name.casefold(): name for name in names}, {}
    given = roles | {"match": options.get("target")}
    for role, place in _MATCHING_LAYOUT.items():
        own = usual.get(role, place) if given.get(role) is None else given[role]
        if isinstance(own, str) and own not in names and own.removeprefix("-").isdecimal():
            own = int(own)  # as the command gives it
        if isinstance(own, Integral) and not -len(names) <= int(own) < len(names):
            raise InputError(
                f"`{role}` is {own}; name a column, or count from 0 to {len(names) - 1}."
            )
        found[role] = names[int(own)] if isinstance(own, Integral) else own
    if not isinstance(match := found.pop("match"), str):
        raise InputError("`match` must be a column's name or position; add its values to the data.")
    if given["match"] is not None or "~" not in (formula or "").lstrip(" ~"):
        options["target"] = match
    chosen = [own for own in (*found.values(), options.get("target")) if isinstance(own, str)]
    if len(set(chosen)) < len(chosen):
        raise InputError(
            "Two of the market, the agents and the match are one column; name `market`, "
            "`upstream`, `downstream` and `target`."
        )
    return found


def _flags(options: Mapping[str, Any], roles: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a proof keeps of the arguments: all but a formula, and values for each row."""
    given = {**roles, "weights": options.get("weights")}
    arrays = [name for name, value in given.items() if not (value is None or np.isscalar(value))]
    flags = {"roles": {k: v for k, v in roles.items() if k not in arrays}, "per_row": arrays}
    for name, kind in DATA_FLAGS.items():
        value = options.get(name)
        is_off = value is False and name != "positive"
        is_default = value is None or is_off or value is getattr(Layout, name, None)
        if name not in arrays and not is_default:
            flags[name] = kind([value] if kind is list and isinstance(value, str) else value)
    return dict(plain(flags))
