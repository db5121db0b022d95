"""The open nodes of a tree search, handed out in pieces, and the closed ones' records."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from milp_score.base import Array, Floats, Integers
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.runtime import PIECE_OVERHEAD, Pipeline, Steps, Workers

_FIRST_BUDGET, _LAST_BUDGET = 1_000_000, 10_000_000
_MAX_TAKEN = 512
_UNSHARED_WORK = 5_000_000  # a shorter search is not worth cutting into small pieces
_MAX_RECORDS = 2**27


class PieceResult(NamedTuple):
    """What a piece returns."""

    open_nodes: Array
    least: int  # the cutoff that it was given, unless `direction` beats that
    direction: Floats
    undecided: int  # the least bound of a node that rounding left open
    work: int
    log: Integers
    stuck: int  # why the last open node needs help, if it does


@dataclass(eq=False)
class Part:
    """The records of one open node's subtree: some written, the rest owed by `following`."""

    records: Integers | None = None
    following: list["Part"] = field(default_factory=list)


class Frontier:
    """Every direction outside the open nodes has a count of at least the incumbent's bound.

    `solution` turns a direction that a piece has found into what the incumbent holds.
    """

    def __init__(
        self, roots: Array, incumbent: Incumbent, solution: Callable[[Floats], Any], recording: bool
    ) -> None:
        self.incumbent, self._solution = incumbent, solution
        self.parts = [Part() for _ in roots] if recording else []
        self._records = 0
        self._empty = roots[:0]
        self._waiting = [roots] if len(roots) else []
        self._waiting_parts = list(self.parts)
        self._taken: deque[tuple[Array, list[Part], int]] = deque()

    def open_nodes(self) -> Array:
        """Return the nodes that wait, then those of the pieces still out."""
        return np.concatenate([self._empty, *self._waiting, *(taken[0] for taken in self._taken)])

    def drive(
        self,
        workers: Workers,
        piece: Callable[[], tuple[Any, ...]],
        settle: Callable[[PieceResult], Steps],
        least_budget: int = 0,
    ) -> Steps:
        """Hand out nodes, the newest first, until none is left.

        `piece()` gives a function and its first arguments; the nodes, the cutoff, the budget and
        whether to record follow. A piece's nodes stay open until its outcome has been settled.
        """
        incumbent, spent = self.incumbent, 0
        with Pipeline[PieceResult](workers) as pipeline:
            while (self._waiting or pipeline) and incumbent.cutoff > 0:
                grown = _FIRST_BUDGET + spent // (8 if workers.cores else 64)
                budget = min(_LAST_BUDGET * workers.patience, grown)
                budget = max(budget, least_budget)
                while self._waiting and pipeline.room > 0:
                    if workers.cores:
                        nodes = self._deal(pipeline.room)
                    else:
                        nodes = self._take(at_least=0 if spent > _UNSHARED_WORK else _MAX_TAKEN)
                    pipeline.submit(*piece(), nodes, self._taken[-1][2], budget, bool(self.parts))
                outcome = pipeline.next()
                _, parts, cutoff = self._taken[0]
                if outcome.least < cutoff:
                    incumbent.offer(self._solution(outcome.direction), outcome.least)
                incumbent.undecided = min(incumbent.undecided, outcome.undecided)
                if outcome.stuck:
                    yield from settle(outcome)
                if len(outcome.open_nodes):
                    self._waiting.append(outcome.open_nodes)
                if self.parts:
                    self._record(parts, outcome)
                self._taken.popleft()
                spent += outcome.work + PIECE_OVERHEAD
                yield outcome.work + PIECE_OVERHEAD

    def _record(self, parts: list[Part], outcome: PieceResult) -> None:
        """Add a piece to the proof, or give the proof up once it outgrows what a file may hold."""
        self._waiting_parts += splice(parts, outcome.log, len(outcome.open_nodes))
        self._records += outcome.log[0]
        if self._records > _MAX_RECORDS:
            self.parts = self._waiting_parts = []

    def _take(self, at_least: int) -> Array:
        """Remove nodes from the top: many when many wait, so that a piece is worth starting."""
        wanted = max(at_least, min(_MAX_TAKEN, 1 + sum(map(len, self._waiting)) // 8))
        runs = []
        while self._waiting and wanted > 0:
            nodes = self._waiting.pop()
            if len(nodes) > wanted:
                self._waiting.append(nodes[:-wanted])
            runs.append(nodes[-wanted:])
            wanted -= len(nodes)
        nodes = runs[0] if len(runs) == 1 else np.concatenate(runs[::-1])
        self._taken.append((nodes, self._waiting_parts[-len(nodes) :], self.incumbent.cutoff))
        del self._waiting_parts[-len(nodes) :]
        return nodes

    def _deal(self, room: int) -> Array:
        """Remove what one piece left open, or every k-th node of it if k pieces lack work.

        The newest nodes are the smallest, so a piece of those alone would not repay its journey.
        """
        nodes = self._waiting.pop()
        parts = self._waiting_parts[-len(nodes) :]
        del self._waiting_parts[-len(nodes) :]
        dealt = np.arange(len(nodes)) % max(1, room - len(self._waiting)) == 0
        if not dealt.all():
            self._waiting.append(nodes[~dealt])
            self._waiting_parts += compress(parts, ~dealt)
        self._taken.append((nodes[dealt], list(compress(parts, dealt)), self.incumbent.cutoff))
        return self._taken[-1][0]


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
