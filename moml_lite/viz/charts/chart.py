"""Matplotlib charts with the course's colours, units on the axes and alt text, on a transparent background."""

import os
from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.ticker import MaxNLocator
from PIL import Image

from moml_lite.atomic import atomic_path
from moml_lite.terminal import printable
from moml_lite.viz import outputs
from moml_lite.viz.inputs import labelled, numbers, segment_rows
from moml_lite.viz.palette import INK, colors, meaning

MARKERS = "os^Dv<>"  # shape tells series apart as well as colour


class Chart:
    """A figure that shows itself in a notebook. Draw more on `.axes`; on its own it is a blank, styled chart."""

    def __init__(
        self, alt: str, *, xlabel: str = "", ylabel: str = "", title: str = "", size: tuple[float, float] = (7.2, 2.9)
    ) -> None:
        self.alt = alt
        self.figure = Figure(size, 100 * outputs.DENSITY, facecolor="none", layout=TightLayoutEngine(pad=0.35))
        self.axes: Axes = self.figure.subplots()
        self.axes.set_facecolor("none")
        self.axes.set_xlabel(plain(xlabel), color=INK)
        self.axes.set_ylabel(plain(ylabel), color=INK)
        self.axes.set_title(plain(title), color=INK, loc="left", fontsize=11, fontweight="bold")
        self.axes.tick_params(which="both", colors=INK, labelsize=9, length=0, pad=5)
        self.axes.spines[["top", "right", "left"]].set_visible(False)
        self.axes.spines["bottom"].set_color(INK)
        self.axes.grid(axis="y", color=INK, alpha=0.22, linewidth=0.8)
        self.axes.set_axisbelow(True)

    def legend(self, handles: Sequence[Any], labels: Iterable[str]) -> None:
        """Beside the plot, where it hides nothing."""
        names = [plain(label) for label in labels]
        self.axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, labelcolor=INK)

    def image(self) -> Image.Image:
        """Drawn once, where `savefig` draws twice: a slider waits for this."""
        canvas = FigureCanvasAgg(self.figure)
        canvas.draw()
        return Image.fromarray(np.array(canvas.buffer_rgba()))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write it in the format that the extension names: .png, .svg or .pdf."""
        with atomic_path(path, overwrite=overwrite) as temporary, temporary.open("wb") as file:
            self.figure.savefig(file, format=temporary.suffix[1:] or "png", dpi=200)
        return Path(path).expanduser()

    def _repr_mimebundle_(self, **_: Any) -> outputs.Bundle:
        image = self.image()
        data, metadata = outputs.bundle(image, self.alt)
        tag = outputs.image_tag(image, self.alt, data["image/png"])  # JupyterLab ignores a PNG's alt text
        return data | {"text/html": tag}, metadata

    def __repr__(self) -> str:
        return f"<{printable(self.alt)}>"


def plain(text: object) -> str:
    """Text that matplotlib will not read as mathematics."""
    return printable(text, lines=True).replace("$", r"\$")


def figure_image(figure: Figure) -> Image.Image:
    buffer, dpi = BytesIO(), 100 * outputs.DENSITY
    figure.savefig(buffer, format="png", dpi=dpi, pil_kwargs={"compress_level": 0})
    return Image.open(buffer).convert("RGBA")


def lines(
    series: Any,
    x: Any = None,
    *,
    xlabel: str,
    ylabel: str,
    title: str = "",
    alt: str = "",
    logx: bool = False,
    logy: bool = False,
    ylim: tuple[float | None, float | None] | None = None,
    points: Iterable[str] = (),
    levels: Mapping[str, float] | None = None,
    at: float | None = None,
    segments: Iterable[Any] = (),
    palette: Sequence[str] = (),
) -> Chart:
    """One line for each label in {label: y values}, against `x`, or {label: x values}, or 0, 1, 2, ...

    Labels in `points` are drawn as dots only. `levels` are labelled horizontal lines, `at` is a vertical one, and
    `segments` are (start, stop, label) bands along x. `palette` replaces the colours that the labels would get.
    """
    named, series, levels = isinstance(series, Mapping), labelled(series, ylabel), dict(levels or {})
    alt = alt or f"Line chart of {ylabel} against {xlabel}" + (f" for {', '.join(series)}." if named else ".")
    chart = Chart(alt, xlabel=xlabel, ylabel=ylabel, title=title)
    palette = [*palette, *colors([*series, *levels])[len(palette) :]]
    axes, handles, whole = chart.axes, [], True
    for (label, values), color, marker in zip(series.items(), palette, cycle(MARKERS), strict=False):
        ys = numbers(values)
        xs = np.arange(ys.size) if x is None else numbers(labelled(x)[label] if isinstance(x, Mapping) else x)
        if ys.ndim != 1 or xs.shape != ys.shape:
            raise ValueError(f"{label!r} needs one y for each x, but y has shape {ys.shape} and x has {xs.shape}.")
        dots = label in points
        style = "none" if dots else "--" if meaning(label) == "baseline" else "-"
        marker = marker if dots or len(ys) <= 20 else ""
        handles += axes.plot(xs, ys, color=color, ls=style, lw=1.8 if len(ys) < 400 else 1, marker=marker, ms=4.5)
        whole &= bool((xs == xs.round()).all())
    for value, color in zip(levels.values(), palette[len(series) :], strict=False):
        handles.append(axes.axhline(float(value), color=color, ls=":", lw=1.6))
    if at is not None:
        axes.axvline(float(at), color=INK, lw=1.2)
    for i, (start, stop, label) in enumerate(segment_rows(segments)):
        axes.axvspan(start, stop, color=INK, alpha=0.12 * (i % 2), lw=0)
        place = axes.get_xaxis_transform()
        axes.text((start + stop) / 2, 0.99, plain(label), transform=place, color=INK, size=8, ha="center", va="top")
        axes.set_ymargin(0.15)
    axes.set(xscale="log" if logx else "linear", yscale="log" if logy else "linear")
    if whole and not logx:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if ylim is not None:
        axes.set_ylim(*ylim)
    if named or levels:
        chart.legend(handles, [*series, *levels])
    return chart


def bars(values: Mapping[Any, Any], *, label: str, title: str = "", alt: str = "", digits: int = 1) -> Chart:
    """Bars from {name: number}, or groups of bars from {name: {group: number}}. `label` is the quantity and unit."""
    values = labelled(values)
    alt = alt or f"Bar chart of {label} for {', '.join(values)}."
    if not all(isinstance(value, Mapping) for value in values.values()):
        chart = Chart(alt, xlabel=label, title=title, size=(7.2, 0.9 + 0.32 * len(values) + 0.3 * bool(title)))
        drawn = [chart.axes.barh(range(len(values)), numbers(list(values.values())), 0.68, color=colors(values))]
        chart.axes.set_yticks(range(len(values)), map(plain, values))
        chart.axes.invert_yaxis()
        chart.axes.grid(axis="y", visible=False)
        chart.axes.set_xmargin(0.1)
    else:
        chart, drawn = Chart(alt, ylabel=label, title=title), []
        groups = list(dict.fromkeys(group for value in values.values() for group in value))
        width = 0.8 / len(values)
        for i, (value, color) in enumerate(zip(values.values(), colors(values), strict=True)):
            places = np.arange(len(groups)) + (i + 0.5) * width - 0.4
            heights = numbers([value.get(group, np.nan) for group in groups])
            drawn.append(chart.axes.bar(places, heights, 0.92 * width, color=color))
        chart.axes.set_xticks(range(len(groups)), map(plain, groups))
        chart.axes.set_ymargin(0.1)
        chart.legend(drawn, values)
    for group in drawn:
        chart.axes.bar_label(group, fmt=f"{{:z.{digits}f}}", color=INK, size=8, padding=3)
    return chart


def heatmap(
    matrix: Any,
    *,
    label: str,
    xlabel: str = "",
    ylabel: str = "",
    rows: Sequence[object] | None = None,
    columns: Sequence[object] | None = None,
    title: str = "",
    alt: str = "",
) -> Chart:
    """A matrix in colour, centred on zero if it has both signs. `label` is the quantity and unit."""
    matrix = numbers(matrix)
    if matrix.ndim != 2 or not np.isfinite(matrix).any():
        raise ValueError(
            f"A heat map needs a (rows, columns) matrix with a finite value, but got shape {matrix.shape}."
        )
    square = matrix.shape[0] == matrix.shape[1]
    size = (5.6, 4.6) if square else (7.2, 3.4)
    chart = Chart(alt or f"Heat map of {label}.", xlabel=xlabel, ylabel=ylabel, title=title, size=size)
    finite = matrix[np.isfinite(matrix)]
    limit = np.abs(finite).max()
    scale = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit} if finite.min() < 0 < finite.max() else {}
    picture = chart.axes.imshow(matrix, aspect="equal" if square else "auto", interpolation="nearest", **scale)
    chart.axes.grid(visible=False)
    chart.axes.spines["bottom"].set_visible(False)
    for axis, names, count in ((chart.axes.yaxis, rows, len(matrix)), (chart.axes.xaxis, columns, matrix.shape[1])):
        if names is None:
            axis.set_major_locator(MaxNLocator("auto", integer=True))
        elif len(names) != count:
            raise ValueError(
                f"The matrix has shape {matrix.shape}, but got {len(names)} names for {count} of its lines."
            )
        else:
            upright = axis is chart.axes.xaxis and sum(len(str(name)) for name in names) > 50
            axis.set_ticks(range(count), [plain(name) for name in names], size=8, rotation=90 * upright)
    bar = chart.figure.colorbar(picture, shrink=0.85)
    bar.set_label(plain(label), color=INK)
    bar.ax.tick_params(colors=INK, labelsize=9, length=0)
    bar.ax.spines[:].set_visible(False)
    return chart
