"""Walk through all supports of one size, in pieces, and visit those that the screen leaves open."""

import bisect
import math
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from milp_score.enumeration.goal import Steps
from milp_score.enumeration.ledger import Ledger, State
from milp_score.enumeration.rounded import Screen
from milp_score.enumeration.screen import screen_supports
from milp_score.enumeration.workers import PIECE_OVERHEAD, Pipeline, Workers

Support = tuple[int, ...]  # ascending indices into `Specification.groups`

_BUDGET = 5_000_000


def over_supports(
    screen: Screen,
    size: int,
    limit: Callable[[], int],
    visit: Callable[[Support], Steps],
    workers: Workers,
    tally: Callable[[int], None],
    ledger: Ledger | None,
) -> Steps:
    """Visit every support of `size` groups that may hold a fit with under `limit()` half-counts.

    `limit` may fall during the walk, but not rise. `tally` hears how many more supports are done.
    Only ranges of ranks are stored, so memory does not grow with the number of supports.
    """
    groups, budget = len(screen.order), _BUDGET * workers.patience
    waiting, taken = [range(math.comb(groups, size))], deque[range]()
    unvisited = deque[Support]()

    def state() -> State:
        return {
            "ranks": np.array([(hex(r.start), hex(r.stop)) for r in (*waiting, *taken)], dtype=str),
            "unvisited": np.array(unvisited, np.int64),
            "limit": np.array(limit()),
        }

    if ledger is not None:
        saved = ledger.saved(key := f"supports-{size}")
        if saved is not None and limit() <= saved["limit"]:
            waiting[:] = [range(int(a, 16), int(b, 16)) for a, b in saved["ranks"].tolist()]
            unvisited += map(tuple, saved["unvisited"].tolist())
            tally(math.comb(groups, size) - sum(r.stop - r.start for r in waiting) - len(unvisited))
        ledger.track(key, state)

    pipeline: Pipeline[Any] = Pipeline(workers)
    length = 4096
    while (waiting or taken or unvisited) and limit() > 0:
        if unvisited:
            yield from visit(unvisited[0])
            unvisited.popleft()
            tally(1)
            continue
        while waiting and pipeline.room > 0:
            ranks = waiting.pop()
            waiting += filter(None, [ranks[length:]])
            taken.append(ranks[:length])
            first = _combination(ranks.start, groups, size)
            cutoff = min(limit() + 1, 2**61) // 2
            pipeline.submit(_screen_piece, screen.shared, first, len(taken[-1]), cutoff, 2 * budget)
        tested, unrefuted, work = pipeline.next()
        if rest := taken.popleft()[tested:]:
            waiting.append(rest)
            length = max(8, tested)
        elif work < budget / 2 and tested >= length:
            length *= 2
        unvisited += (tuple(sorted(screen.order[chosen].tolist())) for chosen in unrefuted)
        tally(tested - len(unrefuted))
        yield work + PIECE_OVERHEAD


def _screen_piece(shared: tuple[Any, ...], first: list[int], *arguments: Any) -> Any:
    return screen_supports(*shared, np.array(first, np.int64), *arguments)


def _combination(rank: int, groups: int, size: int) -> list[int]:
    """Return the combination with this lexicographic rank."""
    later, chosen = math.comb(groups, size) - 1 - rank, []
    for k in range(size, 0, -1):
        beyond = bisect.bisect_right(range(groups), later, key=partial(_choose, k)) - 1
        later -= math.comb(beyond, k)
        chosen.append(groups - 1 - beyond)
    return chosen


def _choose(k: int, items: int) -> int:
    return math.comb(items, k)
