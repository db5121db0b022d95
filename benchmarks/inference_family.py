"""Coverage and speed of the other estimators' intervals, and of a policy's welfare.

    python -m benchmarks.inference_family coverage [NAME ...] [--tuning]
    python -m benchmarks.inference_family welfare [NAME ...] [--tuning]
    python -m benchmarks.inference_family speed [NAME ...]
    python -m benchmarks.inference_family proofs [NAME ...]

The rules were chosen with `--tuning`, which draws other samples. The last two read the data of
benchmarks/family.py, and report CPU time on one thread.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import milp_score
from benchmarks import family
from benchmarks.inference import LEAST_COVERAGE, MOST_MOVEMENT
from milp_score.base.arrays import Floats

Rng = np.random.Generator
FIX: dict[str, Any] = {"fix": {"a": 1}, "n_jobs": 1}
POPULATION = 400_000  # people on whom a rule's true welfare is measured
REAL = {"wagepan": "lwage", "cracker": "price", "auc-4": "exper", "jtpa": None}  # and what is fixed


class Drawn(NamedTuple):
    fit: milp_score.Result
    truth: list[float]  # of the coefficients after the first
    clusters: str | None = None


def panel(rng: Rng, people: int, periods: int, dummy: bool = False, towns: int = 0) -> Drawn:
    """Effects follow the covariates, and the noise's scale differs by person."""
    person = np.repeat(np.arange(people), periods)
    town, n = person % (towns or people), len(person)
    effect = rng.normal(size=people)[person]
    a, b, u = rng.normal(size=(3, n))
    if towns:  # which share half the variance of each period's covariates and noise
        shared = rng.normal(size=(3, towns, periods))[:, town, np.arange(n) % periods]
        a, b, u = (np.array([a, b, u]) + shared) / np.sqrt(2)
    data = pd.DataFrame({"id": person, "town": town, "a": a + effect, "b": b - effect / 2})
    data["c"] = (rng.random(n) < 0.3) * float(dummy)
    noise = rng.uniform(0.4, 1.2, people)[person] * u
    data["y"] = data.a - 0.5 * data.b + data.c - effect / 2 + noise > 0
    fit = milp_score.solve_panel(data, "y ~ a + b" + " + c" * dummy, entity="id", **FIX)
    return Drawn(fit, [-0.5, 1.0][: 1 + dummy], "town" if towns else None)


def choice(rng: Rng, cases: int, alternatives: int, constant: float = 0.0) -> Drawn:
    """Gumbel noise whose scale differs by case. The first alternative may have a constant."""
    shape = cases, alternatives
    a, b, first = rng.normal(size=shape), rng.exponential(size=shape), np.zeros(shape)
    first[:, 0] = 1
    noise = rng.uniform(0.3, 1.0, (cases, 1)) * rng.gumbel(size=shape)
    utility = a + 0.7 * b + constant * first + noise
    columns = {"a": a, "b": b, "first": first, "y": utility == utility.max(axis=1)[:, None]}
    data = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
    data["case"] = data.index // alternatives
    formula = "y ~ a + b" + " + first" * bool(constant)
    fit = milp_score.solve_choice(data, formula, case="case", **FIX)
    return Drawn(fit, [0.7, constant][: 1 + bool(constant)])


def rank(rng: Rng, n: int, ones: float = 0.0, dummy: bool = False, towns: int = 0) -> Drawn:
    """A skewed outcome, or else a binary one with about this share of ones."""
    town = np.arange(n) % (towns or n)
    a, b, u = (rng.normal(size=(3, n)) + rng.normal(size=(3, n))[:, town]) / np.sqrt(2)
    data = pd.DataFrame({"town": town, "a": a, "b": b, "c": (rng.random(n) < 0.3) * float(dummy)})
    latent = a - 0.5 * b + data.c + u
    data["y"] = latent > latent.quantile(1 - ones) if ones else np.exp(latent)
    fit = milp_score.solve_rank(data, "y ~ a + b" + " + c" * dummy, **FIX)
    return Drawn(fit, [-0.5, 1.0][: 1 + dummy], "town" if towns else None)


