"""Time one proof on a cluster of one, then two, one-thread workers on this machine.

    python -m benchmarks.cluster [INSTANCE] [--workers 1 2]

Also prints the sizes of the pieces, and what each costs the driver and the scheduler.
"""

import argparse
import sys
import time
from typing import Any
from unittest.mock import patch

import numpy as np
from distributed import Client, LocalCluster

from benchmarks.instances import Instance, load
from milp_score import Result, solve
from milp_score.runtime.pool import Workers, _Piece

LEAST_SPEED_UP = 1.7
LEAST_SECONDS = 60


def measure(instance: Instance, workers: int) -> Result:
    """Solve on a new cluster. Its scheduler lives in this process, beside the driver."""
    sent: list[float] = []
    kept: list[float] = []
    finish, run = Workers.finish, _Piece.run

    def finish_and_record(self: Workers, piece: _Piece) -> tuple[Any, float]:
        outcome, seconds = finish(self, piece)
        if piece.is_remote:
            sent.append(seconds)
        return outcome, seconds

    def run_and_record(piece: _Piece) -> tuple[Any, float]:
        started, outcome = time.thread_time(), run(piece)
        kept.append(time.thread_time() - started)
        return outcome

    cluster = LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        client.run(load_kernels)
        processor = time.process_time()
        with (
            patch.object(Workers, "finish", finish_and_record),
            patch.object(_Piece, "run", run_and_record),
        ):
            fit = solve(
                instance.X, instance.y, **instance.model, time_limit=None, n_jobs=1, client=client
            )
        processor = time.process_time() - processor
    print(f"{workers} worker(s): {fit.errors:g} errors, {fit.status}, {fit.seconds:.1f} s")
    if sent:
        print(
            f"  {len(sent)} pieces sent: {sum(sent):.1f} s in all, median {np.median(sent):.3f} s, "
            f"mean {np.mean(sent):.3f} s, longest {max(sent):.2f} s; "
            f"workers busy {sum(sent) / workers / fit.seconds:.0%} of the time"
        )
        print(
            f"  {len(kept)} short pieces kept: {sum(kept):.1f} s; all other work of the driver and "
            f"the scheduler: {1000 * (processor - sum(kept)) / len(sent):.1f} ms per piece sent"
        )
    return fit


def load_kernels() -> None:
    small = load("100x8s3")
    solve(small.X, small.y, **small.model, n_jobs=1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("instance", nargs="?", default="1150x10", help="see instances.py")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2], help="sizes of cluster")
    arguments = parser.parse_args()
    instance = load(arguments.instance)
    load_kernels()
    fits = {workers: measure(instance, workers) for workers in arguments.workers}
    failed = len({fit.errors for fit in fits.values()}) > 1
    failed |= any(fit.status != "optimal" for fit in fits.values())
    if {1, 2} <= fits.keys():
        speed_up = fits[1].seconds / fits[2].seconds
        print(f"speed-up {speed_up:.2f} (target {LEAST_SPEED_UP}, from {LEAST_SECONDS} s up)")
        failed |= fits[1].seconds >= LEAST_SECONDS and speed_up < LEAST_SPEED_UP
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
