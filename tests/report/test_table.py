import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from matplotlib.figure import Figure

from milp_score import InputError, Status, load_result, plots, solve, solve_table
from milp_score.cli import main
from milp_score.report.paper_table import table

FILE = Path(__file__).parents[2] / "instances" / "mroz.csv"
WOMEN = pd.read_csv(FILE)
COLUMNS = ["exper", "educ", "age"]
FORMULA = "inlf ~ exper + educ + age"


@pytest.fixture(scope="module")
def fit():
    return solve_table(WOMEN, FORMULA, fix={"exper": 1})


def binomial(**weights):
    return sm.GLM(WOMEN.inlf, WOMEN[COLUMNS], sm.families.Binomial(), **weights)


def exact_errors(printed):
    index = WOMEN[COLUMNS].assign(one=1).astype(object) @ [Fraction(cell) for cell in printed]
    return (
        sum(1 - (2 * y - 1) * ((v > 0) - (v < 0)) for v, y in zip(index, WOMEN.inlf, strict=True))
        / 2
    )


@pytest.mark.parametrize("clusters", [None, np.arange(753) // 3])
@pytest.mark.parametrize(("link", "model"), [("probit", sm.Probit), ("logit", sm.Logit)])
def test_probit_and_logit_agree_with_statsmodels(fit, link, model, clusters):
    unnamed = model(WOMEN.inlf.to_numpy(), sm.add_constant(WOMEN[COLUMNS].to_numpy()))
    intervals = fit.conf_int(resamples=19, clusters=clusters)
    frame = table({"a": intervals, "ours": link, "theirs": unnamed.fit(disp=0)}).as_frame()
    np.testing.assert_allclose(frame["ours"], frame["theirs"], rtol=1e-6)
    assert frame["a", "low"].tolist()[1:] == intervals.low[1:].tolist()
    robust = {} if clusters is None else {"cov_type": "cluster", "cov_kwds": {"groups": clusters}}
    for end in frame["ours"].loc["educ", ["low", "high"]]:
        test = unnamed.fit(disp=0, **robust).t_test([0, -end, 1, 0])
        assert float(test.pvalue) == pytest.approx(0.05, abs=1e-3)


def test_another_scale_gives_ratios(fit):
    intervals = fit.conf_int(resamples=19)
    row = table(intervals, scale="educ").as_frame().loc["age"]
    ratio = intervals.ratio("age", "educ")
    assert row.tolist() == pytest.approx([ratio.estimate, ratio.low, ratio.high])


@pytest.mark.parametrize("digits", [0, 3])
def test_the_printed_coefficients_give_the_printed_errors(fit, digits):
    _, body, totals = table([fit, "probit"], digits=digits).blocks
    errors = next(row for row in totals if row[0] == "Errors")
    for k in (1, 2):
        assert exact_errors(row[k] for row in body if row[0]) == int(errors[k])


@pytest.mark.parametrize(
    "model", [{}, {"fix": {"exper": 1}}, {"fix": {"exper": 1}, "bounds": (-0.777, 0.777)}]
)
def test_the_shortest_coefficients_are_admissible_and_optimal(model):
    found = solve_table(WOMEN, FORMULA, **model)
    short = found.shortest()
    assert short.spec.admits(short.coefficients)
    assert exact_errors(map(repr, short.coefficients.tolist())) == found.errors
    assert np.array_equal(short.coefficients.round(5), short.coefficients)


def test_the_constant_rule_and_one_class_survive_saving(fit, tmp_path):
    assert "one class" not in str(fit.summary())
    flat = solve(np.arange(9.0)[:, None], np.arange(9) == 4, intercept=True)
    flat.save(tmp_path / "fit.json")
    for result in (flat, load_result(tmp_path / "fit.json")):
        assert result.constant_rule == (False, 1, False)
        assert "predicts one class" in str(result.summary())


def test_a_loaded_fit_stands_beside_a_probit_at_its_quantile(tmp_path):
    fresh = solve_table(WOMEN, FORMULA, fix={"exper": 1}, quantile=0.4)
    probit = smf.probit(FORMULA, WOMEN).fit(disp=0)
    fresh.save(path := tmp_path / "fit.json")
    before, after = (table([result, probit]) for result in (fresh, load_result(path)))
    pd.testing.assert_frame_equal(before.as_frame(), after.as_frame())
    assert after.blocks[2] == before.blocks[2]
    assert ["Quantile", "0.4", "0.4"] in after.blocks[2]
    document = fresh.to_dict()
    path.write_text(json.dumps(document | {"quantile": 2}))
    with pytest.raises(InputError, match="its quantile is 2"):
        load_result(path)
    del document["quantile"]
    path.write_text(json.dumps(document | {"version": 1}))
    assert load_result(path).quantile is None


def test_users_text_stays_text(fit):
    made = table({"<b>&": fit}, caption="5% <b>", labels={"age": "[a_b]"}, label="tab:a")
    assert "<b>" not in made.as_html()
    for text in (r"\caption{5\% ", r"\label{tab:a}", r"{[}a\_b{]} &", r"\& \\"):
        assert text in made.as_latex()


def test_a_wide_latex_table_folds_its_intervals_and_names(fit):
    assert r",\ " in table([fit, "probit"]).as_latex()
    made = table([fit, *["probit"] * 4], labels={"age": "Age of the woman in years at interview"})
    low, high = made.blocks[1][-1][-1].split()
    latex = made.as_latex()
    assert rf"${low}$ \\" + "\n" in latex
    assert rf"${high}$ \\" + "\n\\midrule" in latex
    assert "\nAge of the woman" in latex
    assert "woman in years at interview" not in latex
    assert r"\scriptsize" not in latex
    assert r"\scriptsize" in table([fit, *["probit"] * 8]).as_latex()


def test_latex_notes_are_paragraphs_that_set_options_as_code(fit):
    latex = replace(table([fit]), notes=["First.", "Pass `a_b`, not `."]).as_latex()
    assert "\\par First.\n" + r"\par Pass \texttt{a\_b}, not \textasciigrave{}." in latex


def test_what_cannot_be_compared_is_refused(fit):
    separable = solve_table(WOMEN.assign(inlf=WOMEN.exper > 9), FORMULA, fix={"exper": 1})
    for fits, style, message in [
        ([fit, "tobit"], {}, "pass a result"),
        (["logit"], {"scale": "age"}, "data of a maximum score fit"),
        (fit, {"scale": "height"}, "does not use 'height'"),
        (fit, {"label": "a}b"}, "use letters"),
        ([separable, "logit"], {}, "no finite estimate"),
        ([separable, "probit"], {}, "no finite estimate"),
        ([fit, sm.Logit(1 - WOMEN.inlf, WOMEN[COLUMNS]).fit(disp=0)], {}, "recode"),
        ([fit, sm.OLS(WOMEN.inlf, WOMEN[COLUMNS]).fit()], {}, "no model of a binary"),
        ([fit, sm.GLM(WOMEN.inlf, WOMEN[COLUMNS]).fit()], {}, "no model of a binary"),
        ([fit, binomial(freq_weights=WOMEN.age).fit()], {}, "has freq_weights"),
        ([fit, binomial(var_weights=WOMEN.age).fit()], {}, "has var_weights"),
        ([replace(fit, problem=None), binomial().fit()], {}, "does not record its quantile"),
        ([replace(fit, problem=None), "probit"], {}, "no data to fit the probit"),
        (fit, {"labels": {"edcu": "Schooling"}}, "'edcu', which no fit uses"),
    ]:
        with pytest.raises(InputError, match=message):
            table(fits, **style)


def test_reordered_rows_do_not_get_the_weights_of_others():
    women = WOMEN.sort_values("inlf")
    weighted = solve_table(women, "inlf ~ exper + educ", fix={"exper": 1}, weights="age")
    for rows, total in [(women, "(1), (2)"), (women.sort_values(["inlf", "educ"]), "(1)")]:
        notes = table([weighted, smf.probit(FORMULA, rows).fit(disp=0)]).notes
        assert next(note for note in notes if "are weighted" in note).startswith(f"{total}:")


def test_another_outcome_is_stated(fit):
    women = WOMEN.assign(out=1 - WOMEN.inlf, works=WOMEN.inlf.map({0: "no", 1: "yes"}))[1:]
    out = smf.probit("out ~ exper", women).fit(disp=0)
    text = smf.glm("works ~ exper", women, family=sm.families.Binomial()).fit()
    made = table([fit, "logit", out, text])
    assert made.blocks[2][0] == ["Outcome", "inlf = 1", "inlf = 1", "out = 1", "works = no"]
    assert "The outcome is" not in made.notes[0]


def test_dummies_share_a_row_only_with_the_same_reference():
    women = WOMEN.assign(k=np.array(["a", "b", "c"])[np.arange(753) % 3])
    ours = solve_table(women, "inlf ~ exper + C(k)", fix={"exper": 1})
    for reference, rows in [("a", 4), ("c", 6)]:
        theirs = smf.probit(f"inlf ~ exper + C(k, Treatment('{reference}'))", women).fit(disp=0)
        assert len(table([ours, theirs]).names) == rows


@pytest.mark.filterwarnings("ignore:Maximum Likelihood")
def test_a_fit_that_did_not_converge_is_marked(fit):
    for model in (smf.probit(FORMULA, WOMEN), binomial()):
        assert "did not converge" in " ".join(table([fit, model.fit(disp=0, maxiter=1)]).notes)
        assert "did not converge" not in " ".join(table([fit, model.fit(disp=0)]).notes)


def test_the_plot_shows_opposite_signs_of_the_scale(fit):
    opposite = smf.probit("out ~ exper + educ", WOMEN.assign(out=1 - WOMEN.inlf)[1:]).fit(disp=0)
    panel = plots.plot_coefficients([fit, opposite], ax=Figure().add_subplot())[0]
    assert [tick.get_text() for tick in panel.get_xticklabels()] == [
        "(1) (exper +1)",
        "(2) (exper -1)",
    ]


def test_only_probits_intercept_moves_with_the_quantile():
    fits = [solve_table(WOMEN, FORMULA, fix={"exper": 1}, quantile=q) for q in (0.6, 0.4)]
    panels = plots.plot_quantiles(fits, "probit", ax=Figure().add_subplot())
    lines = {
        p.get_title(): {line.get_label(): line.get_ydata() for line in p.lines} for p in panels
    }
    assert lines["educ"]["maximum score"].tolist() == [fits[1].coef[1], fits[0].coef[1]]
    assert panels[0].figure.get_suptitle() == "Relative to exper"
    assert np.ptp(lines["educ"]["probit"]) < 1e-9 < np.diff(lines["intercept"]["probit"])[0]


def test_the_command_writes_the_table_and_the_plot(tmp_path, capsys):
    page, picture = tmp_path / "t.html", tmp_path / "c.svg"
    flags = ["--shortest", "--beside", "logit", "--table", page, "--plot-coefficients", picture]
    assert main(["solve", str(FILE), "--formula", FORMULA, *map(str, flags)]) == 0
    assert "Logit" in page.read_text()
    assert "Logit" in capsys.readouterr().out
    assert picture.exists()


def test_a_forecast_for_one_of_two_signs_is_a_minimum():
    both = solve_table(WOMEN, "inlf ~ exper + educ", fix={"exper": [-1, 1]})
    stopped = replace(both, status=Status.TIME_LIMIT, forecast=43.0)
    assert "needs at least 43.0 s;" in " ".join(str(stopped.summary()).split())


def test_a_term_may_be_spaced_as_it_was_typed():
    square = "I(exper**2)"
    fit = solve_table(WOMEN, f"inlf ~ exper + {square}", fix={"exper": 1}, bounds={square: (-1, 0)})
    made = table([fit], scale=square, labels={square: "Squared"})
    assert (made.names[0], made.columns["(1)", "coef"][0]) == ("Squared", -1)


def test_weighted_errors_stand_beside_their_total(fit):
    weighted = solve_table(WOMEN, FORMULA, fix={"exper": 1}, weights=np.full(len(WOMEN), 2))
    assert ["Total weight", "", "1506", "1506"] in table([fit, weighted, "probit"]).blocks[-1]


def test_a_probit_on_shuffled_rows_says_that_it_is_not_clustered(fit):
    intervals = fit.conf_int(clusters=np.arange(len(WOMEN)) // 3, resamples=19)
    probit = smf.probit(FORMULA, WOMEN.sample(frac=1, random_state=0)).fit(disp=0)
    assert "without clusters, since its rows" in table([intervals, probit]).notes[-1]
