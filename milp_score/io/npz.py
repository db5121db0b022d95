"""Instances as named arrays, in NumPy's `.npz` format."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from milp_score.arrays import Array
from milp_score.errors import InputError, check_version
from milp_score.io.files import MAX_FILE_BYTES, FilePath, atomic, reading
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
    with reading(path, "an .npz instance") as source:
        with zipfile.ZipFile(source) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_FILE_BYTES >> 30} GiB; use less.")
        with np.load(source, allow_pickle=False) as stored:
            if "X" not in stored:
                raise InputError(_lacks(path, "X", stored.files))
            return {key: _unpickled(stored, key, path) for key in _KEYS if key in stored}


def instance_of(arrays: Mapping[str, Array], path: FilePath) -> Instance:
    """Check the named arrays of a file, as far as `solve` would not."""
    if (version := _whole(arrays, "version", path)) is not None:
        check_version(path, "an instance", version, VERSION)
    for key in ("X", "y"):
        if key not in arrays:
            raise InputError(_lacks(path, key, list(arrays)))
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


def _unpickled(stored: Any, key: str, path: FilePath) -> Array:
    try:
        return np.asarray(stored[key])
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            f"{key!r} in {path} is pickled, and loading a pickle can run code; save it as an "
            "array of numbers or text."
        ) from None


def _whole(arrays: Mapping[str, Array], key: str, path: FilePath) -> int | None:
    if key not in arrays:
        return None
    value = arrays[key]
    if value.size != 1 or value.dtype.kind not in "biuf" or not float(value.item()).is_integer():
        raise InputError(f"{key!r} in {path} is {value.tolist()!r:.40}; store one whole number.")
    return int(value.item())


def _lacks(path: FilePath, key: str, present: Sequence[str]) -> str:
    return (
        f"{path} has no array named {key!r} (it has {', '.join(present[:10]) or 'none'}); "
        "save it with np.savez(path, X=X, y=y)."
    )
