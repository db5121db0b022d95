import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.io import savemat

from milp_score import InputError
from milp_score.io import read_instance
from milp_score.model.inputs import make_problem

TABLE = pd.DataFrame({"a": [0.1, 0.2, 1.234567, 4], "g": list("uvvu"), "y": [1, 2, 2, 1]})
WRITERS = {
    ".csv": lambda frame, path: frame.to_csv(path, index=False),
    ".tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    ".xlsx": lambda frame, path: frame.to_excel(path, index=False),
    ".dta": lambda frame, path: frame.astype({"a": "float32"}).to_stata(path, write_index=False),
    ".parquet": lambda frame, path: frame.astype({"a": "float32"}).to_parquet(path),
    ".mat": lambda frame, path: savemat(path, frame.to_dict("list")),
}


def check(data, **options):
    problem = make_problem(**read_instance(data, **options).arguments())
    assert (problem.spec.names, problem.spec.intercept) == (("a", "g[T.v]"), True)
    assert problem.X.tolist() == [[0.1, 0], [0.2, 1], [1.234567, 1], [4, 0]]  # as typed
    assert problem.signs.tolist() == [-1, 1, 1, -1]


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_problem(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    WRITERS[suffix](TABLE, path)
    check(path)
    check(path, formula="y ~ a + g")


@pytest.mark.parametrize("suffix", [".xlsx", ".dta", ".parquet", ".mat"])
def test_a_truncated_file_is_explained(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    WRITERS[suffix](TABLE, path)
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(InputError, match="Cannot read"):
        read_instance(path)


def test_frames():
    check(TABLE.convert_dtypes())
    check(TABLE.astype({"a": "Float32", "g": "category"}))
    check(pl.from_pandas(TABLE).cast({"a": pl.Float32}))
    check(pl.from_pandas(TABLE), formula="y ~ .")


@pytest.mark.parametrize(
    ("labels", "positive"),
    [({1: "working", 2: "at home"}, "at home"), ({1: "Yes", 2: "No"}, "Yes")],
)
def test_stata_value_labels(tmp_path, labels, positive):
    TABLE.to_stata(tmp_path / "a.dta", write_index=False, value_labels={"y": labels})
    assert read_instance(tmp_path / "a.dta").positive == positive


def test_a_stata_label_on_one_value_does_not_make_dummies(tmp_path):
    table = TABLE.assign(age=[30, 99, 41, 52])
    table.to_stata(tmp_path / "a.dta", write_index=False, value_labels={"age": {99: "refused"}})
    with pytest.raises(InputError, match="'refused' in row 2 among unlabelled numbers"):
        read_instance(tmp_path / "a.dta")


def test_matlab_arrays_are_an_instance(tmp_path):
    savemat(tmp_path / "a.mat", {"X": np.eye(3)[:, :2], "y": [[0], [1], [1]]})
    problem = make_problem(**read_instance(tmp_path / "a.mat").arguments())
    assert (problem.X.shape, problem.spec.intercept) == ((3, 2), False)


def test_a_pickle_is_not_opened(tmp_path):
    TABLE.to_pickle(tmp_path / "a.pkl")
    with pytest.raises(InputError, match="not of a type"):
        read_instance(tmp_path / "a.pkl")


def test_stata_labels_that_are_unused_or_shared(tmp_path):
    labels = {"a": {99: "refused"}, "g": {1: "other", 2: "other"}, "y": {1: "1. Yes", 2: "2. No"}}
    table = TABLE.assign(g=[1, 2, 2, 1]).astype({"a": "float32"})
    table.to_stata(tmp_path / "a.dta", write_index=False, value_labels=labels)
    instance = read_instance(tmp_path / "a.dta")
    assert (instance.feature_names, instance.positive) == (("a", "g[T.other (2)]"), "1. Yes")
    assert make_problem(**instance.arguments()).X[:, 0].tolist() == TABLE.a.tolist()


@pytest.mark.parametrize("pair", [("ja", "nein"), ("+1", "-1"), ("True", "False"), ("Y", "N")])
def test_yes_is_positive_in_other_spellings(pair):
    assert read_instance(TABLE.assign(y=pd.Categorical(pair * 2, pair))).positive == pair[0]


@pytest.mark.parametrize("delimiter", [" ", "\t"])
def test_row_names_of_write_table(tmp_path, delimiter):
    TABLE.to_csv(tmp_path / "a.txt", sep=delimiter, index_label=False)
    check(tmp_path / "a.txt")


def test_repeated_row_labels_are_no_covariate(tmp_path):
    TABLE.set_axis([0, 1, 0, 1]).to_csv(tmp_path / "a.csv")
    check(tmp_path / "a.csv")


@pytest.mark.parametrize("last", ["5,NA ,1", "NA ,u,1"])
def test_padded_gaps_are_incomplete_rows(tmp_path, last):
    (tmp_path / "a.csv").write_text(f"{TABLE.to_csv(index=False)}{last}\n")
    with pytest.raises(InputError, match=r"missing.*row 6"):
        read_instance(tmp_path / "a.csv")
    check(tmp_path / "a.csv", drop_missing=True)


def test_an_id_is_noted_after_rows_are_dropped():
    table = pd.DataFrame({"id": range(20), "a": [1, None, *[3, 2] * 9], "y": [0, 1] * 10})
    assert "like an ID" in read_instance(table, drop_missing=True).notes[-1]
