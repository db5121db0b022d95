"""The one clock of a fit or an analysis."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from milp_score.base.errors import is_interrupt, uninterrupted
from milp_score.base.jit import compile_clock

_WORTH_KEEPING = 1.0  # seconds; in a loop of shorter fits, Ctrl-C should rather end the loop


class OutOfTime(Exception):
    """Unwinds a search at its time limit. What it has found is kept elsewhere by then."""


class Deadline:
    """A time limit that leaves out compiling, and the reason if the work under it was stopped."""

    def __init__(self, limit: float | None = None) -> None:
        self.limit = limit or math.inf
        self.interrupted = self.timed_out = False
        self._started, self._compiled = time.perf_counter(), compile_clock.seconds()

    @property
    def seconds_compiling(self) -> float:
        return compile_clock.seconds() - self._compiled

    @property
    def seconds(self) -> float:
        return max(0.0, time.perf_counter() - self._started - self.seconds_compiling)

    @property
    def left(self) -> float:
        return self.limit - self.seconds

    def check(self) -> None:
        if self.left <= 0:
            raise OutOfTime

    def finishing(self) -> AbstractContextManager[None]:
        """Let a block hand over the answer of a long search in spite of one Ctrl-C."""
        if self.seconds < _WORTH_KEEPING:
            return nullcontext()
        return uninterrupted(lambda: setattr(self, "interrupted", True))

    @contextmanager
    def catching(self) -> Iterator[None]:
        """End a block quietly at the time limit or on Ctrl-C, and note which it was."""
        try:
            yield
        except OutOfTime:
            self.timed_out = True
        except (KeyboardInterrupt, SystemError) as error:
            if not is_interrupt(error):
                raise
            self.interrupted = True
