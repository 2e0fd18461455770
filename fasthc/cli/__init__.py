"""The ``fasthc`` command.

Each subcommand is a module here with ``add_arguments(parser)`` and ``run(arguments)``, imported
only when it is chosen. ``run`` returns a `Report`, or None on an MPI rank that prints nothing.
"""

import argparse
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__

COMMANDS = {
    "detect": "test whether a file of p-values or scores holds any signal",
    "simulate": "draw replicates of a statistic, under the null or a mixture",
    "phase": "map the detection error over sparsity and strength",
    "classify": "train and cross-validate a classifier on a table",
    "info": "show the back end in use and the installed versions",
}
# What the library raises for bad input, a bad path, too large a job or a missing extra.
MISTAKES = (ValueError, TypeError, OSError, MemoryError, ImportError)


class Parser(argparse.ArgumentParser):
    """Leaves a usage error to `main`, which prints one line."""

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status: 2 after a mistake, 130 after Ctrl-C."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: complain("warning", message)
            run(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would flush standard output again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except MISTAKES as error:
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        complain("error", named or str(error) or type(error).__name__)
        return 2
    return 0


def complain(level: str, message: object) -> None:
    """Write one line to standard error, in one piece so that MPI ranks do not interleave."""
    sys.stderr.write(f"fasthc: {level}: {' '.join(str(message).splitlines())}\n")


def run(argv: Sequence[str]) -> None:
    """Parse the arguments, run the chosen command and print its report."""
    parser = Parser(prog="fasthc", description="Fast Higher Criticism.", allow_abbrev=False)
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(metavar="COMMAND", required="--version" not in argv)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if name in argv[:1]:
            module = importlib.import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.add_argument("--json", action="store_true", help="print the result as JSON")
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    if arguments.version:
        print("fasthc", __version__)
    elif (report := arguments.run(arguments)) is not None:
        text = report.json() if arguments.json else report.text()
        encoding = sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
