"""Instances as named arrays, in NumPy's `.npz` format."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from milp_score.base import Array, FilePath, InputError, atomic, check_version, reading
from milp_score.io.instance import Instance

VERSION = 1
_KEYS = ("X", "y", "weights", "sparsity", "intercept", "feature_names", "beta_true", "version")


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
    arrays: dict[str, Any] = {
        key: _plain(key, value)
        for key, value in zip(_KEYS, given, strict=True)
        if value is not None
    }
    with atomic(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)


def read_arrays(path: FilePath) -> dict[str, Array]:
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


def instance_of(arrays: Mapping[str, Array], path: FilePath) -> Instance:
    """Check the named arrays of a file, as far as `solve` would not."""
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
        weights=arrays.get("weights"),
        sparsity=_whole(arrays, "sparsity", path),
        intercept=bool(_whole(arrays, "intercept", path)),
        beta_true=arrays.get("beta_true"),
    )


def _plain(key: str, value: Any) -> Array:
    array = np.asarray(value)
    if array.dtype.hasobject:
        array = np.array(array.tolist())
    if array.dtype.hasobject:
        raise InputError(f"`{key}` holds Python objects; convert it to numbers or text.")
    return array


def _whole(arrays: Mapping[str, Array], key: str, path: FilePath) -> int | None:
    if key not in arrays:
        return None
    value = arrays[key]
    if value.size != 1 or value.dtype.kind not in "biuf" or not float(value.item()).is_integer():
        raise InputError(f"{key!r} in {path} is {value.tolist()!r:.40}; store one whole number.")
    return int(value.item())


def _require(arrays: Mapping[str, Array], key: str, path: FilePath) -> None:
    if key not in arrays:
        raise InputError(
            f"{path} has no array named {key!r} (it has {', '.join([*arrays][:10]) or 'none'}); "
            "save it with np.savez(path, X=X, y=y)."
        )
