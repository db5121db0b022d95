"""What milp-score can prove, and what its parts cost. Each section prints a Markdown table.

python -m benchmarks.frontier [hard] [sizes] [threads] [overheads] [out_of_reach]
"""

import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

from benchmarks import peers
from benchmarks.instances import DATA, load
from benchmarks.timing import figure, timed, warm_up

HARD = (
    "250x10 1000x10 1000000x4 500x10000s2 200x30s5 500x100s4 500x1000s3 skin_51433 ai4i_10000 "
    "rice_3810 martins gerfin chen-lee-quadratic-4 chen-lee-quadratic-5"
)
MAP_SECONDS = 5


def hard() -> None:
    """Each in a process of its own, for its peak memory."""
    _header("Instance", "Errors", "Status", "Seconds", "Peak MB")
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for name in _available(HARD):
            _row(name, *pool.submit(_alone, name).result())


def _alone(name: str) -> tuple[str, ...]:
    for small in ("60x3", "60x9", "60x9s3"):
        timed(load(small))
    fit = timed(load(name), time_limit=600)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{fit.errors:g}", fit.status, figure(fit.seconds), figure(peak)


def sizes() -> None:
    """Grow each row of the map until a proof takes too long."""
    for title, rows, steps, name in (
        ("n \\ p", (100, 1000, 10_000, 100_000), range(4, 13), "{0}x{1}@31"),
        ("n = 500, p \\ s0", (20, 100, 1000, 10_000), range(2, 7), "500x{0}s{1}@31"),
    ):
        _header(title, *steps)
        for row in rows:
            cells = []
            for step in steps:
                fit = timed(load(name.format(row, step)), time_limit=MAP_SECONDS)
                cells.append(figure(fit.seconds) if fit.status == "optimal" else f">{MAP_SECONDS}")
                if fit.status != "optimal":
                    break
            _row(f"{row:,}", *cells, *[""] * (len(steps) - len(cells)))


def threads() -> None:
    _header("Instance", "One thread", "Two", "Ratio")
    for name in _available("1000x9@41 500x100s4@41 rice_3810"):
        one, two = (timed(load(name), 1, n_jobs=n_jobs).seconds for n_jobs in (1, 2))
        _row(name, figure(one), figure(two), f"{one / two:.2f}")


def overheads() -> None:
    """Small fits through each interface."""
    from milp_score import MaximumScoreClassifier

    _header("What", "Seconds")
    small = [load(f"200x3@{seed}") for seed in range(100, 300)]
    _row(
        "`solve`, 200x3, median of 200",
        figure(statistics.median(timed(i, 1).seconds for i in small)),
    )
    seconds = []
    for instance in small:
        started = time.perf_counter()
        MaximumScoreClassifier().fit(instance.X, instance.y)
        seconds.append(time.perf_counter() - started)
    _row("The classifier on the same, with an intercept", figure(statistics.median(seconds)))
    if not _available("horowitz"):
        return
    command = [sys.executable, "-m", "milp_score", "solve", DATA / "horowitz.csv", "--target", "Y"]
    with tempfile.TemporaryDirectory() as cache:
        for run in ("the first time", "once compiled"):
            started = time.perf_counter()
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run(command, env=environment, check=True, capture_output=True)
            _row(f"The command on horowitz, {run}", figure(time.perf_counter() - started))


def out_of_reach() -> None:
    """Ten seconds each, under the `fix` and `bounds` of the textbook model."""
    _header("Instance", "Our errors", "Our bound", "Gurobi's errors", "Gurobi's bound")
    for name in ("1000x20", "500x30@51", "500x200s8@52"):
        instance = load(name)
        X, model = peers.narrowed(instance)
        fit = timed(replace(instance, X=X, model=model), time_limit=10)
        peer = peers.run("gurobi", instance, 10, 2)
        numbers = fit.errors, fit.lower_bound, peer.errors, peer.bound
        _row(name, *(peer.remark if value is None else f"{abs(value):g}" for value in numbers))


def _available(names: str) -> list[str]:
    return [name for name in names.split() if name[0].isdigit() or DATA.exists()]


def _header(*titles: object) -> None:
    print()
    _row(*titles)
    _row(*["---"] * len(titles))


def _row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    sections = {f.__name__: f for f in (hard, sizes, threads, overheads, out_of_reach)}
    if unknown := set(sys.argv[1:]) - set(sections):
        raise SystemExit(f"No section is called {unknown.pop()!r}.\n\n{__doc__}")
    warm_up()
    for section in sys.argv[1:] or sections:
        sections[section]()
