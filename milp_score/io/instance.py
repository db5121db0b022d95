"""Instances: the arguments of `solve`, read from any source and stored as `.npz` arrays."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from milp_score.base import Array, FilePath, Floats, InputError, atomic, check_version, reading
from milp_score.io.layout import Layout
from milp_score.model import (
    Origin,
    Result,
    check_same_index,
    matching_label,
    outcome_signs,
    quantile_weights,
)

VERSION = 1
_KEYS = ("X", "y", "weights", "sparsity", "intercept", "feature_names", "beta_true", "version")
_ARGUMENTS = "X", "y", "weights", "positive", "feature_names", "intercept", "sparsity"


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
    notes: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)
    used_columns: tuple[str, ...] = ()  # those of a table that the covariates are made of
    dropped_outcomes: Any = None  # of a table's incomplete rows

    def arguments(self, **model: Any) -> dict[str, Any]:
        """Return the keyword arguments of `solve`, with `model` overriding the file's.

        In `keep`, `groups`, `bounds` and `hierarchy`, a categorical's name stands for its dummies.
        """
        origin = replace(self.origin, notes=self.notes)
        arguments = {
            **{name: getattr(self, name) for name in _ARGUMENTS},
            "origin": replace(origin, quantile=0.5) if "weights" in model else origin,
            **model,
        }
        if "keep" in model:
            arguments["keep"] = self._expanded(model["keep"])
        if isinstance(bounds := model.get("bounds"), Mapping):
            arguments["bounds"] = {c: bounds[name] for name in bounds for c in self._expanded(name)}
        if isinstance(parents := model.get("hierarchy"), Mapping):
            arguments["hierarchy"] = {
                c: self._expanded(parents[name]) for name in parents for c in self._expanded(name)
            }
        arguments["groups"] = self._groups(model.get("groups"))
        return arguments

    def describe(self, result: Result) -> Result:
        """Give the encoding and the notes to a fit that was not made from `arguments`."""
        return replace(result, encoding=self.origin.encoding, notes=(*self.notes, *result.notes))

    def _expanded(self, columns: Any) -> list[Any]:
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            columns = [] if columns is None else [columns]
        return [own for name in columns for own in self.origin.members(name, self.feature_names)]

    def _groups(self, given: Any) -> Any:
        if isinstance(given, Mapping):
            given = given.values()
        if given is not None and (isinstance(given, str) or not isinstance(given, Iterable)):
            return given  # `solve` says what is wrong with it
        groups = [self._expanded(members) for members in ([] if given is None else given)]
        taken = {column for members in groups for column in members}
        factors = [list(own) for own in self.origin.terms.values() if taken.isdisjoint(own)]
        return groups + [dummies for dummies in factors if len(dummies) > 1] or None


class Choices(NamedTuple):
    """The arguments of `read_instance` that choose among a table's columns and rows."""

    target: str | None
    formula: str | None
    columns: tuple[str, ...]
    drop: tuple[str, ...]
    categorical: tuple[str, ...]
    drop_missing: bool
    recipes: Any
    groupings: Mapping[str, str]
    outcome: str
    needed: Sequence[Any]


def read_instance(
    data: Any,
    target: str | None = None,
    *,
    formula: str | None = None,
    columns: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    weights: Any = None,
    positive: Any = None,
    quantile: float | None = None,
    intercept: bool | Literal["cancels"] | None = None,
    drop_missing: bool = False,
    layout: Layout | None = None,
    recipes: Any = None,
    groupings: Mapping[str, Any] | None = None,
    outcome: str = "binary",
    needed: Sequence[Any] = (),
    **layout_fields: Any,
) -> Instance:
    """Read an `.npz` instance, a table file, or a pandas or polars frame.

    Args:
        data: A path or a data frame.
        target: The outcome's column. By default the one named y, or else the last.
        formula: Such as "Y ~ A + C(B) + A:D", in place of `target` and `columns`. It can run
            code, so pass only a formula that you wrote or read.
        columns: The covariates; by default every other column.
        drop: Columns to leave out.
        categorical: Columns to turn into dummies even though they hold numbers.
        weights: A column's name, or one weight per row.
        positive: The outcome to code as +1.
        quantile: The quantile of the latent error that is zero, if not the median.
        intercept: By default a table gets one and arrays do not, unless their file says so.
            "cancels" codes the dummies as if there were one, whatever the formula says.
        drop_missing: Whether to drop the rows with a missing value rather than refuse them.
        layout: How to read a text file or a workbook, where that cannot be seen from it. Its
            fields, such as `decimal`, may also be given by name.
        recipes: The recipes of a fit, in place of its formula.
        groupings: Arguments that will group the rows, such as `{"clusters": "firm"}`. A column
            that one names is no default covariate, and its gaps count as missing values.
        outcome: What a table's outcome is: "binary", "ordered", a "number" or "optional".
        needed: Further series with a value for each row, whose gaps count as missing values.
    """
    named = _names(columns), _names(drop), _names(categorical)
    by_column = {key: name for key, name in (groupings or {}).items() if isinstance(name, str)}
    choices = Choices(target, formula, *named, drop_missing, recipes, by_column, outcome, needed)
    source = read_data(data, layout, **layout_fields)
    if isinstance(source, dict):
        given = (
            by_column | choices._asdict() | {"weights": isinstance(weights, str), "outcome": None}
        )
        for name in filter(given.get, given):
            raise InputError(f"`{name}` is for tables, but {data} holds arrays; leave it out.")
        instance = _array_instance(source, data, weights, intercept)
    else:
        from milp_score.io.design import table_instance

        check_same_index(data=data, weights=weights)
        instance = table_instance(source, choices, weights, intercept)
    instance = replace(instance, origin=replace(instance.origin, file=file_of(data)))
    if positive is not None:
        _, labels = outcome_signs(instance.y, instance.y.size)
        instance = replace(instance, positive=matching_label(labels, positive))
    if quantile is not None:
        note = f"Quantile {quantile}: each positive row is weighted by 2 * {quantile}, and each "
        instance = replace(
            instance,
            weights=quantile_weights(instance.y, quantile, instance.weights, instance.positive),
            origin=replace(instance.origin, quantile=quantile),
            notes=(*instance.notes, f"{note}negative row by 2 * (1 - {quantile})."),
        )
    return instance


