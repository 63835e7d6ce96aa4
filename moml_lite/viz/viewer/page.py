"""The viewer's scripts as one module, and as one page that needs no kernel and no network."""

import base64
import html
import json
from pathlib import Path
from string import Template
from typing import Any

STATIC = Path(__file__).parent / "static"


def _read(*names: str) -> str:
    return "\n".join((STATIC / name).read_text(encoding="utf-8") for name in names)


SCRIPT = _read("scene.js", "surface.js", "stage.js", "timeline.js", "strip.js", "viewer.js")
STYLE = _read("viewer.css")


def page(traits: dict[str, Any], title: str) -> str:
    state = json.dumps(traits, default=lambda data: base64.b64encode(data).decode(), allow_nan=False)
    return Template(_read("page.html")).substitute(
        title=html.escape(title),
        style=STYLE,
        state=state.replace("<", "\\u003c"),  # so that no label can end the script element
        script=SCRIPT + _read("standalone.js"),
    )
