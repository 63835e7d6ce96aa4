"""Copy the lessons into a folder; a file that was changed is kept."""

import argparse
from pathlib import Path

from moml_lite.cli.output import say
from moml_lite.course.lessons import copy_lessons


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)
    parser.add_argument("--student", action="store_true", help="leave out the exercises' solutions")


def main(arguments: argparse.Namespace) -> None:
    for name, outcome in copy_lessons(arguments.folder, student=arguments.student).items():
        say(f"{name:34} {outcome}")
