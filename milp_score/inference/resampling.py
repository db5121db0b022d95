"""Run seeded resamples on threads or a cluster, with progress, a time limit and Ctrl-C."""

import itertools
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass

import numpy as np

from milp_score.base import Floats
from milp_score.runtime import Pipeline, Run, Shared, Workers, is_dropped

_PIECE_SECONDS = 0.2
_SHORTEST_SHARE = 1.0  # seconds
INTERRUPTION, TIME_LIMIT = "an interruption", "the time limit"
_STRIDE = 0x9E3779B97F4A7C15F39CC0605CEDC835  # that of `PCG64.jumped`, which is slower to call


# One draw of the estimation error, per coefficient, and whether its maximum was proved.
# A `Draw` gets the seconds that it may spend, and may give up once `is_dropped`.
Outcome = tuple[Floats, bool]
Draw = Callable[[np.random.Generator, float], Outcome]


@dataclass(frozen=True, eq=False)
class Draws:
    """The resamples that were finished."""

    errors: list[Floats]
    unproved: int
    ending: str | None  # why there are fewer than were asked for


def resample(new_draw: Callable[[], Draw], resamples: int, run: Run) -> Draws:
    """Draw with one `new_draw()` per piece, which is a run of resamples long enough to hand out.

    Resample k has a random stream of its own, so where it runs changes nothing. An early end keeps
    only those before the first unfinished one, because the quick ones are not a fair sample.
    """
    options, deadline = run.options, run.deadline
    # Costs are skewed, so one resample may take several times its share, but never so much that
    # too few finish.
    seconds = min(max(_SHORTEST_SHARE, 4 * deadline.limit / resamples), deadline.limit / 50)
    shared, waiting, length, spent = Shared(new_draw), range(resamples), 1, 0.0
    kept: list[Outcome] = []
    run.begin("resampling")
    with deadline.catching(), Workers(options.threads, run.poll, options.client, False) as workers:
        pipeline = Pipeline[tuple[list[Outcome], float]](workers)
        while waiting or pipeline:
            run.share_done = len(kept) / resamples
            while waiting and pipeline.room > 0:
                size = min(length, 1 + len(waiting) // (4 * options.threads))
                pipeline.submit(_piece, shared, options.seed, waiting[:size], seconds)
                waiting = waiting[size:]
            outcomes, took = pipeline.next()
            kept, spent = kept + outcomes, spent + took
            length = max(1, min(2 * length, int(_PIECE_SECONDS * len(kept) / (spent + 1e-9))))
        run.share_done = 1.0
        run.report()
    ending = INTERRUPTION if deadline.interrupted else TIME_LIMIT
    unproved = sum(not proved for _, proved in kept)
    return Draws([error for error, _ in kept], unproved, ending if len(kept) < resamples else None)


def _piece(
    new_draw: Callable[[], Draw], seed: int, numbers: range, seconds: float
) -> tuple[list[Outcome], float]:
    started, outcomes = time.perf_counter(), []
    draw, stream = new_draw(), np.random.PCG64(seed)
    origin, rng = stream.state, np.random.Generator(stream)
    try:
        for k in itertools.takewhile(lambda _: not is_dropped(), numbers):
            stream.state = origin
            stream.advance(k * _STRIDE)
            outcomes.append(draw(rng, seconds))
    except KeyboardInterrupt:  # how a refit stops; Dask would take it as an order to shut down
        raise CancelledError from None
    return outcomes, time.perf_counter() - started
