"""What ordinary use does to a lesson in JupyterLab: a slow laptop, a restart, a typed number, and bad files."""

import re

import nbformat
import numpy as np
import pytest
from playwright.sync_api import expect

import moml_lite as ml
from moml_lite.course.lessons import copy_lessons
from moml_lite.course.running import execute
from tests.lessons import lab

PICTURE = "canvas => canvas.toDataURL()"


def drag_first_slider_and_see_the_pose_change(page):
    explorer = page.locator(".moml-explorer").first
    explorer.scroll_into_view_if_needed()
    expect(explorer.locator(".moml-viewer")).to_have_attribute("data-frame", "0")
    stage, track = explorer.locator(".moml-stage"), explorer.locator(".noUi-base").first
    before = stage.evaluate(PICTURE)
    explorer.locator(".noUi-handle").first.drag_to(
        track, target_position={"x": track.bounding_box()["width"] - 2, "y": 2}
    )
    page.wait_for_function("([stage, before]) => stage.toDataURL() !== before", arg=[stage.element_handle(), before])


def test_lesson_01_works_on_a_slow_laptop_and_shows_its_pictures_after_a_restart(page, tmp_path):
    copy_lessons(tmp_path)
    name = "01_streaming_motion.ipynb"
    stored = [output for cell in nbformat.read(tmp_path / name, 4).cells for output in cell.get("outputs", [])]
    with lab.serve(tmp_path, tmp_path / "home") as address, lab.opened(page, address(name)):
        processor = page.context.new_cdp_session(page)
        processor.send("Emulation.setCPUThrottlingRate", {"rate": 4})
        lab.run_all(page)
        drag_first_slider_and_see_the_pose_change(page)
        processor.send("Emulation.setCPUThrottlingRate", {"rate": 1})
        assert page.locator(".Toastify__toast").count() == 0  # such as the prompt for news
        buttons = page.locator(".modebar-btn").evaluate_all("all => all.map((each) => each.dataset.title)")
        assert buttons and not [title for title in buttons if "Share" in title]
        page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        assert page.locator(".moml-viewer").count() > 0  # saving leaves the screen as it is
    page.goto("about:blank")
    with lab.serve(tmp_path, tmp_path / "home") as address, lab.opened(page, address(name)):
        assert page.evaluate(
            "[...jupyterapp.shell.currentWidget.model.cells].every((c) => c.type != 'code' || c.trusted)"
        )
        expect(page.locator(".jp-OutputArea img")).to_have_count(sum("image/png" in o.get("data", {}) for o in stored))
        assert "widget" not in " ".join(page.locator(".jp-OutputArea").all_inner_texts())


def test_controls_work_although_every_script_loads_too_late(page, address, folder):
    """anywidget gives a script two seconds, and then drops its widget's messages. Here it gives none."""
    page.add_init_script("const { timeout } = AbortSignal; AbortSignal.timeout = (ms) => timeout(ms == 2000 ? 0 : ms)")
    name = lab.write(
        folder / "late.ipynb",
        "import moml_lite as ml\nwalk = ml.generate(1).positions",
        "def pose(frame=0, rate=0.1):\n    return ml.viz.poses(walk[frame]), f'at {frame} and {rate:g}'\n"
        "ml.viz.explore(pose, frame=(0, 20), rate=[0.01, 0.1, 100, 1000])",
    )
    with lab.opened(page, address(name)):
        lab.run_all(page)
        assert any(error.startswith(lab.LATE_SCRIPT) for error in page.errors)
        drag_first_slider_and_see_the_pose_change(page)
        for label, typed, shown in [
            ("rate", "100", "20 and 100"),
            ("frame", "7", "7 and 100"),
            ("rate", "0.02", "0.01"),
        ]:
            readout = page.get_by_role("textbox", name=f"{label}, as a number")
            readout.fill(typed)
            readout.press("Enter")
            expect(page.locator(".moml-explorer .widget-html").last).to_contain_text(shown)
        readout.fill("many")
        readout.press("Enter")
        expect(readout).to_have_text("0.01")


def test_large_several_and_broken_uploads(page, address, folder):
    large = np.tile(ml.generate(10).world, (240, 1, 1))
    np.save(large_file := folder / "large.npy", large)
    assert large_file.stat().st_size > 20_000_000
    name = lab.write(
        folder / "upload.ipynb",
        "import moml_lite as ml\nupload = ml.viz.Upload('uploads', ml.motion.sample_path('01_01'))\nupload",
        "print(upload.read({'large.npy': {'fps': 25, 'skeleton': ml.BODY}}))",
    )
    result = page.locator(".jp-OutputArea").last
    with lab.opened(page, address(name)):
        lab.run_all(page)
        lab.upload(page, large_file)
        lab.run_all(page)
        expect(result).to_contain_text(f"{len(large)} frames at 25 Hz")
        assert (folder / "uploads/large.npy").read_bytes() == large_file.read_bytes()

        sound = {"name": "climb.bvh", "mimeType": "", "buffer": ml.motion.sample_path("01_03").read_bytes()}
        lab.upload(page, sound, sound | {"name": "cut.bvh", "buffer": sound["buffer"][:900]})
        expect(page.locator(".moml-upload")).to_contain_text("Saved climb.bvh. Saved cut.bvh. Using cut.bvh.")
        lab.run_all(page)
        assert re.fullmatch(r"\S*cut\.bvh.+", result.inner_text().strip())  # one line

        page.get_by_label("use", exact=True).select_option("climb.bvh")
        lab.settle(page)
        lab.run_all(page)
        expect(result).to_contain_text(re.compile(r"'climb', \d+ frames at 120 Hz"))  # not the other file's rate


@pytest.mark.parametrize("fault", ["short", "lost joints", "lost frames"])
def test_lesson_08_gives_results_of_ones_own_take(fault, tmp_path):
    poses, dice = ml.generate(3 if fault == "short" else 12).world.copy(), np.random.default_rng(0)
    poses[dice.random(poses.shape[:2]) < 0.03 * (fault == "lost joints")] = np.nan
    poses[24::25] *= np.nan if fault == "lost frames" else 1
    copy_lessons(tmp_path)
    ml.Motion(poses, 25, ml.BODY, "mine").save(tmp_path / "my_motion/uploads/mine.npz")
    lesson = nbformat.read(path := tmp_path / "08_your_own_motion.ipynb", 4)
    lesson.cells = lesson.cells[: next(i for i, cell in enumerate(lesson.cells) if "## 7." in cell.source)]
    for cell in lesson.cells:
        cell.source = cell.source.replace("fine_tune(100,", "fine_tune(4,")
    nbformat.write(lesson, path)
    printed = str(execute(path, export=False, timeout_s=300).cells[-1].outputs)
    results = tmp_path / "my_motion/results/mine.npz"
    assert len(ml.read_motion(results / "body.csv")) == len(poses) and "viewer.html" in printed
    if fault == "lost joints":
        assert ml.load(results / "tuned.safetensors").recipe["data"] == "mine"
    else:
        assert not (results / "tuned.safetensors").exists()
