"""The exception and the warning that users meet, and how to recognise Ctrl-C."""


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
