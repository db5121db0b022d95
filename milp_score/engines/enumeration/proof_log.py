"""The log in which a piece writes its part of a proof, in the order that it visits nodes.

Entry 0 is the used length, and entry 1 + k is where the records of the piece's root k begin, or
-1. An empty log records nothing.
"""

import numpy as np

from milp_score.base import Integers, kernel, subroutine

# The first entry of a box's record. docs/proof-format.md defines what follows each.
BY_WRONG_ROWS, BY_FLOOR, BY_CONFLICTS, BY_SWEEP = range(4)


@kernel
def new_log(roots: int, recording: bool) -> Integers:
    log = np.empty(2 * roots + 1024 if recording else 0, np.int64)
    if recording:
        log[0] = 1 + roots
        for k in range(roots):
            log[1 + k] = -1
    return log


@kernel
def reserve(log: Integers, entries: int) -> Integers:
    """Return the log with room for this many more entries."""
    if len(log) == 0 or log[0] + entries <= len(log):
        return log
    grown = np.empty(2 * (log[0] + entries), np.int64)
    for k in range(log[0]):
        grown[k] = log[k]
    return grown


@subroutine
def write(log: Integers, entry: int | np.int64) -> None:
    if len(log):
        log[log[0]] = entry
        log[0] += 1


@subroutine
def write_packed(log: Integers, number: int, position: int, bits: int) -> None:
    """Write the next number of a list, with as many to an entry as fit, lowest first."""
    slot = position % (63 // bits)
    if slot == 0:
        write(log, 0)
    log[log[0] - 1] |= number << (slot * bits)


@subroutine
def note_root(log: Integers, place: int, roots: int) -> None:
    """Call on popping a node: the first to be popped from a root's place is that root."""
    if len(log) and place < roots and log[1 + place] < 0:
        log[1 + place] = log[0]
