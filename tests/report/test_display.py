"""What a prompt or a notebook shows of each kind of result."""

import math

import pytest

import milp_score as ms
from milp_score.selection import text
from milp_score.selection.models import Model
from tests.inference.designs import logit_sample

X, Y = logit_sample(200)
NAMES = {"feature_names": ["a", "<b>", "c"]}


def fit(**model):
    return ms.solve(X, Y, fix={0: 1}, **NAMES, **model)


ANALYSES = {
    "intervals": lambda: fit().conf_int(resamples=19),
    "smoothed": lambda: ms.smoothed_maximum_score(fit()),
    "split": lambda: fit(sparsity=1).split_conf_int(resamples=19),
    "ranges": lambda: fit().ranges(),
    "selection": lambda: ms.select(X, Y, 2, **NAMES),
    "path": lambda: ms.sparsity_path(X, Y, 2, **NAMES),
    "penalised": lambda: ms.solve_penalised(X, Y, 1, **NAMES),
    "validation": lambda: ms.cross_validate(X, Y, 3, **NAMES),
    "theorem": lambda: ms.check_theorem(X, Y, sparsity=2, true_support=[0, 1], **NAMES),
}


@pytest.mark.parametrize("analysis", ANALYSES)
def test_a_result_shows_as_its_report_and_names_stay_text(analysis):
    found = ANALYSES[analysis]()
    assert repr(found) == str(found)
    assert "array(" not in repr(found)
    assert "&lt;b&gt;" in found._repr_html_()
    assert "<b>" not in found._repr_html_()


@pytest.mark.parametrize(
    ("names", "errors", "bound", "shown"),
    [
        ((), 40, 3, "(none found)"),
        ((), math.inf, 3, "(none found)"),
        (("a",), 40, 3, "a (so far)"),
        ((), 40, 40, "(no column)"),
        ((), math.inf, math.inf, "(there is none)"),
    ],
)
def test_only_a_finished_search_names_a_best_model(names, errors, bound, shown):
    assert text._columns(Model(names, (), errors, bound, {})) == shown
