"""The kernel cache is never stale, and a broken one only costs a compile."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import milp_score
from milp_score.base import simd
from milp_score.base.sources import imported_files, module_digest

PACKAGE = Path(milp_score.__file__).parent
MODULES = {
    "far/__init__.py": (PACKAGE / "base" / "__init__.py").read_text(),
    "far/__init__.pyi": "from .constants import STEP\n",
    "far/constants.py": "STEP = 1\n",
    "near/__init__.py": "",
    "near/__init__.pyi": "",
    "near/inner.py": (
        "from milp_score.base import subroutine\nfrom milp_score.far import STEP\n"
        "@subroutine\ndef step(x): return x + STEP\n"
    ),
    "outer.py": (
        "from milp_score.base import kernel\nfrom milp_score.near import (\n    inner,\n)\n"
        "@kernel\ndef twice(x): return 2 * inner.step(x)\n"
    ),
}


@pytest.fixture
def package(tmp_path):
    """A copy of the package with a kernel that reaches across three folders."""
    copy = tmp_path / "milp_score"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for name, source in MODULES.items():
        (copy / name).parent.mkdir(exist_ok=True)
        (copy / name).write_text(source)
    return copy


def run(package, script):
    settings = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "cache")}
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, cwd=package.parent, env=settings, text=True).strip()


def call(package):
    script = "from milp_score.outer import twice as f; value = f(1);"
    return run(package, script + "print(value, 'loaded' if f.stats.cache_hits else 'compiled')")


def test_only_an_edit_that_a_kernel_can_see_recompiles_it(package):
    assert call(package) == "4 compiled"
    (package / "plots.py").write_text("")
    assert call(package) == "4 loaded"
    (package / "far/constants.py").write_text("STEP = 2\n")
    assert call(package) == "6 compiled"


def overwrite_machine_code(content):
    return content[:1000] + bytes(2000) + content[3000:]


@pytest.mark.parametrize(
    ("files", "damage"),
    [("*.nbi", lambda _: b""), ("*.nbc", lambda _: b""), ("*.nbc", overwrite_machine_code)],
)
def test_a_damaged_cache_is_rebuilt(package, files, damage):
    call(package)
    (file,) = (package.parent / "cache").rglob(files)
    file.write_bytes(damage(file.read_bytes()))
    assert [call(package), call(package)] == ["4 compiled", "4 loaded"]


def test_a_cache_that_cannot_be_written_costs_a_compile(package):
    (package.parent / "cache").write_text("not a folder")
    assert call(package) == "4 compiled"


def test_every_import_of_a_file_with_kernels_is_followed():
    """An import inside `if` or `try` would go unseen, and leave stale machine code."""
    for path in PACKAGE.rglob("*.py"):
        source = path.read_text("utf-8")
        if "@kernel" in source or "@subroutine" in source:
            assert PACKAGE / "base" / "jit.py" in imported_files(path)
            blocks = [s for s in ast.parse(source).body if isinstance(s, ast.If | ast.Try)]
            assert not any("milp_score" in ast.unparse(block) for block in blocks), path


def test_line_ends_do_not_change_a_digest(tmp_path):
    (tmp_path / "unix.py").write_bytes(b"STEP = 1\n")
    (tmp_path / "windows.py").write_bytes(b"STEP = 1\r\n")
    assert module_digest(tmp_path / "unix.py") == module_digest(tmp_path / "windows.py")


def test_a_release_is_named_by_the_whole_package(package):
    script = "from milp_score.runtime.cluster import package_digest; print(package_digest())"
    before = run(package, script)
    assert run(package, script) == before
    (package / "far/constants.py").write_text("STEP = 2\n")
    assert run(package, script) != before


@pytest.mark.parametrize("has_masks", [False, True])
def test_negative_lanes_are_counted_alike_with_and_without_masks(has_masks, monkeypatch):
    monkeypatch.setattr(simd, "_has_masks", lambda _: has_masks)
    count = numba.njit(lambda values: simd.count_negative(simd.load(values, 0)))
    for negative in (0, 1, 17, 32):
        assert count(np.arange(-negative, 32 - negative, dtype=np.int16)) == negative
