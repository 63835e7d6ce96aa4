"""Every lesson as a student meets it: in JupyterLab on a laptop's screen, with a mouse and a keyboard."""

import os
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from moml_lite.course.lessons import find_lessons
from moml_lite.course.running import run_lesson
from moml_lite.resources import NOTEBOOKS
from tests.lessons import lab
from tests.lessons.controls import use_every_control

SCREENSHOTS = os.environ.get("MOML_LITE_SCREENSHOTS")


def faults(page):
    """Use every control of a notebook that has run, and list all that went wrong since it was opened."""
    found = list(use_every_control(page))
    found += page.locator(lab.BROKEN).all_text_contents()
    found += ["a picture has no alt text"] * page.locator(
        ".jp-OutputArea img:not([alt]), .jp-OutputArea img[alt='']"
    ).count()
    # A busy computer makes anywidget log that. test_mishaps.py forces it, and shows that no user meets its effect.
    return (
        found + page.evaluate("watch.errors") + [each for each in page.errors if not each.startswith(lab.LATE_SCRIPT)]
    )


def drag_timeline_and_see_the_pose_change(page, viewer):
    stage, timeline = viewer.locator("canvas.moml-stage"), viewer.locator("canvas.moml-timeline")
    timeline.hover()
    box, frames, pictures = timeline.bounding_box(), [], set()
    page.mouse.down()
    for share in (0.2, 0.55, 0.9):
        before = viewer.get_attribute("data-frame")
        page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2, steps=3)
        expect(viewer).not_to_have_attribute("data-frame", before)
        stage.evaluate("() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
        frames.append(int(viewer.get_attribute("data-frame")))
        pictures.add(stage.evaluate("canvas => canvas.toDataURL()"))
    page.mouse.up()
    assert frames[0] < frames[1] < frames[2]
    assert len(pictures) == 3


WITH_CONTROLS = [lesson for lesson in find_lessons() if SCREENSHOTS or "viz.explore" in lesson.read_text("utf-8")]


@pytest.mark.parametrize("lesson", WITH_CONTROLS, ids=lambda path: path.stem)
def test_a_lesson_runs_and_every_control_works(lesson, page, address):
    cells = nbformat.read(lesson, as_version=4).cells
    stored = [output.get("data", {}).get("text/plain", "") for cell in cells for output in cell.get("outputs", [])]
    with lab.opened(page, address(lesson.name)):
        expect(page.locator(".jp-OutputArea img").first).to_be_attached()  # before it has run
        assert "model not found" not in page.locator(".jp-Notebook").inner_text()
        lab.run_all(page)
        assert page.evaluate("watch.errors") == []
        expect(page.locator(".moml-explorer")).to_have_count(sum(text.startswith("<Controls") for text in stored))
        if lesson.stem == "00_tour":
            viewer = page.locator(".moml-viewer").first
            for label in ("truth", "frozen", "with memory"):
                expect(viewer.get_by_role("button", name=label)).to_be_visible()
        if lesson.stem == "01_streaming_motion":
            expect(page.locator(".js-plotly-plot .gl-container canvas").first).to_be_attached()
            expect(page.locator(".js-plotly-plot .scatterlayer .trace")).to_have_count(3)
        if SCREENSHOTS:
            lab.save_screenshots(page, Path(SCREENSHOTS), lesson.stem)
        if lesson.stem == "00_tour":
            drag_timeline_and_see_the_pose_change(page, viewer)
        assert faults(page) == []


def test_broken_controls_are_found_and_sound_ones_are_not(page, address, folder):
    name = lab.write(
        folder / "broken.ipynb",
        "import ipywidgets\nfrom IPython.display import Javascript\nfrom moml_lite.viz import explore",
        "explore(lambda **values: str(values), count=(0, 5), rate=[0.1, 1], kind=['a', 'b'], on=True)",
        "explore(lambda x: str(1 / (1 - x)), x=(0, 5))",
        "explore(lambda idle: 'the same', idle=(0, 5))",
        "bare = ipywidgets.IntSlider()\nbare.observe(lambda _: {}['swallowed'], 'value')\nbare",
        "Javascript('setTimeout(() => { throw new Error(`planted`) })')",
    )
    with lab.opened(page, address(name)):
        lab.run_all(page)
        expect(page.locator(".widget-slider")).to_have_count(5)
        assert set(faults(page)) == {
            "ZeroDivisionError: division by zero",
            "a control changes nothing: idle",
            "a control has no label: .widget-slider",
            "a control changes nothing: ",
            "KeyError: 'swallowed'",
            "planted",
        }


def test_a_drag_leaves_no_queue_of_stale_work(page, address, folder):
    name = lab.write(
        folder / "drag.ipynb",
        "import os, time\nfrom moml_lite.viz import explore\ncalls = []",
        "def slow(x):\n"
        "    while x and not os.path.exists('go'):\n"
        "        time.sleep(0.05)\n"
        "    calls.append(x)\n"
        "    return f'{len(calls)} calls, the last with {x}'\n"
        "explore(slow, x=(0, 100))",
    )
    with lab.opened(page, address(name)):
        lab.run_all(page)
        page.get_by_role("slider", name="x", exact=True).hover()  # as a screen reader finds it
        track = page.locator(".noUi-base").bounding_box()
        page.mouse.down()
        page.mouse.move(track["x"] + track["width"] + 20, track["y"], steps=20)
        page.mouse.up()
        (folder / "go").touch()
        lab.settle(page)
        assert "3 calls, the last with 100" in page.locator(".moml-explorer").inner_text()  # at 0, on the way, at 100


def test_the_exported_tour_scrubs_with_no_kernel(page, tmp_path):
    page.goto(run_lesson(NOTEBOOKS / "00_tour.ipynb", tmp_path, timeout_s=300).as_uri())
    drag_timeline_and_see_the_pose_change(page, page.frame_locator("iframe").first.locator(".moml-viewer"))
    assert page.errors == []