def matching(rng: Rng, markets: int, agents: int, traits: bool = False) -> Drawn:
    """Efficient one-to-one matches. Symmetry makes the coefficients maximise the expected score.

    The covariates are normal for each couple, or else products of the two agents' traits.
    """
    shape, truth = (markets, agents, agents), [1.0] if traits else [0.7, -0.5]
    Z = rng.normal(size=(1 + len(truth), *shape))
    if traits:
        Z = rng.normal(size=(2, markets, agents, 1)) * rng.normal(size=(2, markets, 1, agents))
    matched = np.zeros(shape, bool)
    for market, surplus in enumerate(np.tensordot([1, *truth], Z, 1) + 2 * rng.normal(size=shape)):
        matched[market, *linear_sum_assignment(surplus, maximize=True)] = True
    names = "market", "upstream", "downstream", *"abc"[: len(Z)], "match"
    columns = *np.indices(shape), *Z, matched
    data = pd.DataFrame({name: own.ravel() for name, own in zip(names, columns, strict=True)})
    return Drawn(milp_score.solve_matching(data, **FIX), truth)


def people(rng: Rng, n: int, size: float) -> pd.DataFrame:
    """Covariates and true effects, which are positive where `a - 0.5 b + 0.3` is."""
    data = pd.DataFrame({"a": rng.normal(size=n), "b": rng.integers(-2, 3, n)})
    return data.assign(effect=size * np.tanh(data.a - 0.5 * data.b + 0.3))


def policy(rng: Rng, n: int, size: float, skewed: bool = False, towns: int = 0) -> Drawn:
    """A trial. With `towns`, each is treated as a whole and shares a shock."""
    data, town = people(rng, n, size), np.arange(n) % (towns or n)
    data["p"] = np.where(data.b > 0, 0.3, 0.6) if skewed else 0.5
    data["town"], data["d"] = town, rng.random(n)[town] < data.p
    noise = rng.lognormal(0, 0.8, n) if skewed else rng.normal(size=n)
    data["y"] = 0.3 * data.b + data.d * data.effect + noise + 0.5 * rng.normal(size=n)[town]
    model = FIX if size else {"n_jobs": 1}
    fit = milp_score.solve_policy(data, "y ~ a + b", treatment="d", propensity="p", **model)
    return Drawn(fit, [-0.5, 0.3], "town" if towns else None)


DESIGNS: dict[str, partial[Drawn]] = {
    "panel-2": partial(panel, people=1000, periods=2),
    "panel-6": partial(panel, people=200, periods=6, dummy=True),
    "panel-towns": partial(panel, people=600, periods=3, towns=40),
    "choice-3": partial(choice, cases=500, alternatives=3, constant=-1.0),
    "choice-8": partial(choice, cases=150, alternatives=8),
    "choice-rare": partial(choice, cases=1500, alternatives=2, constant=-2.8),
    "rank": partial(rank, n=100),
    "rank-binary": partial(rank, n=200, ones=0.25, dummy=True),
    "rank-rare": partial(rank, n=300, ones=0.06),
    "rank-towns": partial(rank, n=210, ones=0.5, towns=70),
    "matching-100": partial(matching, markets=100, agents=4),
    "matching-16": partial(matching, markets=16, agents=15, traits=True),
    "policy": partial(policy, n=1000, size=1.5),
    "policy-weak": partial(policy, n=1000, size=0.4),
    "policy-skewed": partial(policy, n=2000, size=1.5, skewed=True),
}
TRIALS = {
    "no-effect": partial(policy, n=300, size=0.0),
    "weak-skewed": partial(policy, n=300, size=0.4, skewed=True),
    "strong": partial(policy, n=300, size=3.0),
    "towns": partial(policy, n=400, size=0.8, towns=40),
}


def samples(design: Callable[[Rng], Drawn], given: argparse.Namespace) -> Any:
    for number in range(given.replications):
        yield number, design(np.random.default_rng([number, int(given.tuning)]))


def row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def is_covered(shares: Floats, runs: int) -> bool:
    error = np.sqrt(LEAST_COVERAGE * (1 - LEAST_COVERAGE) / runs)
    return bool(np.min(shares) >= LEAST_COVERAGE - 2 * error)


