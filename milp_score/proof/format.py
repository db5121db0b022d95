"""A proof file, and a cursor over its numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from milp_score.base import (
    Array,
    FilePath,
    Floats,
    InputError,
    Integers,
    read_archive,
    reading,
    write_archive,
)
from milp_score.model import (
    MAX_ROWS,
    Problem,
    Specification,
    column_sums,
    model_document,
    model_specification,
    tie_width,
)

VERSION = 2
# The kinds of lemma. Any positive number is the rank of a tree of boxes.
BY_CONFLICTS_ALONE, BY_PAIRS, BY_SUM = 0, -1, -2
_PLAIN = ("coefficients", "errors", "bound", "ending", "flags")


class ProofRejected(ValueError):
    """A proof does not establish its claim. The message names the first step that fails."""


class Stamp(NamedTuple):
    """What tells the proof's data from others."""

    rows: int
    sums: Floats
    scales: Floats  # that made each column whole, or 0 for a computed one
    remainders: Array  # of the counts on division by 4, if the weights had to be rounded


def stamp_of(problem: Problem) -> Stamp:
    counts = problem.counts if tie_width(problem) else problem.counts[:0]
    scales = problem.whole.scales * ~problem.whole.computed
    return Stamp(len(problem.X), column_sums(problem), scales, (counts % 4).astype(np.int8))


@dataclass(frozen=True, eq=False)
class Proof:
    """The claim that `coefficients` make `errors`, and that no admissible fit beats `bound`."""

    data: "Stamp | str"  # version 1 has a digest, and records that today's checker cannot use
    spec: Specification
    coefficients: Floats
    errors: int  # in half-counts, like the bound
    bound: int
    ending: str  # the status of the run, which is not part of the claim
    integers: Integers
    reals: Floats
    flags: Mapping[str, Any] = field(default_factory=dict)  # how the command read the data


def write_proof(path: FilePath, proof: Proof) -> None:
    header = {key: getattr(proof, key) for key in _PLAIN} | {"model": model_document(proof.spec)}
    assert isinstance(proof.data, Stamp)
    arrays = {"integers": proof.integers, "reals": proof.reals, **proof.data._asdict()}
    write_archive(path, "proof", VERSION, header | {"rows": arrays.pop("rows")}, arrays)


def read_proof(path: FilePath) -> Proof:
    """Read a proof and check its types, but none of its claims."""
    with reading(path, "a proof") as source:
        try:
            return _proof(*read_archive(source, "proof", VERSION))
        except KeyError as error:
            raise ValueError(f"it has no {error}") from None


def _proof(header: dict[str, Any], arrays: dict[str, Array]) -> Proof:
    try:
        spec = model_specification(header["model"])
    except InputError:  # its remedy would be one for the arguments of `solve`
        raise ValueError("its model is not valid") from None
    integers, reals = arrays["integers"], arrays["reals"]
    if (integers.dtype, integers.ndim, reals.dtype, reals.ndim) != ("int64", 1, "float64", 1):
        raise ValueError("its arrays are of the wrong type")
    errors, bound = header["errors"], header["bound"]
    if not all(type(count) is int and 0 <= count < 2**60 for count in (errors, bound)):
        raise ValueError("its errors and bound must be whole numbers")
    coefficients = np.array(header["coefficients"], dtype=float).reshape(spec.size)
    if not (np.isfinite(reals).all() and np.isfinite(coefficients).all()):
        raise ValueError("it holds numbers that are not finite")
    data = str(header["data"]) if header["version"] == 1 else _stamp(header, arrays, spec)
    claim = data, spec, coefficients, errors, bound, str(header["ending"])
    return Proof(*claim, integers, reals, dict(header["flags"]))


def _stamp(header: dict[str, Any], arrays: dict[str, Array], spec: Specification) -> Stamp:
    stamp, p = Stamp(header["rows"], *(arrays[name] for name in Stamp._fields[1:])), len(spec.names)
    kinds = [(array.shape[: 2 - k], array.ndim, array.dtype) for k, array in enumerate(stamp[1:])]
    expected = [((3, p + 2), 2, "float64"), ((p + 1,), 1, "float64"), ((), 1, "int8")]
    if kinds != expected or not (type(stamp.rows) is int and 0 < stamp.rows <= MAX_ROWS):
        raise ValueError("its description of the data is not valid")
    return stamp


class Cursor:
    """Reads an array from front to back, and never past its end."""

    def __init__(self, values: Array) -> None:
        self._values, self._position = values, 0

    @property
    def at_end(self) -> bool:
        return self._position == len(self._values)

    def take(self, count: int) -> Array:
        if not 0 <= count <= len(self._values) - self._position:
            raise ProofRejected("the proof ends before it has covered everything")
        self._position += count
        return self._values[self._position - count : self._position]

    def one(self) -> int:
        return int(self.take(1)[0])

    def run(self) -> Array:
        """Read a length, then that many values."""
        return self.take(self.one())

    def indices(self, limit: int, what: str) -> Integers:
        """Read a run of distinct numbers below `limit`."""
        values = self.run()
        distinct = set(values[: limit + 1].tolist())
        if len(distinct) < len(values) or not all(0 <= value < limit for value in distinct):
            raise ProofRejected(f"the proof names {what} that do not exist, or names one twice")
        return values
