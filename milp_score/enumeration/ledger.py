"""Where searches leave the state that lets another process carry on from them."""

import copy
import hashlib
from collections.abc import Callable

from milp_score.arrays import Array

State = dict[str, Array]


class Ledger:
    """States by key. A key is derived from the search's input, so a state fits whoever asks for it.

    `snapshot` is consistent whenever the searches are paused between two steps.
    """

    def __init__(self, saved: dict[str, State] | None = None) -> None:
        self._saved = dict(saved or {})
        self._live: dict[str, Callable[[], State]] = {}
        self._prefix = ""

    def section(self, name: str) -> "Ledger":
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
