from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from milp_score import InputError, Status, solve, solve_table

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.normal(size=80), "noise": RNG.normal(size=80), "g": ["u", "v"] * 40})
TABLE["y"] = np.where(TABLE.a + 2 * (TABLE.g == "v") + RNG.normal(size=80) / 2 > 1, "yes", "no")


def words(summary):
    return " ".join(str(summary).split())


def test_text_says_what_was_imposed_and_proved():
    result = solve_table(TABLE, fix={"a": 1}, bounds=(-5, 5), sparsity=1)
    text = words(result.summary())
    for fact in (
        "yes is positive",
        "Intercept yes",
        "a = 1 (sign imposed)",
        "Reference g = u",
        "every free coefficient in [-5, 5]",
        "Selected 1 of 2 columns",
        f"Errors {result.errors:g} of 80",
        "optimal (proved",
        f"Heuristic {result.heuristic_errors:g} errors",
    ):
        assert fact in text
    frame = result.summary().as_frame()
    assert frame["coef"].to_dict() == {
        "a": 1,
        "g[T.v]": result.coef[2],
        "intercept": result.intercept,
    }


def test_an_unproved_fit_says_so_in_every_form():
    result = solve(TABLE[["a"]], TABLE.y)
    summary = replace(result, status=Status.TIME_LIMIT, lower_bound=result.errors - 3).summary()
    for text in (words(summary), summary.as_html(), summary.as_latex()):
        assert "not proved" in text
        assert "gap 3" in text
    assert "Intercept no Normalisation unit length" in words(summary)


def test_names_stay_text():
    name = "[<b>]\\input{x}_$%\x1b"
    result = solve(TABLE[["a"]], TABLE.y, feature_names=[name], fix={0: 2e-7})
    assert "<b>" not in result._repr_html_()
    assert "\x1b" not in str(result.summary())
    latex = result.summary().as_latex()
    assert r"{[}\textless{}b\textgreater{}{]}\textbackslash{}input\{x\}\_\$\%" in latex
    assert r"& $2 \times 10^{-7}$ \\" in latex


def test_intervals_become_columns_and_notes():
    result = solve_table(TABLE, "y ~ a + g", fix={"a": 1})
    intervals = result.conf_int(level=0.9, resamples=19)
    frame = result.summary(intervals=intervals).as_frame()
    assert frame["90% low"].tolist()[1:] == intervals.low[1:].tolist()
    assert np.isnan(frame.loc["a", "90% high"])
    assert any("19 resamples" in note for note in frame.attrs["Notes"])
    with pytest.raises(InputError, match="another fit"):
        solve_table(TABLE, "y ~ a").summary(intervals=intervals)


def test_ranges_show_the_columns_of_tied_models():
    result = solve_table(TABLE.assign(twin=TABLE.g), fix={"a": 1}, sparsity=1)
    frame = result.summary(ranges=result.ranges()).as_frame()
    assert frame.index.tolist() == ["a", "g[T.v]", "twin[T.v]", "intercept"]
    assert frame["coef"].between(frame["range low"], frame["range high"]).all()
    assert any("no confidence intervals" in note for note in frame.attrs["Notes"])


def test_a_plain_summary_names_collinear_columns():
    assert "identified" not in words(solve_table(TABLE).summary())
    result = solve_table(TABLE.assign(twice=2 * TABLE.noise, one=1), fix={"a": 1})
    assert "collinear: noise, twice, one, intercept." in words(result.summary())
    sparse = solve_table(TABLE.assign(twin=TABLE.g), fix={"a": 1}, sparsity=1)
    assert "identified" not in words(sparse.summary())


@pytest.mark.parametrize(("limits", "active"), [((-9, 0.5), True), ((-9, 9), False)])
def test_a_plain_summary_names_active_bounds(limits, active):
    bounds = {"g": limits, "intercept": (-9, 9)}
    text = words(solve_table(TABLE, "y ~ a + g", fix={"a": 1}, bounds=bounds).summary())
    assert ("active for g[T.v]:" in text) == ("active" in text) == active


def test_latex_spells_what_pdflatex_cannot_read():
    result = solve(TABLE[["a"]], TABLE.y, feature_names=["Δλ≥1--2"])
    assert r"$\Delta$$\lambda$$\geq$1-{}-2 &" in result.summary().as_latex()


def test_only_the_fits_own_intervals_are_shown():
    whole, part = (solve_table(rows, "y ~ a", fix={"a": 1}) for rows in (TABLE, TABLE[:30]))
    with pytest.raises(InputError, match="another fit"):
        part.summary(whole.conf_int(resamples=19))
    with pytest.raises(InputError, match="of type Ranges"):
        whole.summary(whole.ranges())
