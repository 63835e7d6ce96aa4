"""The chart under a still, as timeline.js draws it."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from moml_lite.viz.scene.tracks import Scene, Track
from moml_lite.viz.viewer.brush import Brush
from moml_lite.viz.viewer.view import View


def draw_timeline(brush: Brush, scene: Scene, view: View) -> None:
    theme = view.theme
    left, right, top = 44, brush.width - 16, 28 + 16 * bool(view.segments)
    bottom = brush.height - 20 - 22 * (view.marks is not None)
    steps = min((forecast.steps for forecast in scene.forecasts), default=0)
    curves: list[tuple[Track, np.ndarray, np.ndarray]]
    if steps:
        curves = [(track, track.frames(steps), track.errors[:, steps - 1]) for track in scene.forecasts]
    else:
        curves = [(clip, np.arange(len(clip.poses)) * scene.fps / clip.fps, clip.speed) for clip in scene.clips]
    curves = [curve for curve in curves if curve[0].label not in view.hidden]
    highest = 1.05 * (max((values[np.isfinite(values)].max(initial=0) for *_, values in curves), default=0) or 1)
    last = max(1, scene.frames - 1)

    def x(frame: float) -> float:
        return left + min(max(frame / last, 0), 1) * (right - left)

    error = f"Error {'in the room ' * scene.trails}in mm at {1000 * steps / scene.fps:.0f} ms"
    brush.text(12, 13, error if steps else "Mean joint speed in mm/s", theme.ink)
    for start, stop in scene.lost:
        brush.box(x(start), top, x(stop), bottom, brush.tint(theme.muted, 0.2))
    marks = view.marks
    for lead in scene.forecasts[:1]:
        task, _, covers = lead.locate(view.frame, view.horizon)
        if marks is not None and marks.ndim == 2:
            marks = marks[task] * covers
        edges = lead.newest[task] + np.cumsum([-lead.past, lead.past, lead.latency[task], lead.steps])
        for start, stop, color in (
            zip(edges, edges[1:], (theme.muted, theme.paper, theme.accent), strict=False) if covers else ()
        ):
            brush.box(x(start), top, x(stop), bottom, brush.tint(color, 0.28))
    for value in MaxNLocator(3).tick_values(0, highest):
        if 0 <= value <= highest:
            y = bottom - value / highest * (bottom - top)
            brush.line([(left, y), (right, y)], theme.rule)
            brush.text(left - 6, y, f"{value:g}", size=10, align="r")
    for second in MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, last / scene.fps):
        if 0 <= second * scene.fps <= last:
            brush.text(x(second * scene.fps), brush.height - 9, f"{second:g} s", size=10, align="m")
    for i, (begin, end, label) in enumerate(view.segments):
        brush.box(x(begin), top - 19, x(end), top - 4, brush.tint(theme.muted, 0.22 if i % 2 else 0.12))
        if brush.measure(label, 10) + 6 < x(end) - x(begin):
            brush.text(x(begin) + 4, top - 11, label, theme.ink, 10)
    for track, frames, values in curves:
        points = np.stack([left + frames / last * (right - left), bottom - values / highest * (bottom - top)], axis=-1)
        for run in np.ma.clump_unmasked(np.ma.masked_invalid(values)):
            brush.line(points[run], brush.color_of(track), 1.6 if len(values) < 400 else 0.8)
    if marks is not None and marks.any():
        scale = 18 / (marks.max(initial=0) - marks.min(initial=0))
        zero = bottom + 22 + marks.min(initial=0) * scale
        for frame in np.flatnonzero(marks).tolist():
            weight = marks[frame]
            brush.line(
                [(x(frame), zero), (x(frame), zero - weight * scale)], theme.accent if weight > 0 else theme.muted, 2
            )
    brush.line([(x(view.frame), top - 2), (x(view.frame), brush.height - 20)], theme.ink, 1.5)
    brush.disc((x(view.frame), brush.height - 20), 4, theme.ink)
