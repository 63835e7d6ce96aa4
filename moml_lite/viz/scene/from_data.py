"""From Results, Motions or bare poses to a Scene."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from moml_lite.motion import Body, Motion, Skeleton
from moml_lite.motion.body import turn
from moml_lite.viz.inputs import is_result, labelled, labelled_poses, labelled_results, lost_if_infinite
from moml_lite.viz.palette import PALETTE, colors, meaning
from moml_lite.viz.scene import framing
from moml_lite.viz.scene.tracks import LAST_SEEN, MARGIN, Clip, Forecast, Scene, Track

ON_PELVIS = "Poses only: each prediction is drawn at the true pelvis and heading, so errors leave the path out."
IN_PLACE = "Poses only: the pelvis is held still and the hips face one way."
IN_ROOM = {
    "note": "Each prediction is where its model put it, so errors include the path. Lines follow the pelvis.",
    "pitch": 0.45,
    "zoom": 0.75,
    "trails": True,
}


def scene_of(data: Any, in_place: bool = False) -> Scene:
    """The scene for anything that `show` takes."""
    items = labelled(data)
    if all(isinstance(item, Motion) for item in items.values()):
        return _scene_of_motions(items, in_place)
    if any(is_result(item) for item in items.values()):
        return _scene_of_results(labelled_results(items), in_place)
    raise ValueError(
        f"Cannot show a {type(next(item for item in items.values() if not isinstance(item, Motion))).__name__}. "
        "Give a Result, a Motion, or a dict of either; for bare arrays use viz.poses."
    )


def scene_of_poses(data: Any, skeleton: Skeleton, fps: float) -> Scene:
    """The scene for poses and short clips, which share one space."""
    motions = labelled_poses(data, skeleton, fps)
    clips = _clips(motions, [motion.positions for motion in motions.values()])
    alt = f"3D skeletons: {', '.join(motions)}."
    return Scene(clips, [], framing.floor_of(clips[0].poses), reach_for_all(clips), alt, timeline=False, height=280)


def reach_for_all(clips: Sequence[Clip]) -> float:
    """What keeps every clip in view from the first one's focus. One that has flown apart may leave the picture."""
    focus = clips[0].focus
    first, *others = (framing.reach_of(clip.poses[: len(focus)], focus[: len(clip.poses)]) for clip in clips)
    return min(max([first, *others]), 1.3 * first)


def _clips(motions: Mapping[str, Motion], positions: list[np.ndarray]) -> list[Clip]:
    clips = []
    for (label, motion), poses, color in zip(motions.items(), positions, colors(motions), strict=True):
        if not np.isfinite(poses).any():
            raise ValueError(f"{label!r} has no tracked joint in any frame, so there is nothing to draw.")
        moved = np.linalg.norm(np.diff(poses, axis=0, prepend=np.nan), axis=-1)
        speed = np.ma.masked_invalid(moved).mean(axis=1).filled(np.nan) * motion.fps
        focus = framing.focus_of(poses, motion.skeleton, motion.fps)
        truth = color == PALETTE["truth"] or (len(motions) == 1 and meaning(label) is None)
        color = PALETTE["truth"] if truth else color
        clips.append(Clip(label, color, motion.skeleton, poses, float(motion.fps), focus, speed, truth=truth))
    _shorten_labels(clips)
    return clips


def _positions(motion: Motion, in_place: bool) -> np.ndarray:
    if isinstance(motion, Body):
        return motion.positions if in_place else motion.world
    if in_place:
        return motion.positions - motion.positions[:, [motion.skeleton.root]]
    return motion.positions


def _scene_of_motions(motions: Mapping[str, Motion], in_place: bool) -> Scene:
    clips = _clips(motions, [_positions(motion, in_place) for motion in motions.values()])
    for clip in clips:  # each stands on the one floor
        drop = [0, framing.floor_of(clip.poses), 0]
        clip.poses, clip.focus = clip.poses - drop, clip.focus - drop
    reach = max(framing.reach_of(clip.poses, clip.focus) for clip in clips)
    alt = f"3D skeletons on a floor, above a timeline of joint speed: {', '.join(motions)}."
    return Scene(clips, [], 0.0, reach, alt, lost=framing.lost_spans(clips[0].poses), sources=motions)


