"""Splice the logs of a search's pieces into one depth-first account of its tree."""

from dataclasses import dataclass, field

import numpy as np

from milp_score.base import Floats, Integers
from milp_score.geometry import Relations


@dataclass(eq=False)
class Part:
    """The records of one open node's subtree: some written, the rest owed by `following`."""

    records: Integers | None = None
    following: list["Part"] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Lemma:
    """Wherever the `fence` rows are right, the errors among `members` count at least `floor`.

    With neither, it is about all rows. `records` is a tree of boxes in a frame with these `axes`
    and `relations`, or of conflicts where there are no axes.
    """

    members: Integers
    fence: Integers
    floor: int
    axes: Floats | None
    relations: Relations | None
    records: Integers


def splice(parts: list[Part], log: Integers, left_open: int) -> list[Part]:
    """Hand a piece's log to the parts that it took, and return those of the nodes it left open.

    A piece works from its last root down, so only the last root that it began can be unfinished.
    """
    starts = log[1 : 1 + len(parts)].tolist()
    untouched = starts.count(-1)
    stop = int(log[0])
    for part, start in zip(parts[untouched:], starts[untouched:], strict=True):
        part.records, stop = log[start:stop].copy(), start
    fresh = [Part() for _ in range(left_open - untouched)]
    if fresh:
        parts[untouched].following = fresh
    return parts[:untouched] + fresh


def joined(roots: list[Part]) -> Integers:
    """Return the records of a finished search."""
    stack, records = list(roots), [np.zeros(0, np.int64)]
    while stack:
        part = stack.pop()
        if part.records is not None:
            records.append(part.records)
        stack += part.following
    return np.concatenate(records)
