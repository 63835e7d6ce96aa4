import base64
import inspect
import json
from io import BytesIO

import nbformat
import numpy as np
import pytest
from PIL import Image, ImageColor

from moml_lite import viz
from moml_lite.course.lessons import find_lessons
from moml_lite.models import MoML, ridge

WIDGET = "application/vnd.jupyter.widget-view+json"
LIVE = {
    "show": viz.show,
    "poses": lambda results: viz.poses({label: result.predictions[3] for label, result in results.items()}),
    "explore": lambda results: viz.explore(lambda on: (results, str(results["frozen"].mpjpe(400))), on=True),
    "plotly_errors": viz.plotly_errors,
    "plotly_pose": lambda results: viz.plotly_pose({label: r.predictions[3, -1] for label, r in results.items()}),
}
STILL = {
    "along": viz.error_along_stream,
    "horizon": viz.error_by_horizon,
    "strip": lambda results: viz.pose_strip({label: result.predictions[3] for label, result in results.items()}),
    "bars": lambda results: viz.bars({label: result.mpjpe(400) for label, result in results.items()}, label="mm"),
}


@pytest.mark.parametrize("name", [*LIVE, *STILL])
def test_an_output_holds_a_small_picture_and_text_that_no_number_changes(name, results, make_result, body):
    make = (LIVE | STILL)[name]
    data, metadata = make(results)._repr_mimebundle_()
    assert set(data) == {"text/plain", "image/png"} | ({WIDGET} if name in LIVE else {"text/html"})
    assert "adapted" in metadata["image/png"]["alt"]
    png = base64.b64decode(data["image/png"])
    assert len(png) < 60_000
    pixels = np.asarray(Image.open(BytesIO(png)).convert("RGBA"), dtype=int)[..., :3]
    for meaning in ("frozen", "adapted"):
        assert (np.abs(pixels - ImageColor.getrgb(viz.PALETTE[meaning])).max(axis=-1) < 20).sum() > 300

    other, _ = make({**results, "frozen": make_result(body, skill=0.1)})._repr_mimebundle_()
    assert other["text/plain"] == data["text/plain"] and other["image/png"] != data["image/png"]


@pytest.mark.parametrize("name", LIVE)
def test_exporting_adds_a_frame(name, results, monkeypatch):
    monkeypatch.setenv("MOML_LITE_EXPORT", "1")
    assert "<iframe srcdoc=" in LIVE[name](results)._repr_mimebundle_()[0]["text/html"]


def test_a_stored_still_keeps_its_flat_colours_exactly(results):
    image = viz.show(results).image()
    stored = Image.open(BytesIO(base64.b64decode(viz.outputs.png_of(image)))).convert("RGB")
    assert (np.asarray(stored) == np.asarray(image)).all(axis=-1).mean() > 0.95


def test_a_chart_has_alt_text_where_jupyterlab_reads_it():
    chart = viz.lines([1, 2], xlabel="x", ylabel="y", alt='A "rising" line')
    assert 'alt="A &quot;rising&quot; line"' in chart._repr_mimebundle_()[0]["text/html"]


@pytest.mark.parametrize("name", ["plotly_errors", "plotly_pose"])
def test_plotly_sends_its_traces_as_valid_json_in_its_first_message(name, results):
    results["frozen"].errors[4] = np.nan
    chart = LIVE[name](results)
    sent = []
    chart.widget.observe(lambda _: sent.append(chart.widget.get_state("_widget_data")), "comm")
    chart._repr_mimebundle_()
    assert "adapted" in json.dumps(sent[0], allow_nan=False)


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
