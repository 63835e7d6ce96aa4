"""The widget with a kernel behind it, where arrays arrive as binary buffers and traits travel both ways."""

from playwright.sync_api import expect

from tests.lessons import lab

CELL = """
import ipywidgets, moml_lite as ml
viewer, echo = ml.show(ml.evaluate(ml.load("zero-velocity"), ml.generate(4))), ipywidgets.Label()
viewer.observe(lambda _: setattr(echo, "value", f"room {viewer.room}, camera {viewer.camera}"), ["room", "camera"])
display(viewer, echo)
"""


def test_the_room_switch_and_the_camera_reach_python(browser, tmp_path):
    lab.write(tmp_path / "room.ipynb", CELL)
    with lab.serve(tmp_path, tmp_path / "home") as address, browser.new_page() as page:
        page.set_default_timeout(120_000)
        with lab.opened(page, address("room.ipynb")):
            lab.run_all(page)
            page.get_by_role("button", name="Room: errors in the room").click()
            page.locator(".moml-viewer").press("a")
            expect(page.locator(".widget-label")).to_have_text("room True, camera [0.15, 0.0, 1.0]", timeout=60_000)
            expect(page.locator(".moml-heading")).to_contain_text("in the room")
            expect(page.locator(".moml-chip b")).to_contain_text("mm")
