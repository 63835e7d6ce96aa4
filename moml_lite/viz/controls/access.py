"""What ipywidgets' own controls lack. access.js has the list."""

from pathlib import Path

import anywidget


class Access(anywidget.AnyWidget):
    """Shows nothing, and makes the controls beside it work with a screen reader and the keyboard."""

    _esm = Path(__file__).with_name("access.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("explorer.css").read_text(encoding="utf-8")
