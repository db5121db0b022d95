"""Digests of the package's own source, which tell whether compiled code or a worker is current."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A pattern, since parsing would slow every start. The linter forbids relative imports.
_IMPORT = re.compile(r"\n(?:from|import) milp_score\b([\w.]*)(?: import (\([^)]*\)|.*))?")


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
    """Return the files of the package that a module's unindented imports name."""
    stems = []
    for module, names in _IMPORT.findall("\n" + _text(path)):
        stems.append(stem := _PACKAGE.joinpath(*module.split(".")))
        if stem.is_dir():
            stems += [stem / name for name in re.findall(r"\w+", names)]
    files = (stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py") for stem in stems)
    return frozenset(file for file in files if file.is_file())


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")  # with the same line ends on every system


def _digest(paths: Iterable[Path]) -> str:
    in_order = sorted(paths, key=Path.as_posix)
    return hashlib.sha256("\0".join(map(_text, in_order)).encode()).hexdigest()
