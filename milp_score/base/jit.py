"""Numba kernels with a cache that is never stale and never inside the install folder."""

import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import caching, event, serialize
from numba.core.types import unliteral

from milp_score.base.sources import module_digest

Function = TypeVar("Function", bound=Callable[..., Any])

_COMMON: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _CompileClock(event.Listener):
    """Adds up the time spent compiling. Numba compiles under one lock, so events nest."""

    def __init__(self) -> None:
        self._depth, self._since, self._total = 0, 0.0, 0.0

    @property
    def is_running(self) -> bool:
        return self._depth > 0

    def seconds(self) -> float:
        return self._total + (time.perf_counter() - self._since if self.is_running else 0.0)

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


class _Locator(caching._CacheLocator):
    """Keeps a kernel in a folder named after every source that it could have been built from.

    Numba itself notices edits to the kernel's own file only.
    """

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._line, self._digest = function.__code__.co_firstlineno, module_digest(Path(file))

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        return cls(function, file)

    def get_cache_path(self) -> str:
        root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("milp-score")
        return os.path.join(root, self._digest[:16])

    def get_source_stamp(self) -> str:
        return self._digest

    def get_disambiguator(self) -> str:
        return str(self._line)


class _CheckedCode(caching.CompileResultCacheImpl):
    """Stores machine code with a checksum, since damaged code would crash or miscount."""

    _locator_classes: Any = (_Locator,)

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        code = serialize.dumps(super().reduce(compiled))
        return zlib.crc32(code), code

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, code = stored
        if zlib.crc32(code) != checksum:
            return None
        return super().rebuild(context, serialize.loads(code))


class _KernelCache(caching.FunctionCache):
    """Numba's cache, but a file that cannot be read or written only costs a compile."""

    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # saving reads the index, which may be damaged and read-only
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, releasing the GIL and caching the machine code.

    It may use the kernels and constants of any module that its own file imports at the top.
    """
    compiled = _dispatcher(function)
    compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call and that allocates no array.

    Without reference counts and a Python wrapper it compiles sooner and is cheaper to call.
    """
    return cast(Function, _dispatcher(function, _nrt=False, no_cpython_wrapper=True))


def _dispatcher(function: Callable[..., Any], **flags: Any) -> Any:
    """Numba would compile a function again for each constant that a kernel passes to it."""
    compiled: Any = numba.njit(**_COMMON, **flags)(function)
    template = compiled.get_call_template
    compiled.get_call_template = lambda types, named: template([*map(unliteral, types)], named)
    return compiled
