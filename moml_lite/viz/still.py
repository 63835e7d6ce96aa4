"""The viewer drawn by matplotlib, with no browser: the PNG that a notebook stores, and GIFs.

It has the layout and the camera of the scripts in static/. Lengths are in the page's pixels, and y grows downwards.
"""

import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import matplotlib.path
import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb, to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, PathPatch, Rectangle
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, Bbox
from PIL import Image

from moml_lite.viz.outputs import with_palette
from moml_lite.viz.palette import LIGHT, Theme
from moml_lite.viz.scene import LAST_SEEN, MARGIN, TRAIL_SECONDS, Clip, Forecast, Scene, Track
from moml_lite.viz.skeletons import skeleton_patches, skeleton_shapes

WIDTH = 720
GIF_FPS = 25
MAX_GIF_SECONDS = 60
TIMELINE_LEFT, TIMELINE_RIGHT = 44, WIDTH - 16
FAR_OFF = 30_000  # a point further than this from the page is not drawn: its model has diverged

Project = Callable[[np.ndarray], np.ndarray]  # from (..., 3) mm to (..., 4): x, y, depth, and pixels per mm


@dataclass(frozen=True)
class View:
    """A viewer's traits, and a theme."""

    frame: int = 0
    horizon: int = 0
    side_by_side: bool = False
    room: bool = False
    camera: Sequence[float] = (0, 0, 1)
    hidden: Sequence[str] = ()
    segments: Sequence[tuple[float, float, str]] = ()
    marks: np.ndarray | None = None
    theme: Theme = LIGHT


@dataclass
class Placed:
    """A (joints, 3) pose; for a prediction also its pelvis's (steps + 1, 3) path, and any (joints,) margins."""

    track: Track
    pose: np.ndarray
    path: np.ndarray | None = None
    margins: np.ndarray | None = None


@dataclass
class Panel:
    """Where the camera looks, the skeletons, the last pose seen, whose panel it is, and whether the truth is lost."""

    focus: np.ndarray
    skeletons: list[Placed] = field(default_factory=list)
    seen: np.ndarray | None = None
    title: Track | None = None
    lost: bool = False


def panels_of(scene: Scene, view: View) -> list[Panel]:
    """One panel with everything that is not hidden; or, side by side, one for each clip or method."""

    def panel(clips: list[Clip], title: Track | None = None) -> Panel:
        frames = [scene.clip_frame(clip, view.frame) for clip in clips]
        skeletons = [Placed(clip, clip.poses[frame]) for clip, frame in zip(clips, frames, strict=True)]
        shown = [each for each in skeletons if each.track.label not in view.hidden]
        lost = any(np.isnan(each.pose).all() for each in (skeletons if scene.forecasts else shown))
        return Panel(clips[0].focus[frames[0]], shown, title=title, lost=lost)

    if not scene.forecasts:
        apart = [panel([clip], clip) for clip in scene.clips if view.side_by_side and clip.label not in view.hidden]
        return apart or [panel(scene.clips)]
    forecasts = [forecast for forecast in scene.forecasts if forecast.label not in view.hidden]
    groups = [[forecast] for forecast in forecasts if view.side_by_side]
    panels = []
    for group in groups or [forecasts]:
        panels.append(made := panel(scene.clips, group[0] if groups else None))
        for forecast in group:
            task, horizon, covers = forecast.locate(view.frame, view.horizon)
            if not covers:
                continue
            seen, poses = scene.clips[0].poses[forecast.newest[task]], forecast.placed(task)
            path = np.concatenate([seen[None], poses])[:, forecast.skeleton.root]
            margins = None if forecast.margins is None or MARGIN in view.hidden else forecast.margins[task, horizon - 1]
            made.skeletons.append(Placed(forecast, poses[horizon - 1], path, margins))
            if made.seen is None and LAST_SEEN not in view.hidden:
                made.seen = seen
    return panels


