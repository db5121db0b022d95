import os
from pathlib import Path

import pytest

from milp_score import InputError, solve, solve_table
from milp_score.base.files import atomic, check_writable
from milp_score.io import read_instance


def test_atomic_replaces_the_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "model.lp"
    path.write_text("old")
    with atomic(path) as temporary:
        assert temporary.suffix == ".lp"
        temporary.write_text("new")
        assert path.read_text() == "old"
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("model.lp", "new")]


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "fit.json"
    path.write_text("old")

    def write():
        with atomic(path) as temporary:
            temporary.write_text("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("fit.json", "old")]


@pytest.mark.parametrize(("name", "cause"), [("no/fit.json", "does not exist"), (".", "a folder")])
def test_an_impossible_destination_is_explained(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause), atomic(tmp_path / name):
        pass


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions(tmp_path, mode):
    (path := tmp_path / "fit.json").touch()
    path.chmod(mode)
    with atomic(path) as temporary:
        temporary.write_text("new")
        assert temporary.stat().st_mode & 0o777 == mode
    assert path.stat().st_mode & 0o777 == mode


def test_a_folder_that_only_looks_writable_is_refused(tmp_path, monkeypatch):
    def denied(*_):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(Path, "touch", denied)
    with pytest.raises(InputError, match="Access is denied"):
        check_writable(tmp_path / "fit.json")


@pytest.mark.parametrize("output", ["proof", "checkpoint"])
@pytest.mark.parametrize("name", ["a.csv", "same.csv"])
def test_a_fit_never_overwrites_its_data(tmp_path, output, name):
    (data := tmp_path / "a.csv").write_text("x,y\n1,0\n2,1\n")
    os.link(data, tmp_path / "same.csv")
    with pytest.raises(InputError, match="would be overwritten"):
        solve_table(data, **{output: tmp_path / name})
    with pytest.raises(InputError, match="would be overwritten"):
        solve(**read_instance(data).arguments(), **{output: tmp_path / name})
    assert data.read_text() == "x,y\n1,0\n2,1\n"


def test_saving_never_overwrites_the_data(tmp_path, monkeypatch):
    (data := tmp_path / "a.csv").write_text("x,y\n1,0\n2,1\n")
    monkeypatch.chdir(tmp_path)
    fit = solve_table("a.csv", method="heuristic", time_limit=5)
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(InputError, match="would be overwritten"):
        fit.save(data)
    assert data.read_text() == "x,y\n1,0\n2,1\n"
