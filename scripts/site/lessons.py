"""An executed lesson as a page of the site."""

import html
import re
import shutil
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from plotly.offline import get_plotlyjs

from moml_lite.course.webpage import for_reading, math_font, math_font_file
from moml_lite.viz.outputs import iframe_tag
from scripts.site.manual import Linker

NOTE = """```{{admonition}} This lesson has already been run for you
:class: note

The viewers work here: play, drag and turn them. A slider that recomputes needs Python, so it shows a still. To move
those and to do the exercises, run {{download}}`the notebook <{name}>` in JupyterLab: [set it up](../index.md).
```"""
PLOTLY = "_static/plotly.min.js"
DOCTYPE = "&lt;!doctype html>"


def write_lesson(lesson: Path, executed: Path, linker: Linker) -> None:
    notebook = for_reading(nbformat.read(executed, as_version=4))
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            # Inside <details>, Markdown and equations are read only after an empty line.
            text = cell.source.replace("</summary>", "</summary>\n\n").replace("</details>", "\n\n</details>")
            cell.source = linker.relinked(text, lesson)
        elif cell.cell_type == "code":
            cell.outputs = [_shown(output) for output in cell.outputs if output.get("name") != "stderr"]
    original = linker.source / "originals" / lesson.name
    original.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(lesson, original)
    title, _, rest = notebook.cells[0].source.partition("\n")
    notebook.cells[0].source = f"{title}\n\n{NOTE.format(name=f'../originals/{lesson.name}')}\n{rest}"
    linker.write(linker.names[lesson], nbformat.writes(notebook))


def write_shared(site: Path) -> None:
    """One copy of Plotly's 5 MB and of the maths font for the whole site, in place of one in each figure or page."""
    (site / PLOTLY).parent.mkdir(parents=True, exist_ok=True)
    (site / PLOTLY).write_text(get_plotlyjs(), encoding="utf-8")
    shutil.copyfile(math_font_file(), site / "_static/math.ttf")
    (site / "_static/math.css").write_text(math_font("math.ttf"), encoding="utf-8")


def _shown(output: NotebookNode) -> NotebookNode:
    data = output.get("data", {})
    if "text/html" in data:
        page = data["text/html"]
        if "Plotly.newPlot" in page:
            library = iframe_tag(get_plotlyjs(), "", 0).split('"')[1]
            page = page.replace(f">{library}", f" src=&quot;../{PLOTLY}&quot;>")
        # A frame whose colour scheme differs from the page's gets a white background.
        data["text/html"] = page.replace(DOCTYPE, f"{DOCTYPE}&lt;meta name=color-scheme content='light dark'>")
    elif "image/png" in data:
        stored = output.metadata.get("image/png", {})
        settings = "".join(f' {key}="{html.escape(str(stored[key]))}"' for key in ("alt", "width") if key in stored)
        picture = re.sub(r"\s", "", data["image/png"])
        data["text/html"] = f'<img src="data:image/png;base64,{picture}"{settings}>'
    return output