def coverage(name: str, given: argparse.Namespace) -> bool:
    """Print the share of infinite intervals, the coverage, and the length over the ideal one."""
    found = []
    for seed, (fit, truth, clusters) in samples(DESIGNS[name], given):
        own = fit.conf_int(0.95, given.method, given.resamples, seed, 1, clusters=clusters)
        found.append(np.array([own.low, own.estimate, own.high])[:, 1:] - truth)
    low, errors, high = np.moveaxis(found, 1, 0)
    covered = ((low <= 0) & (high >= 0)).mean(axis=0)
    excess = np.median(high - low, axis=0) / (2 * np.quantile(np.abs(errors), 0.95, axis=0))
    shares = " ".join(f"{share:.3f}" for share in covered)
    infinite = np.isinf(high - low).any(axis=1).mean()
    row(name, len(found), f"{infinite:.0%}", shares, f"{np.median(excess):.1f}")
    return is_covered(covered, len(found))


def welfare(name: str, given: argparse.Namespace) -> bool:
    """Print the mean true, in-sample and cross-fitted gains, and both kinds of coverage.

    Between them stand the share of infinite intervals and the mean length of the others.
    The cross-fitted value, give or take 1.96 standard errors, should hold the fitted rule's gain.
    """
    population = people(np.random.default_rng(0), POPULATION, TRIALS[name].keywords["size"])
    X, effects = population[["a", "b"]].to_numpy(), population.effect.to_numpy()
    best, found = effects.clip(0).mean(), []
    for seed, (fit, _, clusters) in samples(TRIALS[name], given):
        own = fit.welfare(0.95, given.resamples, seed=seed, n_jobs=1, clusters=clusters)
        true = np.mean(effects * (X @ fit.coef + fit.intercept > 0))
        near = abs(own.cross_fitted - true) <= 1.96 * own.standard_error
        covers = own.low <= true and best <= own.high
        is_open = np.isinf(own.high - own.low)
        length = np.nan if is_open else own.high - own.low
        found.append([true, own.in_sample, own.cross_fitted, is_open, length, covers, near])
    means = np.nanmean(found, axis=0)
    row(name, len(found), *(f"{value:.3f}" for value in means))
    return is_covered(means[-2:], len(found))


def on_real_data(name: str, **settings: Any) -> tuple[Any, float]:
    """Return the intervals of a case's coefficients or welfare, and the time that they took."""
    case, fixed = family.CASES[name], REAL.get(name)
    fit = family.fit(case, family.load(case), fix=fixed and {fixed: (-1, 1)})
    infer, started = fit.conf_int if fixed else fit.welfare, time.process_time()
    return infer(n_jobs=1, **settings), time.process_time() - started


def speed(name: str, given: argparse.Namespace) -> bool:
    """Time the default."""
    found, seconds = on_real_data(name)
    print(f"{name}: {seconds:.1f} s\n{found}\n")
    return True


def proofs(name: str, given: argparse.Namespace) -> bool:
    """Measure how far proving each resample moves the ends of the intervals."""
    settings = {"resamples": given.resamples, "time_limit": None}
    runs = [on_real_data(name, **settings, prove=prove) for prove in (False, True)]
    ends = np.array([np.c_[found.low, found.high] for found, _ in runs])
    lengths = np.diff(ends[1])[:, 0]
    moved = np.abs(ends[0] - ends[1])[lengths > 0] / lengths[lengths > 0, None]
    row(name, f"{moved.max():.2%}", *(f"{seconds:.1f} s" for _, seconds in runs))
    return bool(moved.max() < MOST_MOVEMENT)


def main() -> int:
    """Exit with 1 if a target is missed."""
    measures = {coverage: DESIGNS, welfare: TRIALS, speed: REAL, proofs: REAL}
    by_name = {measure.__name__: measure for measure in measures}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("measure", choices=by_name)
    add("names", nargs="*", metavar="NAME")
    add("--tuning", action="store_true", help="the samples that chose the rules")
    add("--method", default="reshaped")
    add("--replications", type=int, default=300)
    add("--resamples", type=int, default=59)
    given = parser.parse_args()
    measure = by_name[given.measure]
    met = [measure(name, given) for name in given.names or measures[measure]]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