def _scene_of_results(results: Mapping[str, Any], in_place: bool) -> Scene:
    if taken := {"truth", LAST_SEEN, MARGIN} & set(results):
        raise ValueError(f"The viewer uses the label {taken.pop()!r} itself. Give that result another label.")
    body = next(iter(results.values())).motion
    in_place = in_place or body.path is None
    (truth,) = _clips({"truth": body}, [_positions(body, in_place)])
    forecasts = []
    for (label, result), color in zip(results.items(), result_colors(results), strict=True):
        if result.shift:
            raise ValueError(
                f"{label!r} is scored between frames, and the viewer shows whole frames. Chart it instead."
            )
        newest, latency = np.asarray(result.newest), np.asarray(result.latency)
        poses, errors = lost_if_infinite(result.predictions), np.asarray(result.errors)
        path, heading, room = np.zeros((*errors.shape, 3)), np.zeros(errors.shape), {}
        if not in_place:
            room = _in_room(result, poses)
            path, heading = body.path[result.target_frames], body.heading[result.target_frames]
            lost = ~np.isfinite(path.sum(axis=-1) + heading)  # there is no true pelvis to draw them at
            path[lost], heading[lost] = room["path"][lost], room["heading"][lost]
        schedule = int(result.past_frames), errors.shape[1], newest, latency
        forecasts.append(Forecast(label, color, body.skeleton, poses, *schedule, errors, path, heading, room=room))
    _shorten_labels(forecasts)
    alt = (
        f"A 3D skeleton of the true pose with the predictions of {', '.join(results)}, "
        "above a timeline of the error along the stream."
    )
    floor, reach = framing.floor_of(truth.poses), framing.reach_of(truth.poses, truth.focus)
    scene = Scene([truth], forecasts, floor, reach, alt, lost=framing.lost_spans(truth.poses), sources=results)
    scene.note, scene.room = (IN_PLACE, {}) if in_place else (ON_PELVIS, IN_ROOM)
    return scene


def result_colors(results: Mapping[str, Any]) -> list[str]:
    """Colours by label or, where a label says nothing of the method, by the model's name. Grey stays the truth's."""
    return colors(["truth", *(label if meaning(label) else result.name for label, result in results.items())])[1:]


def _in_room(result: Any, poses: np.ndarray) -> dict[str, Any]:
    """`Forecast.room`: the turn and shift that best carry each pose to its place in the room, and what is left over."""
    placed = lost_if_infinite(result.room_predictions)
    known = np.isfinite(poses + placed).all(axis=-1, keepdims=True)
    count = np.maximum(known.sum(axis=-2, keepdims=True), 1)
    ours, theirs = np.where(known, poses, 0), np.where(known, placed, 0)
    our_middle, their_middle = (points.sum(axis=-2, keepdims=True) / count for points in (ours, theirs))
    products = np.swapaxes(known * (ours - our_middle), -1, -2) @ theirs  # (S, T, 3, 3)
    heading = np.arctan2(products[..., 2, 0] - products[..., 0, 2], products[..., 0, 0] + products[..., 2, 2])
    path = their_middle - turn(our_middle, heading)
    offsets = placed - path - turn(poses, heading)
    rigid = ((np.abs(offsets) < 0.5) | np.isnan(poses)).all()
    return {
        "path": path[..., 0, :],
        "heading": heading,
        "offsets": None if rigid else offsets,
        "errors": np.asarray(result.room_errors),
        "margins": result.margins,
    }


def _shorten_labels(tracks: Sequence[Track]) -> None:
    """Where there is little space, labels that are paths go without the folders and the file name that they share."""
    paths = {track.label: parts for track in tracks if len(parts := re.split(r"[/\\]", track.label)) > 1}
    start = len(os.path.commonprefix(list(paths.values())))  # noqa: RUF071 (of lists)
    end = len(os.path.commonprefix([parts[::-1] for parts in paths.values()]))  # noqa: RUF071
    for track in tracks:
        parts = paths.get(track.label, [])
        track.short_label = "/".join(parts[start : len(parts) - end]) or track.label
