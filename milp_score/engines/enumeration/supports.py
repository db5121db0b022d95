"""Walk through all supports of one size, in pieces, and visit those that the screen leaves open."""

import bisect
import math
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from milp_score.base import Integers
from milp_score.engines.enumeration.checkpoint import ResumeState, State
from milp_score.engines.enumeration.screen import screen_supports
from milp_score.engines.enumeration.screen_data import Screen
from milp_score.model import can_close
from milp_score.runtime import PIECE_OVERHEAD, Pipeline, Shared, Steps, Workers, is_dropped

Support = tuple[int, ...]  # ascending indices into `Specification.groups`

# Searches one support for a fit under a limit, within a budget. Returns whether it has shown that
# there is none, and its work.
Trial = Callable[[Support, int, int], tuple[bool, int]]

_BUDGET = 5_000_000
_TRIAL_BUDGETS = 5
_RUN_WORK = 30_000


class _Screened(NamedTuple):
    tested: int  # how many of the piece's ranks, from the first on
    unrefuted: list[Support]
    work: int


def over_supports(
    screen: Screen,
    size: int,
    limit: Callable[[], int],
    visit: Callable[[Support], Steps],
    workers: Workers,
    tally: Callable[[int], None],
    state: ResumeState | None,
    trial: Shared | None = None,
) -> Steps:
    """Visit every support of `size` groups that may hold a fit with under `limit()` half-counts.

    `limit` may fall during the walk, but not rise. `tally` hears how many more supports are done.
    Only ranges of ranks are stored, so memory does not grow with the number of supports.
    On a cluster, a `Trial` lets each worker finish whole supports that are too small to divide.
    """
    groups = len(screen.order)
    waiting, taken = [range(math.comb(groups, size))], deque[range]()
    unvisited = deque[Support]()

    def snapshot() -> State:
        return {
            "ranks": np.array([(hex(r.start), hex(r.stop)) for r in (*waiting, *taken)], dtype=str),
            "unvisited": np.array(unvisited, np.int64),
            "limit": np.array(limit()),
        }

    if state is not None:
        saved = state.saved(key := f"supports-{size}")
        if saved is not None and limit() <= saved["limit"]:
            waiting[:] = [range(int(a, 16), int(b, 16)) for a, b in saved["ranks"].tolist()]
            unvisited += map(tuple, saved["unvisited"].tolist())
            tally(math.comb(groups, size) - sum(r.stop - r.start for r in waiting) - len(unvisited))
        state.track(key, snapshot)

    length = 4096
    with Pipeline[_Screened](workers) as pipeline:
        while (waiting or taken or unvisited) and limit() > 0:
            if unvisited:
                yield from visit(unvisited[0])
                unvisited.popleft()
                tally(1)
                continue
            budget = _BUDGET * workers.patience
            while waiting and pipeline.room > 0:
                ranks = waiting.pop()
                waiting += filter(None, [ranks[length:]])
                taken.append(ranks[:length])
                layout = screen.shared, screen.order, screen.ancestors
                shared = *layout, trial if workers.cores else None
                pipeline.submit(_screen_piece, *shared, size, taken[-1], limit(), 2 * budget)
            tested, unrefuted, work = pipeline.next()
            if rest := taken.popleft()[tested:]:
                waiting.append(rest)
                length = max(1 if workers.cores else 8, tested)
            elif work < budget / 2 and tested >= length:
                length *= 2
            unvisited += unrefuted
            tally(tested - len(unrefuted))
            yield work + PIECE_OVERHEAD


def _screen_piece(
    columns: tuple[Any, Any, Any],
    order: Integers,
    ancestors: Mapping[int, set[int]],
    trial: Trial | None,
    size: int,
    ranks: range,
    limit: int,
    budget: int,
) -> _Screened:
    """Screen the first of these supports, and give those that pass to `trial`, if there is one."""
    cutoff, tested, work = min(limit + 1, 2**61) // 2, 0, 0
    unrefuted: list[Support] = []
    while tested < len(ranks) and work < budget and not unrefuted and not is_dropped():
        first = np.array(_combination(ranks[tested], len(order), size), np.int64)
        count = len(ranks) - tested
        if ancestors:
            run, may_close = _run_of(first.tolist(), len(order), ancestors)
            count, work = min(count, run), work + _RUN_WORK
            if not may_close:
                tested += count
                continue
        count, passed, spent = screen_supports(*columns, first, count, cutoff, budget - work)
        work += spent
        for place, chosen in enumerate(passed):
            if ancestors and not can_close(chosen.tolist(), size, ancestors):
                continue
            support, refuted = tuple(sorted(order[chosen].tolist())), False
            if trial is not None:
                if place and work >= budget:
                    return _Screened(_rank(chosen, len(order)) - ranks.start, unrefuted, work)
                refuted, spent = trial(support, limit, _TRIAL_BUDGETS * budget)
                work += spent
            if not refuted:
                unrefuted.append(support)
        tested += count
    return _Screened(tested, unrefuted, work)


def _run_of(first: list[int], groups: int, ancestors: Mapping[int, set[int]]) -> tuple[int, bool]:
    """Count some supports that begin like `first`; say if any of them may meet the hierarchy."""
    size = len(first)
    dead = next((k for k in range(1, size) if not can_close(first[:k], size, ancestors)), None)
    shared = first[: dead or size - 1]
    last = [*shared, *range(groups - size + len(shared), groups)]
    return _rank(np.array(last), groups) - _rank(np.array(first), groups) + 1, dead is None


def _rank(chosen: Integers, groups: int) -> int:
    """Invert `_combination`."""
    size = len(chosen)
    later = sum(math.comb(groups - 1 - g, size - k) for k, g in enumerate(chosen.tolist()))
    return math.comb(groups, size) - 1 - later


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
