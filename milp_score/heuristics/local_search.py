"""The search on one support: anneal the sigmoid score, then walk on the true one.

Effort is counted in *work*: an estimate of nanoseconds made from sizes alone, so that a seed
gives the same fit on a busy machine as on an idle one.
"""

import math
from functools import partial

import numpy as np

from milp_score.base import Floats
from milp_score.heuristics.pivots import CANDIDATES, NOISE_SIZE, walk
from milp_score.heuristics.sigmoid import Score, ascend, unit
from milp_score.heuristics.sphere import MAX_HELD_ENTRIES, Sphere

_WINDOW = 28.0  # crossings per step, at temperatures up to one row
_MAX_CALL_WORK = 1e8  # the run is polled only between calls of the kernel


class LocalSearch:
    """Remembers the best direction found in a sphere, and the work spent."""

    def __init__(self, sphere: Sphere, start: Floats, rng: np.random.Generator) -> None:
        self.sphere, self.rng, self.spent = sphere, rng, 0.0
        self.best = sphere.inside(start, rng)
        self.errors = sphere.errors(self.best)
        self._noise = rng.gumbel(size=NOISE_SIZE + CANDIDATES)
        self._pass_work = sphere.size * (4 + sphere.dimension / 4)

    @property
    def perfect(self) -> bool:
        """Whether nothing in this sphere can do better."""
        return self.errors <= self.sphere.unavoidable

    @property
    def coefficients(self) -> Floats:
        return self.sphere.coefficients(self.best)

    def descend(self, start: Floats, work: float, widest: float = 1.0, shake: float = 0.0) -> None:
        """Anneal from a direction and bandwidth, and walk from where that ends.

        `shake` is the relative spread of random row weights, which lead to other local optima.
        """
        until = self.spent + work
        can_walk = self._can_walk(work * 0.7)
        if self.sphere.dimension > 1:
            start = self._anneal(start, work * (0.3 if can_walk else 1), widest, shake, can_walk)
        self.wander(start, max(until - self.spent, 0.7 * work) if can_walk else 0.0)

    def wander(self, start: Floats, work: float, heat: float = 1.0) -> None:
        """Walk from a direction, cooling down as many times as `work` allows."""
        d = self.sphere.dimension
        if d == 1 or not self.sphere.size:
            self._consider(-start)
            self.spent += work
        elif self._can_walk(work):
            hot, cold = self._temperatures(heat)
            cycle = max(7 * d**3 * self._step_work(hot), 12 * self._round_work(hot))
            cycles = max(1, int(work / cycle))
            for _ in range(cycles):
                start = self._cool(start, work / cycles, hot, cold)

    def explore(self, work: float) -> None:
        """Try once to leave the best direction's basin, by a move of random kind and size."""
        rng, d = self.rng, self.sphere.dimension
        kind, until = rng.random(), self.spent + work
        if kind < 0.4 and self._can_walk(work):
            self.wander(self.best, work, heat=2 ** rng.uniform(-0.5, 0.7 if d > 12 else 1.5))
        elif kind > 0.8 and d <= 8:  # smoothing would pull it back from a narrow, distant optimum
            self.wander(self.sphere.inside(unit(rng.standard_normal(d)), rng), work)
        else:
            distance = 2 ** rng.uniform(-4, 2 if d <= 12 else -1)
            start = unit(self.best + distance * unit(rng.standard_normal(d)))
            widest = min(1.0, distance * 2 ** rng.uniform(-2, 1))
            self.descend(start, work, widest, shake=rng.uniform(0.1, 1) * min(1.0, 3 * distance))
        self.spent = max(self.spent, until)

    def _consider(self, direction: Floats) -> None:
        errors = self.sphere.errors(direction)
        if errors <= self.errors:  # ties move it, so that later restarts differ
            self.best, self.errors = direction, errors

    def _anneal(
        self, direction: Floats, work: float, widest: float, shake: float, walk_follows: bool
    ) -> Floats:
        sphere = self.sphere
        d, n, held = sphere.dimension, sphere.size + 1, len(sphere.weights)
        # At the end about d rows lie within a bandwidth. In few dimensions the walk takes over
        # sooner: at the cube-root scale, below which the sigmoid score is rough too.
        narrowest = n ** (-1 / 3) if d <= 8 and walk_follows else min(0.03, d / n / 2)
        weights = sphere.weights * self.rng.gamma(shake**-2, size=held) if shake else sphere.weights
        stages: list[tuple[Score, float, float]] = []
        if sphere.complete or held > 100 * d:
            end = narrowest if sphere.complete else max(narrowest, (d / held) ** (1 / 3))
            stages.append((partial(sphere.smoothed, weights), 12_000 + held * (3 + d / 4), end))
        if not sphere.complete:
            stages.append((sphere.smoothed_everywhere, 2 * self._pass_work, narrowest))
        for score, cost, end in stages:
            end, evaluations = min(end, widest), work / len(stages) / cost
            evaluations = max(evaluations, 3 if walk_follows else 8)
            levels = int(max(1, min(evaluations / 6, 1 + 2 * math.log2(widest / end))))
            end = max(end, widest / 3**levels)
            steps = int(min(evaluations / levels - 1, 4 + d / 2, 30))
            for level in range(levels):
                bandwidth = widest * (end / widest) ** ((level + 0.5) / levels)
                direction = ascend(score, direction, bandwidth, steps)
            self.spent += levels * (steps + 1) * cost
            widest = end
        direction = sphere.inside(direction, self.rng)
        self._consider(direction)
        return direction

    def _cool(self, direction: Floats, work: float, hot: float, cold: float) -> Floats:
        """Walk in rounds of falling temperature, each on the rows then nearest to the plane."""
        sphere, ends, spent = self.sphere, np.empty((2, self.sphere.dimension)), 0.0
        while spent < 0.9 * work and not self.perfect:
            sphere.poll()
            temperature = hot * (cold / hot) ** (spent / work)
            rows, counts, width = sphere.near(direction, self._band(temperature))
            length = min(self._round_work(temperature), work - spent, _MAX_CALL_WORK)
            steps = 3 * sphere.dimension + int(length / self._step_work(temperature))
            walk(
                rows,
                counts,
                direction,
                min(3.0, 1.5 * width + 100 * sphere.margin),
                sphere.margin,
                steps,
                _WINDOW * max(1.0, temperature**2),
                temperature * sphere.typical_count,
                self._noise,
                int(self.rng.bit_generator.random_raw()) >> 1,
                ends,
            )
            self._consider(unit(ends[0]))
            direction = unit(ends[1])
            spent += 25_000 + self._pass_work + length
        self.spent += spent
        return direction

    def _temperatures(self, heat: float) -> tuple[float, float]:
        """Return the first and last temperature, in rows.

        Near its optimum the score's noise grows as the cube root of the errors per dimension.
        """
        sphere, d = self.sphere, self.sphere.dimension
        errors = min((self.errors - sphere.unavoidable) / 2 / sphere.typical_count, sphere.size / 2)
        cold = 0.4 * (6 / d) ** 0.3
        return max(cold, heat * 0.42 * (errors / d) ** (1 / 3) * (6 / d) ** 0.2), cold

    def _band(self, temperature: float) -> int:
        d = self.sphere.dimension
        return int(min(50 + 3 * d + 250 * temperature**2, max(2, MAX_HELD_ENTRIES / 4 / d)))

    def _step_work(self, temperature: float) -> float:
        d, rows = self.sphere.dimension, min(self._band(temperature), self.sphere.size)
        return 150 + rows * 0.5 + (rows + d) * d / 14 + 3 * _WINDOW * max(1.0, temperature**2)

    def _round_work(self, temperature: float) -> float:
        steps = 50 * self.sphere.dimension
        return max(steps * self._step_work(temperature), 2 * (25_000 + self._pass_work))

    def _can_walk(self, work: float) -> bool:
        """Say whether there is time to reach a vertex, which takes a pivot per dimension."""
        d = self.sphere.dimension
        return d <= 8 or 4 * d * self._step_work(0.5) <= min(work, _MAX_CALL_WORK)
