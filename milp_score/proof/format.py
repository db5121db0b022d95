"""A proof file, and a cursor over its numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from milp_score.arrays import Array, Floats, Integers
from milp_score.io.archive import read_archive, write_archive
from milp_score.io.files import FilePath, reading
from milp_score.io.results import model_document, model_specification
from milp_score.specification import Specification

VERSION = 1
_CLAIMS = ("errors", "bound")


class ProofRejected(ValueError):
    """A proof does not establish its claim. The message names the first step that fails."""


@dataclass(frozen=True, eq=False)
class Proof:
    """The claim that `coefficients` make `errors`, and that no admissible fit beats `bound`."""

    data: str  # the digest of the data
    spec: Specification
    labels: tuple[Any, Any]
    coefficients: Floats
    errors: int  # in half-counts, like the bound
    bound: int
    ending: str  # the status of the run, which is not part of the claim
    integers: Integers
    reals: Floats


def write_proof(path: FilePath, proof: Proof) -> None:
    header = {key: getattr(proof, key) for key in ("data", "labels", "errors", "bound", "ending")}
    header |= {"model": model_document(proof.spec), "coefficients": proof.coefficients}
    write_archive(
        path, "proof", VERSION, header, {"integers": proof.integers, "reals": proof.reals}
    )


def read_proof(path: FilePath) -> Proof:
    with reading(path, "a proof") as source:
        header, arrays = read_archive(source, "proof", VERSION)
        spec = model_specification(header["model"])
        integers, reals = arrays["integers"], arrays["reals"]
        if (integers.dtype, integers.ndim, reals.dtype, reals.ndim) != ("int64", 1, "float64", 1):
            raise ValueError("its arrays are of the wrong type")
        if not all(type(header[key]) is int and 0 <= header[key] < 2**60 for key in _CLAIMS):
            raise ValueError("its errors and bound must be whole numbers")
        coefficients = np.array(header["coefficients"], dtype=float).reshape(spec.size)
        if not (np.isfinite(reals).all() and np.isfinite(coefficients).all()):
            raise ValueError("it holds numbers that are not finite")
        negative, positive = header["labels"]
        claim = coefficients, header["errors"], header["bound"], str(header["ending"])
        return Proof(str(header["data"]), spec, (negative, positive), *claim, integers, reals)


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
        in_range = not len(values) or (values.min() >= 0 and values.max() < limit)
        if not in_range or len(np.unique(values)) < len(values):
            raise ProofRejected(f"the proof names {what} that do not exist, or names one twice")
        return values
