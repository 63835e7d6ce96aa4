"""docs/teaching.md agrees with the lessons."""

import re

from moml_lite.course.lessons import find_lessons
from tests.docs.pages import ROOT, text_of

TEXT = text_of(ROOT / "docs/teaching.md")
LESSONS = {lesson.name[:2]: " ".join(text_of(lesson).split()) for lesson in find_lessons()}


def test_each_lesson_is_listed_with_the_time_that_it_states():
    listed = dict(re.findall(r"notebooks/(\d\d)_\w+\.ipynb\) \| (\d+) \|", TEXT))
    stated = {number: re.search(r"takes? (?:about )?(\w+) minutes", text)[1] for number, text in LESSONS.items()}
    assert listed == {number: minutes.replace("five", "5") for number, minutes in stated.items()}


def test_the_sections_and_exercises_that_it_cites_exist():
    cited = re.findall(r"\b(\d\d), (section|exercise)s? ([^|.;]+)", TEXT)
    assert cited
    for lesson, kind, numbers in cited:
        for number in re.findall(r"\d+", numbers):
            assert (f"## {number}. " if kind == "section" else f"### Exercise {number}:") in LESSONS[lesson]
