"""Time boosting beside scikit-learn, and measure the heuristic against proofs and the paper.

python -m benchmarks.heuristics [boosting] [optimum] [paper] [--replications 20]
"""

import argparse
import itertools
import sys
import time

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from threadpoolctl import threadpool_limits

from milp_score import Status, solve
from milp_score.designs import generate, make_design
from milp_score.heuristics.stumps import boost, make_bins
from milp_score.paper import boosted_ascent, penalised_boosted_ascent

LEAST_SPEEDUP = 30
LEAST_SHARE = 0.9
ROUNDS = 400
FIRST_SEED = 10_000


def boosting(_: int) -> bool:
    """Both try every data point as a threshold, and both times include sorting."""
    X, y, _truth = generate("dense", 2500, 50, seed=FIRST_SEED)
    times = []
    for _repeat in range(3):  # the first may compile
        started = time.process_time()
        stumps = boost(make_bins(X, len(X)), y, np.ones(len(X)), ROUNDS)
        times.append(time.process_time() - started)
    started = time.process_time()
    model = AdaBoostClassifier(n_estimators=ROUNDS, random_state=0).fit(X, y)
    theirs = time.process_time() - started
    print(f"milp_score:   {len(stumps.votes)} rounds in {min(times):.3f} s")
    print(f"scikit-learn: {len(model.estimators_)} rounds in {theirs:.3f} s")
    print(f"{theirs / min(times):.0f} times faster (target {LEAST_SPEEDUP})")
    return theirs / min(times) >= LEAST_SPEEDUP


def optimum(replications: int) -> bool:
    """Count how often the warm start and the whole heuristic reach the proved optimum."""
    solve(*generate("dense", 50, 3)[:2])  # load the kernels
    print("    n  p  warm start: hits     ms  heuristic: hits     ms")
    seeds, shares = itertools.count(FIRST_SEED), []
    for n, p in itertools.product((250, 1000), range(2, 7)):
        outcomes = []
        for seed in itertools.islice(seeds, replications):
            X, y, _ = generate("dense", n, p, seed=seed)
            exact, rough = solve(X, y, method="enumerate"), solve(X, y, method="heuristic")
            assert exact.status == Status.OPTIMAL
            warm = exact.heuristic_errors == exact.errors, exact.heuristic_seconds
            outcomes.append([*warm, rough.errors == exact.errors, rough.seconds])
        warm_share, _, share, _ = np.mean(outcomes, axis=0)
        _, warm_ms, _, ms = 1e3 * np.median(outcomes, axis=0)
        print(f"{n:5} {p:2} {warm_share:17.0%} {warm_ms:6.1f} {share:16.0%} {ms:6.1f}")
        shares.append(share)
    print(f"the heuristic is optimal on {np.mean(shares):.1%} (target {LEAST_SHARE:.0%})")
    return bool(np.mean(shares) >= LEAST_SHARE)


def paper(_: int) -> bool:
    """Compare training errors and distance to the truth on the smaller rows of both tables."""
    print("design     n     p  columns  paper: errors distance  heuristic: errors distance")
    passed = True
    for name, p in [("dense", 50), ("dense", 100), ("sparse", 700), ("sparse", 2000)]:
        design = make_design(name, p=p)
        X, y, truth = design.draw(FIRST_SEED)
        estimator = boosted_ascent if name == "dense" else penalised_boosted_ascent
        theirs = estimator(X, y, development=design.draw(FIRST_SEED, design.n // 2, part=1)[:2])
        columns = int(np.count_nonzero(theirs.coef))
        ours = solve(X, y, sparsity=columns if columns < p else None, method="heuristic")
        far, our_far = (np.linalg.norm(coef - truth) for coef in (theirs.coef, ours.coef))
        print(
            f"{name:6} {design.n:5} {p:5} {columns:8} {theirs.errors:14g} {far:8.3f}"
            f" {ours.errors:18g} {our_far:8.3f}"
        )
        passed &= ours.errors <= theirs.errors
    return passed


def main() -> int:
    parts = {part.__name__: part for part in (boosting, optimum, paper)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--replications", type=int, default=20, help="instances of each size")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part is named {min(unknown)!r}; choose from {', '.join(parts)}")
    with threadpool_limits(1):
        passed = [parts[name](arguments.replications) for name in arguments.parts or parts]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
