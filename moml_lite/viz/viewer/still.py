"""The viewer drawn without a browser: the PNG that a notebook stores, and GIFs. It follows the scripts in static/."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from moml_lite.viz.scene.tracks import LAST_SEEN, MARGIN, Forecast, Scene
from moml_lite.viz.viewer.brush import Brush
from moml_lite.viz.viewer.still_stage import draw_panel, panels_of
from moml_lite.viz.viewer.still_timeline import draw_timeline
from moml_lite.viz.viewer.view import View

WIDTH = 720
GIF_FPS = 25
MAX_GIF_SECONDS = 60


def draw(scene: Scene, view: View, density: float = 1) -> Image.Image:
    scene, theme = scene.in_room() if view.room else scene, view.theme
    legend = _legend(scene, view, density)
    chart = 112 + 16 * bool(view.segments) + 22 * (view.marks is not None) if scene.timeline else 0
    brush = Brush(WIDTH, legend.height + scene.height + chart + 20 * bool(scene.note), density, theme)
    brush.paste(legend, 0, 0)
    panels = panels_of(scene, view)
    for i, panel in enumerate(panels):
        part = Brush(WIDTH / len(panels), scene.height, density, theme)
        draw_panel(part, scene, view, panel)
        brush.paste(part, i * part.width, legend.height)
    headline, detail = _status(scene, view)
    if view.side_by_side:
        brush.text(12, legend.height + scene.height - 14, f"{headline} {detail}", theme.ink, 12)
    else:
        brush.text(12, legend.height + 20, headline, theme.ink, 15, bold=True)
        brush.text(12, legend.height + 39, detail)
    for y in (legend.height, legend.height + scene.height - 1):
        brush.line([(0, y), (WIDTH, y)], theme.rule)
    if chart:
        strip = Brush(WIDTH, chart, density, theme)
        draw_timeline(strip, scene, view)
        brush.paste(strip, 0, legend.height + scene.height)
    brush.text(12, brush.height - 11, scene.note, size=10)
    return brush.image()


def write_gif(path: Path, scene: Scene, view: View, start: float | None, seconds: float, speed: float) -> None:
    duration = scene.frames / scene.fps
    if not (seconds > 0 and speed > 0 and min(seconds, duration) / speed <= MAX_GIF_SECONDS):
        raise ValueError(f"seconds and speed must be positive, and the GIF may play for at most {MAX_GIF_SECONDS} s.")
    if start is None:
        start = max(0, min(view.frame / scene.fps - seconds / 2, duration - seconds))
    if not 0 <= start < duration:
        raise ValueError(f"start is in seconds, and this motion lasts {duration:.2f} s, but got {start}.")
    count = max(1, round(min(seconds, duration - start) / speed * GIF_FPS))
    frames = ((start + np.arange(count) * speed / GIF_FPS) * scene.fps + 1e-6).astype(int)
    first, *rest = (
        draw(scene, replace(view, frame=frame)).quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        for frame in frames.tolist()
    )
    first.save(path, "GIF", save_all=True, append_images=rest, duration=1000 // GIF_FPS, loop=0, optimize=False)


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


def _legend(scene: Scene, view: View, density: float) -> Brush:
    places: list[tuple[float, float, str, float]] = []
    entries, ruler, x, y = legend_entries(scene, view), Brush(1, 1, density), 12.0, 16
    for label, _, now, mean in entries:
        label = ruler.fitted(" ".join(label.split()), 480, 12)
        named = 21 + ruler.measure(label, 12)
        width = named + (62 + ruler.measure(mean, 10) if now else 0)
        if places and x + width > WIDTH:
            x, y = 12, y + 20
        places.append((x, y, label, x + named))
        x += width + 14
    brush = Brush(WIDTH, y + 16, density, view.theme)
    for (_, color, now, mean), (x, row, label, after) in zip(entries, places, strict=True):
        brush.disc((x + 5, row), 5, color or view.theme.body)
        brush.text(x + 15, row, label, view.theme.ink, 12)
        brush.text(after + 57, row, now, view.theme.ink, 12, align="r", bold=True)
        brush.text(after + 62, row, mean, size=10)
    return brush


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
