"""Labelled variables, and text that could be two things."""

import gzip
import struct
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from scipy.io import savemat

from milp_score import InputError, load_result, solve_table
from milp_score.base import files
from milp_score.io import grid, read_instance

TABLE = pd.DataFrame(
    {"x": [0.5, 2, 1, 3, 4, 0], "k": [1, 2, 3, 3, 2, 1], "n": [1, 8, 2, 3, 4, 5], "y": [0, 1] * 3}
)
CODES = {"k": {1: "none", 2: "school", 3: "college"}, "n": {8: "8 or more"}}
TITLES = {"k": "Education", "x": "Wage"}


@pytest.fixture(params=["dta", "sav"])
def survey(request, tmp_path):
    path = str(tmp_path / f"a.{request.param}")
    write = getattr(pyreadstat, f"write_{request.param}")
    write(TABLE, path, column_labels=TITLES, variable_value_labels=CODES)
    return path


@pytest.fixture
def text(tmp_path):
    def read(content, **options):
        (tmp_path / "a.csv").write_text(content, encoding="utf-8")
        return read_instance(tmp_path / "a.csv", **options).X

    return read


def test_a_labelled_variable_is_categories_alone_and_codes_in_an_expression(survey):
    formula = "y ~ k + I(k == 3) + I(k == 'college') + I(k >= 'school') + I(n)"
    X = read_instance(survey, formula=formula).X
    assert list(X)[:2] == ["k[T.school]", "k[T.college]"]
    assert (X.to_numpy() == np.c_[TABLE.k == 2, *[TABLE.k == 3] * 3, TABLE.k > 1, TABLE.n]).all()
    assert read_instance(survey, formula="y ~ Q('k')").X.shape[1] == 2
    with pytest.raises(InputError, match=r"'8 or more' in row 2 .* I\(n\)"):
        read_instance(survey)


@pytest.mark.parametrize("base", ["2", "'school'"])
def test_a_reference_is_a_code_or_a_label(survey, base):
    names = read_instance(survey, formula=f"y ~ C(k, Treatment({base}))").feature_names
    assert [name.partition("[")[2] for name in names] == ["T.none]", "T.college]"]


def test_variable_labels_are_saved_and_shown(survey, tmp_path):
    solve_table(survey, "y ~ x + k").save(tmp_path / "fit.json")
    fit = load_result(tmp_path / "fit.json")
    titles = ["Wage", "Education: school", "Education: college", "intercept"]
    assert (fit.summary(labels=True).names, fit.summary().names[0]) == (titles, "x")
    assert (fit.predict(survey) != TABLE.y).sum() == fit.errors


def test_stata_long_text_years_and_a_label_in_a_dropped_row(tmp_path):
    table = TABLE.assign(g=list("uv") * 3, x=TABLE.x.mask(TABLE.n == 8))
    table["year"] = pd.to_datetime((2000 + TABLE.k).astype(str))
    special = {"convert_strl": ["g"], "convert_dates": {"year": "ty"}, "value_labels": CODES}
    table.to_stata(tmp_path / "a.dta", write_index=False, version=118, **special)
    X = read_instance(tmp_path / "a.dta", drop="k", drop_missing=True).X
    assert X.iloc[-1].to_dict() == {"x": 0, "n": 5, "g[T.v]": 1, "year": 2001}


@pytest.mark.parametrize("suffix", ["csv.gz", "tsv.bz2", "csv.xz", "zip", "xpt"])
def test_compressed_text_and_sas(tmp_path, suffix):
    path = str(tmp_path / f"a.{suffix}")
    if suffix == "xpt":
        pyreadstat.write_xport(TABLE, path)
    else:
        TABLE.to_csv(path, index=False)
    assert read_instance(path).X.to_dict("list") == TABLE.drop(columns="y").to_dict("list")


def test_a_named_index_is_used_only_when_named(tmp_path):
    TABLE.set_index("k").to_parquet(tmp_path / "a.parquet")
    for data in (tmp_path / "a.parquet", TABLE.set_index("k")):
        assert read_instance(data).feature_names == ("x", "n")
        assert read_instance(data, formula="y ~ k").X.k.tolist() == TABLE.k.tolist()


