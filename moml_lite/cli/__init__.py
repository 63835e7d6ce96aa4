"""The `moml-lite` command. A subcommand is a function, with its help as docstring, and one that adds its options.

A subcommand loads its heavy libraries only when it runs, so that none waits for another's.
"""

import argparse
import re
import sys
import warnings
from collections.abc import Container, Sequence
from typing import NoReturn

from moml_lite.cli import course, models
from moml_lite.terminal import printable

COMMANDS = {
    course.lessons: course.lessons_options,
    course.run: course.run_options,
    course.kit: course.kit_options,
    models.predict: models.predict_options,
    models.train: models.train_options,
    models.benchmark: models.benchmark_options,
    models.export: models.export_options,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand. Input that cannot be used prints one message and gives exit status 1."""
    arguments = _parser().parse_args(argv)
    options = () if arguments.command in (course.run, course.kit) else vars(arguments)  # these quote Python code
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _complain(f"warning: {message}", options)
        try:
            arguments.command(arguments)
        except (ValueError, OSError) as error:
            _complain(str(error), options)
            return 1
        except KeyboardInterrupt:
            return 130
    return 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))  # it quotes what was typed, or the file names that * stood for


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="moml-lite", description="Predict 3D human motion while it streams in.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command, add_options in COMMANDS.items():
        added = commands.add_parser(command.__name__, help=command.__doc__, description=command.__doc__)
        added.set_defaults(command=command)
        add_options(added)
    return parser


def _complain(message: str, options: Container[str]) -> None:
    """Print a library message, with its remedies as the command's `options`: "give fps=" becomes "give --fps"."""

    def as_option(match: re.Match[str]) -> str:
        if match[1] not in options:
            return match[0]
        return "--" + match[1].replace("_", "-") + ("=" if match[2] is None else "")

    message = re.sub(r"""joints=\{'(\w+)': ('.*?'|".*?")\}""", r"--joints \1=\2", message)
    message = re.sub(r"(?<=[ (])(\w+)=(True\b|(?=[\s.,;)]|$))?", as_option, message)
    print(printable(f"moml-lite: {message}", lines=True), file=sys.stderr)
