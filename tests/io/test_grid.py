import pandas as pd
import pytest

from milp_score import InputError
from milp_score.io import read_instance
from milp_score.io.layout import Layout

CLEAN = "coût,région,y\n1.5,Nord,1\n-2.25,None,0\n1200,Nord,0\n0.125,None,1\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = {"coût": [1.5, -2.25, 1200, 0.125], "région[T.Nord]": [1, 0, 1, 0]}


def read(tmp_path, text, saved_as="utf-8", **layout):
    (tmp_path / "a.csv").write_bytes(text.encode(saved_as))
    return read_instance(tmp_path / "a.csv", layout=Layout(**layout))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        SEMICOLONS,
        "\ufeff" + CLEAN,
        "sep=;\n" + SEMICOLONS,
        "Survey of 1996, first wave\n\n" + CLEAN,
        "Survey;;\n;;\n" + SEMICOLONS + ";;\n",
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN + "\nSource: our survey\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "   "),
        CLEAN.replace("é", "e\u0301"),
        "".join(f"{row or ''},{line}\n" for row, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_messy_text_gives_the_clean_table(tmp_path, text):
    instance = read(tmp_path, text)
    assert instance.X.to_dict("list") == EXPECTED
    assert list(map(repr, instance.y.tolist())) == ["1", "0", "0", "1"]


@pytest.mark.parametrize(
    ("text", "encoding", "cause", "remedy"),
    [
        (CLEAN, "cp1252", "not utf-8 text", {"encoding": "cp1252"}),
        (CLEAN, "utf-16", "not utf-8 text", {"encoding": "utf-16"}),
        (SEMICOLONS.replace("1200", "1.200"), "utf-8", "reads as text", {"thousands": "."}),
        (CLEAN.replace("1200", '"1,200"'), "utf-8", "'1,200' in row 4", {"thousands": ","}),
    ],
)
def test_the_named_remedy_works(tmp_path, text, encoding, cause, remedy):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text, encoding)
    assert read(tmp_path, text, encoding, **remedy).X.to_dict("list") == EXPECTED


def test_a_mark_that_could_be_either_is_not_guessed(tmp_path):
    text = "a;y\n1.234;0\n987;1\n"
    with pytest.raises(InputError, match="decimals or thousands"):
        read(tmp_path, text)
    assert read(tmp_path, text, decimal=".").X["a"].tolist() == [1.234, 987]
    assert read(tmp_path, text, thousands=".").X["a"].tolist() == [1234, 987]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,y\n", "no rows of data"),
        ("1,0\n2,1\n3,1\n", "numbers where column names should be"),
        ("a,a,y\n1,2,0\n3,4,1\n", "2 columns are named 'a'"),
        ("a,y\n1,0\n2,1\n3,5,1\n4,0\n", "Row 4 .* more fields"),
        ("a,y\n1,5,0\n2,1\n3,1\n", "first row .* more fields"),
        ("title\n\na,b,y\n1,2,0\n\n2,.,1\n3,4,1\n4", r"'b' \(rows 6, 8\), 'y' \(row 8\)"),
    ],
)
def test_bad_text(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_a_long_file_gives_what_its_frame_gives(tmp_path):
    frame = pd.DataFrame({"g": ["b", "C", "a"] * 100, "t": [True, False] * 150})
    frame["y"] = ["no", "Yes", "yes"] * 100
    frame.loc[299, "g"] = "a "
    ours, theirs = read(tmp_path, frame.to_csv(index=False)), read_instance(frame)
    assert ours.feature_names == theirs.feature_names == ("g[T.b]", "g[T.C]", "t")
    assert (ours.X.to_numpy() == theirs.X.to_numpy()).all()
    assert (ours.y == ours.positive).tolist() == [False, True, True] * 100


def test_workbook_with_a_cover_sheet_a_margin_and_numbers_as_text(tmp_path):
    table = pd.DataFrame({"a": ["1.5", None, 2, 3], "y": [True, None, False, True]})
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame(["About"]).to_excel(book, sheet_name="cover", index=False, header=False)
        table.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    with pytest.raises(InputError, match="choose a `sheet` from data"):
        read_instance(tmp_path / "a.xlsx")
    instance = read_instance(tmp_path / "a.xlsx", layout=Layout(sheet="data"))
    assert instance.X["a"].to_dict() == {4: 1.5, 6: 2, 7: 3}
    assert (instance.y == instance.positive).tolist() == [True, False, True]
