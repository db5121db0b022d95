"""Save an enumeration as it goes, and carry on from the file."""

import copy
import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from milp_score.base import (
    Array,
    FilePath,
    HalfCounts,
    InputError,
    OutOfTime,
    check_writable,
    plain,
    read_archive,
    reading,
    remove_leftovers,
    write_archive,
)
from milp_score.model import (
    column_sums,
    difference,
    exact_digest,
    last_bytes,
    model_document,
    version_1_digest,
)
from milp_score.runtime import Run

State = dict[str, Array]
VERSION = 2
SAVE_SECONDS = 10.0
_SNAPSHOT_SECONDS = 0.5
_RESTARTED = (
    "The data differ slightly from the checkpoint's, so its fit is kept and the proof starts anew.",
    "Version 1 could hold a false bound, so its fit is kept and the proof starts anew.",
)


class ResumeState:
    """States by key. A key is derived from the search's input, so a state fits whoever asks for it.

    `snapshot` is consistent whenever the searches are paused between two steps.
    """

    def __init__(self, saved: dict[str, State] | None = None) -> None:
        self._saved = dict(saved or {})
        self._live: dict[str, Callable[[], State]] = {}
        self._prefix = ""

    def section(self, name: str) -> "ResumeState":
        """Return a view whose keys begin with `name`, for a search that runs beside the others."""
        view = copy.copy(self)
        view._prefix += name
        return view

    def saved(self, key: str) -> State | None:
        """Return what an earlier process left under this key."""
        return self._saved.get(self._prefix + key)

    def track(self, key: str, state: Callable[[], State]) -> None:
        """Have snapshots ask `state` for this key from now on."""
        self._live[self._prefix + key] = state

    def forget(self, prefix: str = "") -> None:
        """Drop the states that a larger, finished search has made unnecessary."""
        for states in (self._saved, self._live):
            for key in [key for key in states if key.startswith(self._prefix + prefix)]:
                del states[key]

    def snapshot(self) -> dict[str, State]:
        return self._saved | {key: state() for key, state in self._live.items()}


def fingerprint(*arrays: Array) -> str:
    """Return a short name for the exact contents of some arrays."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()[:32]


class Checkpoint:
    """The file of one run. Creating it resumes from what is there."""

    def __init__(self, path: FilePath, run: Run) -> None:
        self.path, self.run = path, run
        self.state = ResumeState()
        problem, spec = run.problem, run.problem.spec
        self._stamp = {"sums": column_sums(problem), "last_bytes": last_bytes(problem)}
        self._identity = {
            "data": exact_digest(problem, np.zeros(0)),
            "rows": len(problem.X),
            "model": plain(model_document(spec)),
        }
        self.resumed = False  # whether it continues a proof, whose records are then lost
        if check_writable(path).exists():
            self._resume()
        remove_leftovers(path)
        self._states = self.state.snapshot()
        self._next_snapshot = self._next_save = time.monotonic()

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Save however the search ends.

        Ctrl-C can strike while its state is half updated, so only then is an older snapshot used.
        """
        try:
            yield
            self._take_snapshot()
        except OutOfTime:
            self._take_snapshot()
            raise
        finally:
            self._save()

    def tick(self) -> None:
        """Call between two steps of the search, when its state is whole."""
        if time.monotonic() >= self._next_snapshot:
            self._take_snapshot()
        if time.monotonic() >= self._next_save:
            self._save()

    def _take_snapshot(self) -> None:
        self._states = self.state.snapshot()
        self._next_snapshot = time.monotonic() + _SNAPSHOT_SECONDS

    def _save(self) -> None:
        """Write the last snapshot. A failure leaves the older file, and the search goes on."""
        arrays = {
            f"{key}/{name}": array
            for key, state in self._states.items()
            for name, array in state.items()
        }
        arrays |= {
            "best": self.run.incumbent,
            "bound": np.array(self.run.dual_bound, np.int64),
        } | self._stamp
        header = {**self._identity, "contents": _digest(arrays)}
        try:
            write_archive(self.path, "checkpoint", VERSION, header, arrays)
        except InputError as error:
            self.run.note(f"{error} The search goes on, and any earlier checkpoint is kept.")
        self._next_save = time.monotonic() + SAVE_SECONDS

    def _resume(self) -> None:
        with reading(self.path, "a checkpoint") as source:
            header, arrays = read_archive(source, "checkpoint", VERSION)
            # A lost or edited array would pass for work that is done.
            if header["contents"] != _digest(arrays):
                raise ValueError("its contents have changed since it was saved")
            best, bound = arrays.pop("best"), int(arrays.pop("bound"))
            self.resumed = self._matches(header, arrays)
            states: dict[str, State] = {}
            for name, array in arrays.items():
                key, field = name.split("/")
                states.setdefault(key, {})[field] = array
        self.run.offer(best)
        self.run.note(f"Resumed from the checkpoint {self.path}.")
        if self.resumed:
            self.state = ResumeState(states)
            self.run.raise_bound(HalfCounts(bound), "enumerate")
        else:
            self.run.note(_RESTARTED[header["version"] == 1])

    def _matches(self, header: dict[str, Any], arrays: dict[str, Array]) -> bool:
        """Refuse the file of another run, and say whether its bounds hold for these very data."""
        problem, is_old = self.run.problem, header["version"] == 1
        other = "other columns or options" if header["model"] != self._identity["model"] else None
        if is_old and header["data"] != version_1_digest(problem):
            other = "other data"
        elif not is_old and arrays["sums"].shape[1] == len(problem.spec.names) + 2:
            found = difference(problem, header["rows"], arrays.pop("sums"), problem.spec.names)
            other = f"other data ({found})" if found else other
        if other:
            raise InputError(
                f"The checkpoint {self.path} belongs to a run with {other}, and is left as it is; "
                "repeat that run's command, or name another file."
            )
        return not is_old and header["data"] == exact_digest(problem, arrays.pop("last_bytes"))


def _digest(arrays: dict[str, Array]) -> str:
    names = sorted(arrays)
    return fingerprint(np.array(names), *(arrays[name] for name in names))
