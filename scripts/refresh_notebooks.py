"""Re-execute lessons in place and clean them for a commit: `python -m scripts.refresh_notebooks [LESSON ...]`."""

import re
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from moml_lite.atomic import atomic_path
from moml_lite.course.lessons import find_lessons
from moml_lite.course.running import execute
from moml_lite.mime import PLOTLY, WIDGET_VIEW

SIZE_LIMIT = 1_000_000  # bytes
METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
CELL_METADATA = ("tags", "jupyter", "cellView")  # the last two fold a cell's source, in JupyterLab and on Colab
MACHINE_PATH = re.compile(
    r"(?<![\w.:/~-])/(home|Users|root|tmp|var|private|opt|usr|mnt)/|\b[A-Z]:\\|site-packages|"
    + "|".join(re.escape(f"{folder}/") for folder in (Path(__file__).resolve().parents[1], tempfile.gettempdir()))
)


def clean(notebook: NotebookNode) -> None:
    """Keep what a reader should see; drop timings, warnings, progress bars and whatever else differs between runs."""
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        cell.metadata = nbformat.from_dict({key: cell.metadata[key] for key in CELL_METADATA if cell.metadata.get(key)})
        if cell.cell_type == "code":
            cell.outputs = _cleaned(cell.outputs)


def _cleaned(outputs: list[NotebookNode]) -> list[NotebookNode]:
    kept: list[NotebookNode] = []
    for output in outputs:
        if output.get("name") == "stderr":
            print(f"  dropped from stderr: {output.text.strip()[:200]}", file=sys.stderr)
        elif output.get("name") == "stdout" and kept and kept[-1].get("name") == "stdout":
            kept[-1].text += output.text
        else:
            if "image/png" in output.get("data", {}):
                output.data.pop("text/html", None)  # the same picture a second time
            kept.append(output)
    return kept


def faults(notebook: NotebookNode) -> Iterator[str]:
    """What keeps a notebook from being committed."""
    if (size := len(nbformat.writes(notebook).encode())) > SIZE_LIMIT:
        yield f"is {size:,} bytes; the limit is {SIZE_LIMIT:,}"
    if notebook.metadata != METADATA:
        yield "has widget state or other metadata of a run"
    if any(key not in CELL_METADATA for cell in notebook.cells for key in cell.metadata):
        yield "has timings or other metadata in its cells"
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    if counts != list(range(1, len(counts) + 1)):
        yield "was not run once from top to bottom"
    if not any("image/png" in output.get("data", {}) for output in _outputs(notebook)):
        yield "shows no picture"
    for output in _outputs(notebook):
        data = output.get("data", {})
        text = "\n".join([output.get("text", ""), *(value for kind, value in data.items() if kind.startswith("text/"))])
        if WIDGET_VIEW in data:
            yield "has a live widget's output"
        if PLOTLY in data and "image/png" not in data:
            yield "has a Plotly figure with no picture, which GitHub cannot show: see ml.viz.PlotlyChart"
        pictures = [output.metadata.get(kind, {}).get("alt") for kind in data if kind.startswith("image/")]
        if not all(pictures) or re.search(r"""<img(?![^>]*\balt=["'][^"'])""", text):
            yield "has a picture with no alt text: draw it on a ml.viz.Chart"
        if "<iframe" in text or "<script" in text:
            yield "has an iframe or a script in an output"
        if output.output_type == "error" or output.get("name") == "stderr":
            yield "has an error or a warning in an output"
        if found := MACHINE_PATH.search(text):
            yield f"prints a path of this machine: {text[found.start() :][:60]!r}"
        if re.search(r" at 0x[0-9a-f]{6,}", text):
            yield f"prints an object's address (end the line with a semicolon): {text[:60]!r}"


def _outputs(notebook: NotebookNode) -> list[NotebookNode]:
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def refresh(lesson: Path) -> list[str]:
    """Replace a lesson's outputs by new ones, and return the faults that are left for its author."""
    before = lesson.read_bytes()
    started = time.monotonic()
    notebook = execute(lesson, export=False, timeout_s=600)
    seconds = time.monotonic() - started
    clean(notebook)
    if lesson.read_bytes() != before:
        raise ValueError(f"{lesson} was edited while it ran, and is left as it is. Refresh it again.")
    with atomic_path(lesson, overwrite=True) as temporary:
        nbformat.write(notebook, temporary)
    print(f"{lesson.name}: ran in {seconds:.0f} s, {lesson.stat().st_size / 1000:.0f} kB", flush=True)
    return [f"{lesson.name} {fault}" for fault in faults(notebook)]


if __name__ == "__main__":
    try:
        found = [fault for lesson in find_lessons(sys.argv[1:]) for fault in refresh(lesson)]
    except ValueError as error:
        found = [str(error)]
    sys.exit("\n".join(found) or 0)
