import inspect

import nbformat
import pytest

from moml_lite import viz
from moml_lite.course.lessons import find_lessons
from moml_lite.models import MoML, ridge

SCREEN_LINES = 35  # of code, in JupyterLab on a screen of 1366 × 768


def test_a_listing_is_the_source_as_it_is_now():
    shown = viz.source(ridge, MoML.learn)._repr_markdown_()
    assert shown.startswith("`moml_lite.models.fast_moml.ridge`, `moml_lite.models.moml.MoML.learn`")
    assert f"````python\n{inspect.getsource(ridge)}" in shown and "\ndef learn(self" in shown


@pytest.mark.parametrize("lesson", find_lessons(["03", "04", "05", "06", "07"]), ids=lambda path: path.stem)
def test_a_lesson_on_a_method_shows_the_librarys_code_and_it_fits_on_a_screen(lesson):
    """Running the lessons checks that what is stored is the library's code today."""
    cells = [cell for cell in nbformat.read(lesson, as_version=4).cells if cell.source.startswith("viz.source(")]
    lengths = [len(cell.outputs[0].data["text/markdown"].split("````")[1].splitlines()) - 1 for cell in cells]
    assert lengths and max(lengths) <= SCREEN_LINES
