"""A saved page in a real browser, with its clock in the test's hands."""

import pytest
from PIL import ImageColor

from moml_lite import viz

# Frames are run by hand, so that playback is exact on a busy machine and every pending timer can be counted.
CLOCK = """
window.pending = new Map();
let [count, now] = [0, 0];
window.requestAnimationFrame = (run) => (pending.set(++count, run), count);
window.cancelAnimationFrame = (id) => pending.delete(id);
window.setInterval = window.setTimeout = () => { throw new Error("the viewer needs no other timer"); };
window.tick = (frames) => {
  for (let i = 0; i < frames; i++) {
    const due = [...pending.values()];
    pending.clear();
    now += 40;
    due.forEach((run) => run(now));
  }
};
"""
COUNT = """(canvas, color) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let count = 0;
  for (let i = 0; i < data.length; i += 4)
    count += data[i + 3] > 150 && color.every((c, k) => Math.abs(data[i + k] - c) < 6);
  return count;
}"""


class Screen:
    def __init__(self, page):
        self.page = page

    def tick(self, frames=2):
        self.page.evaluate("frames => tick(frames)", frames)

    def position(self):
        self.tick(1)
        return tuple(int(self.page.get_attribute(".moml-viewer", f"data-{name}")) for name in ("frame", "horizon"))

    def picture(self, canvas="stage"):
        self.tick(1)
        return self.page.eval_on_selector(f".moml-{canvas}", "canvas => canvas.toDataURL()")

    def pixels(self, color, canvas="stage"):
        self.tick(1)
        return self.page.eval_on_selector(f".moml-{canvas}", COUNT, ImageColor.getrgb(viz.PALETTE.get(color, color)))

    def pixels_of_each(self, color):
        rgb = ImageColor.getrgb(viz.PALETTE[color])
        return [canvas.evaluate(COUNT, rgb) for canvas in self.page.query_selector_all(".moml-stage")]

    def text(self, part):
        self.tick(1)
        return " ".join(self.page.inner_text(f".moml-{part}").split())

    def on_timeline(self, share):
        box = self.page.locator(".moml-timeline").bounding_box()
        return box["x"] + 44 + share * (box["width"] - 58), box["y"] + 50

    def click(self, selector):
        box = self.page.locator(selector).first.bounding_box()
        self.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def press(self, *keys):
        for key in keys:
            self.page.press(".moml-viewer", key)

    def set(self, name, value):
        self.page.evaluate("([name, value]) => moml.model.set(name, value)", [name, value])


@pytest.fixture
def visit(browser, tmp_path):
    contexts, problems = [], []

    def visit(shown, **options):
        contexts.append(browser.new_context(viewport={"width": 940, "height": 700}, **options))
        page, path = contexts[-1].new_page(), tmp_path / f"{len(contexts)}.html"
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(("file:", "data:", "blob:")) or problems.append(sent.url))
        if isinstance(shown, str):
            path.write_text(shown, encoding="utf-8")
            page.goto(path.as_uri())
            return page
        page.add_init_script(CLOCK)
        page.goto(shown.save_html(path).as_uri())
        page.wait_for_selector(".moml-viewer", state="attached")  # once the arrays are unpacked
        page.evaluate("tick(2)")
        return Screen(page)

    yield visit
    for context in contexts:
        context.close()
    assert problems == []
