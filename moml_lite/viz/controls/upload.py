"""A button that brings the reader's own take into a notebook."""

import html
import os
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets

from moml_lite.atomic import atomic_path
from moml_lite.motion import Motion, read_motion
from moml_lite.motion.io import SUFFIXES
from moml_lite.viz import outputs
from moml_lite.viz.controls.access import Access
from moml_lite.viz.refusals import briefly

ACCEPTED = (*SUFFIXES, ".asf")
MAX_BYTES = 500_000_000
CHOICE = ".choice"  # a file in the folder, which names the take that was last uploaded or chosen


class _Picker(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("upload.js").read_text(encoding="utf-8")
    accept = traitlets.Unicode(",".join(ACCEPTED)).tag(sync=True)
    max_bytes = traitlets.Int(MAX_BYTES).tag(sync=True)


class Upload(widgets.VBox):
    """Saves what is uploaded in `folder`, so that it is still there when the notebook is run again.

    `.path` is the take that last arrived in that folder or was chosen from the menu, or else `default`. An AMC file
    comes with its ASF.
    """

    _ipython_display_ = None  # as for `Deferred`

    def __init__(self, folder: str | os.PathLike[str], default: str | os.PathLike[str]) -> None:
        self.folder, self.default = Path(folder), Path(default)
        self.button, self.menu, self.status = _Picker(), widgets.Dropdown(description="use"), widgets.HTML()
        self._pieces: list[bytes] = []
        self._news: list[str] = []
        super().__init__([widgets.HBox([self.button, self.menu]), self.status, Access()])
        self.add_class("moml-upload")
        self.button.on_msg(self._received)
        self.menu.observe(self._chosen, "value")
        self._say()

    @property
    def takes(self) -> list[Path]:
        return sorted(path for path in self.folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES and path.is_file())

    @property
    def path(self) -> Path:
        takes = {path.name: path for path in self.takes}
        candidates = [*takes.values(), *self.folder.glob(CHOICE)]
        latest = max(candidates, key=lambda path: (path.stat().st_mtime_ns, path.name == CHOICE), default=self.default)
        return takes.get(latest.read_text(encoding="utf-8"), self.default) if latest.name == CHOICE else latest

    def read(self, options: Mapping[str, Mapping[str, Any]]) -> Motion:
        """The take at `.path`. `options` has `read_motion`'s for each file that needs any: {"walk.npy": {"fps": 30}}.

        If it cannot be read, a notebook shows only the cause.
        """
        with briefly():
            if not all(isinstance(own, Mapping) for own in options.values()):
                raise ValueError(f"Options belong to one file. Write options = {{{self.path.name!r}: {dict(options)}}}")
            return read_motion(self.path, **options.get(self.path.name, {}))

    def _received(self, _: Any, piece: dict[str, Any], buffers: list[memoryview]) -> None:
        """One piece of one file, as upload.js sends it."""
        name = PureWindowsPath(piece["name"]).name.lstrip(".")  # no folders, whichever way their slashes lean
        if piece["at"] == 0:
            self._pieces, self._news = [], [] if piece["first"] else self._news
        self._pieces += map(bytes, buffers)
        arrived = sum(map(len, self._pieces))
        if arrived < piece["size"] <= MAX_BYTES:
            self.status.value = html.escape(f"Receiving {name}: {arrived / piece['size']:.0%}")
            return
        self._news.append(self._saved(name, piece["size"]))
        self._pieces = []
        if piece["last"]:
            self._say()

    def _saved(self, name: str, size: int) -> str:
        if not name.lower().endswith(ACCEPTED):
            return f"{name} was not saved: it is none of {', '.join(ACCEPTED)}."
        if size > MAX_BYTES:
            return f"{name} was not saved: it is over {MAX_BYTES / 1e6:.0f} MB. Copy it into {self.folder}."
        try:
            with atomic_path(self.folder / name, overwrite=True) as temporary, temporary.open("wb") as file:
                file.writelines(self._pieces)
            if name.lower().endswith(SUFFIXES):  # files that are saved together may have one time
                self._choose(name)
        except OSError as error:
            return f"{name} could not be saved in {self.folder} ({error.strerror or error})."
        return f"Saved {name}."

    def _chosen(self, change: Any) -> None:
        self._choose(change.new)
        self._news = []
        self._say()

    def _choose(self, name: str) -> None:
        with atomic_path(self.folder / CHOICE, overwrite=True) as temporary:
            temporary.write_text(name, encoding="utf-8")

    def _say(self) -> None:
        path, sample = self.path, f"the sample, {self.default.name}"
        self.menu.unobserve(self._chosen, "value")
        with self.menu.hold_sync():
            self.menu.options = [(sample, ""), *((take.name, take.name) for take in self.takes)]
            self.menu.value, self.menu.disabled = "" if path == self.default else path.name, not self.takes
        self.menu.observe(self._chosen, "value")
        using = f"Using {self.menu.value or sample}." + " After a change, run the cells below again." * bool(self.takes)
        self.status.value = f'<span role="status">{html.escape(" ".join([*self._news, using]))}</span>'

    def _repr_mimebundle_(self, **_: Any) -> outputs.Bundle:
        return outputs.with_widget(({"text/plain": repr(self)}, {}), self)

    def __repr__(self) -> str:
        return "<A button to upload a take. It needs a running notebook.>"
