"""Charts of Results and poses."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from moml_lite.motion import BODY, Skeleton
from moml_lite.motion.body import turn
from moml_lite.viz.charts.chart import Chart, lines
from moml_lite.viz.inputs import labelled_results, segment_rows
from moml_lite.viz.scene.from_data import result_colors, scene_of_poses
from moml_lite.viz.scene.skeleton_shapes import skeleton_shapes


def stream_errors(results: dict[str, Any], ms: float | None, smooth: int = 1) -> tuple[float, dict, dict]:
    """The horizon in ms (by default the longest in common), and by label the seconds and errors of each sub-task."""
    ms = min(result.horizons_ms[-1] for result in results.values()) if ms is None else ms
    if smooth < 1:
        raise ValueError(f"smooth is a number of sub-tasks, at least 1, but got {smooth}.")
    seconds, errors = {}, {}
    for label, result in results.items():
        (steps,) = np.nonzero(np.abs(result.horizons_ms - ms) < 0.51)
        if not len(steps):
            known = ", ".join(f"{horizon:.0f}" for horizon in result.horizons_ms)
            raise ValueError(f"{label!r} has no error at {ms:g} ms. Its horizons are {known} ms.")
        raw, window = result.errors[:, steps[0]], np.ones(smooth)
        total, count = (np.convolve(part, window)[: len(raw)] for part in (np.nan_to_num(raw), np.isfinite(raw)))
        seconds[label] = (result.target_frames[:, steps[0]] - result.shift) / result.motion.fps
        errors[label] = np.where(np.isfinite(raw), total / np.maximum(count, 1), np.nan)
    return ms, seconds, errors


def error_along_stream(
    results: Any, ms: float | None = None, *, smooth: int = 1, segments: Iterable[Any] | None = None, **options: Any
) -> Chart:
    """Each sub-task's error at one horizon against time; with `smooth`, the mean of that many up to each one.

    `segments` are (start, stop, label) in frames. Other options go to `lines`.
    """
    results = labelled_results(results)
    ms, seconds, errors = stream_errors(results, ms, smooth)
    motion = next(iter(results.values())).motion
    rows = segment_rows(getattr(motion, "segments", ()) if segments is None else segments)
    defaults: dict[str, Any] = {
        "xlabel": "time (s)",
        "ylabel": f"error at {ms:.0f} ms (mm)" + (f",\nmean of last {smooth} sub-tasks" if smooth > 1 else ""),
        "alt": f"Line chart of the error at {ms:.0f} ms along the stream for {', '.join(results)}.",
        "segments": [(start / motion.fps, stop / motion.fps, label) for start, stop, label in rows],
        "ylim": None if options.get("logy") else (0, None),
        "palette": result_colors(results),
    }
    return lines(errors, seconds, **defaults | options)


def error_by_horizon(results: Any, **options: Any) -> Chart:
    """The mean error at each horizon. Options go to `lines`."""
    results = labelled_results(results, same_motion=False)
    errors = {label: [result.mpjpe(ms) for ms in result.horizons_ms] for label, result in results.items()}
    defaults: dict[str, Any] = {
        "xlabel": "horizon (ms)",
        "ylabel": "mean error (mm)",
        "ylim": None if options.get("logy") else (0, None),
        "palette": result_colors(results),
    }
    return lines(errors, {label: result.horizons_ms for label, result in results.items()}, **defaults | options)


def pose_strip(
    clips: Any,
    *,
    skeleton: Skeleton = BODY,
    fps: float = 25,
    frames: Sequence[int] | None = None,
    first_ms: float = 0,
    title: str = "",
    alt: str = "",
) -> Chart:
    """Poses from left to right in time, with the clips of {label: (frames, joints, 3) or Motion} overlaid.

    `frames` picks the poses (by default up to six, ending on the last); `first_ms` is the time written under frame 0.
    """
    scene = scene_of_poses(clips, skeleton, fps)
    frames = range(scene.frames - 1, -1, -scene.frames // 6)[::-1] if frames is None else frames
    if not len(frames) or not all(0 <= frame < scene.frames for frame in frames):
        raise ValueError(f"frames must name at least one frame, from 0 to {scene.frames - 1}.")
    labels = [clip.label for clip in scene.clips]
    alt = alt or f"A row of skeletons in order of time: {', '.join(labels)}. Right limbs are paler."
    chart = Chart(alt, xlabel="time (ms)", title=title, size=(7.2, 2.0 if len(frames) > 6 else 2.7))
    spacing, first, handles = 1.1 * scene.reach, scene.clips[0], []
    for clip in scene.clips:
        for column, frame in enumerate(frames):
            if frame * clip.fps / scene.fps >= len(clip.poses):
                continue
            centre = first.focus[scene.clip_frame(first, frame)] * [1, 0, 1]
            points = turn(clip.poses[scene.clip_frame(clip, frame)] - centre, np.array(0.85))
            points[:, 0] += column * spacing
            for shape in skeleton_shapes(clip, points, scene.reach):
                (x0, y0, _), (x1, y1, _) = points[[shape.start, shape.end]]
                if shape.is_ball:
                    chart.axes.add_patch(Circle((x0, y0), shape.width / 2, color=clip.color, lw=0))
                else:
                    style: dict[str, Any] = {"lw": 46 * shape.width / scene.reach, "alpha": 0.5 if shape.hollow else 1}
                    chart.axes.add_line(Line2D((x0, x1), (y0, y1), color=clip.color, solid_capstyle="round", **style))
        handles += chart.axes.plot([], [], color=clip.color, lw=2)
    chart.axes.set_xticks(spacing * np.arange(len(frames)), [f"{first_ms + 1000 * i / scene.fps:.0f}" for i in frames])
    chart.axes.set_yticks([])
    chart.axes.set_aspect("equal", adjustable="datalim")
    chart.axes.margins(0.02, 0.04)
    if len(labels) > 1:
        chart.legend(handles, labels)
    return chart
