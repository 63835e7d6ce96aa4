"""The scrub step: from an arrow key to the next pose on screen, in JupyterLab in Chromium."""

import os
import tempfile
from pathlib import Path

import nbformat
import numpy as np
from playwright.sync_api import TimeoutError as PageTimeout

import moml_lite as ml
from scripts import chromium
from scripts.speed.timing import Row, agreement, compared, versioned
from tests.lessons import lab

FIRST, STEPS = 100, 8
BLANK = "Plotly's FigureWidget stayed blank, as it can on a busy computer. Measure again with --only scrub."
SETUP = f"""
import ipywidgets, numpy as np, plotly.graph_objects as go, moml_lite as ml
body = ml.retarget(ml.sample("01_01"))
longer = ml.Body(np.tile(body.positions, (10, 1, 1)), body.fps, body.skeleton)
result, long_result = (ml.evaluate(ml.load("ltd"), take) for take in (body, longer))
bones = [joint for child, parent in enumerate(ml.BODY.parents) if parent >= 0 for joint in (parent, child, -1)]

def draw(frame):
    with figure.batch_update():
        for trace, poses in zip(figure.data, (result.targets, result.predictions)):
            pose = poses.reshape(-1, 17, 3)[frame - 10].tolist() + [[None] * 3]
            trace.x, trace.z, trace.y = zip(*(pose[joint] for joint in bones))
            trace.meta = frame

axes = {{f"{{axis}}axis_range": [-1100, 1100] for axis in "xyz"}}
figure = go.FigureWidget([go.Scatter3d(mode="lines") for _ in range(2)], {{"height": 450, "scene": axes}})
slider = ipywidgets.IntSlider({FIRST}, min=10, max=500)
slider.observe(lambda change: draw(change.new), "value")
draw({FIRST})
"""
CELLS = [f"ml.show(result, frame={FIRST})", f"ml.show(long_result, frame={FIRST})", "display(slider, figure)"]
STEP = """async (cell, steps) => {
  const viewer = cell.querySelector("[data-frame]"), plot = cell.querySelector(".js-plotly-plot");
  const control = viewer ?? cell.querySelector("[role=slider]");
  const shown = () => (viewer ? +viewer.dataset.frame : plot._fullData[1].meta);
  const painted = () => new Promise(requestAnimationFrame);
  const step = async () => {
    const next = shown() + 1;
    control.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true, cancelable: true }));
    const deadline = performance.now() + 60000;
    do await painted();
    while (shown() !== next && performance.now() < deadline);
    if (shown() !== next) throw new Error("the step was never drawn");
  };
  await step();
  const start = performance.now();
  for (let done = 0; done < steps; done++) await step();
  return { ms: (performance.now() - start) / steps, frame: shown(), x: plot && Array.from(plot._fullData[0].x) };
}"""


def measure_scrub(rounds: int) -> list[Row]:
    """Each side shows the truth and one prediction. Times are by the clock, since several processes do the work."""
    with tempfile.TemporaryDirectory() as folder, chromium.launch() as browser:
        cells = [nbformat.v4.new_code_cell(source) for source in (SETUP, *CELLS)]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), Path(folder) / "00.ipynb")
        server = lab.serve(folder, Path(folder) / "home")
        page = browser.new_page()
        page.set_default_timeout(300_000)
        with server as address, lab.opened(page, address("00.ipynb")):
            lab.run_all(page)
            try:
                page.locator(".js-plotly-plot canvas").first.wait_for(state="attached", timeout=60_000)
            except PageTimeout:
                raise ValueError(f"{BLANK} Kernel errors: {page.evaluate('watch.errors') or 'none'}.") from None
            outputs, steps = page.locator(".jp-Cell-outputArea").all()[1:4], []
            for output in outputs * rounds:
                output.scroll_into_view_if_needed()
                page.wait_for_timeout(500)  # until the last one has finished drawing
                steps.append(output.evaluate(STEP, STEPS))

    body, frame = ml.retarget(ml.sample("01_01")), FIRST + rounds * (STEPS + 1)
    agreement([frame] * 3, [step["frame"] for step in steps[-3:]], tolerance=0)
    note = agreement(body.positions[frame, 1:, 0], steps[-1]["x"][1::3])
    note += f"; the load average was {os.getloadavg()[0]:.1f}" if hasattr(os, "getloadavg") else ""
    short, long, plotly = np.reshape([step["ms"] for step in steps], (rounds, 3)).T
    work, peer = "One scrub step in Chromium", f"FigureWidget of {versioned('plotly')}"
    return [
        compared(f"{work}, {len(body)} frames", peer, short, plotly, faster=True, note=note),
        compared(f"{work}, {10 * len(body):,} frames", f"{len(body)} frames", long, short, faster=False),
    ]
