"""One chain of simulated annealing on `loss(u) + |u|² / 2`, where each plane has a better side.

Random steps find a good neighbourhood. They seldom find its best cell, which is often thousands of
times thinner than its neighbours, so the chain then walks from vertex to vertex along the lines in
which planes meet. That walk visits a thin cell as readily as a wide one.
"""

from typing import NamedTuple

import numpy as np

from milp_score.base import (
    Array,
    Floats,
    Integers,
    broadcast,
    highest_bit,
    kernel,
    load,
    magnitude,
    negative_lanes,
    store,
    subroutine,
    total,
    where_negative,
)
from milp_score.inference.nearest import FOUND, nearest_point

LANES = 16  # of float32 in a vector
BLOCK = 64  # planes whose lanes fill one integer
DRAWS = 1 << 14  # in a table of random numbers
MOST_STOPS = 64  # on one edge
_USUAL_STOPS = 26
_STAGE = 64  # steps between changes of temperature and step length
_ACCEPTED = 0.2  # the share of steps to aim for
_LEAST_PIVOT = 0.01  # a smaller one would magnify rounding


class Chain(NamedTuple):
    """Plane i loses `stakes[i]` where its margin, `walls[i, :d] @ u - walls[i, d]`, is negative.

    Arrays with an entry per plane are float32, and padded to whole blocks, except for `walls`.
    """

    walls: Floats
    stakes: Array
    start: Array  # the margins at the origin
    directions: Floats  # (ways, d), of unit length; the first d are the axes
    rates: Array  # (ways, planes): how fast the margins change in each direction
    # Tables of random numbers, which each chain reads from a position of its own.
    choices: Integers
    strides: Floats
    patience: Floats
    luck: Array
    # Where the chain is.
    point: Floats
    margins: Array
    best_margins: Array
    edges: Floats  # (d, d): along each, all but one of the planes through the point stay on it
    edge_rates: Array
    # The places to stop on one edge.
    planes: Integers
    stops: Array
    costs: Array
    # For the nearest point of a cell.
    cell: Floats
    active: Integers
    work: Floats


@kernel
def anneal(
    c: Chain, position: int, hottest: float, coldest: float, steps: int, slides: int
) -> float:
    """Run a chain from the origin; leave the best point in `c.point` and return its cost."""
    _cool(c, position, hottest, coldest, steps)
    _walk(c, position, coldest, slides)
    return _settle(c)


@subroutine
def _cool(c: Chain, position: int, hottest: float, coldest: float, steps: int) -> None:
    """Take Metropolis steps while the temperature falls."""
    d, n = len(c.point), len(c.margins)
    c.point.fill(0.0)
    _copy(c.start, c.margins, n)
    loss, length, stages = _loss(c, 0, 0.0), np.sqrt(hottest), steps // _STAGE
    for stage in range(stages):
        temperature, accepted = hottest * (coldest / hottest) ** (stage / (stages - 1)), 0
        for k in range(stage * _STAGE, (stage + 1) * _STAGE):
            draw = (position + k) & (DRAWS - 1)
            way, stride = c.choices[draw], length * c.strides[draw]
            outward = stride / 2
            for j in range(d):
                outward += c.point[j] * c.directions[way, j]
            tried = _loss(c, way * n, stride)
            if tried + stride * outward < loss + temperature * c.patience[draw]:
                loss, accepted = tried, accepted + 1
                _move(c, c.directions, c.rates, way, stride)
        length *= np.sqrt((accepted + 4) / (_ACCEPTED * _STAGE + 4))


@subroutine
def _walk(c: Chain, position: int, temperature: float, slides: int) -> None:
    """Slide along each edge in turn, to a stop drawn by its cost; keep the best margins."""
    d, n = len(c.point), len(c.margins)
    for k in range(d):
        for j in range(d):
            c.edges[k, j] = k == j
    _copy(c.rates, c.edge_rates, d * n)
    _copy(c.margins, c.best_margins, n)
    reach, above_best = 0.1, 0.0
    for slide in range(slides):
        edge = slide % d
        count = _list_stops(c, edge, reach)
        searched, reach = reach, min(reach * np.sqrt(_USUAL_STOPS / count), 1e6)
        if count > MOST_STOPS:
            continue
        _price_stops(c, edge, count, searched)
        chosen, least, draw = 0, np.inf, (position + slide * 37) & (DRAWS - 1)
        for k in range(count):
            cost = c.costs[k] - temperature * c.luck[draw + k]
            chosen, least = (k, cost) if cost < least else (chosen, least)
        if c.stops[chosen] == 0:
            continue
        _move(c, c.edges, c.edge_rates, edge, c.stops[chosen])
        if chosen > 1:
            _pivot(c, edge, c.planes[chosen])
        above_best += c.costs[chosen] - c.costs[0]
        if above_best < 0:
            above_best = 0.0
            _copy(c.margins, c.best_margins, n)


