"""The commands for the course: `lessons`, `run` and `kit`."""

import argparse
import time
from pathlib import Path

from moml_lite.atomic import check_folder
from moml_lite.cli.options import say
from moml_lite.course.lessons import check_names, copy_lessons, find_lessons


def lessons_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)
    parser.add_argument("--student", action="store_true", help="leave out the exercises' solutions")


def lessons(arguments: argparse.Namespace) -> None:
    """Copy the lessons into a folder; a file that was changed is kept."""
    for name, outcome in copy_lessons(arguments.folder, student=arguments.student).items():
        say(f"{name:34} {outcome}")


def run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("lessons", nargs="*", metavar="LESSON", help="00, 00_tour or a notebook's path (default: all lessons)")
    add("--out", type=Path, default=Path("build"), metavar="FOLDER", help="default: build")
    _add_timeout(parser)
    add("--overwrite", action="store_true", help="replace results even if they were edited")


def _add_timeout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout", type=int, default=300, metavar="SECONDS", help="the limit for each cell (default: 300)"
    )


def run(arguments: argparse.Namespace) -> None:
    """Execute lessons, and save them as notebooks and web pages."""
    from moml_lite.course.running import result_paths, run_lesson

    lessons = find_lessons(arguments.lessons)
    check_names(lessons)
    for lesson in lessons:  # refuse, before the first one runs, what would stop the last from being written
        result_paths(lesson, arguments.out, arguments.overwrite)
    for lesson in lessons:
        started = time.monotonic()
        page = run_lesson(lesson, arguments.out, arguments.timeout, overwrite=arguments.overwrite)
        say(f"{page}  ({time.monotonic() - started:.0f} s)")


def kit_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path)
    add("--lessons", nargs="+", metavar="LESSON", help="03, or a notebook's path (default: every lesson from 01)")
    add("--only", choices=["slides", "assignments"], help="write just this part")
    _add_timeout(parser)
    add("--overwrite", action="store_true", help="replace the kit's files even if they were edited")


def kit(arguments: argparse.Namespace) -> None:
    """Write the teacher's kit: slides for the lessons, and assignments to mark; a file that was changed is kept."""
    from moml_lite.course.assignments import write_assignments

    lessons = find_lessons(arguments.lessons) if arguments.lessons else find_lessons()[1:]  # the tour is no lecture
    check_names(lessons)
    folder = check_folder(arguments.folder)
    if arguments.only != "slides":
        for path, outcome in write_assignments(folder / "assignments", overwrite=arguments.overwrite).items():
            say(f"{path}  {outcome}")
    if arguments.only != "assignments":
        from moml_lite.course.slides import write_deck

        say("Each lesson is run for its slides, which takes a minute or two.")
        for lesson in lessons:
            page = folder / "slides" / f"{lesson.stem}.html"
            say(f"{page}  {write_deck(lesson, page, arguments.timeout, overwrite=arguments.overwrite)}")
