"""A damaged file gets a refusal in one sentence, and nothing in it is run."""

import io
import json
import pickle
import zipfile

import numpy as np
import pytest

from milp_score import InputError, ProofRejected, verify
from milp_score.base import archive
from milp_score.proof.format import read_proof
from tests.proof.cases import noisy, prove

X, Y = noisy(40, 4)
ODD = [None, True, -1, 0, 2, 1.5, 10**400, float("nan"), "", "x0", [], [[]], [0], [[0, 1]], {}]


@pytest.fixture
def path(tmp_path):
    prove(tmp_path / "p", X, Y, intercept=True, sparsity=2, fix={0: 1}, bounds=(-5, 5))
    return tmp_path / "p"


def members_of(path):
    with zipfile.ZipFile(path) as source:
        return {name: source.read(name) for name in source.namelist()}


def pack(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as target:
        for name, content in members.items():
            target.writestr(name, content)


def npy(array):
    np.save(buffer := io.BytesIO(), array, allow_pickle=True)
    return buffer.getvalue()


def refuses(reason, path):
    with pytest.raises(InputError, match=reason):
        read_proof(path)


def outcome(path):
    """Return the verified bound, or None after a refusal in one short line."""
    try:
        return verify(X, Y, path, n_jobs=1).lower_bound
    except (InputError, ProofRejected) as error:
        message = str(error)
    assert "\n" not in message
    assert len(message) < 500


def test_every_truncation(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), 3):
        path.write_bytes(whole[:length])
        refuses("as a proof|is empty", path)


def test_damaged_bytes_change_nothing_or_are_refused(path):
    whole, bound, rng = path.read_bytes(), outcome(path), np.random.default_rng(0)
    outcomes = set()
    for place in range(len(whole)):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        outcomes.add(outcome(path))
    assert outcomes == {None, bound}


def test_any_value_in_any_field_of_the_header(path):
    members, errors = members_of(path), verify(X, Y, path).errors
    header = json.loads(members["header.json"])
    for value in ODD:
        headers = [value, *(header | {key: value} for key in header)]
        headers += [header | {"model": header["model"] | {key: value}} for key in header["model"]]
        for changed in headers:
            pack(path, members | {"header.json": json.dumps(changed)})
            assert (outcome(path) or 0) <= errors


def test_missing_parts(path):
    members = members_of(path)
    for name in members:
        pack(path, {key: content for key, content in members.items() if key != name})
        refuses("it has no", path)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("integers.npy", npy(np.zeros(3)), "wrong type"),
        ("integers.npy", npy(np.zeros((2, 2), np.int64)), "wrong type"),
        ("integers.npy", npy(np.zeros(3, ">i8")), "wrong type"),
        ("integers.npy", npy(np.zeros(3, np.int64)) + b"x", "longer than it declares"),
        ("reals.npy", npy(np.array([np.nan])), "not finite"),
        (
            "reals.npy",
            npy(np.zeros(1)).replace(b"(1,), }" + b" " * 14, b"(%d,), }" % 10**14),
            "size",
        ),
        ("header.json", "[" * 100_000, "recursion"),
        ("header.json", '{"format": "milp-score checkpoint"}', "it is a milp-score checkpoint"),
        ("header.json", '{"format": "milp-score proof", "version": 3}', "upgrade milp-score"),
    ],
    ids=range(9),
)
def test_malformed_members(path, name, content, reason):
    pack(path, members_of(path) | {name: content})
    refuses(reason, path)


def test_pickles_are_not_loaded(path):
    class Marker:
        def __reduce__(self):
            return open, (str(path.with_name("loaded")), "w")

    pack(path, members_of(path) | {"reals.npy": npy(np.array([Marker()]))})
    refuses("Object arrays", path)
    path.write_bytes(pickle.dumps(Marker()))
    refuses("not a zip file", path)
    assert not path.with_name("loaded").exists()


def test_oversized_files_are_refused_before_they_are_unpacked(path):
    members = members_of(path)
    for name, size, reason in (
        ("reals.npy", archive.MAX_BYTES, "over the limit of 2 GiB"),
        ("header.json", 2**27, "no valid header"),
    ):
        with zipfile.ZipFile(path, "w") as target:
            for key, content in members.items():
                target.writestr(key, content)
            target.getinfo(name).file_size = size
        refuses(reason, path)
    pack(path, members, zipfile.ZIP_BZIP2)
    refuses("unsupported method", path)
