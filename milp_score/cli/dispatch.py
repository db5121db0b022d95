"""Run one subcommand, each of which is a module with `add_arguments` and `run`."""

import argparse
import importlib
import io
import itertools
import os
import re
import sys
import textwrap
import warnings
from collections.abc import Sequence
from importlib import metadata
from typing import Any, NoReturn

from milp_score.base import InputError, is_interrupt, printable

# Only the module of the command that runs is imported.
COMMANDS = {
    "solve": "fit a maximum score model and prove it optimal",
    "panel": "fit a panel with fixed effects (Manski 1987)",
    "choice": "fit choices among several alternatives (Fox 2007)",
    "rank": "maximise the rank correlation, or the AUC (Han 1987)",
    "matching": "fit a matching game (Fox 2010)",
    "policy": "find the best linear treatment rule (Kitagawa and Tetenov 2018)",
    "rows": "satisfy the most of your own linear inequalities",
    "verify": "check a proof that solve wrote, without trusting its search",
    "select": "rank the best models of a size, check Theorem 3.5, or choose the size",
    "predict": "apply a saved fit to a new file",
    "table": "put saved fits side by side, in a table or a plot",
    "generate": "draw a simulated instance with known coefficients",
    "compare": "measure estimators against the proved optimum",
    "study": "run or resume a simulation study",
    "export": "write the big-M model for another solver, or recount its solution",
}
EXAMPLES = {
    "solve": 'survey.csv --formula "works ~ age + wage + C(region)" --fix wage --ci',
    "panel": 'panel.csv --formula "works ~ wage + age" --entity id --time year',
    "choice": 'trips.csv --formula "chosen ~ cost + C(mode)" --case trip',
    "rank": 'survey.csv --formula "works ~ age + wage"',
    "matching": "markets.dat --fix 0=1 --bounds -100 100",
    "policy": 'trial.csv --formula "wage ~ age" --treatment trained --propensity 2/3',
    "rows": "rows.csv --weights weight",
    "verify": "survey.csv fit.proof",
    "select": "survey.csv --target works --sparsity 3",
    "predict": "fit.json new.csv --output predictions.csv",
    "table": "fit.json larger.json --scale age --table main.tex",
    "generate": "sample.npz --design sparse --n 200 --p 30 --sparsity 3",
    "compare": "survey.csv --target works --methods exact logistic",
    "study": "--out results --n 200 800 --p 3 --replications 100",
    "export": "survey.csv --target works --output model.lp",
}
_FAMILY = "panel", "choice", "rank", "matching", "policy", "rows"  # these share a module
# A file's name after one of these flags is FILE, and leaves the flag its default.
_BARE_FLAGS = {"--ci": "--ci=", "--split": "--split=0.5"}
_FILE_NAME = re.compile(r"[^-].*\.[A-Za-z]\w*")

BAD_INPUT = 2
INTERRUPTED = 130
_BROKEN_PIPE = 141


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        layout = argparse.RawDescriptionHelpFormatter  # keeps an example on one line
        super().__init__(allow_abbrev=False, formatter_class=layout, **settings)
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf$)")  # -1e3 and -inf are values

    def error(self, message: str) -> NoReturn:
        if "required:" in message and "FILE" in message:  # a flag with a list may have taken it
            message += " (name files before the flags)"
        self.exit(BAD_INPUT, f"error: {message}; see `{self.prog} --help`.\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    argv = sys.argv[1:] if argv is None else list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name's accent must not lose the fit
    flags: set[str] = set()
    try:
        parser, flags = _parser(argv[0] if argv else None)
        arguments = parser.parse_args(_spelled_out(argv) or ["--help"])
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


def _spelled_out(argv: list[str]) -> list[str]:
    pairs = itertools.pairwise([*argv, ""])
    return [_BARE_FLAGS.get(a, a) if _FILE_NAME.fullmatch(after) else a for a, after in pairs]


def _example(command: str) -> str:
    return f"example:\n  milp-score {command} {EXAMPLES[command]}"


def _parser(chosen: str | None) -> tuple[argparse.ArgumentParser, set[str]]:
    """Return the parser, and the flags of the chosen command."""
    parser = _Parser(
        prog="milp-score",
        description="Manski's maximum score estimator and its best-subset version, exactly.",
        epilog=_example("solve") + "\n\n`milp-score COMMAND --help` lists a command's flags.",
    )
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    commands.required = chosen != "--version"
    flags: set[str] = set()
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            _module(name).add_arguments(command)
            command.epilog = f"{textwrap.fill(command.epilog or '')}\n\n{_example(name)}".lstrip()
            flags = set(re.findall(r"--[\w-]+", command.format_usage()))
    return parser, flags


def _module(command: str) -> Any:
    return importlib.import_module(f"milp_score.cli.{'family' if command in _FAMILY else command}")


def _tell(kind: str, message: str, flags: set[str]) -> None:
    """Print a message of the library, naming its arguments as the command spells them."""

    def as_flag(match: re.Match[str]) -> str:
        flag = "--" + match[1].replace("_", "-")
        return next((f for f in (flag, flag.removesuffix("s")) if f in flags), match[0])

    message = re.sub(r"`(\w+)`", as_flag, message).replace("fix={0: 1.0}", "--fix COLUMN=1")
    print(f"{kind}: {printable(message)}", file=sys.stderr)
