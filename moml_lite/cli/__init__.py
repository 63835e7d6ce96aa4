"""The `moml-lite` command: one subcommand a file, each with `add_options` and `main`.

A subcommand loads its heavy libraries only when it runs, so that none waits for another's.
"""

import argparse
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from moml_lite.cli.output import complain
from moml_lite.terminal import printable

COMMANDS = ("lessons", "run", "kit", "predict", "train", "benchmark", "export")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand. Input that cannot be used prints one message and gives exit status 1."""
    arguments = _parser().parse_args(argv)
    options = () if arguments.command in ("run", "kit") else vars(arguments)  # these quote Python code
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}", options)
        try:
            arguments.main(arguments)
        except (ValueError, OSError) as error:
            complain(str(error), options)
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
    for name in COMMANDS:
        command = import_module(f"moml_lite.cli.{name}")
        added = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        added.set_defaults(command=name, main=command.main)
        command.add_options(added)
    return parser
