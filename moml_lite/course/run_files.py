"""Where a run of a lesson is written. Each file carries a digest of itself, so that an edited one is never replaced."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from moml_lite.atomic import atomic_path, check_writable
from moml_lite.resources import NOTEBOOKS

_KEY = "moml_lite_digest"
_MARK = f"\n<!-- {_KEY} ".encode()


@dataclass(frozen=True)
class RunFiles:
    """The executed notebook and the page that `lesson` gives in `folder`."""

    lesson: Path
    folder: Path
    overwrite: bool = False

    @property
    def notebook(self) -> Path:
        return self.folder.expanduser() / self.lesson.name

    @property
    def page(self) -> Path:
        return self.notebook.with_suffix(".html")

    def check(self) -> None:
        """Refuse unless each file is new, or exactly what an earlier run of this lesson wrote, or given up."""
        if self.notebook.exists() and self.notebook.samefile(self.lesson):
            raise ValueError(f"{self.notebook}: this would be overwritten by its own run. Choose another --out.")
        for path, untouched in ((self.notebook, self._notebook_untouched), (self.page, self._page_untouched)):
            if check_writable(path, overwrite=True).exists() and not self.overwrite and not untouched():
                raise ValueError(
                    f"{path} is kept: it was edited, or not made from this notebook. "
                    "Rename it, choose another --out, or pass --overwrite."
                )

    def write(self, notebook: NotebookNode, page: str) -> None:
        self.check()  # again, as the lesson may have run for minutes
        notebook.metadata[_KEY] = self._digest_of(nbformat.reads(nbformat.writes(notebook), as_version=4))
        with atomic_path(self.page, overwrite=True) as html, atomic_path(self.notebook, overwrite=True) as ipynb:
            nbformat.write(notebook, ipynb)
            html.write_bytes(signed(self.lesson, page.encode()))

    def _notebook_untouched(self) -> bool:
        try:
            notebook = read_notebook(self.notebook)
        except ValueError:
            return False
        return bool(notebook.metadata.get(_KEY) == self._digest_of(notebook))

    def _page_untouched(self) -> bool:
        return is_untouched(self.lesson, self.page)

    def _digest_of(self, notebook: NotebookNode) -> str:
        metadata = {key: value for key, value in notebook.metadata.items() if key != _KEY}
        return _digest(self.lesson, json.dumps([notebook.cells, metadata], sort_keys=True).encode())


def signed(lesson: Path, page: bytes) -> bytes:
    """A page that was made from `lesson`, with its digest at the end."""
    return page + _MARK + f"{_digest(lesson, page)} -->\n".encode()


def is_untouched(lesson: Path, page: Path) -> bool:
    """Whether this file is still what `signed` gave for `lesson`."""
    content = page.read_bytes()
    return content == signed(lesson, content.rpartition(_MARK)[0])


def _digest(lesson: Path, content: bytes) -> str:
    """It covers where the lesson is, so that another notebook of the same name is told apart."""
    origin = "" if lesson.parent == NOTEBOOKS else lesson.resolve().parent
    return hashlib.sha256(os.fsencode(origin) + content).hexdigest()


def check_all(lessons: Sequence[Path], folder: Path, overwrite: bool) -> None:
    """Refuse, before the first lesson runs, whatever would stop the last one from being written."""
    check_names(lessons)
    for lesson in lessons:
        RunFiles(lesson, folder, overwrite).check()


def check_names(lessons: Sequence[Path]) -> None:
    named: dict[str, Path] = {}
    for lesson in lessons:
        if (other := named.setdefault(lesson.stem.casefold(), lesson)) != lesson:
            raise ValueError(f"{other} and {lesson} would be saved under one name. Give each a folder of its own.")


def read_notebook(path: Path) -> NotebookNode:
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ValueError(f"{path}: this is not a Jupyter notebook, or it is damaged.") from error
