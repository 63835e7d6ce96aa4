import ast
import base64
import io
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output
from PIL import Image

from moml_lite.course.lessons import find_lessons
from moml_lite.mime import PLOTLY, WIDGET_VIEW
from scripts.refresh_notebooks import clean, faults
from tests.lessons import exercises, prose

lessons = pytest.mark.parametrize("lesson", find_lessons(), ids=lambda path: path.stem)


@lessons
def test_a_lesson_is_fit_to_commit(lesson):
    notebook = nbformat.read(lesson, as_version=4)
    nbformat.validate(notebook)
    assert list(faults(notebook)) == [], "run `make notebooks`"


@lessons
def test_a_lesson_has_a_title_and_links_only_to_lessons_and_the_web(lesson):
    """A student's copy has nothing beside it but the other lessons."""
    prose = [cell.source for cell in nbformat.read(lesson, as_version=4).cells if cell.cell_type == "markdown"]
    assert prose[0].startswith("# ")
    text = re.sub(r"```.*?```|`.*?`|\$\$.*?\$\$|\$.*?\$", "", "\n".join(prose), flags=re.DOTALL)
    links = set(re.findall(r"\]\((?!https?://|#|attachment:)([^)#]+)", text))
    assert links <= {path.name for path in find_lessons()}


@lessons
def test_every_exercise_has_a_hint_a_check_a_solution_and_other_answers(lesson):
    notebook, number = nbformat.read(lesson, as_version=4), lesson.name[:2]
    found = list(exercises.find(notebook))
    assert len(found) >= (3 if "01" <= number <= "08" else 1)
    assert [exercise.name for exercise in found if not (exercise.hint and exercise.solution)] == []
    for kind in ("WRONG", "RIGHT"):
        assert sorted(exercise.name for exercise in found) == sorted(exercises.answers(number)[kind])
    for cell in notebook.cells:  # the student's copy goes by the tag
        assert ("<summary>Solution" in cell.source) == exercises.tagged(cell, "solution"), cell.source
        assert not (exercises.tagged(cell, "solution") and "### Exercise" in cell.source), "its question would go too"


@pytest.mark.parametrize("lesson", find_lessons()[2:], ids=lambda path: path.stem)
def test_a_lesson_has_a_long_exercise_and_a_reading_list(lesson):
    notebook = nbformat.read(lesson, as_version=4)
    written = [
        sum(each.end_lineno - each.lineno + 1 for each in ast.parse(exercise.solution).body if hasattr(each, "name"))
        for exercise in exercises.find(notebook)
    ]
    assert 15 <= max(written) <= 40
    assert len(re.findall(r"^- ", notebook.cells[-1].source.partition("## Reading")[2], flags=re.MULTILINE)) >= 2


@lessons
def test_an_assert_in_sight_only_says_that_two_things_are_equal(lesson):
    """Any other would give a guess away, and belongs in tests/lessons/claims."""
    notebook = nbformat.read(lesson, as_version=4)
    code = "\n".join(c.source for c in notebook.cells if c.cell_type == "code" and not exercises.tagged(c, "colab"))
    asserts = [ast.unparse(node) for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Assert)]
    assert [each for each in asserts if not re.search(r"(allclose|isclose|equal)\(", each)] == []
    assert prose.by_cell(notebook, lesson.name[:2])


def test_algorithm_1_stands_beside_lines_that_the_lesson_runs():
    cells = nbformat.read(find_lessons(["04"])[0], as_version=4).cells
    quoted = re.findall(r"^\| \d \|.*`(.+)` \|$", "\n".join(cell.source for cell in cells), flags=re.MULTILINE)
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    assert len(quoted) == 8 and [line for line in quoted if line not in code] == []


def executed(*outputs):
    file = io.BytesIO()
    Image.new("RGB", (4, 4), "white").save(file, "png")
    data = {"image/png": base64.b64encode(file.getvalue()).decode()}
    picture = new_output("display_data", data, metadata={"image/png": {"alt": "A white square."}})
    cell = new_code_cell("", execution_count=1, outputs=[picture, *outputs], metadata={"papermill": {"duration": 1}})
    return new_notebook(cells=[cell], metadata={"widgets": {}})


def test_cleaning_removes_the_traces_of_a_run_and_keeps_the_picture():
    notebook = executed(new_output("stream", name="stderr", text="a warning"))
    assert len(list(faults(notebook))) == 3
    clean(notebook)
    assert list(faults(notebook)) == []


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        ({"text/plain": "x" * 1_000_000}, "the limit is"),
        ({WIDGET_VIEW: {"model_id": "1"}}, "live widget"),
        ({PLOTLY: {"data": []}}, "no picture"),
        ({"image/png": ""}, "alt text"),
        ({"text/html": "<img src='a.png'>"}, "alt text"),
        ({"text/html": "<iframe></iframe>"}, "iframe"),
        ({"text/plain": "PosixPath('/home/me/take.bvh')"}, "path of this machine"),
        ({"text/plain": "<Axes at 0x7f12345678>"}, "address"),
    ],
)
def test_what_cleaning_cannot_mend_is_reported(data, fault):
    notebook = executed(new_output("display_data", data))
    clean(notebook)
    (found,) = faults(notebook)
    assert fault in found
