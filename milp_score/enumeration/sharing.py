"""Interleave searches by the work that they report, never by the clock, so that runs repeat."""

from collections.abc import Callable
from dataclasses import dataclass

from milp_score.enumeration.goal import Steps


@dataclass
class Task:
    """A search and its current share of the work. With share 0 it runs only when it is left alone.

    `used` is its work divided by its share; a positive start delays it.
    """

    steps: Steps
    share: Callable[[], float]
    used: float = 0.0
    ended: bool = False


def share_work(tasks: list[Task], finished: Callable[[], bool], piece: float = 1e6) -> Steps:
    """Advance the task that is furthest behind its share, until `finished` or all have ended."""
    tasks = list(tasks)
    while tasks and not finished():
        shares = [task.share() for task in tasks]
        turns = [
            task.used + piece / share if share else float("inf")
            for task, share in zip(tasks, shares, strict=True)
        ]
        index = turns.index(min(turns))
        task = tasks[index]
        work = next(task.steps, None)
        if work is None:
            tasks.pop(index).ended = True
            continue
        for idle, share in zip(tasks, shares, strict=True):
            if not share:  # it must not save up a share for later
                idle.used = max(idle.used, task.used)
        task.used += work / (shares[index] or 1.0)
        yield work
