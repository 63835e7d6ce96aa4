"""Smooth lines, discs and text on a Pillow image, in page pixels."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

PAPER, INK, MUTED, RULE, BODY_COLOR, ACCENT = "#ffffff", "#1f2733", "#626c7a", "#dde2e9", "#465162", "#6f5bd6"
_OVERSAMPLING = 2


def tint(color: str, strength: float) -> str:
    """The colour thinned with white."""
    return "#" + "".join(f"{round(255 + (part - 255) * strength):02x}" for part in ImageColor.getrgb(color))


@cache
def _font(pixels: int, bold: bool) -> ImageFont.FreeTypeFont:
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts" / "ttf" / name, pixels)


class Brush:
    """Pillow does not antialias shapes, so this draws large and shrinks at the end."""

    def __init__(self, width: float, height: float, density: float) -> None:
        self.width, self.height, self.density, self.scale = width, height, density, density * _OVERSAMPLING
        self.canvas = Image.new("RGB", (round(width * self.scale), round(height * self.scale)), PAPER)
        self.pen = ImageDraw.Draw(self.canvas)

    def _pixels(self, points: Any) -> list[float] | None:
        """None for a shape with a corner that is lost, or absurdly far off the page."""
        pixels = np.asarray(points, dtype=float).ravel() * self.scale
        return pixels.tolist() if (np.abs(pixels) < 1e5).all() else None

    def line(self, points: Any, color: str, width: float = 1) -> None:
        if pixels := self._pixels(points):
            self.pen.line(pixels, color, max(1, round(width * self.scale)))

    def limb(self, start: Sequence[float], end: Sequence[float], color: str, width: float) -> None:
        if self._pixels([start, end]):
            self.line([start, end], color, width)
            self.disc(start, width / 2, color)
            self.disc(end, width / 2, color)

    def disc(self, centre: Sequence[float], radius: float, color: str) -> None:
        x, y = centre
        if pixels := self._pixels([x - radius, y - radius, x + radius, y + radius]):
            self.pen.ellipse(pixels, color)

    def polygon(self, points: Any, color: str, outline: str | None = None) -> None:
        if pixels := self._pixels(points):
            self.pen.polygon(pixels, color, outline)

    def box(self, left: float, top: float, right: float, bottom: float, color: str) -> None:
        self.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], color)

    def measure(self, text: str, size: float = 11, bold: bool = False) -> float:
        return _font(round(size * self.scale), bold).getlength(text) / self.scale

    def text(
        self, x: float, y: float, text: str, color: str = MUTED, size: float = 11, align: str = "l", bold: bool = False
    ) -> None:
        """One line, centred on y; `align` is "l", "m" or "r"."""
        if pixels := self._pixels([x, y]):
            font = _font(round(size * self.scale), bold)
            self.pen.text((pixels[0], pixels[1]), " ".join(text.splitlines()), color, font, anchor=f"{align}m")

    def paste(self, other: "Brush", x: float, y: float) -> None:
        self.canvas.paste(other.canvas, (round(x * self.scale), round(y * self.scale)))

    def image(self) -> Image.Image:
        return self.canvas.reduce(_OVERSAMPLING)
