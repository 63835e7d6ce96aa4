"""Execute lessons with papermill, and save them as notebooks and web pages."""

import os
import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import papermill
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from traitlets.config import Config

from moml_lite.course.frozen_widgets import freeze_widgets
from moml_lite.course.run_files import RunFiles, read_notebook
from moml_lite.course.webpage import to_html
from moml_lite.resources import NOTEBOOKS


def execute(lesson: Path, *, export: bool, timeout_s: int) -> NotebookNode:
    """Run a notebook from top to bottom, and return it with its widgets frozen.

    With `export`, each scrubber adds a copy of itself that works with no kernel. A shipped lesson runs in an empty
    folder, and any other notebook in its own.
    """
    read_notebook(lesson)
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, MOML_LITE_EXPORT="1" if export else ""):
        source = shutil.copyfile(lesson, Path(scratch) / "lesson.ipynb")  # papermill expands braces in a path
        try:
            notebook = papermill.execute_notebook(
                source,
                None,
                kernel_name="python3",
                language="python",
                cwd=scratch if lesson.parent == NOTEBOOKS else lesson.parent,
                execution_timeout=timeout_s,
                progress_bar=False,
                config=_private_sockets(Path(scratch)),
            )
        except papermill.PapermillExecutionError as error:
            raise ValueError(f"{lesson}: {error.ename}: {error.evalue}\nin the cell:\n{error.source}") from error
        except CellTimeoutError as error:
            raise ValueError(f"{lesson}: a cell ran for over {timeout_s} s. Allow more with --timeout.") from error
        except DeadKernelError as error:
            raise ValueError(f"{lesson}: Python died while running it, perhaps for lack of memory.") from error
    freeze_widgets(notebook)
    for cell in notebook.cells:  # papermill does not see what a widget's callback raised
        for output in cell.get("outputs", []):
            if output.output_type == "error" and "raises-exception" not in cell.metadata.get("tags", []):
                raise ValueError(f"{lesson}: {output.ename}: {output.evalue}\nin a widget of the cell:\n{cell.source}")
    return notebook


def run_lesson(lesson: Path, out: Path, timeout_s: int, *, overwrite: bool = False) -> Path:
    """Write the executed notebook and its page into the folder `out`, and return the page's path."""
    files = RunFiles(lesson, out, overwrite)
    files.check()
    notebook = execute(lesson, export=True, timeout_s=timeout_s)
    files.write(notebook, to_html(notebook, lesson.stem))
    return files.page


def _private_sockets(folder: Path) -> Config:
    """Talk to the kernel through files in `folder`, not ports that other users can read, where the system allows."""
    prefix = str(folder / "kernel")
    possible = os.name == "posix" and len(prefix.encode()) < 100  # a socket's path is limited
    return Config({"KernelManager": {"transport": "ipc", "ip": prefix}} if possible else {})
