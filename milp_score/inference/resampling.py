"""Run seeded resamples on threads, with progress, a time limit and Ctrl-C."""

import itertools
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

import numpy as np

from milp_score.arrays import Floats
from milp_score.options import Options

_REPORT_SECONDS = 0.1
_SHORTEST_SHARE = 1.0  # seconds
_STRIDE = 0x9E3779B97F4A7C15F39CC0605CEDC835  # that of `PCG64.jumped`, which is slower to call


@dataclass(frozen=True)
class Limits:
    """What one resample may spend."""

    seconds: float
    stop: threading.Event = field(default_factory=threading.Event)


# Returns one draw of the estimation error, per coefficient, and whether its maximum was proved.
Draw = Callable[[np.random.Generator, Limits], tuple[Floats, bool]]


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
) -> Draws:
    """Draw with one `new_draw()` per thread; `report` gets the seconds and the share done.

    Resample k has a random stream of its own, so threads change nothing. An early end keeps only
    those before the first unfinished one, because the quick ones are not a fair sample.
    """
    time_limit = options.time_limit or math.inf
    # Costs are skewed, so one resample may take several times its share, but never so much that
    # too few finish.
    limits = Limits(min(max(_SHORTEST_SHARE, 4 * time_limit / resamples), time_limit / 50))
    finished: dict[int, tuple[Floats, bool]] = {}
    tickets = itertools.count()

    def work() -> None:
        draw, stream = new_draw(), np.random.PCG64(options.seed)
        origin, rng = stream.state, np.random.Generator(stream)
        while (k := next(tickets)) < resamples:
            stream.state = origin
            stream.advance(k * _STRIDE)
            outcome = draw(rng, limits)
            if limits.stop.is_set():
                return
            finished[k] = outcome

    started, ending = time.perf_counter(), None
    threads = min(options.threads, resamples)
    with ThreadPoolExecutor(threads) as pool:
        try:
            running = {pool.submit(work) for _ in range(threads)}
            while running and ending is None:
                done, running = wait(running, min(_REPORT_SECONDS, time_limit), FIRST_EXCEPTION)
                for worker in done:
                    worker.result()
                seconds = time.perf_counter() - started
                report(seconds, len(finished) / resamples)
                if seconds >= time_limit:
                    ending = "the time limit"
        except KeyboardInterrupt:
            ending = "an interruption"
        finally:
            limits.stop.set()
    kept = [finished[k] for k in itertools.takewhile(finished.__contains__, range(resamples))]
    unproved = sum(not proved for _, proved in kept)
    return Draws([error for error, _ in kept], unproved, ending if len(kept) < resamples else None)
