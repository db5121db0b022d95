"""The exception and the warning that users meet, and how to recognise Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial


class InputError(ValueError):
    """Data or options cannot be used. The message names the cause and the remedy."""


class UnprovedWarning(UserWarning):
    """An exact method ended without a proof; the result holds its best answer and bound."""


def is_interrupt(error: BaseException | None) -> bool:
    """Numba wraps a Ctrl-C in `SystemError` when it lands in a kernel that returns arrays."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)


def check_version(path: object, kind: str, found: object, supported: int) -> None:
    """Refuse a stored file that this release cannot read. `kind` completes "FILE is ..."."""
    if found not in range(1, supported + 1):
        raise InputError(
            f"{path} is {kind} of version {found!r:.20}, and this release reads up to version "
            f"{supported}; upgrade milp-score."
        )


@contextmanager
def uninterrupted(afterwards: Callable[[], object] | None = None) -> Iterator[None]:
    """Hold back one Ctrl-C until a block has ended. Then raise it, or else call `afterwards`."""
    usual, pressed = signal.default_int_handler, list[object]()
    is_ours = threading.current_thread() is threading.main_thread()
    if not (is_ours and signal.getsignal(signal.SIGINT) is usual):
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: pressed.append(signal.signal(signal.SIGINT, usual)))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if pressed:
        (afterwards or partial(usual, signal.SIGINT, None))()
