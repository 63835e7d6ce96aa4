"""Smooth lines, discs and text on a Pillow image, in page pixels."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from moml_lite.viz.palette import LIGHT, Theme
from moml_lite.viz.scene.tracks import Track

_OVERSAMPLING = 2


@cache
def _font(pixels: int, bold: bool) -> ImageFont.FreeTypeFont:
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts" / "ttf" / name, pixels)


class Brush:
    """Pillow does not antialias shapes, so this draws large and shrinks at the end."""

    def __init__(self, width: float, height: float, density: float, theme: Theme = LIGHT) -> None:
        self.width, self.height, self.density, self.scale = width, height, density, density * _OVERSAMPLING
        self.canvas = Image.new("RGB", (round(width * self.scale), round(height * self.scale)), theme.paper)
        self.pen, self.theme = ImageDraw.Draw(self.canvas), theme

    def tint(self, color: str, strength: float) -> str:
        """The colour thinned with the paper's."""
        pairs = zip(ImageColor.getrgb(self.theme.paper), ImageColor.getrgb(color), strict=True)
        return "#" + "".join(f"{round(paper + (part - paper) * strength):02x}" for paper, part in pairs)

    def color_of(self, track: Track) -> str:
        return self.theme.body if track.truth else track.color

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

    def bubbles(self, centres: np.ndarray, radii: np.ndarray, color: str) -> None:
        """Discs as one translucent patch, each with a rim."""
        boxes = [
            box for (x, y), r in zip(centres, radii, strict=True) if (box := self._pixels([x - r, y - r, x + r, y + r]))
        ]
        mask = Image.new("L", self.canvas.size)
        pen = ImageDraw.Draw(mask)
        for fill, rim in ((30, None), (None, 85)):
            for box in boxes:
                pen.ellipse(box, fill, rim, round(self.scale))
        self.canvas.paste(color, mask=mask)

    def polygon(self, points: Any, color: str) -> None:
        if pixels := self._pixels(points):
            self.pen.polygon(pixels, color)

    def box(self, left: float, top: float, right: float, bottom: float, color: str) -> None:
        self.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], color)

    def measure(self, text: str, size: float = 11, bold: bool = False) -> float:
        return _font(round(size * self.scale), bold).getlength(text) / self.scale

    def fitted(self, text: str, width: float, size: float = 11, bold: bool = False) -> str:
        """The text, less as much of its middle as it takes to fit."""
        shown, keep = text, min(len(text) // 2, 60)
        while keep and self.measure(shown, size, bold) > width:
            shown, keep = f"{text[:keep]}…{text[-keep:]}", keep - 1
        return shown

    def text(
        self, x: float, y: float, text: str, color: str = "", size: float = 11, align: str = "l", bold: bool = False
    ) -> None:
        """One line, centred on y; `align` is "l", "m" or "r"."""
        if pixels := self._pixels([x, y]):
            font = _font(round(size * self.scale), bold)
            self.pen.text(
                (pixels[0], pixels[1]), " ".join(text.splitlines()), color or self.theme.muted, font, anchor=f"{align}m"
            )

    def paste(self, other: "Brush", x: float, y: float) -> None:
        self.canvas.paste(other.canvas, (round(x * self.scale), round(y * self.scale)))

    def image(self) -> Image.Image:
        return self.canvas.reduce(_OVERSAMPLING)
