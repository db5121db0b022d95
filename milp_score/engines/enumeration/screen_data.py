"""Prepare a problem's columns for the screen."""

import math

import numpy as np

from milp_score.base import FLOAT_LANES, Array, Floats, Integers
from milp_score.engines.enumeration.faces import LEVELS, MAX_DIMENSION, MOSTLY_ZERO
from milp_score.engines.enumeration.screen import round_columns
from milp_score.engines.enumeration.whitened import Source
from milp_score.model import Problem, Specification
from milp_score.runtime import Shared

_PROBE_ROWS = 33
_MAX_LEVELS = 16
_MOSTLY = 0.65


class Screen:
    """A problem's columns as the screening kernel reads them, for supports of up to `size`.

    `plain` turns off the tests for discrete and correlated columns, which a checker lacks.
    The screen ignores `constraints`. Safe: it bounds the errors of more fits than are admissible,
    and a fit with ties is never better than the fits around it.
    """

    def __init__(self, problem: Problem, size: int, plain: bool = False) -> None:
        spec, counts = problem.spec, problem.counts
        lengths = np.fromiter(map(len, spec.groups), np.int64, len(spec.groups))
        # Single columns come last, so that eight at a time can end a support.
        self.order = np.argsort(lengths == 1, kind="stable")
        members = np.array([j for g in self.order.tolist() for j in spec.groups[g]], np.int64)
        starts = np.concatenate([[0], np.cumsum(lengths[self.order])])
        groups = np.array(spec.always, np.int64), starts, members, int((lengths > 1).sum())

        n, values = len(counts), problem.whole.values
        words = -(-n // 64)
        dimension = min(MAX_DIMENSION, len(spec.always) + size * int(lengths.max()))
        probe = np.sort(values[:: max(1, n // _PROBE_ROWS)], axis=0)
        centre = probe[len(probe) // 2] * spec.intercept  # only an intercept absorbs a shift
        short = np.zeros((spec.size, 64 * words), np.int16)
        by_column = np.zeros((words, spec.size), np.int64)
        self.centre = centre
        self.scale = round_columns(values, problem.signs, centre, dimension, short, by_column)
        by_group = np.zeros((words, len(lengths) + FLOAT_LANES), np.int64)
        by_group[:, : len(lengths)] = by_column[:, members[starts[:-1]]]
        signed = counts * problem.signs.astype(np.int64)
        codes, facts = _discrete_columns(problem, probe, short)
        if plain:
            facts[:] = 0
        heavy, self.least_count, *short_counts = _weighting(counts, 64 * words)
        data = short, by_group, heavy, self.least_count, *short_counts, codes, signed, facts, plain
        repeats = (probe[1:] == probe[:-1]).any(axis=0)
        source = Source(values, problem.signs, centre, self.scale, _wall(spec), repeats)
        self.shared = Shared((data, source, groups))
        self.ancestors = Shared(spec.ancestors_by_place(self.order.tolist()))


def _wall(spec: Specification) -> Floats:
    """Return the sign that `fix` imposes on each column, or 0 where it imposes none."""
    wall = np.zeros(len(spec.names))
    for j, values in spec.fixed.items():
        wall[j] = (min(values) > 0) - (max(values) < 0)
    return wall


def _weighting(counts: Integers, width: int) -> tuple[Integers, int, Array, float]:
    """Round the counts down for both tests.

    The sign test counts the rows marked heavy, each at the least count among them. The box test
    takes 16-bit counts, scaled by a factor, or none if all are 1.
    """
    descending = np.sort(counts)[::-1]
    least = int(descending[np.argmax(descending * np.arange(1.0, len(counts) + 1))])
    heavy = np.zeros(width, bool)
    heavy[: len(counts)] = counts >= least
    factor = 2.0 ** min(0, -math.ceil(math.log2(counts.mean() / 256)))
    short = np.zeros(0 if (counts == 1).all() else width, np.int16)
    short[: len(counts)] = np.minimum(counts * factor, 2**14)[: len(short)]
    return np.packbits(heavy, bitorder="little").view("<i8"), least, short, factor


def _discrete_columns(problem: Problem, probe: Floats, short: Array) -> tuple[Array, Integers]:
    n, p = problem.X.shape
    facts = np.zeros((2, problem.spec.size), np.int64)
    facts[LEVELS, p:] = 1
    codes = np.zeros((problem.spec.size, n), np.int8)
    distinct = 1 + (probe[1:] != probe[:-1]).sum(axis=0)
    for j in np.flatnonzero(distinct <= _MAX_LEVELS):
        values, code = np.unique(problem.whole.values[:, j], return_inverse=True)
        if len(values) <= _MAX_LEVELS:
            facts[LEVELS, j], codes[j] = len(values), code
        facts[MOSTLY_ZERO, j] = np.count_nonzero(short[j]) < (1 - _MOSTLY) * n
    return codes, facts
