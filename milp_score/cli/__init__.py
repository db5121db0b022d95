"""The `milp-score` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import importlib
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import metadata
from typing import Any, NoReturn

from milp_score.cli.output import printable
from milp_score.errors import InputError, is_interrupt

# Only the module of the command that runs is imported.
COMMANDS = {
    "solve": "fit a maximum score model and prove it optimal",
    "verify": "check a proof that solve wrote, without trusting its search",
    "select": "rank the best models of a size, check Theorem 3.5, or choose the size",
    "predict": "apply a saved fit to a new file",
    "generate": "draw a simulated instance with known coefficients",
    "compare": "measure estimators against the proved optimum",
    "study": "run or resume a simulation study",
    "export": "write the big-M model for another solver, or recount its solution",
}

BAD_INPUT = 2
INTERRUPTED = 130
_BROKEN_PIPE = 141


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf$)")  # -1e3 and -inf are values

    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"error: {message}; see `{self.prog} --help`.\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    argv = sys.argv[1:] if argv is None else list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name's accent must not lose the fit
    flags: set[str] = set()
    try:
        parser, flags = _parser(argv[0] if argv else None)
        arguments = parser.parse_args(argv or ["--help"])
        if arguments.version:
            print(f"milp-score {metadata.version('milp-score')}")
            return 0
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _tell("warning", str(message), flags)
            code = _module(arguments.command).run(arguments)
        sys.stdout.flush()
        return int(code)
    except InputError as error:
        _tell("error", str(error), flags)
        return BAD_INPUT
    except MemoryError:
        _tell("error", "There is not enough memory; use fewer rows or columns.", flags)
        return 1
    except (KeyboardInterrupt, SystemError) as error:
        if not is_interrupt(error):
            raise
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # as after `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE


def _parser(chosen: str | None) -> tuple[argparse.ArgumentParser, set[str]]:
    """Return the parser, and the flags of the chosen command."""
    parser = _Parser(
        prog="milp-score",
        description="Manski's maximum score estimator and its best-subset version, exactly.",
    )
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    commands.required = chosen != "--version"
    flags: set[str] = set()
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            _module(name).add_arguments(command)
            flags = set(re.findall(r"--[\w-]+", command.format_usage()))
    return parser, flags


def _module(command: str) -> Any:
    return importlib.import_module(f"milp_score.cli.{command}")


def _tell(kind: str, message: str, flags: set[str]) -> None:
    """Print a message of the library, naming its arguments as the command spells them."""

    def as_flag(match: re.Match[str]) -> str:
        flag = "--" + match[1].replace("_", "-")
        return next((f for f in (flag, flag.removesuffix("s")) if f in flags), match[0])

    message = re.sub(r"`(\w+)`", as_flag, message).replace("fix={0: 1.0}", "--fix COLUMN=1")
    print(f"{kind}: {printable(message)}", file=sys.stderr)
