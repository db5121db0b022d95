"""Coverage and speed of the confidence intervals.

python -m benchmarks.inference coverage [--methods M ...] [--designs D ...] [--replications R]
python -m benchmarks.inference speed horowitz.csv
"""

import argparse
import sys
import time

import numpy as np
import pandas as pd

from milp_score import InputError, conf_int, solve
from milp_score.arrays import Booleans, Floats
from milp_score.inference import DEFAULT_METHOD, DEFAULT_RESAMPLES, METHODS

ROWS = 1000
# Cattaneo, Jansson and Nagasawa's mean lengths for the plug-in reshaped bootstrap.
PUBLISHED_LENGTHS = {1: 0.508, 2: 0.518, 3: 0.278}
LEAST_COVERAGE, MOST_LENGTH_RATIO, MOST_SECONDS = 0.93, 1.1, 30


def draw(design: int, rng: np.random.Generator) -> tuple[Floats, Booleans, Floats]:
    """Return X, y and the true coefficients. Design 4 has a dummy and an intercept."""
    X, truth = rng.normal([0, 1], 1, (ROWS, 2)), np.ones(2)
    index = X @ truth
    if design == 4:
        X = np.column_stack([X, rng.normal(size=ROWS), rng.integers(2, size=ROWS)])
        truth = np.array([1, 1, -0.5, 0.5, -1])
        index = X @ truth[:4] + truth[4]
    logistic = rng.logistic(size=ROWS) * np.sqrt(3) / np.pi
    noise = {2: rng.standard_t(3, ROWS) / np.sqrt(3), 3: (1 + index**2) ** 2 * logistic / 4}
    return X, index + noise.get(design, logistic / np.sqrt(2)) >= 0, truth


def coverage(method: str, design: int, arguments: argparse.Namespace) -> bool:
    """Print one line per free coefficient; say whether the default's targets hold."""
    covered, lengths, unproved, refused = [], [], 0, 0
    for replication in range(arguments.replications):
        X, y, truth = draw(design, np.random.default_rng([arguments.seed, design, replication]))
        fit = solve(X, y, fix={0: 1.0}, intercept=design == 4, n_jobs=1)
        try:
            found = conf_int(fit, 0.95, method, arguments.resamples, replication, n_jobs=1)
        except InputError:
            refused += 1
            continue
        covered.append(((found.low <= truth) & (truth <= found.high))[1:])
        lengths.append((found.high - found.low)[1:])
        unproved += found.unproved
    met, root = True, np.sqrt(len(covered))
    for name, hits, length in zip(
        found.names[1:], np.transpose(covered), np.transpose(lengths), strict=True
    ):
        ratio = length.mean() / PUBLISHED_LENGTHS.get(design, np.nan)
        against = f", {ratio:.2f} x published" if design in PUBLISHED_LENGTHS else ""
        print(
            f"{method:12} design {design} {name:9} coverage {hits.mean():.3f} "
            f"± {hits.std() / root:.3f}  length {length.mean():.3f} ± {length.std() / root:.3f} "
            f"(median {np.median(length):.3f}{against})  "
            f"unproved {unproved}  refused {refused}",
            flush=True,
        )
        if method == DEFAULT_METHOD and design in PUBLISHED_LENGTHS:
            met &= hits.mean() >= LEAST_COVERAGE and ratio <= MOST_LENGTH_RATIO
    return met


def speed(method: str, arguments: argparse.Namespace) -> bool:
    """Time resampling on Horowitz's work-trip data; say whether the default's target holds."""
    frame = pd.read_csv(arguments.file)
    X, y = frame.drop(columns="Y"), frame["Y"]
    conf_int(solve(X, y, intercept=True, fix={"DCOST": 1.0}), 0.5, method, 2)  # compiles
    fit = solve(X, y, intercept=True, fix={"DCOST": 1.0})
    started = time.perf_counter()
    found = conf_int(fit, method=method, resamples=arguments.resamples)
    seconds = time.perf_counter() - started
    print(f"{found}\n{seconds:.2f} s, {seconds / fit.seconds:.0f} x one fit\n", flush=True)
    return method != DEFAULT_METHOD or (seconds < MOST_SECONDS and not found.unproved)


def main() -> int:
    """Exit with 1 if the default method misses a target."""
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    covering, timing = commands.add_parser("coverage"), commands.add_parser("speed")
    covering.add_argument("--designs", type=int, nargs="+", choices=range(1, 5), default=[1, 2, 3])
    covering.add_argument("--replications", type=int, default=1000)
    covering.add_argument("--seed", type=int, default=1)
    timing.add_argument("file", help="columns Y, DCOST, CARS, DOVTT and DIVTT")
    for command in (covering, timing):
        command.add_argument("--methods", nargs="+", choices=METHODS, default=[DEFAULT_METHOD])
        command.add_argument("--resamples", type=int, default=DEFAULT_RESAMPLES)
    given = parser.parse_args()
    if given.command == "speed":
        met = [speed(method, given) for method in given.methods]
    else:
        met = [coverage(m, design, given) for m in given.methods for design in given.designs]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
