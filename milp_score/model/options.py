"""How to solve, as opposed to what."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from milp_score.base import InputError
from milp_score.model.specification import whole_number


@dataclass(frozen=True)
class Progress:
    """A report on a running search, in the units of the weights."""

    stage: str  # "compiling", "heuristic", "enumerate" or "milp"
    errors: float
    lower_bound: float
    seconds: float
    share_done: float | None = None  # of the supports, in a sparse search
    seconds_left: float | None = None  # a forecast
    message: str | None = None  # something to show once, such as "a proof is out of reach"


@dataclass(frozen=True)
class Options:
    """The arguments of `solve` that choose and limit the search."""

    method: str = "auto"
    time_limit: float | None = 300
    n_jobs: int = -1
    seed: int = 0
    progress: Callable[[Progress], None] | None = None
    proof: str | os.PathLike[str] | None = None
    checkpoint: str | os.PathLike[str] | None = None
    client: Any = None  # a `distributed.Client`

    def __post_init__(self) -> None:
        limit = self.time_limit
        if limit is not None and not (isinstance(limit, Real) and limit > 0):
            raise InputError(f"`time_limit` is {limit!r}; give positive seconds, or None.")
        if not isinstance(self.n_jobs, Integral) or self.n_jobs == 0:
            raise InputError(
                f"`n_jobs` is {self.n_jobs!r}; give a number of threads, or -1 for all."
            )
        whole_number(self.seed, "seed", minimum=0)
        if self.progress is not None and not callable(self.progress):
            raise InputError(f"`progress` is {self.progress!r}; pass a function, such as print.")
        if self.client is not None and not hasattr(self.client, "nthreads"):
            raise InputError(f"`client` is {self.client!r}; pass a `distributed.Client`.")
        for name, path in (("proof", self.proof), ("checkpoint", self.checkpoint)):
            if not isinstance(path, str | os.PathLike | None):
                raise InputError(f"`{name}` is {path!r}; give the path of a file.")
        paths = [path for path in (self.proof, self.checkpoint) if path is not None]
        if len(set(map(os.path.realpath, paths))) < len(paths):
            raise InputError("`proof` and `checkpoint` are the same file; name two.")

    @property
    def threads(self) -> int:
        """`n_jobs` as a count; negative values count back from all cores, as in joblib."""
        if self.n_jobs > 0:
            return int(self.n_jobs)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return max(1, (cores or 1) + 1 + int(self.n_jobs))