def file_of(data: Any) -> Path | None:
    """Return the file that some data are in, if they are given by a path."""
    return Path(data).expanduser().resolve() if isinstance(data, str | os.PathLike) else None


def read_data(data: Any, layout: Layout | None = None, **layout_fields: Any) -> Any:
    """Return a dict of arrays for an instance file, and a `Table` for anything else."""
    layout = replace(layout or Layout(), **layout_fields)
    is_path = isinstance(data, str | os.PathLike)
    if is_path and Path(data).suffix.lower() == ".npz":
        return _read_arrays(data)
    from milp_score.io import readers  # only a table loads pandas

    return readers.read_table(data, layout) if is_path else readers.frame_table(data, layout)


def _names(given: Sequence[str] | None) -> tuple[str, ...]:
    """Accept one name, or None, in place of a list of names."""
    names = [given] if isinstance(given, str) else given
    return () if names is None else tuple(dict.fromkeys(map(str, names)))


def write_instance(
    path: FilePath,
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    sparsity: int | None = None,
    intercept: bool | None = None,
    feature_names: Sequence[str] | None = None,
    beta_true: Any = None,
) -> None:
    """Write an instance that `read_instance` and every command read."""
    if Path(path).suffix.lower() != ".npz":
        raise InputError(f"An instance is an .npz file, but the name is {path}; end it in .npz.")
    if feature_names is None and hasattr(X, "columns"):
        feature_names = [str(name) for name in X.columns]
    given = X, y, weights, sparsity, intercept, feature_names, beta_true, VERSION
    arrays: Any = {k: _plain(k, v) for k, v in zip(_KEYS, given, strict=True) if v is not None}
    with atomic(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)


def _read_arrays(path: FilePath) -> dict[str, Array]:
    """Return the arrays of an `.npz` file that an instance can have. Pickles are refused."""
    with reading(path, "an .npz instance") as source, np.load(source, allow_pickle=False) as stored:
        _require(stored, "X", path)
        try:
            return {key: np.asarray(stored[key]) for key in _KEYS if key in stored}
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise InputError(
                f"An array in {path} is pickled, and loading a pickle can run code; save it as "
                "numbers or text."
            ) from None


def _array_instance(arrays: dict[str, Any], path: Any, weights: Any, intercept: Any) -> Instance:
    """Check the named arrays of a file, as far as `solve` would not. Arguments override them."""
    if (version := _whole(arrays, "version", path)) is not None:
        check_version(path, "an instance", version, VERSION)
    _require(arrays, "y", path)
    X, y = arrays["X"], arrays["y"]
    columns = X.shape[1] if X.ndim > 1 else 1
    names = arrays.get("feature_names", np.char.add("x", np.arange(columns).astype(str)))
    return Instance(
        X,
        y.astype(str) if y.dtype.kind == "S" else y,
        tuple(names.astype(str).ravel().tolist()),
        weights=arrays.get("weights") if weights is None else weights,
        sparsity=_whole(arrays, "sparsity", path),
        intercept=bool(_whole(arrays, "intercept", path)) if intercept is None else intercept,
        beta_true=arrays.get("beta_true"),
    )


def _plain(key: str, value: Any) -> Array:
    array = np.asarray(value)
    if array.dtype.hasobject:
        array = np.array(array.tolist())
    if array.dtype.hasobject:
        raise InputError(f"`{key}` holds Python objects; convert it to numbers or text.")
    return array


def _whole(arrays: dict[str, Array], key: str, path: FilePath) -> int | None:
    if key not in arrays:
        return None
    value = arrays[key]
    if value.size != 1 or value.dtype.kind not in "biuf" or not float(value.item()).is_integer():
        raise InputError(f"{key!r} in {path} is {value.tolist()!r:.40}; store one whole number.")
    return int(value.item())


def _require(arrays: dict[str, Array], key: str, path: FilePath) -> None:
    if key not in arrays:
        raise InputError(
            f"{path} has no array named {key!r} (it has {', '.join([*arrays][:10]) or 'none'}); "
            "save it with np.savez(path, X=X, y=y)."
        )