@subroutine
def _list_stops(c: Chain, edge: int, reach: float) -> int:
    """List from position 2 the planes that the edge crosses within reach; return where they end."""
    n, count, limit = len(c.margins), 2, broadcast(np.float32(reach))
    for block in range(0, n, BLOCK):
        crossed = np.uint64(0)
        for lane in range(0, BLOCK, LANES):
            margins = magnitude(load(c.margins, block + lane))
            change = limit * magnitude(load(c.edge_rates, edge * n + block + lane))
            crossed |= np.uint64(negative_lanes(margins - change)) << np.uint64(lane)
        while crossed:
            bit = highest_bit(np.int64(crossed))
            c.planes[min(count, MOST_STOPS)] = block + bit
            crossed, count = crossed ^ (np.uint64(1) << np.uint64(bit)), count + 1
    return count


@subroutine
def _price_stops(c: Chain, edge: int, count: int, reach: float) -> None:
    """Find the cost, up to a constant, of staying, of nearing the origin, and of each crossing."""
    outward = 0.0
    for j in range(len(c.point)):
        outward += c.point[j] * c.edges[edge, j]
    c.stops[0], c.stops[1] = 0.0, min(max(-outward, -reach), reach)
    for k in range(2, count):
        i = np.uint64(c.planes[k])
        c.stops[k] = -c.margins[i] / c.edge_rates[edge, i]
    for first in range(0, count, LANES):
        stops = load(c.stops, first)
        costs = stops * (broadcast(np.float32(outward)) + stops * broadcast(np.float32(0.5)))
        for k in range(2, count):
            i = np.uint64(c.planes[k])
            # In this form a plane's margin at its own stop is exactly 0, which loses nothing.
            margins = (stops - broadcast(c.stops[k])) * broadcast(c.edge_rates[edge, i])
            costs = costs + where_negative(margins, broadcast(c.stakes[i]))
        store(c.costs, first, costs)
    for k in range(2, count):
        if abs(c.edge_rates[edge, np.uint64(c.planes[k])]) < _LEAST_PIVOT:
            c.costs[k] = np.inf


@subroutine
def _pivot(c: Chain, edge: int, plane: int) -> None:
    """Turn the other edges so that they stay on the plane at which this one has stopped."""
    d, n = len(c.point), len(c.margins)
    c.margins[plane] = 0.0
    for k in range(d):
        if k == edge:
            continue
        share, size = c.edge_rates[k, plane] / c.edge_rates[edge, plane], 0.0
        for j in range(d):
            c.edges[k, j] -= share * c.edges[edge, j]
            size += c.edges[k, j] ** 2
        shrink = np.float32(1 / np.sqrt(size))
        for j in range(d):
            c.edges[k, j] *= shrink
        own, other = broadcast(shrink), broadcast(shrink * share)
        for i in range(0, n, LANES):
            turned = own * load(c.edge_rates, k * n + i) - other * load(c.edge_rates, edge * n + i)
            store(c.edge_rates, k * n + i, turned)
        c.edge_rates[k, plane] = 0.0


@subroutine
def _settle(c: Chain) -> float:
    """Go to the nearest point that wins the planes won at the best stop, and return its cost.

    This is in float64, so that the walk's rounding cannot pass off an empty cell as a good one.
    """
    d, count = len(c.point), 0
    for i in range(len(c.walls)):
        for j in range(d + 1):
            c.cell[count, j] = c.walls[i, j]
        count += c.best_margins[i] >= 0
    if nearest_point(c.cell, count, np.inf, c.point, c.active, c.work) != FOUND:
        return np.inf
    cost = 0.0
    for j in range(d):
        cost += c.point[j] ** 2 / 2
    for i in range(len(c.walls)):
        cost += c.stakes[i] * (c.best_margins[i] < 0)
    return cost


@subroutine
def _loss(c: Chain, row: int, stride: float) -> float:
    """Return the stakes lost after a step along the rates that begin at this flat position."""
    step, lost = broadcast(np.float32(stride)), broadcast(np.float32(0))
    for i in range(0, len(c.margins), LANES):
        margins = load(c.margins, i) + step * load(c.rates, row + i)
        lost = lost + where_negative(margins, load(c.stakes, i))
    return float(total(lost))


@subroutine
def _move(c: Chain, directions: Floats, rates: Array, way: int, stride: float) -> None:
    n, step = len(c.margins), broadcast(np.float32(stride))
    for j in range(len(c.point)):
        c.point[j] += stride * directions[way, j]
    for i in range(0, n, LANES):
        store(c.margins, i, load(c.margins, i) + step * load(rates, way * n + i))


@subroutine
def _copy(source: Array, target: Array, count: int) -> None:
    for i in range(0, count, LANES):
        store(target, i, load(source, i))
