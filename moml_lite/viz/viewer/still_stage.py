"""The 3D panels of a still, as stage.js draws them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from moml_lite.viz.scene.skeleton_shapes import skeleton_shapes
from moml_lite.viz.scene.tracks import LAST_SEEN, MARGIN, TRAIL_SECONDS, Clip, Scene, Track
from moml_lite.viz.viewer.brush import Brush
from moml_lite.viz.viewer.view import View

Project = Callable[[np.ndarray], np.ndarray]  # from (..., 3) mm to (..., 4): x, y, depth, and pixels per mm


@dataclass
class Figure:
    """A (joints, 3) pose; for a prediction also its pelvis's (steps + 1, 3) path, and any (joints,) margins."""

    track: Track
    pose: np.ndarray
    path: np.ndarray | None = None
    margins: np.ndarray | None = None


@dataclass
class Panel:
    """Where the camera looks, the skeletons, the last pose seen, whose panel it is, and whether the truth is lost."""

    focus: np.ndarray
    figures: list[Figure] = field(default_factory=list)
    seen: np.ndarray | None = None
    title: Track | None = None
    lost: bool = False


def panels_of(scene: Scene, view: View) -> list[Panel]:
    def panel(clips: list[Clip], title: Track | None = None) -> Panel:
        frames = [scene.clip_frame(clip, view.frame) for clip in clips]
        figures = [Figure(clip, clip.poses[frame]) for clip, frame in zip(clips, frames, strict=True)]
        shown = [figure for figure in figures if figure.track.label not in view.hidden]
        lost = any(np.isnan(figure.pose).all() for figure in (figures if scene.forecasts else shown))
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
            made.figures.append(Figure(forecast, poses[horizon - 1], path, margins))
            if made.seen is None and LAST_SEEN not in view.hidden:
                made.seen = seen
    return panels


def draw_panel(brush: Brush, scene: Scene, view: View, panel: Panel) -> None:
    project, muted = _projector(brush, scene, view, panel.focus), view.theme.muted
    _draw_floor(brush, scene, project, panel.focus)
    if scene.trails:
        _draw_trails(brush, scene, view, project, panel.figures)
    for figure in [] if scene.trails else panel.figures[:1]:
        _draw_skeleton(
            brush, scene, figure.track, project(_on_floor(scene, figure.pose)), faint=brush.tint(muted, 0.26)
        )
    if panel.seen is not None:
        _draw_skeleton(brush, scene, scene.clips[0], project(panel.seen), faint=brush.tint(muted, 0.3))
    projected = [(figure, project(figure.pose)) for figure in panel.figures]
    for figure, points in projected:
        if figure.margins is not None:
            brush.bubbles(points[:, :2], figure.margins * points[:, 3], figure.track.color)
    for figure, points in projected:
        _draw_skeleton(brush, scene, figure.track, points, alone=len(projected) == 1)
    for figure, points in projected[:1]:
        skeleton = figure.track.skeleton
        for joint in figure.track.lettered:
            x, y = points[joint, :2]
            beside = x + (-14 if x < points[skeleton.root, 0] else 14)
            brush.text(beside, y, skeleton.sides[joint][0].upper(), align="m", size=10, bold=True)
    if panel.title:
        brush.disc((16, 16), 4, brush.color_of(panel.title))
        brush.text(
            26, 16, brush.fitted(panel.title.short_label, brush.width - 32, bold=True), view.theme.ink, bold=True
        )
    if panel.lost:
        x, y, align = (12, 34, "l") if panel.title else (brush.width - 14, 20, "r")
        brush.text(x, y, "tracking lost", align=align)


def _projector(brush: Brush, scene: Scene, view: View, focus: np.ndarray) -> Project:
    yaw, pitch, zoom = scene.yaw + view.camera[0], scene.pitch + view.camera[1], scene.zoom * view.camera[2]
    scale, distance = zoom * min(0.44 * brush.height, 0.62 * brush.width) / scene.reach, 6 * scene.reach

    def project(points: np.ndarray) -> np.ndarray:
        x, y, z = np.moveaxis(points - focus, -1, 0)
        right, toward = x * np.cos(yaw) - z * np.sin(yaw), x * np.sin(yaw) + z * np.cos(yaw)
        up, depth = y * np.cos(pitch) - toward * np.sin(pitch), y * np.sin(pitch) + toward * np.cos(pitch)
        size = scale * distance / np.where(depth < 0.9 * distance, distance - depth, np.nan)
        return np.stack([brush.width / 2 + size * right, 0.48 * brush.height - size * up, depth, size], axis=-1)

    return project


def _on_floor(scene: Scene, points: np.ndarray) -> np.ndarray:
    return points * [1, 0, 1] + [0, scene.floor, 0]


def _draw_floor(brush: Brush, scene: Scene, project: Project, focus: np.ndarray) -> None:
    radius = 3 * scene.reach
    count = int(np.ceil(radius / scene.tile))
    tiles = np.mgrid[-count : count + 1, -count : count + 1].reshape(2, -1).T + np.floor(focus[::2] / scene.tile)
    corners = (tiles[:, None] + [(0, 0), (1, 0), (1, 1), (0, 1)]) * scene.tile
    fades = 1 - (np.linalg.norm(corners.mean(axis=1) - focus[::2], axis=-1) / radius) ** 2
    for tile, points, fade in zip(tiles, project(np.insert(corners, 1, scene.floor, axis=-1)), fades, strict=True):
        if fade > 0:
            brush.polygon(points[:, :2], brush.tint(brush.theme.muted, (0.13 if tile.sum() % 2 else 0.04) * fade**2))


def _draw_trails(brush: Brush, scene: Scene, view: View, project: Project, figures: list[Figure]) -> None:
    """Each pelvis's path on the floor, and a plumb line from where it is now."""
    span = round(TRAIL_SECONDS * scene.fps)
    for figure in figures:
        track, color = figure.track, brush.color_of(figure.track)
        if figure.path is None:
            path = track.poses[:, track.skeleton.root]
            behind, ahead = path[max(0, view.frame - span) : view.frame + 1], path[view.frame : view.frame + span + 1]
            trails = [(ahead, brush.tint(color, 0.3), 1.5), (behind, brush.tint(color, 0.7), 2.0)]
        else:
            trails = [(figure.path, color, 3.0)]
        for path, shade, width in trails:
            points = project(_on_floor(scene, path))[:, :2]
            for run in np.ma.clump_unmasked(np.ma.masked_invalid(points.sum(axis=1))):
                brush.line(points[run], shade, width)
        pelvis = figure.pose[track.skeleton.root]
        above, below = project(np.stack([pelvis, _on_floor(scene, pelvis)]))[:, :2]
        brush.line([above, below], brush.tint(color, 0.4))
        brush.disc(below, 3.5, color)


def _draw_skeleton(
    brush: Brush, scene: Scene, track: Track, points: np.ndarray, *, alone: bool = False, faint: str = ""
) -> None:
    """A shadow, or the last pose seen, is only thin bones, in the colour `faint`."""
    color = faint or brush.color_of(track)
    for shape in skeleton_shapes(track, points, scene.reach, alone=alone):
        if faint and shape.is_ball:
            continue
        start, end = points[shape.start], points[shape.end]
        width = max(1.5, shape.width * end[3] * (0.7 if faint else 1))
        brush.limb(start[:2], end[:2], color, width)
        if shape.hollow and not faint:
            brush.limb(start[:2], end[:2], brush.tint(color, 0.2), width - min(3, width / 2))
