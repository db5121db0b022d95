"""Run pieces of a search on threads or a Dask cluster, in an order that timing cannot change."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Outcome = TypeVar("Outcome")

PIECE_OVERHEAD = 30_000  # nominal nanoseconds of Python around one piece
# Each piece sees what was learned up to this many pieces before it, however many threads run.
_WINDOW = 32
_POLL_SECONDS = 0.05
# A task costs Dask milliseconds, so its pieces are this many times longer.
_CLUSTER_PATIENCE = 40


@dataclass(eq=False)
class Shared:
    """An argument of many pieces, sent to a cluster once."""

    value: Any
    remote: Any = None


@dataclass(eq=False)
class _Piece:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    future: Any = None

    def run(self) -> Any:
        return self.function(*(a.value if isinstance(a, Shared) else a for a in self.arguments))


class Workers:
    """Threads, started only when two pieces wait at once, or the workers of a Dask `client`."""

    def __init__(self, threads: int, poll: Callable[[], None], client: Any = None) -> None:
        self.poll, self._threads, self._client = poll, threads, client
        self._pool: ThreadPoolExecutor | None = None
        self.is_parallel = threads > 1 or client is not None
        self.patience, self.window = 1, _WINDOW
        if client is not None:
            self.patience = _CLUSTER_PATIENCE
            self.window = max(8, 3 * sum(client.nthreads().values()))

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=False, cancel_futures=True)

    def start(self, piece: _Piece) -> None:
        if self._client is None:
            self._pool = self._pool or ThreadPoolExecutor(min(self._threads, _WINDOW), "milp-score")
            piece.future = self._pool.submit(piece.run)
        elif self._client.status == "running":
            arguments = map(self._on_cluster, piece.arguments)
            piece.future = self._client.submit(piece.function, *arguments, pure=False)

    def finish(self, piece: _Piece) -> Any:
        """Return a piece's outcome. One that the cluster has lost for good is run here instead."""
        while piece.future is not None:
            try:
                return piece.future.result(_POLL_SECONDS)
            except TimeoutError:
                pass
            except (Exception, CancelledError):
                if self._client is None:
                    raise
                break
            self.poll()
        return piece.run()

    def _on_cluster(self, argument: Any) -> Any:
        if not isinstance(argument, Shared):
            return argument
        if argument.remote is None:
            # A task, unlike scattered data, is rebuilt by the scheduler when its worker dies.
            argument.remote = self._client.submit(_unwrap, Shared(argument.value), pure=False)
        return argument.remote


def _unwrap(shared: Shared) -> Any:
    return shared.value


class Pipeline(Generic[Outcome]):
    """Pieces in flight. Outcomes come back in the order of submission, so a run is repeatable."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._pieces: deque[_Piece] = deque()
        self._finished = 0

    def __len__(self) -> int:
        return len(self._pieces)

    @property
    def room(self) -> int:
        """How many more pieces to submit. It starts at one, as early pieces learn the most."""
        widest = min(self._workers.window, 1 + self._finished, 4 + self._finished // 8)
        return widest - len(self._pieces)

    def submit(self, function: Callable[..., Outcome], *arguments: Any) -> None:
        """Queue a call. `function` must be importable, and must not change its arguments."""
        self._pieces.append(_Piece(function, arguments))

    def next(self) -> Outcome:
        """Return the oldest piece's outcome."""
        self._workers.poll()
        if self._workers.is_parallel and len(self._pieces) > 1:
            for piece in self._pieces:
                if piece.future is None:
                    self._workers.start(piece)
        self._finished += 1
        return self._workers.finish(self._pieces.popleft())
