"""The exception and the warning that users meet."""


class InputError(ValueError):
    """Data or options cannot be used. The message names the cause and the remedy."""


class UnprovedWarning(UserWarning):
    """An exact method ended without a proof; the result holds its best answer and bound."""
