"""Time writing and checking proofs against the same enumeration without one.

    python -m benchmarks.proofs [NAME ...] [--n-jobs 1]

Names are those of `benchmarks.instances`. Real data sets that are absent are skipped.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.instances import Instance, load
from milp_score import Result, solve, verify

NAMES = (
    *("250x5", "1000x5", "500x7", "1000x8", "100000x5"),  # dense
    *("100x8", "100x10", "200x15e0.25"),  # few errors
    *("200x50s3", "500x200s3", "200x50s4", "500x10000s2"),  # sparse
    *("horowitz", "haberman", "caesarian", "cryotherapy", "transfusion_502"),  # discrete
    *("chen-lee-linear-2", "chen-lee-quadratic-3"),
)
MAX_WRITING, MAX_CHECKING, GRACE_SECONDS, MAX_SECONDS = 3, 10, 1, 60
QUICK = ("horowitz", "chen-lee-quadratic-3")
QUICK_SECONDS, QUICK_MEGABYTES = 10, 10


def timed(call: Callable[[], Result]) -> tuple[float, Result]:
    """Return the best of three runs, or of fewer once they have taken a second."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 1:
        started, result = time.perf_counter(), call()
        times.append(time.perf_counter() - started)
    return min(times), result


def measure(instance: Instance, path: Path, n_jobs: int) -> tuple[str, bool]:
    """Return a row of the table, and whether it meets every target."""
    X, y = instance.X, instance.y
    fit = partial(solve, X, y, **instance.model, method="enumerate", n_jobs=n_jobs)
    plain, expected = timed(fit)
    writing, _ = timed(partial(fit, proof=path))
    checking, checked = timed(partial(verify, X, y, path, n_jobs=n_jobs))
    megabytes = path.stat().st_size / 1e6
    targets = {
        "optimum": (checked.status, checked.errors) == ("optimal", expected.errors),
        "writing": writing <= min(MAX_WRITING * plain, MAX_SECONDS),
        "checking": checking <= min(MAX_CHECKING * plain + GRACE_SECONDS, MAX_SECONDS),
        "quick": instance.name not in QUICK
        or (checking < QUICK_SECONDS and megabytes < QUICK_MEGABYTES),
    }
    missed = [name for name, met in targets.items() if not met]
    row = (
        f"| {instance.name} | {checked.errors:g} | {plain:.3f} | {writing:.3f} "
        f"({writing / plain:.1f}x) | {checking:.3f} ({checking / plain:.1f}x) | {megabytes:.3f} |"
    )
    return row + (f" MISSED: {', '.join(missed)}" if missed else ""), not missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=NAMES, metavar="NAME")
    parser.add_argument("--n-jobs", type=int, default=1)
    arguments = parser.parse_args()
    print("| Instance | Errors | No proof, s | Writing, s | Checking, s | MB |")
    print("|---|---|---|---|---|---|")
    all_met = True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "benchmark.proof")
        for name in ("100x4", "100x9s2"):  # compiles the kernels
            measure(load(name), path, arguments.n_jobs)
        for name in arguments.names:
            try:
                instance = load(name)
            except FileNotFoundError:
                print(f"{name} is skipped: its data are absent.", file=sys.stderr)
                continue
            row, met = measure(instance, path, arguments.n_jobs)
            print(row, flush=True)
            all_met &= met
    return int(not all_met)


if __name__ == "__main__":
    sys.exit(main())
