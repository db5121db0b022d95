import signal

import numpy as np
import pytest

from milp_score import UnprovedWarning, cross_validate, select, solve_penalised, sparsity_path
from milp_score.solving.budget import Budget


@pytest.mark.parametrize("is_before", [True, False])
@pytest.mark.parametrize(
    ("analysis", "extra", "searches"),
    [
        (select, {}, 1),
        (sparsity_path, {}, 1),
        (solve_penalised, {"penalty": 1}, 1),
        (cross_validate, {"folds": 3}, 3),
    ],
)
def test_ctrl_c_between_searches_keeps_the_work(analysis, extra, searches, is_before, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 4))
    y = np.sign(X[:, 0] - X[:, 1] + rng.normal(size=40))
    solve, begun = Budget.solve, []

    def pressing(*arguments):
        begun.append(None)
        if is_before and len(begun) == searches:
            signal.raise_signal(signal.SIGINT)
        result = solve(*arguments)
        if not is_before and len(begun) == searches:
            signal.raise_signal(signal.SIGINT)
        return result

    monkeypatch.setattr(Budget, "solve", pressing)
    with pytest.warns(UnprovedWarning, match="interrupted"):
        found = analysis(X, y, sparsity=2, **extra)
    fit = found.fits[1] if analysis is sparsity_path else found.fit
    assert found.status == "interrupted"
    assert fit.errors == (np.sign(X @ fit.coef) != y).sum()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
