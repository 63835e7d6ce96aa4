"""Lay the pages out as in the repository, so that their links hold, and give them to Sphinx."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from moml_lite.course.running import run_lesson
from scripts.site.lessons import write_lesson, write_shared
from scripts.site.manual import ROOT, Linker, manual_pages
from scripts.site.reference import write_reference

CELL_TIMEOUT_S = 300


def executed(lesson: Path, folder: Path) -> Path:
    """The lesson as `make run` writes it. It is run again only if it, the library, the data or the pins are newer."""
    notebook = folder / lesson.name
    shared = [path for name in ("moml_lite", "data") for path in (ROOT / name).rglob("*") if path.is_file()]
    inputs = [lesson, ROOT / "constraints.txt", *(path for path in shared if path.suffix not in (".pyc", ".md"))]
    if not notebook.exists() or notebook.stat().st_mtime < max(path.stat().st_mtime for path in inputs):
        print(f"Running {lesson.name}", flush=True)
        run_lesson(lesson, folder, CELL_TIMEOUT_S)
    return notebook


def build_site(lessons: Mapping[Path, Path], out: Path) -> None:
    """Replace the folder `out` by a site with these lessons, each given with its executed copy."""
    with tempfile.TemporaryDirectory() as scratch:
        source, html = Path(scratch) / "source", Path(scratch) / "html"
        pages = {ROOT / "README.md": "index.md"} | {page: f"docs/{page.name}" for page in manual_pages()}
        notebooks = {lesson: f"notebooks/{lesson.name}" for lesson in lessons}
        linker = Linker(pages | notebooks, source, html)
        for page in pages:
            linker.write(pages[page], linker.relinked(page.read_text(encoding="utf-8"), page))
        for lesson, run in lessons.items():
            write_lesson(lesson, run, linker)
        write_shared(html)
        with open(source / "index.md", "a", encoding="utf-8") as index:
            index.write(_contents("Lessons", notebooks.values()))
            index.write(_contents("Manual", list(pages.values())[1:]))
            index.write(_contents("API reference", write_reference(source)))
        options = ["--quiet", "--fail-on-warning", "--conf-dir", Path(__file__).parent, "-d", Path(scratch) / "trees"]
        sphinx = subprocess.run([sys.executable, "-m", "sphinx", *options, source, html], cwd=ROOT)
        if (html / "searchindex.js").exists():  # the last file that it writes
            shutil.rmtree(out, ignore_errors=True)
            shutil.copytree(html, out)
        if sphinx.returncode:
            raise ValueError(f"Sphinx reported the faults above. Mend them before you publish {out}.")


def _contents(caption: str, names: Iterable[str]) -> str:
    return "\n".join(["\n\n```{toctree}", f":caption: {caption}", ":hidden:", "", *names, "```\n"])
