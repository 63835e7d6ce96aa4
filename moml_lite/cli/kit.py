"""Write the teacher's kit: slides for the lessons, and assignments to mark; a file that was changed is kept."""

import argparse
from pathlib import Path

from moml_lite.atomic import check_folder
from moml_lite.cli.output import say
from moml_lite.cli.run import add_timeout
from moml_lite.course.lessons import find_lessons


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path)
    add("--lessons", nargs="+", metavar="LESSON", help="03, or a notebook's path (default: every lesson from 01)")
    add("--only", choices=["slides", "assignments"], help="write just this part")
    add_timeout(parser)
    add("--overwrite", action="store_true", help="replace the kit's files even if they were edited")


def main(arguments: argparse.Namespace) -> None:
    from moml_lite.course.assignments import write_assignments
    from moml_lite.course.run_files import check_names

    lessons = find_lessons(arguments.lessons) if arguments.lessons else find_lessons()[1:]  # the tour is no lecture
    check_names(lessons)
    folder = check_folder(arguments.folder)
    if arguments.only != "slides":
        for path, outcome in write_assignments(folder / "assignments", overwrite=arguments.overwrite).items():
            say(f"{path}  {outcome}")
    if arguments.only != "assignments":
        from moml_lite.course.slides.deck import write_deck

        say("Each lesson is run for its slides, which takes a minute or two.")
        for lesson in lessons:
            page = folder / "slides" / f"{lesson.stem}.html"
            say(f"{page}  {write_deck(lesson, page, arguments.timeout, overwrite=arguments.overwrite)}")
