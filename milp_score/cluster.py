"""Reach a Dask cluster. `distributed` is optional, and only this module imports it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from milp_score.errors import InputError

CONNECT_SECONDS = 5.0


@contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """Yield a `distributed.Client` of the scheduler at `address`, or None without an address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "`scheduler` needs Dask; install it with: pip install 'milp-score[cluster]'"
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address!r}; start one with `dask scheduler`, and give "
            "the address that it prints, such as tcp://HOST:8786."
        ) from None
    with client:
        yield client
