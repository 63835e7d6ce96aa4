"""Execute lessons, and save them as notebooks and web pages."""

import argparse
import time
from pathlib import Path

from moml_lite.cli.output import say
from moml_lite.course.lessons import find_lessons


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("lessons", nargs="*", metavar="LESSON", help="00, 00_tour or a notebook's path (default: all lessons)")
    add("--out", type=Path, default=Path("build"), metavar="FOLDER", help="default: build")
    add_timeout(parser)
    add("--overwrite", action="store_true", help="replace results even if they were edited")


def add_timeout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout", type=int, default=300, metavar="SECONDS", help="the limit for each cell (default: 300)"
    )


def main(arguments: argparse.Namespace) -> None:
    from moml_lite.course.run_files import check_all
    from moml_lite.course.running import run_lesson

    lessons = find_lessons(arguments.lessons)
    check_all(lessons, arguments.out, arguments.overwrite)
    for lesson in lessons:
        started = time.monotonic()
        page = run_lesson(lesson, arguments.out, arguments.timeout, overwrite=arguments.overwrite)
        say(f"{page}  ({time.monotonic() - started:.0f} s)")
