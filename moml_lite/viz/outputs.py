"""What a notebook stores for a picture or widget, so that it shows on GitHub, passes nbval and survives export."""

import base64
import html
import os
from collections.abc import Callable
from io import BytesIO
from typing import Any

from PIL import Image

from moml_lite.mime import HAS_STILL, WIDGET_VIEW

Bundle = tuple[dict[str, Any], dict[str, Any]]
DENSITY = 1.5  # pixels of a stored picture for each pixel on the page


def png_of(image: Image.Image) -> str:
    """The image as base64, in at most 256 colours, which is about a quarter of the size."""
    buffer = BytesIO()
    method = Image.Quantize.FASTOCTREE if image.mode == "RGBA" else Image.Quantize.MAXCOVERAGE
    image.quantize(256, method, dither=Image.Dither.NONE).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()


def bundle(image: Image.Image, alt: str, widget: Any = None, exported: Callable[[], str] | None = None) -> Bundle:
    """A PNG with alt text, and a text/plain that holds no computed number; the live widget; HTML when exporting."""
    data: dict[str, Any] = {"text/plain": f"<{alt}>", "image/png": png_of(image)}
    if exported is not None and os.environ.get("MOML_LITE_EXPORT") == "1":
        data["text/html"] = exported()
    still = data, {"image/png": {"alt": alt, "width": round(image.width / DENSITY)}}
    return still if widget is None else with_widget(still, widget)


def with_widget(still: Bundle, widget: Any) -> Bundle:
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return still[0] | {WIDGET_VIEW: view}, still[1] | {HAS_STILL: True}


def image_tag(image: Image.Image, alt: str, png: str = "") -> str:
    """`png` is `png_of(image)`, where the caller has it already."""
    source = f"data:image/png;base64,{png or png_of(image)}"
    width = round(image.width / DENSITY)
    return f'<img src="{source}" alt="{html.escape(alt)}" width="{width}" style="max-width: 100%; height: auto">'


def iframe_tag(page: str, title: str, height: int) -> str:
    source = page.replace("&", "&amp;").replace('"', "&quot;").replace("<", "&lt;")
    return (
        f'<iframe srcdoc="{source}" title="{html.escape(title)}" '
        f'style="display: block; width: 100%; height: {height}px; border: 0"></iframe>'
    )
