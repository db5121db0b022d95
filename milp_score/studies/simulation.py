"""Draw samples from the user's own function, or from a built-in design, and check what it gives."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from milp_score.base import Floats, InputError
from milp_score.designs import generate
from milp_score.model import Problem
from milp_score.selection import true_coefficients
from milp_score.solving import problem_of
from milp_score.studies.comparison import Record
from milp_score.studies.methods import describe, normalised, scale_of

Draw = Callable[[Record, int], tuple[Problem, Floats]]  # of the settings and a seed
MAX_DESIGNS = 10_000
_TRIALS = 5  # one small sample may lack an outcome or a category by chance


def draw_sample(
    design: str | Callable[..., Any], model: Record, settings: Record, seed: int
) -> tuple[Problem, Floats]:
    """Return one sample's problem, and the truth on the normalisation of `model`."""
    if isinstance(design, str):
        drawn: Any = generate(design, seed=seed, **settings)
    else:
        drawn = design(np.random.default_rng(seed), **settings)
    match drawn:
        case (X, y, beta_true):
            problem = problem_of(X, y, model)
        case (table, beta_true) if hasattr(table, "columns"):
            problem = problem_of(table, None, model)
        case _:
            raise InputError(
                "`design` must return (X, y, beta_true), or (data frame, beta_true); end it so."
            )
    spec, scale = problem.spec, scale_of(problem.spec)
    if len(spec.fixed) == spec.size:
        raise InputError("`fix` leaves no coefficient to estimate; leave one free.")
    if spec.fixed and scale is None:
        raise InputError(
            "`fix` gives the fits different scales; fix one coefficient at one value, or at "
            "that value with either sign."
        )
    truth = normalised(true_coefficients(spec, beta_true), spec)
    if scale and truth[column := scale[0]] not in spec.fixed[column]:
        raise InputError(
            f"The true coefficient of {spec.names[column]!r} is 0, or has another "
            "sign than `fix` gives it; fix another column, or the other sign."
        )
    return problem, truth


def trial_problem(draw: Draw, settings: Record) -> Problem:
    """Return a sample's problem, so that a mistake shows before any folder is written."""
    samples, causes = {}, []
    for seed in range(_TRIALS):
        try:
            samples[seed], _ = draw(settings, seed)
        except (Exception, SystemExit) as error:
            causes.append(error)
        if len(samples) == 2:
            (seed, first), (_, second) = samples.items()
            if _same(first, second) or not _same(first, draw(settings, seed)[0]):
                raise InputError(
                    "The sample of `design` does not follow from its first argument; draw "
                    "every random number from that generator, as in rng.normal(size=n) or "
                    "scipy.stats.t.rvs(3, size=n, random_state=rng)."
                )
            return first
    if isinstance(causes[0], InputError):
        raise causes[0]
    raise InputError(
        f"A trial sample failed ({describe(causes[0])}); check `design`, which is called as "
        f"design({', '.join(['rng', *(f'{k}={v!r}' for k, v in settings.items())])}), "
        "and the model's arguments."
    ) from causes[0]


def combinations_of(values: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return every combination of settings that are each one value or several."""
    lists = {
        name: list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        for name, given in values.items()
    }
    if not 0 < (count := math.prod(map(len, lists.values()))) <= MAX_DESIGNS:
        raise InputError(f"The grid has {count:,} designs; choose from 1 to {MAX_DESIGNS:,}.")
    return [dict(zip(lists, chosen, strict=True)) for chosen in itertools.product(*lists.values())]


def settings_grid(values: Mapping[str, Any], taken: Iterable[str]) -> tuple[dict[str, Any], ...]:
    """Return each combination once, in values that a study's files can hold."""
    for name in values:
        if not (isinstance(name, str) and name.isidentifier()) or name in taken:
            raise InputError(
                f"A setting is called {name!r}, which is no parameter's name, or is that of a "
                "column of the results; rename it."
            )
    grid = {}
    for settings in combinations_of(values):
        for name, value in settings.items():
            if not isinstance(value, str | int | float | np.number | np.bool_) or value != value:
                raise InputError(
                    f"The setting {name!r} holds {value!r:.40}; give numbers or words, and let "
                    "`design` look up anything else by them."
                )
        own = {k: v.item() if isinstance(v, np.generic) else v for k, v in settings.items()}
        grid[tuple(own.values())] = own
    return tuple(grid.values())


def _same(first: Problem, second: Problem) -> bool:
    return np.array_equal(first.X, second.X) and np.array_equal(first.signs, second.signs)
