"""The assignments as an nbgrader course. Each has one source, from which its student's notebook and rubric are made."""

import copy
import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from moml_lite.atomic import atomic_path, check_writable
from moml_lite.resources import NOTEBOOKS

SOURCES = NOTEBOOKS.with_name("assignments")
_HIDDEN = re.compile(r"\n+# BEGIN HIDDEN TESTS\n.*?# END HIDDEN TESTS", re.DOTALL)
# nbgrader's own words: by them it knows a written answer that was left blank.
_BLANK = {"code": "# YOUR CODE HERE\nraise NotImplementedError()", "markdown": "YOUR ANSWER HERE"}


def write_assignments(folder: Path, *, overwrite: bool = False) -> dict[Path, str]:
    """Write the files that are missing, and say what became of each.

    One that differs is kept, even if an older release wrote it, as a class may be working on it.
    """
    files = {check_writable(folder / name, overwrite=True): text.encode() for name, text in _files().items()}
    outcomes = {}
    for path, wanted in files.items():
        if path.exists() and path.read_bytes() == wanted:
            outcomes[path] = "up to date"
        elif path.exists() and not overwrite:
            outcomes[path] = "kept: yours differs (rename it to get a fresh one)"
        else:
            with atomic_path(path, overwrite=overwrite) as temporary:
                temporary.write_bytes(wanted)
            outcomes[path] = "written"
    return outcomes


def _files() -> dict[str, str]:
    files = {name: (SOURCES / name).read_text(encoding="utf-8") for name in ("README.md", "nbgrader_config.py")}
    for path in sorted(SOURCES.glob("*.ipynb")):
        source = nbformat.read(path, as_version=4)
        files[f"student/{path.name}"] = nbformat.writes(for_student(source)) + "\n"
        files[f"rubrics/{path.stem}.md"] = rubric(source)
        files[f"source/{path.stem}/{path.name}"] = path.read_text(encoding="utf-8")
    return files


def for_student(source: NotebookNode) -> NotebookNode:
    """Without the answers and the hidden tests, as nbgrader would release it. So writing the kit needs no nbgrader."""
    notebook = copy.deepcopy(source)
    for cell in notebook.cells:
        is_answer = cell.metadata.get("nbgrader", {}).get("solution")
        cell.source = _BLANK[cell.cell_type] if is_answer else _HIDDEN.sub("", cell.source)
    return notebook


def rubric(source: NotebookNode) -> str:
    """A test's first comment is its criterion, and the source's answer to a written question is its mark scheme."""
    title = source.cells[0].source.partition("\n")[0]
    rows, schemes, task, total = [], [], "", 0
    for cell in source.cells:
        grading = cell.metadata.get("nbgrader", {})
        if heading := re.match(r"## (.+) \(\d+ marks\)", cell.source):
            task = heading[1]
        if marks := grading.get("points"):
            written = grading["solution"]
            criterion = "The written answer: see below." if written else cell.source.partition("\n")[0].lstrip("# ")
            rows.append(f"| {task} | {criterion} | {marks} | `{grading['grade_id']}` |")
            schemes += [f"## {task}\n\n{cell.source}"] * written
            total += marks
    table = "\n".join(["| task | criterion | marks | nbgrader's cell |", "| --- | --- | --- | --- |", *rows])
    lead = (
        f"{total} marks. A test gives all of its marks or none. This page gives answers away, so keep it from students."
    )
    return "\n\n".join([f"{title}: rubric", lead, table, *schemes]) + "\n"
