"""What commands print: one JSON object on standard output, and progress on standard error."""

import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from milp_score.base import duration, number, plain, printable
from milp_score.model import Progress

_COMPILING = "Compiling for this machine; this happens once and takes some seconds."


def print_json(document: Mapping[str, Any]) -> None:
    """Print one strict JSON object. NumPy values become plain ones, and NaN and infinity null."""
    print(json.dumps(plain(document), indent=2, allow_nan=False))


@contextmanager
def status_line(quiet: bool = False) -> Iterator[Callable[..., None]]:
    """Yield `show(text, message=None)`, which keeps `text` on a terminal's last line.

    A message is printed once, and also where standard error is no terminal.
    """
    told: set[str] = set()
    update: Callable[[str], None] | None = None

    def show(text: str, message: str | None = None) -> None:
        nonlocal update
        if quiet:
            return
        if message is not None and message not in told:
            told.add(message)
            print(printable(message), file=sys.stderr, flush=True)
        if update is None and sys.stderr.isatty():
            update = stack.enter_context(_spinner())
        if update is not None:
            update(printable(text))

    with ExitStack() as stack:
        yield show


@contextmanager
def live_progress(quiet: bool = False) -> Iterator[Callable[[Progress], None]]:
    """Yield a function to pass as `progress=`."""
    with status_line(quiet) as show:

        def report(progress: Progress) -> None:
            if progress.stage == "compiling":
                show("compiling", progress.message or _COMPILING)
            else:
                show(_describe(progress), progress.message)

        yield report


@contextmanager
def _spinner() -> Iterator[Callable[[str], None]]:
    from rich.console import Console  # most fits end before their first report
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots")
    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield lambda text: spinner.update(text=Text(text))


def _describe(progress: Progress) -> str:
    parts = [
        progress.stage,
        f"best {number(progress.errors)}",
        f"bound {number(progress.lower_bound)}",
        duration(progress.seconds),
    ]
    if progress.stage in ("resampling", "ranges"):  # the fit is over, so its errors are no news
        del parts[1:3]
    if progress.share_done is not None:
        parts.append(f"{progress.share_done:.1%} done")
    if progress.seconds_left is not None and math.isfinite(progress.seconds_left):
        parts.append(f"about {duration(progress.seconds_left)} left")
    return "  ".join(parts)