def legend_entries(scene: Scene, view: View) -> list[tuple[str, str | None, str, str]]:
    """Label, colour (None for the truth's), error in the pose on show, and mean error at the plotted horizon."""

    def millimetres(error: float) -> str:
        return "–" if np.isnan(error) else f"{error:.0f} mm"

    entries = []
    for track in (*scene.clips, *scene.forecasts):
        now = mean = ""
        if isinstance(track, Forecast):
            task, horizon, covers = track.locate(view.frame, view.horizon)
            now = millimetres(track.errors[task, horizon - 1] if covers else np.nan)
            mean = f"mean {millimetres(track.mean_error(min(other.steps for other in scene.forecasts)))}"
        if track.label not in view.hidden:
            entries.append((track.short_label, None if track.truth else track.color, now, mean))
    extras = {LAST_SEEN: bool(scene.forecasts), MARGIN: any(track.margins is not None for track in scene.forecasts)}
    return entries + [
        (label, view.theme.rule, "", "") for label in extras if extras[label] and label not in view.hidden
    ]


def _status(scene: Scene, view: View) -> tuple[str, str]:
    if not scene.forecasts:
        return scene.caption, ""
    lead = scene.forecasts[0]
    task, horizon, covers = lead.locate(view.frame, view.horizon)
    if not covers:
        return "No prediction", "covers this frame"
    delay, ahead = 1000 * lead.latency[task] / scene.fps, 1000 * horizon / scene.fps
    parts = f": {delay:.0f} ms of delay + {ahead:.0f} ms" if delay else ""
    return f"{delay + ahead:.0f} ms ahead", f"of the last pose seen{parts}"


