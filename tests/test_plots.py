import numpy as np
import pytest
from matplotlib.figure import Figure

from milp_score import InputError, plots, solve

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3)) + 1
Y = X @ [1, -1, 0.5] + RNG.normal(size=60) > 0.5


def axes():
    return Figure().add_subplot()


@pytest.mark.parametrize(("p", "columns"), [(2, None), (3, None), (3, ["x2", "x1"]), (3, "x1")])
def test_the_drawn_line_makes_the_errors_of_the_fit(p, columns):
    result = solve(X[:, :p], Y, intercept=True)
    ax = plots.plot_boundary(result, columns, ax=axes())
    line = ax.lines[0].get_data()
    negative, positive = (
        points[:, 1] > np.interp(points[:, 0], *line)
        for points in (c.get_offsets() for c in ax.collections if c.get_label().startswith("y ="))
    )
    wrong = negative.sum() + (~positive).sum()
    assert min(wrong, len(Y) - wrong) == result.errors > 0


def test_one_covariate_is_split_at_its_threshold(tmp_path):
    result = solve(X[:, :1], Y, intercept=True, feature_names=[r"$\cost$"])
    ax = plots.plot_boundary(result, ax=axes())
    assert ax.lines[0].get_xdata()[0] == -result.intercept / result.coef[0]
    plots.save(plots.plot_boundary, result, tmp_path / "a.svg")  # fails if read as mathematics
    with pytest.raises(InputError, match="two different"):
        plots.plot_boundary(result, [0, 0])


def test_history_ends_where_the_bound_meets_the_answer():
    result = solve(X, Y)
    best, bound = (line.get_ydata() for line in plots.plot_history(result, ax=axes()).lines[:2])
    assert best[-1] == bound[-1] == result.errors
    assert (np.diff(best) <= 0).all()
    assert (np.diff(bound) >= 0).all()
