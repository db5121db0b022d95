"""Write a file whole or not at all, and say in one sentence why one cannot be read."""

import json
import math
import os
import secrets
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from milp_score.base.errors import InputError

FilePath = str | os.PathLike[str]
MAX_FILE_BYTES = 16 * 2**30
_ZIPPED = ".npz", ".xlsx", ".xlsm", ".ods"  # whose unpacked size counts


@contextmanager
def atomic(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds.

    with atomic("fit.json") as temporary:
        temporary.write_text(text, encoding="utf-8")
    """
    target = check_writable(path)
    temporary = _temporary(target)
    try:
        if target.exists():  # first, so that a private file's new content is never public
            temporary.touch(0o600)
            with suppress(OSError, AttributeError):  # Windows has no groups
                os.chown(temporary, -1, target.stat().st_gid)
            temporary.chmod(target.stat().st_mode)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
        os.replace(temporary, target)
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error.strerror or error}).") from None
    finally:
        temporary.unlink(missing_ok=True)


def remove_leftovers(path: FilePath) -> None:
    """Delete the temporary files of writers of `path` that were killed."""
    target = check_writable(path)
    for leftover in target.parent.glob(f"{_temporary_prefix(target)}*"):
        with suppress(OSError):
            leftover.unlink()


def _temporary(target: Path) -> Path:
    ending = "".join(target.suffixes[-2:])
    return target.with_name(f"{_temporary_prefix(target)}{secrets.token_hex(6)}{ending}")


def _temporary_prefix(target: Path) -> str:
    return f".milp-score-{zlib.crc32(os.fsencode(target.name)):08x}-"


def check_writable(path: FilePath) -> Path:
    """Return where `path` leads, or refuse it now rather than after a long search."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}, which is a folder or a device; name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}, because its folder does not exist; create it.")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {path}, which is read-only; choose another name.")
    try:  # on Windows, only trying shows whether a folder can be written
        (probe := _temporary(target)).touch()
        probe.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error.strerror}); choose another.") from None
    return target


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None]) -> None:
    """Refuse, before any search, a file that cannot be written or that would replace another."""
    taken = [Path(path).expanduser().resolve() for path in inputs if path]
    for path in filter(None, outputs):
        target = check_writable(path)
        existing = filter(Path.exists, taken)  # on macOS, a.csv and A.csv are one file
        if target in taken or (target.exists() and any(map(target.samefile, existing))):
            raise InputError(f"{path} is named twice, and would be overwritten; choose a new name.")
        taken.append(target)


@contextmanager
def reading(path: FilePath, kind: str) -> Iterator[Path]:
    """Yield an existing, nonempty file, and turn a library's failure on it into an `InputError`.

    `kind` completes "Cannot read FILE as ...".
    """
    source = Path(path).expanduser()
    if not os.path.isfile(source):
        cause = "is not a regular file" if os.path.exists(source) else "does not exist"
        raise InputError(f"{path} {cause}; check the path.")
    if (size := source.stat().st_size) == 0:
        raise InputError(f"{path} is empty; save it again.")
    try:
        if source.suffix.lower() in _ZIPPED:
            with zipfile.ZipFile(source) as archive:
                size = sum(member.file_size for member in archive.infolist())
        if size > MAX_FILE_BYTES:
            raise InputError(
                f"{path} holds over the limit of {MAX_FILE_BYTES >> 30} GiB; use less."
            )
        yield source
    except (InputError, MemoryError):
        raise
    except PermissionError:
        raise InputError(f"There is no permission to read {path}; grant it.") from None
    except Exception as error:  # each library has exceptions of its own for a damaged file
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot read {path} as {kind} ({cause}); check that it is complete and of that type."
        ) from None


def plain(value: Any) -> Any:
    """Return nested dicts and lists of Python's own scalars, with None for NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)


def write_json(path: FilePath, document: Mapping[str, Any]) -> None:
    """Write strict JSON atomically."""
    write_text(path, json.dumps(plain(document), indent=2, allow_nan=False) + "\n")


def write_text(path: FilePath, text: str) -> None:
    """Write UTF-8 atomically, with the text's own line ends."""
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")
