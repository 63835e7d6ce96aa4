"""The viewer's scripts as one module, and as one page that needs no kernel and no network."""

import json
from pathlib import Path
from string import Template
from typing import Any

from moml_lite.viz.palette import DARK, LIGHT, THEMES
from moml_lite.viz.scene import skeleton_shapes, tracks
from moml_lite.viz.summary import Summary, as_markup
from moml_lite.viz.viewer import packing

STATIC = Path(__file__).parent / "static"


def _read(*names: str) -> str:
    return "\n".join((STATIC / name).read_text(encoding="utf-8") for name in names)


_SHARED = {  # so that the canvas and the stills cannot come to differ in these
    "THEMES": {name: theme._asdict() for name, theme in THEMES.items()},
    **{name: getattr(skeleton_shapes, name) for name in ("LIMB", "THIN", "HEAD", "LONE_JOINT")},
    **{name: getattr(tracks, name) for name in ("LAST_SEEN", "MARGIN", "TRAIL_SECONDS")},
    "LOST": packing.LOST,
}
SCRIPT = f"const {{ {', '.join(_SHARED)} }} = {json.dumps(_SHARED)};\n" + _read(
    "scene.js", "surface.js", "stage.js", "timeline.js", "strip.js", "viewer.js"
)
WIDGET_SCRIPT, STYLE = SCRIPT + _read("widget.js"), _read("viewer.css")


def page(scene: tracks.Scene, traits: dict[str, Any], summary: Summary | None) -> str:
    state = packing.for_page(traits | {"_scene": scene.message()}, scene.reach)
    above, below = summary.html() if summary else ("", "")
    return Template(_read("page.html")).substitute(
        title=as_markup(summary.name if summary else scene.alt),
        alt=as_markup(scene.alt),
        above=above,
        below=below,
        light=f"--ink: {LIGHT.ink}; --muted: {LIGHT.muted}; --rule: {LIGHT.rule};",
        dark=f"--ink: {DARK.ink}; --muted: {DARK.muted}; --rule: {DARK.rule};",
        style=STYLE,
        state=state.replace("<", "\\u003c"),  # so that no label can end the script element
        script=SCRIPT + _read("standalone.js"),
    )
