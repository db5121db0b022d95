"""Interleave searches by the work that they report, never by the clock, so that runs repeat."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from milp_score.enumeration.goal import Steps

_TYPICAL_STEP = 1e6


@dataclass
class Task:
    """A search and its current share of the work. With share 0 it runs only when it is left alone.

    `used` is its work divided by its share; a positive start delays it.
    """

    steps: Steps
    share: Callable[[], float]
    used: float = 0.0
    ended: bool = False


def share_work(tasks: list[Task], finished: Callable[[], bool]) -> Steps:
    """Advance the task that is furthest behind its share, until `finished` or all have ended."""
    tasks = list(tasks)
    while tasks and not finished():
        shares = [task.share() for task in tasks]
        index, soonest = 0, math.inf
        for place, share in enumerate(shares):
            if share and (turn := tasks[place].used + _TYPICAL_STEP / share) < soonest:
                index, soonest = place, turn
        task = tasks[index]
        work = next(task.steps, None)
        if work is None:
            tasks.pop(index).ended = True
            continue
        for place, share in enumerate(shares):
            if not share:  # an idle task must not save up a share for later
                tasks[place].used = max(tasks[place].used, task.used)
        task.used += work / (shares[index] or 1.0)
        yield work
