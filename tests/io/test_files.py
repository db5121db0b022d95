import pytest

from milp_score import InputError
from milp_score.io import atomic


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
