import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest

from milp_score import InputError, conf_int, cross_validate, solve_table
from milp_score.inference.clusters import clusters_of
from tests.inference.designs import fit, logit_sample


def panel():
    """Return a shuffled table of 100 people, in which one row lacks a covariate."""
    X, y = logit_sample()
    table = pd.DataFrame(X, columns=["a", "b", "d"]).assign(y=y, person=np.arange(400) // 4)
    table.loc[7, "b"] = np.nan
    return table.sample(frac=1, random_state=0)


def table_fit(table, **model):
    return solve_table(table, "y ~ a + b + d", fix={"a": 1}, drop_missing=True, n_jobs=1, **model)


@pytest.mark.parametrize("method", ["reshaped", "m_out_of_n", "subsampling"])
def test_copies_of_a_row_add_nothing_once_clustered(method):
    X, y = logit_sample()
    result = fit(X, y)
    copied = dataclasses.replace(fit(X.repeat(8, axis=0), y.repeat(8)), coef=result.coef)
    settings = {"method": method, "resamples": 39}
    alone, naive = conf_int(result, **settings), conf_int(copied, **settings)
    clustered = conf_int(copied, clusters=np.arange(3200) // 8, **settings)
    spreads = [np.median(np.abs(each.errors[:, 1:])) for each in (alone, clustered, naive)]
    assert spreads[1] == pytest.approx(spreads[0], rel=0.25)
    assert spreads[2] < 0.7 * spreads[1]
    assert "taking 400 clusters as independent" in str(clustered)
    assert "taking 3,200 observations as independent" in str(naive)


def test_every_way_to_give_the_labels_pairs_them_alike():
    table = panel()
    result, complete = table_fit(table), table.dropna()
    by_name = result.conf_int(clusters="person", resamples=19)
    assert by_name.independent == "100 clusters by person"
    for labels in (
        table.person,
        table.person.sort_index(),
        complete.person.sort_index(),
        table[["person"]],
        table.person.to_numpy(),
        [f"no. {person}" for person in complete.person],
    ):
        assert np.array_equal(result.conf_int(clusters=labels, resamples=19).draws, by_name.draws)
    arrays = fit(complete[["a", "b", "d"]], complete.y, intercept=True)
    shuffled, ordered = (
        arrays.conf_int(clusters=labels, resamples=19)
        for labels in (complete.person.sort_index(), complete.person.to_numpy())
    )
    assert np.array_equal(shuffled.draws, ordered.draws)
    indexed = table_fit(table.set_index("person")).conf_int(clusters="person", resamples=19)
    assert np.array_equal(indexed.draws, by_name.draws)


def test_rows_of_weight_zero_and_repeated_rows_keep_their_clusters():
    table = panel().assign(count=lambda table: table.person % 4)
    result = table_fit(table, weights="count")
    for frequency in (False, True):
        found = result.conf_int(clusters="person", frequency_weights=frequency, resamples=19)
        assert found.independent == "75 clusters by person"


def test_a_split_keeps_clusters_whole():
    table = panel()
    split = table_fit(table, sparsity=1).split_conf_int(0.3, clusters="person", resamples=19)
    people = table.dropna().person.to_numpy()
    assert not set(people[split.held_out]) & set(np.delete(people, split.held_out))
    assert split.intervals.independent == "70 clusters by person"
    again = split.fit.conf_int(clusters="person", resamples=19)
    assert np.array_equal(again.draws, split.intervals.draws)


def test_refusals():
    table = panel().assign(town=lambda table: table.person.where(table.person > 0))
    result = table_fit(table)
    for source, clusters, message in [
        (result, "persn", "did you mean 'person'"),
        (result, "town", "no label for 4 of the fit's 399 rows"),
        (result, table.person.astype(str).mask(table.index == 9, " "), r"399 rows \(9\)"),
        (result, [1, 2], "one label per row"),
        (result, [0] * 399, "all rows in one cluster"),
        (result, table.person.set_axis(table.index + 1), "different indexes"),
        (fit(), "person", "holds no table"),
        (pickle.loads(pickle.dumps(result)), "person", "holds no table"),
    ]:
        with pytest.raises(InputError, match=message):
            source.conf_int(clusters=clusters)
    with pytest.raises(InputError, match="cannot take `clusters`"):
        result.conf_int(method="smoothed", clusters="person")


def test_folds_are_given_as_clusters_are():
    table = panel().drop(columns="d").assign(fold=lambda table: table.person % 2)
    settings = {"clusters": "person", "drop_missing": True, "n_jobs": 1}
    without = table.drop(columns="fold")
    for data, folds in [(table, "fold"), (without, table.fold.sort_index())]:
        found = cross_validate(data, "y ~ .", 1, folds, **settings)
        assert found.fit.feature_names == ("a", "b")
        assert found.fold_of_row.tolist() == table.dropna().fold.tolist()


def test_a_files_codes_are_checked_as_typed(tmp_path):
    path = tmp_path / "panel.csv"
    panel().assign(person=["01", "1", "2", "3"] * 100).to_csv(path, index=False)
    first, second = table_fit(path), table_fit(path)
    with pytest.raises(InputError, match="read as one number"):
        first.conf_int(clusters="person")
    path.unlink()
    with pytest.raises(InputError, match="moved or changed"):
        second.conf_int(clusters="person")


def test_dependent_clusters_widen_the_bandwidth_as_fewer_rows_would():
    X, y = logit_sample()
    result = fit(X, y)
    copied = dataclasses.replace(fit(X.repeat(8, axis=0), y.repeat(8)), coef=result.coef)
    alone, naive = (conf_int(each, resamples=19).bandwidth for each in (result, copied))
    clustered = conf_int(copied, clusters=np.arange(3200) // 8, resamples=19).bandwidth
    assert clustered == pytest.approx(alone, rel=0.05)
    assert naive < 0.9 * clustered
    assert conf_int(result, clusters=np.arange(400), resamples=19).bandwidth == alone


def test_padded_labels_name_one_cluster():
    table = panel()
    labels = [f"p{person}" + " " * (row % 2) for row, person in enumerate(table["person"])]
    assert clusters_of(table_fit(table).problem, labels).count == 100
