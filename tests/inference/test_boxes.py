import itertools

import numpy as np
import pytest

from milp_score.inference.boxes import BoxSearch
from milp_score.inference.workspace import CLEARANCE, TOLERANCE


def objective(normals, offsets, gains, points):
    """Gains need clearance and losses need it to be avoided, up to rounding."""
    margins = points @ normals - offsets - np.sign(gains) * (CLEARANCE - 1e-9)
    return (margins > 0) @ gains - (points**2).sum(axis=-1) / 2


def brute_force(normals, offsets, gains):
    """The maximiser is the origin's projection on some flat of at most d planes: try them all."""
    d, n = normals.shape
    limits, points = offsets + np.sign(gains) * CLEARANCE, [np.zeros((1, d))]
    for size in range(1, min(d, n) + 1):
        flats = np.array(list(itertools.combinations(range(n), size)))
        points.append((np.linalg.pinv(normals.T[flats]) @ limits[flats][..., None])[..., 0])
    return objective(normals, offsets, gains, np.concatenate(points)).max()


def planes(rng, d, n, discrete):
    if discrete:  # parallel, repeated and opposite planes, and many through one flat
        normals, offsets = rng.integers(-1, 2, (d, n)) * 1.0, rng.integers(-2, 3, n) * 0.5
        normals[0, ~normals.any(axis=0)] = 1
    else:
        normals, offsets = rng.normal(size=(d, n)), rng.normal(size=n) * rng.choice([0.3, 2])
    lengths = np.linalg.norm(normals, axis=0)
    order = np.argsort(np.abs(offsets / lengths))
    return (normals / lengths)[:, order], (offsets / lengths)[order]


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize(("d", "most"), [(1, 200), (2, 50), (3, 22), (4, 15), (5, 12), (6, 10)])
def test_matches_brute_force(d, most, discrete):
    rng = np.random.default_rng([d, discrete])
    for _ in range(25):
        n = int(rng.integers(1, most + 1))
        normals, offsets = planes(rng, d, n, discrete)
        search = BoxSearch(normals, offsets)
        for scale in (1.0, rng.exponential(2, n)):
            gains = (rng.poisson(1, n) - 1) * rng.choice([-1, 1], n) * scale
            point, proved = search.maximise(gains)
            assert proved
            assert objective(normals, offsets, gains, point) == pytest.approx(
                brute_force(normals, offsets, gains), abs=2 * TOLERANCE
            )


def test_a_pencil_of_planes_that_cannot_all_be_won_ends():
    angles = np.arange(41) * 2 * np.pi / 41
    normals = np.array([np.cos(angles), np.sin(angles), 0 * angles, 0 * angles])
    point, proved = BoxSearch(normals, np.zeros(41)).maximise(np.ones(41))
    assert proved
    assert (point @ normals > 0).sum() == 21
    assert np.linalg.norm(point) < 2e-3


def test_a_search_cut_short_is_not_proved():
    rng = np.random.default_rng(0)
    normals, offsets = planes(rng, 6, 300, discrete=False)
    search, gains = BoxSearch(normals, offsets), rng.normal(size=300)
    for limit in ({"work": 1000}, {"stopped": lambda: True}):
        point, proved = search.maximise(gains, **limit)
        assert not proved
        assert np.isfinite(point).all()
