"""Numba kernels with a cache that is never stale and never inside the install folder."""

import hashlib
import os
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_CONFIG: Any = numba.config  # its settings are created when Numba loads, so they have no types
_COMMON: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _CompileClock(event.Listener):
    """Adds up the time spent compiling. Numba compiles under one lock, so events nest."""

    def __init__(self) -> None:
        self._depth, self._since, self._total = 0, 0.0, 0.0

    def seconds(self) -> float:
        return self._total + (time.perf_counter() - self._since if self._depth else 0.0)

    def on_start(self, _: event.Event) -> None:
        if (announce := on_compile.get()) is not None:
            announce()
        if self._depth == 0:
            self._since = time.perf_counter()
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        self._total, self._since = self.seconds(), time.perf_counter()
        self._depth = max(0, self._depth - 1)


on_compile: ContextVar[Callable[[], None] | None] = ContextVar("on_compile", default=None)
compile_clock = _CompileClock()
event.register("numba:compile", compile_clock)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, releasing the GIL and caching the machine code.

    A kernel may use only the kernels and constants of compiled files in its own folder.
    """
    compiled = numba.njit(**_COMMON)(function)
    shared_setting = _CONFIG.CACHE_DIR
    _CONFIG.CACHE_DIR = _cache_folder(Path(function.__code__.co_filename).parent)
    try:
        if _CONFIG.CACHE_DIR:
            compiled.enable_caching()
    finally:
        _CONFIG.CACHE_DIR = shared_setting
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call and that allocates no array.

    Without reference counts and a Python wrapper it compiles sooner and is cheaper to call.
    """
    flags: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, **_COMMON}
    return cast(Function, numba.njit(**flags)(function))


@cache
def _cache_folder(source_folder: Path) -> str:
    """Return a writable folder named after the compiled sources, or "" where there is none.

    Numba notices edits to a kernel's own file only, so the name covers its neighbours too.
    """
    digest = hashlib.sha256()
    for path in sorted(source_folder.glob("*.py")):
        source = path.read_bytes()
        if b"milp_score.compiled import" in source or b"from numba" in source:
            digest.update(source)
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("milp-score")
    folder = Path(root, digest.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return ""
    return str(folder) if os.access(folder, os.W_OK) else ""
