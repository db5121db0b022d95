import io
import json

import numpy as np
import pandas as pd

from milp_score.cli import main


def fitted(tmp_path, capsys, name="old.csv"):
    assert main(["solve", str(tmp_path / name), "--output", str(tmp_path / "fit.json")]) == 0
    capsys.readouterr()
    return ["predict", str(tmp_path / "fit.json")]


def test_categories_missing_rows_and_a_label_that_looks_like_a_formula(tmp_path, capsys):
    (tmp_path / "old.csv").write_text("g,y\nu,=no\nv,yes\nw,=no\nu,=no\nv,yes\n")
    (tmp_path / "new.csv").write_text("id;g\n1;w\n2;\n3;v\n")
    command = [*fitted(tmp_path, capsys), str(tmp_path / "new.csv")]
    assert main(command) == 2
    assert "'g' (row 3)" in capsys.readouterr().err
    assert main([*command, "--drop-missing"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert (table.row.tolist(), table.prediction.tolist()) == ([1, 3], ["'=no", "yes"])
    assert main([*command, "--drop-missing", "--json", "--output", str(tmp_path / "p.csv")]) == 0
    assert json.loads(capsys.readouterr().out)["prediction"] == ["=no", "yes"]
    assert pd.read_csv(tmp_path / "p.csv").equals(table)


def test_arrays_need_no_outcome(tmp_path, capsys):
    np.savez(tmp_path / "old.npz", X=[[1.0], [-1.0]], y=[1, -1])
    np.savez(tmp_path / "new.npz", X=[[-3.0], [2.0]])
    assert main([*fitted(tmp_path, capsys, "old.npz"), str(tmp_path / "new.npz")]) == 0
    assert capsys.readouterr().out == "row,index,prediction\n1,-3.0,-1\n2,2.0,1\n"


def test_ctrl_c_inside_a_kernel_is_no_crash(monkeypatch, capsys):
    def interrupted(_):
        raise SystemError from KeyboardInterrupt()

    monkeypatch.setattr("milp_score.cli.predict.run", interrupted)
    assert main(["predict", "fit.json", "new.csv"]) == 130
    assert capsys.readouterr().err == "Interrupted.\n"


def test_a_label_is_one_cell_of_utf_8_on_any_console(tmp_path, capsys, monkeypatch):
    labels = ["\u043d\u0435\u0442", "\u0442\u0430\u043a\r=1+1"]
    (tmp_path / "old.csv").write_bytes(f'x,y\n1,{labels[0]}\n2,"{labels[1]}"\n'.encode())
    command = [*fitted(tmp_path, capsys), str(tmp_path / "old.csv")]
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    assert main(command) == 0
    assert pd.read_csv(io.BytesIO(written.getvalue())).prediction.tolist() == labels
