"""The viewer drawn without a browser: the PNG that a notebook stores, and GIFs. It follows the scripts in static/."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from PIL import Image

from moml_lite.viz.scene.tracks import Clip, Forecast, Scene, Track
from moml_lite.viz.viewer.brush import ACCENT, BODY_COLOR, INK, MUTED, PAPER, RULE, Brush, tint

WIDTH = 720
GIF_FPS = 25
MAX_GIF_SECONDS = 60
Figures = Sequence[tuple[Track, np.ndarray]]


@dataclass(frozen=True)
class Cursor:
    """A viewer's traits."""

    frame: int = 0
    horizon: int = 0
    side_by_side: bool = False
    hidden: Sequence[str] = ()
    segments: Sequence[tuple[float, float, str]] = ()
    marks: np.ndarray | None = None


def draw(scene: Scene, cursor: Cursor, density: float = 1) -> Image.Image:
    legend = _legend(scene, cursor, density)
    chart = 112 + 16 * bool(cursor.segments) + 22 * (cursor.marks is not None) if scene.timeline else 0
    brush = Brush(WIDTH, legend.height + scene.height + chart + 20 * bool(scene.note), density)
    brush.paste(legend, 0, 0)
    panels = _panels(scene, cursor)
    for i, (focus, figures, seen, title) in enumerate(panels):
        panel = Brush(WIDTH / len(panels), scene.height, density)
        _draw_panel(panel, scene, focus, figures, seen)
        panel.text(12, 16, title, INK, bold=True)
        brush.paste(panel, i * panel.width, legend.height)
    headline, detail = _status(scene, cursor)
    if cursor.side_by_side:
        brush.text(12, legend.height + scene.height - 14, f"{headline} {detail}", INK, 12)
    else:
        brush.text(12, legend.height + 20, headline, INK, 15, bold=True)
        brush.text(12, legend.height + 39, detail)
    for y in (legend.height, legend.height + scene.height - 1):
        brush.line([(0, y), (WIDTH, y)], RULE)
    if chart:
        strip = Brush(WIDTH, chart, density)
        _draw_timeline(strip, scene, cursor)
        brush.paste(strip, 0, legend.height + scene.height)
    brush.text(12, brush.height - 11, scene.note, size=10)
    return brush.image()


