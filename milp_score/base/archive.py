"""A versioned header and some arrays in one `.npz` file, as proofs and checkpoints are stored."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from milp_score.base.arrays import Array
from milp_score.base.errors import check_version, uninterrupted
from milp_score.base.files import FilePath, atomic, plain

MAX_BYTES = 2**31
_MAX_HEADER_BYTES = 2**26
_HEADER = "header.json"
_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED


def write_archive(
    path: FilePath, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    """Write the file atomically."""
    document = {"format": f"milp-score {kind}", "version": version, **header}
    with (
        uninterrupted(),  # zipfile answers Ctrl-C with an error of its own
        atomic(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_HEADER, json.dumps(plain(document)))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(source: Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the header and the arrays. Call it inside `files.reading`, which words any failure."""
    with zipfile.ZipFile(source) as archive:
        members = {member.filename: member for member in archive.infolist()}
        if _HEADER not in members or members[_HEADER].file_size > _MAX_HEADER_BYTES:
            raise ValueError("it has no valid header")
        if sum(member.file_size for member in members.values()) > MAX_BYTES:
            raise ValueError(f"it unpacks to over the limit of {MAX_BYTES >> 30} GiB")
        # Other methods, and a read without a size, unpack more than a member declares.
        if any(member.compress_type not in _METHODS for member in members.values()):
            raise ValueError("it is compressed by an unsupported method")
        with archive.open(members.pop(_HEADER)) as member:
            header = json.loads(member.read(_MAX_HEADER_BYTES))
        if header["format"] != f"milp-score {kind}":
            raise ValueError(f"it is a {header['format']!s:.40}")
        check_version(source, f"a {kind}", header["version"], version)
        arrays = {}
        for name in members:
            with archive.open(name) as member:
                try:
                    array = np.lib.format.read_array(member, allow_pickle=False)
                except MemoryError:
                    raise ValueError(f"{name:.40} declares an impossible size") from None
                if member.read(1):  # reading to the end also checks the CRC
                    raise ValueError(f"{name:.40} is longer than it declares")
            arrays[name.removesuffix(".npy")] = array
    return header, arrays