def test_a_hidden_sheet_is_passed_over(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as book:
        TABLE[["k", "y"]].to_excel(book, sheet_name="old", index=False)
        TABLE[["x", "y"]].to_excel(book, sheet_name="new", index=False)
        book.sheets["old"].sheet_state = "hidden"
    assert read_instance(tmp_path / "a.xlsx").feature_names == ("x",)
    assert read_instance(tmp_path / "a.xlsx", sheet="old").feature_names == ("k",)


@pytest.mark.parametrize(
    "dtype",
    [
        *("float16", "longdouble", "UInt8", "Float32", "Sparse[float]", "int8[pyarrow]", object),
        pd.ArrowDtype(pa.decimal128(22, 2)),
        Decimal,
    ],
)
def test_every_numeric_type_is_a_number(dtype):
    n = TABLE.n.map(Decimal) if dtype is Decimal else TABLE.n.astype(dtype)
    table = TABLE.assign(n=n, w=n, y=(TABLE.y if dtype is Decimal else TABLE.y.astype(dtype)))
    instance = read_instance(table, formula="y ~ n + I(n * 2)", weights="w")
    assert (instance.X.to_numpy() == np.c_[TABLE.n, 2 * TABLE.n]).all()
    assert (instance.weights.tolist(), instance.positive) == (TABLE.n.tolist(), 1)


def test_weights_in_another_order_are_refused():
    with pytest.raises(InputError, match="different indexes"):
        read_instance(TABLE, weights=TABLE.n[::-1])


def test_text_gives_the_nearest_float(text):
    values = np.random.default_rng(0).lognormal(0, 20, 500).tolist()
    content = "x;y\n" + "".join(f"{x!r};{j % 2}\n" for j, x in enumerate(values))
    assert text(content).x.tolist() == text(content.replace(".", ",")).x.tolist() == values
    assert text(content + "Source\n").x.tolist() == values


@pytest.mark.parametrize("delimiter", "\t;| ")
@pytest.mark.parametrize("before", [1, 300])
def test_a_point_that_may_mark_thousands(text, delimiter, before):
    content = ("x,y\n" + "987,0\n" * before + "3.390,1\n").replace(",", delimiter)
    with pytest.raises(InputError, match=r"'3\.390', whose point"):
        text(content)
    assert (text(content, thousands=".").x.max(), text(content, decimal=".").x.min()) == (
        3390,
        3.39,
    )


def test_round_thousands_are_not_taken_for_ones(text):
    with pytest.raises(InputError, match=r"'1\.000', whose point"):
        text("x\ty\n1.000\t0\n2.000\t1\n500\t1\n")


def test_thousands_come_in_groups(text):
    assert text("x;y\n1\u00a0234,5;0\n12 000;1\n0,5;1\n", thousands=" ").x.max() == 12000
    with pytest.raises(InputError, match=r"'0\.13' in row 2"):
        text("x;y\n0.13;0\n1.200;1\n", thousands=".")


def test_marks_work_in_workbooks_and_frames(tmp_path):
    table = pd.DataFrame({"x": ["1.234,5", 2.125, "3"], "y": [0, 1, 1]})
    table.to_excel(tmp_path / "a.xlsx", index=False)
    for data in (table, tmp_path / "a.xlsx"):
        assert read_instance(data, thousands=".").X.x.tolist() == [1234.5, 2.125, 3]


def test_codes_that_are_one_number_are_not_merged(text):
    with pytest.raises(InputError, match=r"'1\.1' and '1\.10'"):
        text("g,y\n1.1,0\n1.10,1\n1.2,1\n", categorical="g")
    assert list(text("g,y\n1.1,0\n1.2,1\n", categorical="g")) == ["g[T.1.2]"]


@pytest.mark.parametrize("gap", [".a", "#VALUE!", "NA", "n.a."])
def test_missing_codes_are_no_category(text, gap):
    X = text(f"g,x,y\nu,1,0\nv,2,1\n{gap},3,1\nu,{gap},0\n", drop_missing=True)
    assert X.to_dict("list") == {"g[T.v]": [0, 1], "x": [1, 2]}


def test_a_region_called_na(text):
    content = "g,x,y\nEU,1,0\nNA,2,1\nEU,-99,1\nEU,3,1\n"
    with pytest.raises(InputError, match="'NA' among codes like 'EU'"):
        text(content, drop_missing=True)
    assert len(text(content, drop="g")) == 4
    assert text(content, missing=[])["g[T.NA]"].tolist() == [0, 1, 0, 0]
    assert text(content, missing=["NA", -99], drop_missing=True).x.tolist() == [1, 3]


def test_a_dropped_row_of_units_leaves_numbers(text):
    assert text("x;z;y\nkg;m;\n1,5;2;0\n2;3;1\n", drop_missing=True).x.tolist() == [1.5, 2]
    with pytest.raises(InputError, match="decimals or thousands"):
        text("x;z;y\nkg;m;\n1.500;2;0\n2;3;1\n", drop_missing=True)


def test_a_matlab_table_is_named_as_the_cause(tmp_path):
    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    savemat(path := tmp_path / "a.mat", {"x": np.uint32([[1], [2]])})
    header, matrix = path.read_bytes()[:128], path.read_bytes()[128:]
    names = b"".join(element(1, name) for name in (b"T", b"MCOS", b"table"))
    path.write_bytes(header + element(14, element(6, struct.pack("<II", 17, 0)) + names + matrix))
    with pytest.raises(InputError, match="writetable"):
        read_instance(path)


@pytest.mark.parametrize("version", [114, 118])
def test_labels_in_another_encoding(tmp_path, version):
    TABLE.to_stata(path := tmp_path / "a.dta", version=version, value_labels=CODES)
    path.write_bytes(path.read_bytes().replace(b"school", "\u0160\u0165\u00e1vaa".encode("cp1250")))
    with pytest.raises(InputError, match="name its `encoding`"):
        read_instance(path, columns="k")
    assert "\u0160\u0165" in read_instance(path, columns="k", encoding="cp1250").feature_names[0]


@pytest.mark.parametrize("number", ["0.30000000000000004", "9421.859468585755", "1.5e-30", "7E40"])
def test_one_long_number_among_short_ones_is_exact(text, number):
    assert text("x,y\n" + "1.5,0\n" * 300 + f"{number},1\n").x.iloc[-1] == float(number)


def test_numbers_below_many_words_are_no_categories(text):
    content = "x,y\n" + "refused,0\n" * 300 + "".join(f"{j % 30},1\n" for j in range(900))
    with pytest.raises(InputError, match="'refused' in row 2"):
        text(content)


def test_a_footnote_is_no_category(text):
    content = "g,x,y\nu,1,0\nv,2,1\nu,5,1\n"
    assert text(content + "\nSource: our survey\n").to_dict() == text(content).to_dict()
    for cut_short in ("u\n", ",7\n"):
        with pytest.raises(InputError, match=r"missing.*row 5"):
            text(content + cut_short)


@pytest.mark.parametrize(
    ("last", "missing"), [("-9,9;1", "-9,9"), ("-99,0;1\nSource", -99), ("n/a;1", None)]
)
def test_a_missing_code_far_down_a_file(text, last, missing):
    content = "x;y\n" + "1,5;0\n2;1\n" * 150 + last
    assert text(content, missing=missing, drop_missing=True).x.tolist() == [1.5, 2] * 150


def test_a_missing_code_in_single_precision():
    table = TABLE.assign(x=np.float32([1, -9.9, 2, 3, 4, 5]))
    assert read_instance(table, missing=-9.9, drop_missing=True).X.x.tolist() == [1, 2, 3, 4, 5]


def test_a_value_label_can_mean_missing(survey):
    X = read_instance(survey, missing="8 or more", drop_missing=True).X
    assert X.n.tolist() == [1, 2, 3, 4, 5]


def test_an_id_in_half_precision_is_noted():
    table = pd.DataFrame({"id": np.arange(20, dtype="float16"), "y": [0, 1] * 10})
    assert "like an ID" in read_instance(table).notes[0]


def test_the_size_limit_is_on_what_a_file_unpacks_to(tmp_path, monkeypatch):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"x,y\n" + b"1,0\n2,1\n" * 10_000))
    pd.concat([TABLE] * 200).to_excel(tmp_path / "a.xlsx")
    np.savez_compressed(tmp_path / "a.npz", X=np.zeros((10_000, 1)), y=np.zeros(10_000))
    monkeypatch.setattr(grid, "MAX_UNPACKED_BYTES", 50_000)
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 50_000)
    for path in tmp_path.iterdir():
        assert path.stat().st_size < 50_000
        with pytest.raises(InputError, match=r"over .* GiB"):
            read_instance(path)


