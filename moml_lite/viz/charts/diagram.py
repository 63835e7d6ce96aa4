"""Boxes and arrows, on a transparent background like every chart, so that they suit both themes."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import FancyBboxPatch

from moml_lite.viz.charts.chart import Chart, plain
from moml_lite.viz.palette import INK, PALETTE

WIDTH, ROW_HEIGHT, BOX_HEIGHT, GAP = 7.2, 1.2, 0.56, 0.2  # inches
ROUNDED = "round,pad=0,rounding_size=0.07"
ROLES = {"fixed": PALETTE["frozen"], "adapts": PALETTE["adapted"], "stored": PALETTE["memory"], "": INK}


class Box(NamedTuple):
    """`role` is a key of ROLES: weights that are fixed or that adapt in a stream, what it stores, or none of those."""

    name: str
    detail: str = ""
    role: str = ""


class Row(NamedTuple):
    """Boxes that feed each other from left to right. Each of `bypasses` is an arrow from one box past others."""

    title: str
    boxes: Sequence[Box]
    bypasses: Sequence[tuple[int, int]] = ()


def diagram(rows: Sequence[Row]) -> Chart:
    """Its alt text reads the rows out."""
    alt = " ".join(f"{row.title}: {', then '.join(' '.join(box.name.split()) for box in row.boxes)}." for row in rows)
    chart = Chart(f"Diagram. {alt}", size=(WIDTH, ROW_HEIGHT * len(rows)))
    chart.figure.set_layout_engine("none")
    chart.axes.set(position=(0, 0, 1, 1), xlim=(0, WIDTH), ylim=(ROW_HEIGHT * len(rows), 0))
    chart.axes.set_axis_off()
    for index, row in enumerate(rows):
        _draw_row(chart.axes, row, index * ROW_HEIGHT)
    return chart


def _draw_row(axes: Axes, row: Row, top: float) -> None:
    pitch, middle = (WIDTH + GAP - 0.06) / len(row.boxes), top + 0.3 + BOX_HEIGHT / 2
    half, bottom = (pitch - GAP) / 2, middle + BOX_HEIGHT / 2
    centres = [0.03 + half + pitch * place for place in range(len(row.boxes))]
    axes.text(0.03, top + 0.15, plain(row.title), color=INK, size=10, weight="bold", va="center")
    for x, box in zip(centres, row.boxes, strict=True):
        color, corner = ROLES[box.role], (x - half, middle - BOX_HEIGHT / 2)
        fill, width = (to_rgba(color, 0.1), 1.6) if box.role else ("none", 0.8)
        axes.add_patch(FancyBboxPatch(corner, 2 * half, BOX_HEIGHT, ROUNDED, ec=color, fc=fill, lw=width))
        raised = 0.1 * bool(box.detail)
        axes.text(x, middle - raised, plain(box.name), color=INK, size=9, weight="bold", ha="center", va="center")
        axes.text(x, middle + 0.13, plain(box.detail), color=INK, size=8, ha="center", va="center")
    arrow = {"arrowstyle": "-|>", "color": INK, "shrinkA": 0, "shrinkB": 0}
    for x in centres[1:]:
        axes.annotate("", (x - half, middle), (x - half - GAP, middle), arrowprops=arrow)
    for first, last in row.bypasses:
        start, end, below = centres[first] + 0.1, centres[last] - 0.1, bottom + 0.18
        axes.plot([start, start, end], [bottom, below, below], color=INK, lw=1)
        axes.annotate("", (end, bottom), (end, below), arrowprops=arrow)
