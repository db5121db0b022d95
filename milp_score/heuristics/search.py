"""The search on one support: anneal the sigmoid score, then walk on the true one."""

import math
from functools import partial

import numpy as np

from milp_score.arrays import Floats
from milp_score.heuristics.frame import MAX_HELD_ENTRIES, Frame
from milp_score.heuristics.pivots import CANDIDATES, NOISE_SIZE, walk
from milp_score.heuristics.sigmoid import Score, ascend, unit

P = dict(cold=0.35, hot=0.1, window=20, band=8, base=100, trust=0.5, round=40, narrow=0.5)


class Search:
    """Remembers the best direction found in a frame. Work is counted in about nanoseconds."""

    def __init__(self, frame: Frame, start: Floats, rng: np.random.Generator) -> None:
        self.frame, self.rng = frame, rng
        self.best = frame.inside(start, rng)
        self.errors = frame.errors(self.best)
        self._noise = rng.gumbel(size=NOISE_SIZE + CANDIDATES)

    def consider(self, direction: Floats) -> int:
        """Keep a unit direction if it is the best so far; return its errors."""
        errors = self.frame.errors(direction)
        if errors < self.errors:
            self.best, self.errors = direction, errors
        return errors

    def anneal(
        self, direction: Floats, work: float, widest: float = 1.0, shake: float = 0.0
    ) -> Floats:
        frame = self.frame
        if frame.dimension == 1:
            return direction
        score: Score = frame.smoothed
        if shake:
            score = partial(
                score, weights=frame.weights * self.rng.gamma(shake**-2, size=len(frame.weights))
            )
        evaluation = 12_000 + frame.rows.size / 4 + 3 * len(frame.weights)
        narrowest = min(
            widest,
            max(
                2 * frame.dimension / (frame.size + 1),
                0.0 if frame.dimension > 8 else (frame.size + 1) ** (-1 / 3),
            ),
        )
        direction = self._anneal(score, direction, widest, narrowest, work / evaluation)
        direction = frame.inside(direction, self.rng)
        self.consider(direction)
        return direction

    def _anneal(self, score, direction, widest, narrowest, evaluations):
        levels = int(max(1, min(evaluations / 5, 1 + 2 * math.log2(widest / narrowest))))
        for level in range(levels):
            bandwidth = widest * (narrowest / widest) ** ((level + 0.5) / levels)
            direction = ascend(
                score, direction, bandwidth, int(min(30, max(2, evaluations / levels - 1)))
            )
        return direction

    def walk(self, direction: Floats, work: float, heat: float = 1.0) -> Floats:
        frame = self.frame
        d = frame.dimension
        if d == 1 or not frame.size:
            self.consider(-direction)
            return direction
        hottest = max(P["cold"], heat * P["hot"] * frame.size ** (1 / 3))
        ends = np.empty((2, d))
        spent = 0.0
        while spent < work:
            frame.poll()
            temperature = hottest * (P["cold"] / hottest) ** (spent / work)
            window = P["window"] * max(1.0, temperature**2)
            size = int(min(P["base"] + P["band"] * (window + d), MAX_HELD_ENTRIES / d))
            rows, counts, width = frame.near(direction, size)
            radius = min(3.0, max(1e-3 * 0, P["trust"] * width) + 100 * frame.margin)
            step = 150 + len(counts) * (0.5 + d / 16) + 3 * window
            overhead = 25_000 + frame.size * (4 + d / 2)
            steps = max(P["round"] * d, 2 * overhead / step)
            steps = int(min(steps, max(4 * d, (work - spent) / step), 2e8 / step)) + 1
            seed = int(self.rng.bit_generator.random_raw() >> 1)
            walk(
                rows,
                counts,
                direction,
                radius,
                frame.margin,
                steps,
                window,
                temperature * frame.typical_count,
                self._noise,
                seed,
                ends,
            )
            self.consider(unit(ends[0]))
            direction = unit(ends[1])
            spent += overhead + steps * step
        return direction
