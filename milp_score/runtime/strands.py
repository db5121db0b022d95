"""Interleave searches by the work that they report, never by the clock, so that runs repeat."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

# A search that pauses after each piece, yielding the work done, in nominal nanoseconds.
Steps = Iterator[int]
_TYPICAL_STEP = 1e6


@dataclass
class Strand:
    """A search and its current share of the work. With share 0 it runs only when it is left alone.

    `used` is its work divided by its share; a positive start delays it.
    """

    steps: Steps
    share: Callable[[], float]
    used: float = 0.0
    ended: bool = False


def interleave(strands: list[Strand], finished: Callable[[], bool]) -> Steps:
    """Advance the strand that is furthest behind its share, until `finished` or all have ended."""
    strands = list(strands)
    while strands and not finished():
        shares = [strand.share() for strand in strands]
        pairs = zip(strands, shares, strict=True)
        turns = [each.used + _TYPICAL_STEP / share if share else math.inf for each, share in pairs]
        index = turns.index(min(turns))
        strand = strands[index]
        work = next(strand.steps, None)
        if work is None:
            strands.pop(index).ended = True
            continue
        for place, share in enumerate(shares):
            if not share:  # an idle strand must not save up a share for later
                strands[place].used = max(strands[place].used, strand.used)
        strand.used += work / (shares[index] or 1.0)
        yield work