@pytest.mark.parametrize("twin", ["01", "1.0", "1e0"])
@pytest.mark.parametrize("model", [{"categorical": "g"}, {"formula": "y ~ C(g)"}])
def test_two_spellings_of_a_number_are_not_one_category(text, twin, model):
    content = f"g,y\n1,0\n2,1\n{twin},1\n"
    with pytest.raises(InputError, match=f"'1' and '{twin}', which read as one number"):
        text(content, **model)
    assert text(content).g.tolist() == [1, 2, 1]


def test_only_the_codes_of_kept_rows_must_differ(text):
    content = "title\n\ng,y\n01,0\n\n02,1\n1,\n 02 ,0\n"
    assert text(content, categorical="g", drop_missing=True)["g[T.2]"].tolist() == [0, 1, 1]


def test_codes_stay_apart_in_workbooks_and_parsed_frames(tmp_path):
    table = pd.DataFrame({"g": [1, "01", 2], "y": [0, 1, 1]})
    table.to_excel(tmp_path / "a.xlsx", index=False)
    for data in (table, tmp_path / "a.xlsx"):
        with pytest.raises(InputError, match="'1' and '01'"):
            read_instance(data, categorical="g", missing=-99)


def test_long_ids_beside_a_gap_are_not_merged(text):
    ids = [10**16, 10**16 + 1]
    content = f"g,y\n{ids[0]},0\n{ids[1]},1\n"
    assert list(text(content, categorical="g")) == [f"g[T.{ids[1]}]"]
    with pytest.raises(InputError, match="too long to read exactly"):
        text(content + ",1\n", categorical="g", drop_missing=True)
    frame = pd.DataFrame({"g": pd.array([*ids, None], "Int64"), "y": [0, 1, 1]})
    with pytest.raises(InputError, match="too long to read exactly"):
        read_instance(frame, categorical="g", drop_missing=True)
