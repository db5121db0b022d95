"""Maximise the objective of `BoxSearch` without a proof, by chains that run until enough agree."""

from collections.abc import Callable

import numpy as np

from milp_score.base import Array, Floats
from milp_score.inference.chain import BLOCK, DRAWS, MOST_STOPS, Chain, anneal
from milp_score.inference.workspace import CLEARANCE, TOLERANCE

# Per dimension: the chains to run at least, and those that must reach the best value.
FEWEST_CHAINS, AGREEING = 12, 3
MOST_WORK = 4_000_000  # chains times planes times dimensions, which is about half a second
_STEPS, _SLIDES = 256, 100  # of one chain, per dimension
_OBLIQUE_DIRECTIONS = 32
_STRAY = 0.28  # how far a chain strays at first, as a share of the reach
_COLDEST = 0.55  # in mean stakes
_USUAL_COOLING = 2.0  # the logarithm of the fall in temperature
_JITTER = 1e-4
_TABLE_STRIDE = 1009


class Annealer:
    """Searches one set of planes with many sets of gains. Threads may share it."""

    def __init__(self, normals: Floats, offsets: Floats, reach: float) -> None:
        """Take (d, n) unit normals and their offsets, in order of absolute offset.

        Planes farther than `reach` from the origin are taken never to be worth crossing.
        """
        near = np.abs(offsets) <= reach
        self._walls = np.vstack([normals[:, near], offsets[near]]).T
        rng, d = np.random.default_rng(0), len(normals)
        self._hottest = (_STRAY * reach) ** 2 / d
        oblique = rng.normal(size=(_OBLIQUE_DIRECTIONS, d))
        oblique /= np.linalg.norm(oblique, axis=1)[:, None]
        self._directions = np.vstack([np.eye(d), oblique])
        self._tables: dict[str, Array] = {
            "choices": rng.integers(len(self._directions), size=DRAWS),
            "strides": rng.normal(size=DRAWS),
            "patience": rng.exponential(size=DRAWS),
            "luck": rng.gumbel(size=DRAWS + MOST_STOPS).astype(np.float32),
        }

    def maximise(self, gains: Floats, stopped: Callable[[], bool] = bool) -> Floats:
        """Return the best point found, which depends on the gains alone."""
        d, planes = self._directions.shape[1], np.flatnonzero(gains[: len(self._walls)])
        best, least, agreeing = np.zeros(d), np.inf, 0
        if not len(planes):
            return best
        chain = self._chain(self._walls[planes], gains[planes])
        coldest = _COLDEST * np.abs(gains[planes]).mean()
        hottest = max(self._hottest, coldest)
        # Among many planes the cooling has far to go, and a single cell matters little.
        length = max(1.0, np.log(hottest / coldest) / _USUAL_COOLING)
        schedule = hottest, coldest, int(_STEPS * d * length), int(_SLIDES * d / length)
        for number in range(1, max(MOST_WORK // (chain.stakes.size * d), FEWEST_CHAINS) + 1):
            cost = anneal(chain, number * _TABLE_STRIDE, *schedule)
            if cost < least - TOLERANCE:
                best, least, agreeing = chain.point.copy(), cost, 0
            agreeing += cost < least + TOLERANCE
            if (number >= FEWEST_CHAINS * d and agreeing >= AGREEING * d) or stopped():
                break
        return best

    def _chain(self, walls: Floats, gains: Floats) -> Chain:
        walls = np.ascontiguousarray(walls * np.sign(gains)[:, None])
        walls[:, -1] += CLEARANCE
        n, d = len(walls), walls.shape[1] - 1
        padded = -(-n // BLOCK) * BLOCK
        stakes, start = np.zeros(padded, np.float32), np.ones(padded, np.float32)
        rates = np.zeros((len(self._directions), padded), np.float32)
        # Planes of discrete covariates share flats, on which the walk would win opposite sides.
        jitter = _JITTER * np.resize(self._tables["patience"], n)
        stakes[:n], start[:n] = np.abs(gains), -walls[:, -1] - jitter
        rates[:, :n] = self._directions @ walls[:, :-1].T
        return Chain(
            walls=walls,
            stakes=stakes,
            start=start,
            directions=self._directions,
            rates=rates,
            **self._tables,
            point=np.empty(d),
            margins=np.empty_like(start),
            best_margins=np.empty_like(start),
            edges=np.empty((d, d)),
            edge_rates=np.empty((d, padded), np.float32),
            planes=np.empty(MOST_STOPS + 1, np.int64),
            stops=np.zeros(MOST_STOPS, np.float32),
            costs=np.empty(MOST_STOPS, np.float32),
            cell=np.empty_like(walls),
            active=np.empty(d + 1, np.int64),
            work=np.empty((2 * d + 3, d + 1)),
        )
