"""Digests of the package's own source, which tell whether compiled code or a worker is current."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A pattern, since parsing would slow every start. The linter forbids relative imports.
_IMPORT = re.compile(r"\n(?:from|import) milp_score\b([\w.]*)(?: import (\([^)]*\)|.*))?")
_EXPORT = re.compile(r"from \.([\w.]+) import (\([^)]*\)|.*)")


@cache
def package_digest() -> str:
    return _digest(_PACKAGE.rglob("*.py"))


@cache
def module_digest(path: Path) -> str:
    """Digest a module and all of the package that its top-level imports reach."""
    reached, frontier = {path}, {path}
    while frontier:
        frontier = {imported for file in frontier for imported in imported_files(file)} - reached
        reached |= frontier
    return _digest(reached)


@cache
def imported_files(path: Path) -> frozenset[Path]:
    """Return the files of the package that define what a module's unindented imports name."""
    files: set[Path] = set()
    for module, names in _IMPORT.findall("\n" + _text(path)):
        stem = _PACKAGE.joinpath(*module.split("."))
        for name in re.findall(r"\w+", names) or [""]:
            files.update(_defining_files(stem, name))
    return frozenset(filter(Path.is_file, files))


def _defining_files(stem: Path, name: str) -> Iterable[Path]:
    if not stem.is_dir():
        return [stem.with_suffix(".py")]
    if name in _surface(stem):
        return _defining_files(stem.joinpath(*_surface(stem)[name].split(".")), name)
    return _defining_files(stem / name, "") if name else stem.rglob("*.py")


@cache
def _surface(folder: Path) -> dict[str, str]:
    exports = _EXPORT.findall(_text(folder / "__init__.pyi"))
    return {name: module for module, names in exports for name in re.findall(r"\w+", names)}


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")  # with the same line ends on every system


def _digest(paths: Iterable[Path]) -> str:
    in_order = sorted(paths, key=Path.as_posix)
    return hashlib.sha256("\0".join(map(_text, in_order)).encode()).hexdigest()
