"""The correctness suite on many more seeds than CI has time for. Run it after any new pruning rule.

python -m benchmarks.brute_force [--first 1000] [--seeds 2000] [--methods auto enumerate milp]
"""

import argparse
import tempfile
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

from milp_score import heuristics, solve
from tests.cases import medium_case, pairing_always, simplices_first, small_case
from tests.conditioning import check_promise, planted_case, rebased_case
from tests.engines.enumeration.test_search import check_branchings, check_screen
from tests.test_engines import EXACT, check, optimum
from tests.test_invariance import check_changes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=2000)
    parser.add_argument("--methods", nargs="+", default=EXACT)
    arguments = parser.parse_args()
    for seed in range(arguments.first, arguments.first + arguments.seeds):
        try:
            with (pairing_always, simplices_first, nullcontext)[seed % 3]():
                check_seed(seed, arguments.methods)
        except AssertionError as failure:
            raise SystemExit(f"Seed {seed} fails: {failure}") from failure
    print(f"{2 * arguments.seeds} cases agree with the brute force under {arguments.methods}.")
    print(f"{2 * arguments.seeds} badly conditioned cases keep the promise of `optimal`.")


def check_seed(seed: int, methods: list[str]) -> None:
    for sparse in (False, True):
        X, y, model = small_case(seed, sparse)
        for method in methods:
            # Only `auto` keeps its warm start, so the engines also have to find the optimum.
            start = heuristics.warm_start if method == "auto" else lambda run: None
            with mock.patch.object(heuristics, "warm_start", start):
                check(solve(X, y, method=method, **model), X, y, model, optimum(seed, sparse))
        check_changes(small_case if seed % 8 else medium_case, seed, sparse, "auto")
    with tempfile.TemporaryDirectory() as folder:
        check_promise(rebased_case(seed), Path(folder, "proof"), exact=True)
        check_promise(planted_case(seed), Path(folder, "proof"), exact=False)
    if seed % 4 == 0:
        check_branchings(seed)
    if seed % 16 == 0:
        check_screen(seed)


if __name__ == "__main__":
    main()