def write_gif(path: Path, scene: Scene, cursor: Cursor, start: float | None, seconds: float, speed: float) -> None:
    duration = scene.frames / scene.fps
    if not (seconds > 0 and speed > 0 and min(seconds, duration) / speed <= MAX_GIF_SECONDS):
        raise ValueError(f"seconds and speed must be positive, and the GIF may play for at most {MAX_GIF_SECONDS} s.")
    if start is None:
        start = max(0, min(cursor.frame / scene.fps - seconds / 2, duration - seconds))
    if not 0 <= start < duration:
        raise ValueError(f"start is in seconds, and this motion lasts {duration:.2f} s, but got {start}.")
    count = max(1, round(min(seconds, duration - start) / speed * GIF_FPS))
    frames = ((start + np.arange(count) * speed / GIF_FPS) * scene.fps + 1e-6).astype(int)
    first, *rest = (
        draw(scene, replace(cursor, frame=frame)).quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        for frame in frames.tolist()
    )
    first.save(path, "GIF", save_all=True, append_images=rest, duration=1000 // GIF_FPS, loop=0, optimize=False)


def _color(track: Track) -> str:
    return BODY_COLOR if track.truth else track.color


def _legend(scene: Scene, cursor: Cursor, density: float) -> Brush:
    entries: list[Any] = []
    ruler, x, y = Brush(1, 1, density), 12.0, 16
    for track in (*scene.clips, *scene.forecasts):
        if track.label in cursor.hidden:
            continue
        label, value = " ".join(track.label.split())[:60], ""
        if isinstance(track, Forecast):
            task, horizon, covers = track.locate(cursor.frame, cursor.horizon)
            error = track.errors[task, horizon - 1]
            value = f"{error:.0f} mm" if covers and np.isfinite(error) else "–"
        width = 15 + ruler.measure(label, 12)
        if entries and x + width + 60 * bool(value) > WIDTH:
            x, y = 12, y + 20
        entries.append((x, y, _color(track), label, x + width + 6, value))
        x += width + 18 + 56 * bool(value)
    brush = Brush(WIDTH, y + 16, density)
    for x, y, color, label, after, value in entries:
        brush.disc((x + 5, y), 5, color)
        brush.text(x + 15, y, label, INK, 12)
        brush.text(after, y, value, INK, 12, bold=True)
    return brush


def _status(scene: Scene, cursor: Cursor) -> tuple[str, str]:
    if not scene.forecasts:
        return scene.caption, ""
    lead = scene.forecasts[0]
    task, horizon, covers = lead.locate(cursor.frame, cursor.horizon)
    if not covers:
        return "No prediction", "covers this frame"
    delay, ahead = 1000 * lead.latency[task] / scene.fps, 1000 * horizon / scene.fps
    parts = f": {delay:.0f} ms of delay + {ahead:.0f} ms" if delay else ""
    return f"{delay + ahead:.0f} ms ahead", f"of the last pose seen{parts}"


def _panels(scene: Scene, cursor: Cursor) -> list[tuple[np.ndarray, Figures, np.ndarray | None, str]]:
    """For each panel: where the camera looks, the skeletons, the last pose seen, and a title."""

    def now(clip: Clip) -> int:
        return scene.clip_frame(clip, cursor.frame)

    first = scene.clips[0]
    clips = [(clip, clip.poses[now(clip)]) for clip in scene.clips if clip.label not in cursor.hidden]
    forecasts = [forecast for forecast in scene.forecasts if forecast.label not in cursor.hidden]
    if cursor.side_by_side and clips and not scene.forecasts:
        return [(clip.focus[now(clip)], [(clip, pose)], None, clip.label) for clip, pose in clips]
    apart = cursor.side_by_side and forecasts
    panels: list[tuple[np.ndarray, Figures, np.ndarray | None, str]] = []
    for group in [[forecast] for forecast in forecasts] if apart else [forecasts]:
        figures: list[tuple[Track, np.ndarray]] = list(clips)
        seen = None
        for forecast in group:
            task, horizon, covers = forecast.locate(cursor.frame, cursor.horizon)
            if covers:
                figures.append((forecast, forecast.poses[task, horizon - 1]))
                if seen is None and "last pose seen" not in cursor.hidden:
                    seen = first.poses[forecast.newest[task]]
        panels.append((first.focus[now(first)], figures, seen, group[0].label if apart else ""))
    return panels


def _projector(brush: Brush, scene: Scene, focus: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from (..., 3) mm to (..., 4): x, y, depth, and pixels per mm."""
    scale, distance = min(0.44 * brush.height, 0.62 * brush.width) / scene.reach, 6 * scene.reach

    def project(points: np.ndarray) -> np.ndarray:
        x, y, z = np.moveaxis(points - focus, -1, 0)
        right, toward = x * np.cos(scene.yaw) - z * np.sin(scene.yaw), x * np.sin(scene.yaw) + z * np.cos(scene.yaw)
        up = y * np.cos(scene.pitch) - toward * np.sin(scene.pitch)
        depth = y * np.sin(scene.pitch) + toward * np.cos(scene.pitch)
        size = scale * distance / np.where(depth < 0.9 * distance, distance - depth, np.nan)
        return np.stack([brush.width / 2 + size * right, 0.48 * brush.height - size * up, depth, size], axis=-1)

    return project


def _draw_panel(brush: Brush, scene: Scene, focus: np.ndarray, figures: Figures, seen: np.ndarray | None) -> None:
    project, radius = _projector(brush, scene, focus), 3 * scene.reach
    count = int(np.ceil(radius / scene.tile))
    tiles = np.mgrid[-count : count + 1, -count : count + 1].reshape(2, -1).T + np.floor(focus[::2] / scene.tile)
    corners = (tiles[:, None] + [(0, 0), (1, 0), (1, 1), (0, 1)]) * scene.tile
    fades = 1 - (np.linalg.norm(corners.mean(axis=1) - focus[::2], axis=-1) / radius) ** 2
    for tile, points, fade in zip(tiles, project(np.insert(corners, 1, scene.floor, axis=-1)), fades, strict=True):
        if fade > 0:
            brush.polygon(points[:, :2], tint(MUTED, (0.13 if tile.sum() % 2 else 0.04) * fade**2))

    girth = 0.052 * scene.reach
    pixels = girth * project(focus)[3]
    faint = [(track, pose * [1, 0, 1] + [0, scene.floor, 0], tint(MUTED, 0.26), 1.0) for track, pose in figures[:1]]
    for track, pose, color, width in faint + ([] if seen is None else [(scene.clips[0], seen, tint(MUTED, 0.3), 0.6)]):
        for start, end in project(pose)[np.array(track.skeleton.bones, dtype=int).reshape(-1, 2), :2]:
            brush.limb(start, end, color, width * pixels)
    for track, pose in figures:
        thick = track.truth or len(figures) == 1
        _draw_skeleton(brush, track, project(pose), girth * (1 if thick else 0.66), scene.reach)
    for track, pose in figures[:1]:
        points = project(pose)
        for joint in track.lettered:
            x, y = points[joint, :2]
            letter = track.skeleton.sides[joint][0].upper()
            brush.text(
                x + (-14 if x < points[track.skeleton.root, 0] else 14), y, letter, align="m", size=10, bold=True
            )


def _draw_skeleton(brush: Brush, track: Track, points: np.ndarray, girth: float, reach: float) -> None:
    color, bones, girths = _color(track), track.skeleton.bones, track.girths(reach)
    for joint, point in enumerate(points):
        brush.disc(point[:2], girth * point[3] * (1.45 if joint == track.head else 0.15 if bones else 0.6), color)
    for bone in np.argsort([points[parent, 2] + points[child, 2] for parent, child in bones]):
        start, end = points[list(bones[bone])]
        width = max(1.5, girth * girths[bone] * end[3])
        brush.limb(start[:2], end[:2], color, width)
        if track.skeleton.sides[bones[bone][1]] == "right":
            brush.limb(start[:2], end[:2], tint(color, 0.2), width - min(3, width / 2))


def _draw_timeline(brush: Brush, scene: Scene, cursor: Cursor) -> None:
    left, right, top = 44, WIDTH - 16, 28 + 16 * bool(cursor.segments)
    bottom = brush.height - 20 - 22 * (cursor.marks is not None)
    steps = min((forecast.steps for forecast in scene.forecasts), default=0)
    curves: list[tuple[Track, np.ndarray, np.ndarray]]
    if steps:
        curves = [(track, track.frames(steps), track.errors[:, steps - 1]) for track in scene.forecasts]
    else:
        curves = [(clip, np.arange(len(clip.poses)) * scene.fps / clip.fps, clip.speed) for clip in scene.clips]
    curves = [curve for curve in curves if curve[0].label not in cursor.hidden]
    highest = 1.05 * (max((values[np.isfinite(values)].max(initial=0) for *_, values in curves), default=0) or 1)
    last = max(1, scene.frames - 1)

    def x(frame: float) -> float:
        return left + min(max(frame / last, 0), 1) * (right - left)

    brush.text(
        12, 13, f"Error in mm at {1000 * steps / scene.fps:.0f} ms" if steps else "Mean joint speed in mm/s", INK
    )
    for start, stop in scene.lost:
        brush.box(x(start), top, x(stop), bottom, tint(MUTED, 0.2))
    marks = cursor.marks
    for lead in scene.forecasts[:1]:
        task, _, covers = lead.locate(cursor.frame, cursor.horizon)
        if marks is not None and marks.ndim == 2:
            marks = marks[task] * covers
        edges = lead.newest[task] + np.cumsum([-lead.past, lead.past, lead.latency[task], lead.steps])
        for start, stop, color in zip(edges, edges[1:], (MUTED, PAPER, ACCENT), strict=False) if covers else ():
            brush.box(x(start), top, x(stop), bottom, tint(color, 0.28))
    for value in MaxNLocator(3).tick_values(0, highest):
        if 0 <= value <= highest:
            y = bottom - value / highest * (bottom - top)
            brush.line([(left, y), (right, y)], RULE)
            brush.text(left - 6, y, f"{value:g}", size=10, align="r")
    for second in MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, last / scene.fps):
        if 0 <= second * scene.fps <= last:
            brush.text(x(second * scene.fps), brush.height - 9, f"{second:g} s", size=10, align="m")
    for i, (begin, end, label) in enumerate(cursor.segments):
        brush.box(x(begin), top - 19, x(end), top - 4, tint(MUTED, 0.22 if i % 2 else 0.12))
        if brush.measure(label, 10) + 6 < x(end) - x(begin):
            brush.text(x(begin) + 4, top - 11, label, INK, 10)
    for track, frames, values in curves:
        points = np.stack([left + frames / last * (right - left), bottom - values / highest * (bottom - top)], axis=-1)
        for run in np.ma.clump_unmasked(np.ma.masked_invalid(values)):
            brush.line(points[run], _color(track), 1.6 if len(values) < 400 else 0.8)
    if marks is not None and marks.any():
        scale = 18 / (marks.max(initial=0) - marks.min(initial=0))
        zero = bottom + 22 + marks.min(initial=0) * scale
        for frame in np.flatnonzero(marks).tolist():
            weight = marks[frame]
            brush.line([(x(frame), zero), (x(frame), zero - weight * scale)], ACCENT if weight > 0 else MUTED, 2)
    brush.line([(x(cursor.frame), top - 2), (x(cursor.frame), brush.height - 20)], INK, 1.5)
    brush.disc((x(cursor.frame), brush.height - 20), 4, INK)
