"""Run seeded resamples on threads or a cluster, with progress, a time limit and Ctrl-C."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

import numpy as np

from milp_score.base import Floats, compile_clock, is_interrupt
from milp_score.model import Options
from milp_score.runtime import OutOfTime, Pipeline, Shared, Workers, is_dropped

_REPORT_SECONDS = 0.1
_PIECE_SECONDS = 0.2
_SHORTEST_SHARE = 1.0  # seconds
INTERRUPTION, TIME_LIMIT = "an interruption", "the time limit"
_STRIDE = 0x9E3779B97F4A7C15F39CC0605CEDC835  # that of `PCG64.jumped`, which is slower to call


class Clock:
    """The time that a call has used, without compiling, against its limit."""

    def __init__(self, limit: float | None) -> None:
        self._limit = limit or math.inf
        self._origin = time.perf_counter() - compile_clock.seconds()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - compile_clock.seconds() - self._origin

    def check(self) -> None:
        if self.seconds >= self._limit:
            raise OutOfTime


@dataclass(frozen=True)
class Limits:
    """What one resample may spend."""

    seconds: float
    stop: threading.Event = field(default_factory=threading.Event)


# One draw of the estimation error, per coefficient, and whether its maximum was proved.
Outcome = tuple[Floats, bool]
Draw = Callable[[np.random.Generator, Limits], Outcome]


@dataclass(frozen=True, eq=False)
class Draws:
    """The resamples that were finished."""

    errors: list[Floats]
    unproved: int
    ending: str | None  # why there are fewer than were asked for


def resample(
    new_draw: Callable[[], Draw],
    resamples: int,
    options: Options,
    report: Callable[[float, float], None],
    clock: Clock,
) -> Draws:
    """Draw with one `new_draw()` per thread or piece; `report` gets the seconds and the share done.

    Resample k has a random stream of its own, so where it runs changes nothing. An early end keeps
    only those before the first unfinished one, because the quick ones are not a fair sample.
    """
    time_limit = options.time_limit or math.inf
    # Costs are skewed, so one resample may take several times its share, but never so much that
    # too few finish.
    limits = Limits(min(max(_SHORTEST_SHARE, 4 * time_limit / resamples), time_limit / 50))
    finished: dict[int, Outcome] = {}
    started = time.perf_counter()
    next_report, ending = 0.0, None

    def poll() -> None:
        nonlocal next_report
        seconds = time.perf_counter() - started
        if seconds >= next_report:
            next_report = seconds + _REPORT_SECONDS / 2
            report(seconds, len(finished) / resamples)
        clock.check()

    spread = _on_threads if options.client is None else _on_cluster
    try:
        spread(new_draw, resamples, options, limits, finished, poll)
        report(time.perf_counter() - started, 1.0)
    except OutOfTime:
        ending = TIME_LIMIT
    except (KeyboardInterrupt, SystemError) as error:
        if not is_interrupt(error):
            raise
        ending = INTERRUPTION
    kept = [finished[k] for k in itertools.takewhile(finished.__contains__, range(resamples))]
    unproved = sum(not proved for _, proved in kept)
    return Draws([error for error, _ in kept], unproved, ending if len(kept) < resamples else None)


def _draws(
    new_draw: Callable[[], Draw], seed: int, numbers: Iterable[int], limits: Limits
) -> Iterator[tuple[int, Outcome]]:
    """Yield the resamples with these numbers, until `limits.stop` cuts one short."""
    draw, stream = new_draw(), np.random.PCG64(seed)
    origin, rng = stream.state, np.random.Generator(stream)
    for k in numbers:
        stream.state = origin
        stream.advance(k * _STRIDE)
        outcome = draw(rng, limits)
        if limits.stop.is_set():
            return
        yield k, outcome


def _on_threads(
    new_draw: Callable[[], Draw],
    resamples: int,
    options: Options,
    limits: Limits,
    finished: dict[int, Outcome],
    poll: Callable[[], None],
) -> None:
    tickets = iter(range(resamples))

    def work() -> None:
        for k, outcome in _draws(new_draw, options.seed, tickets, limits):
            finished[k] = outcome

    threads = min(options.threads, resamples)
    pause = min(_REPORT_SECONDS, options.time_limit or math.inf)
    with ThreadPoolExecutor(threads) as pool:
        try:
            running = {pool.submit(work) for _ in range(threads)}
            while running:
                done, running = wait(running, pause, FIRST_EXCEPTION)
                for worker in done:
                    worker.result()
                poll()
        finally:
            limits.stop.set()


def _on_cluster(
    new_draw: Callable[[], Draw],
    resamples: int,
    options: Options,
    limits: Limits,
    finished: dict[int, Outcome],
    poll: Callable[[], None],
) -> None:
    """Send runs of resamples, each long enough to be worth a task."""
    shared, waiting, length, spent = Shared(new_draw), range(resamples), 1, 0.0
    with Workers(options.threads, poll, options.client) as workers:
        pipeline = Pipeline[tuple[dict[int, Outcome], float]](workers)
        while waiting or pipeline:
            while waiting and pipeline.room > 0:
                pipeline.submit(_piece, shared, options.seed, waiting[:length], limits.seconds)
                waiting = waiting[length:]
            outcomes, seconds = pipeline.next()
            finished.update(outcomes)
            spent += seconds
            length = max(1, min(2 * length, int(_PIECE_SECONDS * len(finished) / (spent + 1e-9))))


class _Dropped(threading.Event):
    """Is set once nobody waits for the running piece."""

    def is_set(self) -> bool:
        return is_dropped()


def _piece(
    new_draw: Callable[[], Draw], seed: int, numbers: range, seconds: float
) -> tuple[dict[int, Outcome], float]:
    started = time.perf_counter()
    try:
        outcomes = dict(_draws(new_draw, seed, numbers, Limits(seconds, _Dropped())))
    except KeyboardInterrupt:  # how a refit stops; Dask would take it as an order to shut down
        raise CancelledError from None
    return outcomes, time.perf_counter() - started
