import numpy as np
import pytest

from milp_score import InputError, designs
from milp_score.designs import DESIGNS, generate, make_design


def bayes_error(X, y, beta):
    return np.mean(np.sign(X @ beta) != y)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_seed_fixes_the_sample_whatever_the_block_size(name, monkeypatch):
    first, other = generate(name, 90, 7, seed=3), generate(name, 90, 7, seed=4)
    monkeypatch.setattr(designs, "_BLOCK_ENTRIES", 50)
    for whole, in_blocks in zip(first, generate(name, 90, 7, seed=3), strict=True):
        np.testing.assert_array_equal(whole, in_blocks)
    assert not np.array_equal(first.X, other.X)
    assert set(first.y) == {-1, 1}
    assert np.linalg.norm(first.beta_true) == pytest.approx(1)


@pytest.mark.parametrize("name", DESIGNS)
def test_no_nearby_direction_beats_the_truth(name):
    X, y, beta = generate(name, 40_000, 4, seed=1)
    for step in (*np.eye(4), *-np.eye(4)):
        assert bayes_error(X, y, beta + 0.25 * step) > bayes_error(X, y, beta)


def test_dense_is_section_4_1():
    X, y, beta = generate("dense", p=150)
    assert X.shape == (22_500, 150)
    np.testing.assert_allclose(beta * np.arange(21, 171), 21 * beta[0])
    np.testing.assert_allclose(np.cov(X[:, 5:8].T)[0], [1, 0.3, 0.09], atol=0.03)
    assert 0.11 < bayes_error(X, y, beta) < 0.13  # read as a variance, the noise gives 0.14


def test_sparse_takes_its_sizes_from_p():
    X, _, beta = generate("sparse", p=1000)
    assert (len(X), np.count_nonzero(beta)) == (534, 23)


@pytest.mark.parametrize("alpha", [1, 2])
def test_margin_has_the_stated_conditional_probability(alpha):
    X, y, beta = generate("margin", 200_000, 2, alpha=alpha)
    index = X @ beta
    for size in (0.1, 0.5, 1.2):
        near = np.abs(np.abs(index) - size) < 0.02
        right = np.mean(np.sign(index[near]) == y[near])
        assert right == pytest.approx(0.5 + min(size, 1) ** (1 / alpha) / 2, abs=0.025)


def test_tails_and_dummies():
    assert np.abs(generate("elliptical", 5000, 3).X).max() > 10
    X, y, beta = generate("heavy-tailed", 5000, 3)
    far = np.abs(X @ beta) > 2
    assert bayes_error(X[far], y[far], beta) > 0.03
    X, y, _ = generate("mixed", 5000, 8)
    assert [len(np.unique(column)) for column in X.T] == [5000, 2] * 4
    assert abs(y.mean()) < 0.15


def test_smallest_sets_the_smallest_coefficient():
    beta = generate("dense", 10, 9, 3, smallest=0.2).beta_true
    assert beta[beta != 0].min() == 0.2
    assert np.linalg.norm(beta) == pytest.approx(1)


def test_streamed_error_rates_equal_those_of_the_whole_sample():
    design = make_design("sparse", 50, 3000, 4)
    X, y, beta = design.draw(5, rows=300, part=2)
    fits = np.array([beta, np.ones(3000), np.zeros(3000)])
    expected = [bayes_error(X, y, beta), bayes_error(X, y, fits[1]), 0.5]
    np.testing.assert_allclose(design.error_rates(fits, 5, rows=300, part=2), expected)
    assert not np.array_equal(X[:50], design.draw(5).X)
    assert design.draw(5, dtype=np.float32).X.dtype == np.float32


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"design": "probit"}, "choose from dense"),
        ({"n": 1}, "`n` is 1"),
        ({"p": 3, "sparsity": 4}, "choose at most 3"),
        ({"n": 10**7, "p": 10**4}, "choose a smaller size"),
        ({"alpha": 2}, "has no `alpha`"),
        ({"rho": 1}, "`rho` is 1"),
        ({"noise": float("nan")}, "`noise` is nan"),
        ({"p": 2, "smallest": 0.9}, "at most 0.7071"),
        ({"sparsity": 1, "smallest": 0.1}, "two active columns"),
        ({"seed": -1}, "`seed` is -1"),
    ],
)
def test_bad_settings_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        generate(**arguments)
