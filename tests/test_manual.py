"""The examples of the README and the reference pages run, and every link leads somewhere."""

import pkgutil
import re
from pathlib import Path

import pytest

import milp_score
from milp_score.model.reduction import ESTIMATORS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ("api", "mathematics", "restrictions", *ESTIMATORS)),
    ],
)
def test_the_example_proves_a_fit(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)[1], names)
    assert names["result"].status == "optimal"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


# Programs rely on these, so a name stays here even if the manual stops mentioning it.
PUBLIC = {
    "milp_score": """InputError MaximumScoreClassifier Progress ProofRejected Result Status
        UnprovedWarning build_model check_theorem coefficient_ranges coefficient_study compare
        conf_int cross_validate generate grid_study load_result recount_solution run_study select
        smoothed_maximum_score solve solve_penalised solve_table sparsity_path split_conf_int
        load_intervals verify write_model solve_choice solve_matching solve_panel solve_policy
        solve_rank solve_rows""",
    "milp_score.cli": "main",
    "milp_score.designs": "generate make_design",
    "milp_score.io": "read_instance write_instance",
    "milp_score.io.layout": "Layout",
    "milp_score.paper": """Estimate boosted_ascent l1_logistic l1_smoothed_score logistic
        penalised_boosted_ascent random_grid""",
    "milp_score.plots": "plot_boundary plot_history save",
    "milp_score.studies": "Study",
}


def test_public_names_can_be_imported():
    for module, names in PUBLIC.items():
        for name in names.split():
            assert callable(pkgutil.resolve_name(f"{module}:{name}")), name
    assert all(callable(getattr(milp_score, name)) for name in milp_score.__all__)


def test_the_manual_names_only_what_can_be_imported():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    paths = set(re.findall(r"\bmilp_score(?:\.\w+)+", text))
    for module, names in re.findall(r"from (milp_score[\w.]*) import ([\w, ]+)", text):
        paths |= {f"{module}.{name.strip()}" for name in names.split(",")}
    assert "milp_score.io.read_instance" in paths
    for path in paths:
        assert pkgutil.resolve_name(path), path