@contextmanager
def _own_style() -> Iterator[None]:
    """The reader's matplotlib settings do not change a still, and a label is never read as mathematics."""
    with matplotlib.style.context(["default", {"text.parse_math": False}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # it draws a box
        yield


@_own_style()
def still_image(scene: Scene, view: View, density: float) -> Image.Image:
    """The scene at `view.frame`, with `density` pixels for each pixel of the page."""
    return _Still(scene, view, density).image(view.frame)


@_own_style()
def write_gif(path: Path, scene: Scene, view: View, start: float | None, seconds: float, speed: float) -> None:
    """Play `seconds` of the scene from `start`, or around the frame on show, at `speed` times real time."""
    duration = scene.frames / scene.fps
    if not (seconds > 0 and speed > 0 and min(seconds, duration) / speed <= MAX_GIF_SECONDS):
        raise ValueError(f"seconds and speed must be positive, and the GIF may play for at most {MAX_GIF_SECONDS} s.")
    if start is None:
        start = max(0, min(view.frame / scene.fps - seconds / 2, duration - seconds))
    if not 0 <= start < duration:
        raise ValueError(f"start is in seconds, and this motion lasts {duration:.2f} s, but got {start}.")
    count = max(1, round(min(seconds, duration - start) / speed * GIF_FPS))
    frames = ((start + np.arange(count) * speed / GIF_FPS) * scene.fps + 1e-6).astype(int)
    still = _Still(scene, view)
    first, *rest = (with_palette(still.image(frame), 96) for frame in frames.tolist())
    first.save(path, "GIF", save_all=True, append_images=rest, duration=1000 // GIF_FPS, loop=0, optimize=False)


@_own_style()
def text_image(text: str, density: float) -> Image.Image:
    """Wrapped text, as wide as a still."""
    rows = [row for line in text.splitlines() for row in textwrap.wrap(line, 110)] or [""]
    sheet = _Sheet(8 + 17 * len(rows), density, LIGHT.paper)
    sheet.draw(_text(12, 13 + 17 * i, row, LIGHT.ink, 11) for i, row in enumerate(rows))
    return sheet.image()


class _Still:
    """From the top: the legend, a stage with one or more panels, the timeline, and a note.

    What is the same at every frame is drawn once, so a GIF draws again only what moves.
    """

    def __init__(self, scene: Scene, view: View, density: float = 1) -> None:
        self.scene, self.view, self.theme = scene.in_room() if view.room else scene, view, view.theme
        self.places = _legend_places(self.scene, view)
        self.stage_top = 16 + (self.places[-1][1] if self.places else 16)
        self.stage_bottom = self.stage_top + scene.height
        self.timeline_top = self.stage_bottom + 28 + 16 * bool(view.segments)
        self.timeline_bottom = self.timeline_top + 64
        self.ruler = self.timeline_bottom + 22 * (view.marks is not None)  # the times are written under this line
        height = (self.ruler + 20 if scene.timeline else self.stage_bottom) + 20 * bool(scene.note)

        self.sheet = _Sheet(height, density, self.theme.paper)
        self.sheet.draw(self._legend())
        self.sheet.draw([_text(12, height - 11, self.scene.note, self.theme.muted, 10)])
        if scene.timeline:
            self.sheet.draw(self._timeline())
        self.background = self.sheet.canvas.copy_from_bbox(self.sheet.figure.bbox)

    def image(self, frame: int) -> Image.Image:
        """The picture at one frame."""
        view = replace(self.view, frame=frame)
        self.sheet.canvas.restore_region(self.background)
        panels = panels_of(self.scene, view)
        for i, panel in enumerate(panels):
            box = Bbox.from_bounds(i * WIDTH / len(panels), self.stage_top, WIDTH / len(panels), self.scene.height)
            self.sheet.draw(_panel(self.scene, view, panel, box), within=box)
        self.sheet.draw(self._captions(view))
        if self.scene.timeline:
            self.sheet.draw(self._playhead(view))
        return self.sheet.image()

    def _legend(self) -> Iterator[Artist]:
        """Each label and mean error, with a gap between them for the error in the pose on show."""
        theme, entries = self.theme, legend_entries(self.scene, self.view)
        for (_, color, _, mean), (x, y, label) in zip(entries, self.places, strict=True):
            yield Circle((x + 5, y), 5, color=color or theme.body, lw=0)
            yield _text(x + 15, y, label, theme.ink, 12)
            yield _text(x + _width(label, 12) + 83, y, mean, theme.muted, 10)

    def _captions(self, view: View) -> Iterator[Artist]:
        """The errors in the pose on show, how far ahead the prediction is, and the stage's edges."""
        theme = self.theme
        for (_, _, now, _), (x, y, label) in zip(legend_entries(self.scene, view), self.places, strict=True):
            yield _text(x + _width(label, 12) + 78, y, now, theme.ink, 12, ha="right", weight="bold")
        headline, detail = _status(self.scene, view)
        if view.side_by_side:
            yield _text(12, self.stage_bottom - 14, f"{headline} {detail}", theme.ink, 12)
        else:
            yield _text(12, self.stage_top + 20, headline, theme.ink, 15, weight="bold")
            yield _text(12, self.stage_top + 39, detail, theme.muted, 11)
        for y in (self.stage_top, self.stage_bottom - 1):
            yield Line2D([0, WIDTH], [y, y], color=theme.rule, lw=1)

    def _timeline(self) -> Iterator[Artist]:
        """Each method's error, or each clip's speed. Matplotlib's own axes would take longer than all the rest."""
        scene, theme = self.scene, self.theme
        steps = min((forecast.steps for forecast in scene.forecasts), default=0)
        curves: list[tuple[Track, np.ndarray, np.ndarray]]
        if steps:
            heading = f"Error {'in the room ' * scene.trails}in mm at {1000 * steps / scene.fps:.0f} ms"
            curves = [(each, each.frames(steps), each.errors[:, steps - 1]) for each in scene.forecasts]
        else:
            heading = "Mean joint speed in mm/s"
            curves = [(clip, np.arange(len(clip.poses)) * scene.fps / clip.fps, clip.speed) for clip in scene.clips]
        curves = [curve for curve in curves if curve[0].label not in self.view.hidden]
        highest = max((values[np.isfinite(values)].max(initial=0) for *_, values in curves), default=0) or 1

        def y(value: Any) -> Any:
            return self.timeline_bottom - value / (1.05 * highest) * (self.timeline_bottom - self.timeline_top)

        yield _text(12, self.stage_bottom + 13, heading, theme.ink, 11)
        for start, stop in scene.lost:
            yield self._band(start, stop, to_rgba(theme.muted, 0.2))
        for value in _ticks(1.05 * highest, MaxNLocator(3)):
            yield Line2D([TIMELINE_LEFT, TIMELINE_RIGHT], [y(value)] * 2, color=theme.rule, lw=1)
            yield _text(TIMELINE_LEFT - 6, y(value), f"{value:g}", theme.muted, 10, ha="right")
        for second in _ticks(max(1, scene.frames - 1) / scene.fps, MaxNLocator(10, steps=[1, 2, 5, 10])):
            yield _text(self._x(second * scene.fps), self.ruler + 11, f"{second:g} s", theme.muted, 10, ha="center")
        for i, (begin, end, label) in enumerate(self.view.segments):
            left, right, top = self._x(begin), self._x(end), self.timeline_top - 19
            yield Rectangle((left, top), right - left, 15, fc=theme.muted, alpha=0.22 if i % 2 else 0.12)
            if _width(label, 10) + 6 < right - left:
                yield _text(left + 4, top + 8, label, theme.ink, 10)
        for track, frames, values in curves:
            yield Line2D(self._x(frames), y(values), color=_color(track, theme), lw=1.6 if len(values) < 400 else 0.8)

    def _playhead(self, view: View) -> Iterator[Artist]:
        """On the timeline: the past and the future of the sub-task on show, the marks, and the frame."""
        theme, marks = self.theme, view.marks
        for lead in self.scene.forecasts[:1]:
            task, _, covers = lead.locate(view.frame, view.horizon)
            if marks is not None and marks.ndim == 2:
                marks = marks[task] * covers
            if covers:
                newest, delayed = lead.newest[task], lead.newest[task] + lead.latency[task]
                yield self._band(newest - lead.past, newest, to_rgba(theme.muted, 0.28))
                yield self._band(delayed, delayed + lead.steps, to_rgba(theme.accent, 0.28))
        if marks is not None and marks.any():
            heights = 18 * marks / (marks.max(initial=0) - marks.min(initial=0))
            zero = self.ruler + heights.min(initial=0)
            for frames, color in ((np.flatnonzero(marks > 0), theme.accent), (np.flatnonzero(marks < 0), theme.muted)):
                ys = zero - heights[frames, None] * [0, 1, np.nan]  # one line with gaps is quicker than many lines
                yield Line2D(self._x(frames).repeat(3), ys.ravel(), color=color, lw=2, solid_capstyle="butt")
        x = self._x(view.frame)
        yield Line2D([x, x], [self.timeline_top - 2, self.ruler], color=theme.ink, lw=1.5)
        yield Circle((x, self.ruler), 4, color=theme.ink, lw=0)

    def _x(self, frame: Any) -> Any:
        return np.interp(frame, (0, max(1, self.scene.frames - 1)), (TIMELINE_LEFT, TIMELINE_RIGHT))

    def _band(self, start: float, stop: float, color: Any) -> Rectangle:
        left, top = self._x(start), self.timeline_top
        return Rectangle((left, top), self._x(stop) - left, self.timeline_bottom - top, fc=color)


class _Sheet:
    """A figure on which a point, the unit of font sizes and line widths, is one pixel of the page."""

    def __init__(self, height: float, density: float, paper: str) -> None:
        columns, rows, dpi = round(WIDTH * density), round(height * density), 72 * density
        self.figure = Figure((columns / dpi, (rows + 0.01) / dpi), dpi, facecolor=paper)  # it rounds sizes down
        self.canvas = FigureCanvasAgg(self.figure)
        self.canvas.draw()
        self.page = Affine2D().scale(density, -density).translate(0, rows)

    def draw(self, artists: Iterable[Artist], within: Bbox | None = None) -> None:
        """Paint them at once, each over the last. The figure does not keep them."""
        clip = None if within is None else Bbox(np.sort(self.page.transform(within.get_points()), axis=0))
        for artist in artists:
            artist.set_figure(self.figure)
            artist.set_transform(self.page)
            artist.set_clip_box(clip)
            self.figure.draw_artist(artist)

    def image(self) -> Image.Image:
        return Image.fromarray(np.asarray(self.canvas.buffer_rgba())).convert("RGB")


def _panel(scene: Scene, view: View, panel: Panel, box: Bbox) -> Iterator[Artist]:
    """One 3D panel, from back to front, as stage.js draws it."""
    project, theme = _projector(scene, view, panel.focus, box), view.theme
    yield _floor(scene, project, panel.focus, theme)
    if scene.trails:
        yield from _trails(scene, view, project, panel.skeletons)
    else:
        for each in panel.skeletons[:1]:  # its shadow
            yield _faint(scene, each.track, project(_on_floor(scene, each.pose)), _tint(theme.muted, 0.26, theme))
    if panel.seen is not None:
        yield _faint(scene, scene.clips[0], project(panel.seen), _tint(theme.muted, 0.3, theme))

    projected = [(each, project(each.pose)) for each in panel.skeletons]
    for each, points in projected:
        if each.margins is not None:
            yield _margins(points[:, :2], each.margins * points[:, 3], each.track.color)
    for each, points in projected:
        shapes = skeleton_shapes(each.track, points, scene.reach, alone=len(projected) == 1)
        color = _color(each.track, theme)
        yield skeleton_patches(shapes, points, color, _tint(color, 0.2, theme), scale=points[:, 3], rim=1.5)
    for each, points in projected[:1]:
        skeleton = each.track.skeleton
        for joint in each.track.lettered:
            (x, y), letter = points[joint, :2], skeleton.sides[joint][0].upper()
            if np.isfinite(x):
                beside = x + (-14 if x < points[skeleton.root, 0] else 14)
                yield _text(beside, y, letter, theme.muted, 10, ha="center", weight="bold")

    if panel.title:
        label = _shortened(panel.title.short_label, box.width - 32, 11, "bold")
        yield Circle((box.x0 + 16, box.y0 + 16), 4, color=_color(panel.title, theme), lw=0)
        yield _text(box.x0 + 26, box.y0 + 16, label, theme.ink, 11, weight="bold")
    if panel.lost:
        x, y, side = (box.x0 + 12, 34, "left") if panel.title else (box.x1 - 14, 20, "right")
        yield _text(x, box.y0 + y, "tracking lost", theme.muted, 11, ha=side)


def _projector(scene: Scene, view: View, focus: np.ndarray, box: Bbox) -> Project:
    """A perspective camera that looks at `focus`. A point behind the camera, or far off the page, becomes NaN."""
    yaw, pitch, zoom = scene.yaw + view.camera[0], scene.pitch + view.camera[1], scene.zoom * view.camera[2]
    scale, distance = zoom * min(0.44 * box.height, 0.62 * box.width) / scene.reach, 6 * scene.reach
    middle_x, middle_y = box.x0 + box.width / 2, box.y0 + 0.48 * box.height

    def project(points: np.ndarray) -> np.ndarray:
        x, y, z = np.moveaxis(points - focus, -1, 0)
        right, toward = x * np.cos(yaw) - z * np.sin(yaw), x * np.sin(yaw) + z * np.cos(yaw)
        up, depth = y * np.cos(pitch) - toward * np.sin(pitch), y * np.sin(pitch) + toward * np.cos(pitch)
        size = scale * distance / np.where(depth < 0.9 * distance, distance - depth, np.nan)
        size = np.where(size * np.hypot(right, up) < FAR_OFF, size, np.nan)
        return np.stack([middle_x + size * right, middle_y - size * up, depth, size], axis=-1)

    return project


def _on_floor(scene: Scene, points: np.ndarray) -> np.ndarray:
    return points * [1, 0, 1] + [0, scene.floor, 0]


def _floor(scene: Scene, project: Project, focus: np.ndarray, theme: Theme) -> Artist:
    """A chessboard that fades with the distance from the focus."""
    radius = 3 * scene.reach
    count = int(np.ceil(radius / scene.tile))
    tiles = np.mgrid[-count : count + 1, -count : count + 1].reshape(2, -1).T + np.floor(focus[::2] / scene.tile)
    corners = (tiles[:, None] + [(0, 0), (1, 0), (1, 1), (0, 1)]) * scene.tile
    fades = 1 - (np.linalg.norm(corners.mean(axis=1) - focus[::2], axis=-1) / radius) ** 2
    outlines = project(np.insert(corners, 1, scene.floor, axis=-1))[..., :2]
    shown = (fades > 0) & np.isfinite(outlines).all(axis=(1, 2))
    colors = _tint(theme.muted, (np.where(tiles.sum(axis=1) % 2, 0.13, 0.04) * fades**2)[shown, None], theme)
    return PolyCollection(outlines[shown], facecolors=colors, linewidths=0, antialiaseds=False)  # a smaller file


def _trails(scene: Scene, view: View, project: Project, skeletons: list[Placed]) -> Iterator[Artist]:
    """Each pelvis's path on the floor, and a vertical line down from where the pelvis is now."""
    span, theme = round(TRAIL_SECONDS * scene.fps), view.theme
    for each in skeletons:
        track, color = each.track, _color(each.track, theme)
        if each.path is None:
            path = track.poses[:, track.skeleton.root]
            behind, ahead = path[max(0, view.frame - span) : view.frame + 1], path[view.frame : view.frame + span + 1]
            trails = [(ahead, 0.3, 1.5), (behind, 0.7, 2.0)]
        else:
            trails = [(each.path, 1.0, 3.0)]
        for path, strength, width in trails:
            x, y = project(_on_floor(scene, path)).T[:2]
            yield Line2D(x, y, color=_tint(color, strength, theme), lw=width)
        pelvis = each.pose[track.skeleton.root]
        x, y = project(np.stack([pelvis, _on_floor(scene, pelvis)])).T[:2]
        yield Line2D(x, y, color=_tint(color, 0.4, theme), lw=1)
        yield Circle((x[1], y[1]), 3.5, color=color, lw=0)


def _faint(scene: Scene, track: Track, points: np.ndarray, color: Any) -> Artist:
    """A shadow, or the last pose seen: thin bones, and no head."""
    bones = [shape for shape in skeleton_shapes(track, points, scene.reach) if not shape.is_ball]
    return skeleton_patches(bones, points, color, color, scale=0.7 * points[:, 3], rim=1.5)


def _margins(centres: np.ndarray, radii: np.ndarray, color: str) -> Artist:
    """Discs as one translucent patch, so that it is no darker where they overlap."""
    discs = [matplotlib.path.Path.circle((x, y), r) for (x, y), r in zip(centres, radii, strict=True) if r < FAR_OFF]
    union = matplotlib.path.Path.make_compound_path(*discs)
    return PathPatch(union, fc=to_rgba(color, 0.12), ec=to_rgba(color, 0.3), lw=1)


def _legend_places(scene: Scene, view: View) -> list[tuple[float, float, str]]:
    """Where each entry starts, and its label. The entries wrap like words, and stay put while the errors change."""
    places: list[tuple[float, float, str]] = []
    x, y = 12.0, 16.0
    for label, _, now, mean in legend_entries(scene, view):
        label = _shortened(" ".join(label.split()), 480, 12)
        width = _width(label, 12) + (83 + _width(mean, 10) if now else 21)
        if places and x + width > WIDTH:
            x, y = 12, y + 20
        places.append((x, y, label))
        x += width + 14
    return places


def _ticks(highest: float, locator: MaxNLocator) -> list[float]:
    return [value for value in locator.tick_values(0, highest) if 0 <= value <= highest]


def _color(track: Track, theme: Theme) -> str:
    return theme.body if track.truth else track.color


def _tint(color: str, strength: Any, theme: Theme) -> Any:
    """The colour mixed with the paper's, as RGB."""
    return strength * np.array(to_rgb(color)) + (1 - strength) * np.array(to_rgb(theme.paper))


def _text(x: float, y: float, text: str, color: str, size: float, **style: Any) -> Text:
    """One line, centred on y."""
    return Text(x, y, " ".join(text.splitlines()), color=color, va="center_baseline", size=size, **style)


@lru_cache(1024)
def _width(text: str, size: float, weight: str = "normal") -> float:
    font = FontProperties(size=size, weight=weight)
    return RendererAgg(1, 1, 72).get_text_width_height_descent(text, font, ismath=False)[0]


def _shortened(text: str, width: float, size: float, weight: str = "normal") -> str:
    """The text, with as much of its middle left out as it takes to fit."""
    shown, keep = text, min(len(text) // 2, 60)
    while keep and _width(shown, size, weight) > width:
        shown, keep = f"{text[:keep]}…{text[-keep:]}", keep - 1
    return shown
