"""Run pieces of a search on threads or a Dask cluster, in an order that timing cannot change."""

import time
import warnings
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from weakref import WeakSet

from milp_score.runtime.cluster import Cluster, Lost, is_withdrawn

Value = TypeVar("Value")

PIECE_OVERHEAD = 30_000  # nominal nanoseconds of Python around one piece
# Each piece sees what was learned up to this many pieces before it, however many threads run.
_WINDOW = 32
_POLL_SECONDS = 0.05
# A task costs Dask milliseconds. So only longer pieces are sent, and they grow with the cluster.
_WORTH_SENDING = 0.01  # seconds
_PATIENCE_PER_CORE, _LEAST_PATIENCE = 4, 40
_MOST_PATIENCE = 400  # longer pieces would lose too much work between checkpoints
_PIECES_PER_THREAD = 4
_FADING = 0.9  # pieces grow, so the longest recent one predicts the next better than the mean

_dropped = ContextVar[Callable[[], bool]]("dropped", default=lambda: False)


@dataclass(eq=False)
class Shared:
    """An argument of many pieces, sent to a cluster once."""

    value: Any
    remote: Any = None


@dataclass(eq=False)
class _Piece:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    future: Future[tuple[Any, float]] | None = None
    is_remote: bool = False
    dropped: bool = False

    def run(self) -> tuple[Any, float]:
        values = (a.value if isinstance(a, Shared) else a for a in self.arguments)
        return _timed(self.function, lambda: self.dropped, *values)

    def drop(self) -> None:
        self.dropped = True
        if self.future is not None:
            self.future.cancel()


def _timed(
    function: Callable[..., Any], dropped: Callable[[], bool], *arguments: Any
) -> tuple[Any, float]:
    # A piece may run a search of its own, whose pieces end before it asks again.
    outer, started = _dropped.set(dropped), time.perf_counter()
    try:
        return function(*arguments), time.perf_counter() - started
    finally:
        _dropped.reset(outer)


def is_dropped() -> bool:
    """Say, inside a piece, whether its outcome will never be read, so that it may as well stop."""
    return _dropped.get()()


class Workers(AbstractContextManager["Workers"]):
    """Threads and the workers of a Dask `client`. `poll` is called while waiting for them.

    A lone piece runs in the calling thread if pieces are `short`, so that `poll` need not wait.
    """

    def __init__(
        self, threads: int, poll: Callable[[], None], client: Any = None, short: bool = True
    ) -> None:
        self.poll, self._threads, self._short = poll, threads, short
        self.cluster = None if client is None else Cluster(client)
        self._pool: ThreadPoolExecutor | None = None
        self._out: WeakSet[_Piece] = WeakSet()  # started, and still in some pipeline
        self._shared: WeakSet[Shared] = WeakSet()
        self._warned = False

    def __exit__(self, *_: object) -> None:
        for piece in self._out:
            piece.drop()
        for shared in self._shared:
            shared.remote.release()
            shared.remote = None
        if self._pool is not None:
            self._pool.shutdown(wait=False)

    @property
    def cores(self) -> int:
        """The cluster's threads, or 0 without any."""
        return 0 if self.cluster is None else self.cluster.threads

    @property
    def patience(self) -> int:
        """How many times longer than usual a piece should be."""
        cores = self.cores
        return min(max(_PATIENCE_PER_CORE * cores, _LEAST_PATIENCE), _MOST_PATIENCE) if cores else 1

    def window(self, finished: int) -> int:
        """How many pieces may be out. It starts at one, as early pieces learn the most."""
        if cores := self.cores:
            return min(max(_WINDOW, _PIECES_PER_THREAD * cores), 1 + finished)
        return min(_WINDOW, 1 + finished, 4 + finished // 8)

    def start(self, pieces: deque[_Piece], seconds: float) -> None:
        """Start the pieces that wait, given how long recent ones took."""
        if self._short and self.cluster is None and (self._threads == 1 or len(pieces) == 1):
            return
        # A search with few pieces out would hold up the others if it had to queue.
        cores = self.cores
        urgent = len(pieces) < _PIECES_PER_THREAD * cores
        for piece in pieces:
            if piece.future is None:
                self._out.add(piece)
                if not (cores and seconds >= _WORTH_SENDING and self._send(piece, urgent)):
                    self._start_here(piece)

    def finish(self, piece: _Piece) -> tuple[Any, float]:
        """Return a piece's outcome and seconds. One that the cluster cannot run is run here."""
        if piece.future is None:
            return piece.run()
        failure = None
        while not _settles(piece.future) or (piece.is_remote and _failure(piece.future)):
            if piece.is_remote and (_failure(piece.future) or not self.cores):
                failure = _failure(piece.future) or "it has no workers left"
                piece.future.cancel()
                self._start_here(piece)
            self.poll()
        outcome = piece.future.result()
        if failure and not self._warned:
            self._warned = True
            message = f"The cluster could not run a piece ({failure}), so this machine ran it."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return outcome

    def _start_here(self, piece: _Piece) -> None:
        self._pool = self._pool or ThreadPoolExecutor(min(self._threads, _WINDOW), "milp-score")
        piece.future, piece.is_remote = self._pool.submit(piece.run), False

    def _send(self, piece: _Piece, urgent: bool) -> bool:
        assert self.cluster is not None
        try:
            for argument in piece.arguments:
                if isinstance(argument, Shared) and argument.remote is None:
                    argument.remote = self.cluster.share(argument.value)
                    self._shared.add(argument)
            values = (a.remote if isinstance(a, Shared) else a for a in piece.arguments)
            piece.future = self.cluster.submit(
                _timed, piece.function, is_withdrawn, *values, urgent=urgent
            )
        except Lost:
            return False
        piece.is_remote = True
        return True


def _settles(future: Future[Any]) -> bool:
    """Wait a moment, and say whether the future has ended."""
    with suppress(TimeoutError, CancelledError):
        future.exception(_POLL_SECONDS)
    return future.done()


def _failure(future: Future[Any]) -> str | None:
    if future.cancelled():
        return "it was cancelled"
    error = future.exception() if future.done() else None
    return None if error is None else str(error).rstrip(".") or type(error).__name__


class Pipeline(AbstractContextManager["Pipeline[Value]"], Generic[Value]):
    """Pieces in flight. Outcomes come back in the order of submission, so a run is repeatable.

    Leaving its `with` block drops the pieces that are still out.
    """

    def __init__(self, workers: Workers, window: int = 0) -> None:
        self._workers, self._window = workers, window
        self._pieces: deque[_Piece] = deque()
        self._finished = 0
        self._seconds = 0.0

    def __exit__(self, *_: object) -> None:
        for piece in self._pieces:
            piece.drop()

    def __len__(self) -> int:
        return len(self._pieces)

    @property
    def room(self) -> int:
        """How many more pieces to submit."""
        return (self._window or self._workers.window(self._finished)) - len(self._pieces)

    def submit(self, function: Callable[..., Value], *arguments: Any) -> None:
        """Queue a call. `function` must be importable, and must not change its arguments."""
        self._pieces.append(_Piece(function, arguments))

    def next(self) -> Value:
        """Return the oldest piece's outcome."""
        self._workers.poll()
        self._workers.start(self._pieces, self._seconds)
        outcome: Value
        outcome, seconds = self._workers.finish(self._pieces[0])
        self._pieces.popleft()
        self._finished += 1
        self._seconds = max(seconds, _FADING * self._seconds)
        return outcome
