"""Run pieces of a search on threads, in an order that does not depend on how many there are."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, Generic, TypeVar

Outcome = TypeVar("Outcome")

# Each piece sees what was learned up to this many pieces before it, however many threads run.
_WINDOW = 32
_POLL_SECONDS = 0.05
PIECE_OVERHEAD = 30_000  # nominal nanoseconds of Python around one piece


class Workers:
    """A pool that starts its threads only when two pieces wait at once."""

    def __init__(self, threads: int, poll: Callable[[], None]) -> None:
        self.threads, self.poll = threads, poll
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=False, cancel_futures=True)

    def start(self, piece: Callable[[], Outcome]) -> Future[Outcome]:
        if self._pool is None:
            self._pool = ThreadPoolExecutor(min(self.threads, _WINDOW), "milp-score")
        return self._pool.submit(piece)


class Pipeline(Generic[Outcome]):
    """Pieces in flight. Outcomes come back in the order of submission, so a run is repeatable."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._pieces: deque[Future[Outcome] | Callable[[], Outcome]] = deque()
        self._finished = 0

    def __len__(self) -> int:
        return len(self._pieces)

    @property
    def room(self) -> int:
        """How many more pieces to submit. It starts at one, as early pieces learn the most."""
        return min(_WINDOW, 1 + self._finished, 4 + self._finished // 8) - len(self._pieces)

    def submit(self, function: Callable[..., Outcome], *arguments: Any) -> None:
        self._pieces.append(partial(function, *arguments))

    def next(self) -> Outcome:
        """Return the oldest piece's outcome."""
        self._workers.poll()
        if self._workers.threads > 1 and len(self._pieces) > 1:
            self._pieces = deque(
                piece if isinstance(piece, Future) else self._workers.start(piece)
                for piece in self._pieces
            )
        piece = self._pieces.popleft()
        self._finished += 1
        if not isinstance(piece, Future):
            return piece()
        while not wait([piece], _POLL_SECONDS).done:
            self._workers.poll()
        return piece.result()
