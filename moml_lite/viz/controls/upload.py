"""A button that brings the reader's own take into a notebook."""

import html
import os
from pathlib import Path, PureWindowsPath
from typing import Any

import ipywidgets as widgets

from moml_lite.atomic import atomic_path
from moml_lite.motion.io import SUFFIXES

ACCEPTED = (*SUFFIXES, ".asf")


class Upload(widgets.VBox):
    """Saves what is uploaded in `folder`, so that it is still there when the notebook is run again.

    `.path` is the newest take in that folder, or `default` while there is none. An AMC file comes with its ASF.
    """

    def __init__(self, folder: str | os.PathLike[str], default: str | os.PathLike[str]) -> None:
        self.folder, self.default = Path(folder), Path(default)
        self.button = widgets.FileUpload(description="Upload a take", accept=",".join(ACCEPTED), multiple=True)
        self.button.layout.width = "200px"
        self.status = widgets.HTML()
        super().__init__([self.button, self.status])
        self.button.observe(self._received, "value")
        self._say()

    @property
    def path(self) -> Path:
        takes = [path for path in self.folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES and path.is_file()]
        return max(takes, key=lambda path: (path.stat().st_mtime_ns, path.name), default=self.default)

    def _received(self, _: Any) -> None:
        faults = []
        for file in self.button.value:
            name = PureWindowsPath(file["name"]).name.lstrip(".")  # no folders, whichever way their slashes lean
            if not name.lower().endswith(ACCEPTED):
                faults.append(f"{name} was not saved: it is none of {', '.join(ACCEPTED)}.")
                continue
            try:
                with atomic_path(self.folder / name, overwrite=True) as temporary:
                    temporary.write_bytes(file["content"])
            except OSError as error:
                faults.append(f"{name} could not be saved in {self.folder} ({error.strerror or error}).")
        self._say(*faults)

    def _say(self, *faults: str) -> None:
        if self.path == self.default:
            using = f"Using the sample, {self.default.name}."
        else:
            using = f"Using {self.path.name}. Run the cells below again. For the sample, empty {self.folder}."
        self.status.value = f'<span role="status">{html.escape(" ".join([*faults, using]))}</span>'

    def __repr__(self) -> str:
        return "<Upload a take>"
