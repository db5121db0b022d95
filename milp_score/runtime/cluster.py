"""Run calls on a Dask cluster. `distributed` is optional, and only this module imports it."""

import logging
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import partial
from pickle import PicklingError
from typing import Any

from milp_score.base import InputError, package_digest

CONNECT_SECONDS = 5.0
_FIRST_CENSUS_SECONDS, _CENSUS_SECONDS = 0.5, 2.0


class Lost(Exception):
    """The cluster has given up a call, or is itself gone."""


class Killed(Lost):
    """Several workers died while they ran this call."""


@contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """Yield a `distributed.Client` of the scheduler at `address`, or None without an address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise InputError(
            "`scheduler` needs Dask; install it with: pip install 'milp-score[cluster]'"
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address!r}; start one with `dask scheduler`, and give "
            "the address that it prints, such as tcp://HOST:8786."
        ) from None
    # Dask logs tracebacks when a cluster goes away, where our own warning says enough.
    with silence_logging_cmgr(logging.CRITICAL), client:
        if not client.nthreads():
            warnings.warn(
                f"The scheduler has no workers yet; start some with `dask worker {address}`.",
                RuntimeWarning,
                stacklevel=3,
            )
        yield client


class Cluster:
    """A client's workers behind standard futures. Only creating it waits for the network."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._threads: list[int] = []
        self._census: Future[dict[str, int]] | None = None
        self._next_census = 0.0
        if not self.threads and self._census is not None:
            wait([self._census], _FIRST_CENSUS_SECONDS)

    @property
    def threads(self) -> int:
        """How many calls can run at once, as last heard. Workers may join and leave."""
        if self._client.status != "running":
            return 0
        if self._census is not None and self._census.done():
            failed = self._census.cancelled() or self._census.exception()
            self._threads = [] if failed else list(self._census.result().values())
            self._census = None
        if self._census is None and time.monotonic() >= self._next_census:
            self._next_census = time.monotonic() + _CENSUS_SECONDS
            self._census = self._in_background(_count_threads(self._client))
        return sum(self._threads)

    def share(self, value: Any) -> Any:
        """Return a stand-in for an argument of many calls, which is sent only once."""
        # A task, unlike scattered data, is rebuilt by the scheduler when its worker dies.
        return self._task(_identity, (value,), key="shared")

    def submit(
        self, function: Callable[..., Any], *arguments: Any, urgent: bool = False
    ) -> Future[Any]:
        """Start a call. Cancelling the future withdraws it, and shows in `is_withdrawn`."""
        task = self._task(function, arguments, key="piece", priority=int(urgent))
        return self._in_background(_fetch(task))

    def _task(self, function: Any, arguments: tuple[Any, ...], key: str, priority: int = 0) -> Any:
        from distributed import Future as Task
        from distributed.client import ClosedClientError

        shared = {k: value for k, value in enumerate(arguments) if isinstance(value, Task)}
        plain = [None if k in shared else value for k, value in enumerate(arguments)]
        # The partial hides the arguments from Dask, which would search lists and tuples for tasks.
        call = partial(_perform, package_digest(), function, plain, list(shared))
        name = f"milp-score-{key}-{uuid.uuid4().hex}"
        try:
            return self._client.submit(call, *shared.values(), key=name, priority=priority)
        except ClosedClientError as error:
            raise Lost("the connection is closed") from error
        except (TypeError, PicklingError) as error:
            raise Lost("it holds something that cannot be sent, such as an open file") from error

    def _in_background(self, coroutine: Any) -> Future[Any]:
        import asyncio

        return asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop)


def is_withdrawn() -> bool:
    """Say, on a worker, whether the running call is no longer wanted."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled"


def _perform(release: str, function: Any, plain: list[Any], places: list[int], *shared: Any) -> Any:
    if release != package_digest():  # it could read a region differently, and skip it
        raise InputError("A worker has another release of milp-score; install the same on all.")
    given = dict(enumerate(plain)) | dict(zip(places, shared, strict=True))
    return function(*given.values())


def _identity(value: Any) -> Any:
    return value


async def _count_threads(client: Any) -> Any:
    return await client.nthreads()


async def _fetch(task: Any) -> Any:
    import asyncio

    try:
        # A client downloads all results in one shared request, which a cancellation would break.
        value, error = await asyncio.shield(_download(task))
    finally:
        if not task.done():
            task.release()
    if error is not None:
        raise error
    return value


async def _download(task: Any) -> tuple[Any, Exception | None]:
    from distributed import CancelledError, KilledWorker

    try:
        return await task, None
    except KilledWorker:
        return None, Killed("workers died while running it")
    except CancelledError:
        return None, Lost("it was cancelled, or the scheduler is gone")
    except Exception as error:
        return None, error
    finally:
        task.release()
