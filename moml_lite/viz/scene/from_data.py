"""From Results, Motions or bare poses to a Scene."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from moml_lite.motion import Body, Motion, Skeleton
from moml_lite.motion.body import turn
from moml_lite.viz.inputs import is_result, labelled, labelled_poses, labelled_results
from moml_lite.viz.palette import PALETTE, colors, meaning
from moml_lite.viz.scene import framing
from moml_lite.viz.scene.tracks import Clip, Forecast, Scene

NOTES = {
    None: "Models predict the pose, not where it goes: each prediction is drawn at the true pelvis and heading.",
    True: "Models do not predict the pelvis's path: it is carried on at its last velocity. Errors leave the path out.",
    False: "Shown as a model sees it: the pelvis is held still and the hips face one way.",
}


def scene_of(data: Any, world: bool | None = None) -> Scene:
    """The scene for anything that `show` takes."""
    if world not in NOTES:
        raise ValueError(f"world must be None, True or False, not {world!r}.")
    items = labelled(data)
    if all(isinstance(item, Motion) for item in items.values()):
        return _scene_of_motions(items, world)
    if any(is_result(item) for item in items.values()):
        return _scene_of_results(labelled_results(items), world)
    raise ValueError(
        f"Cannot show a {type(next(item for item in items.values() if not isinstance(item, Motion))).__name__}. "
        "Give a Result, a Motion, or a dict of either; for bare arrays use viz.poses."
    )


def scene_of_poses(data: Any, skeleton: Skeleton, fps: float) -> Scene:
    """The scene for poses and short clips, which share one space."""
    motions = labelled_poses(data, skeleton, fps)
    clips = _clips(motions, [motion.positions for motion in motions.values()])
    alt = f"3D skeletons: {', '.join(motions)}."
    reach = framing.reach_of(clips[0].poses, clips[0].focus)
    return Scene(clips, [], framing.floor_of(clips[0].poses), reach, alt, timeline=False, height=280)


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
    return clips


def _positions(motion: Motion, world: bool | None) -> np.ndarray:
    if isinstance(motion, Body):
        return motion.positions if world is False else motion.world
    if world is False:
        return motion.positions - motion.positions[:, [motion.skeleton.root]]
    return motion.positions


def _scene_of_motions(motions: Mapping[str, Motion], world: bool | None) -> Scene:
    clips = _clips(motions, [_positions(motion, world) for motion in motions.values()])
    for clip in clips:  # each stands on the one floor
        drop = [0, framing.floor_of(clip.poses), 0]
        clip.poses, clip.focus = clip.poses - drop, clip.focus - drop
    reach = max(framing.reach_of(clip.poses, clip.focus) for clip in clips)
    alt = f"3D skeletons on a floor, above a timeline of joint speed: {', '.join(motions)}."
    return Scene(clips, [], 0.0, reach, alt, lost=framing.lost_spans(clips[0].poses))


def _scene_of_results(results: Mapping[str, Any], world: bool | None) -> Scene:
    if taken := {"truth", "last pose seen"} & set(results):
        raise ValueError(f"The viewer uses the label {taken.pop()!r} itself. Give that result another label.")
    body = next(iter(results.values())).motion
    world = False if body.path is None else world
    (truth,) = _clips({"truth": body}, [_positions(body, world)])
    forecasts = []
    for (label, result), color in zip(results.items(), result_colors(results), strict=True):
        if result.shift:
            raise ValueError(
                f"{label!r} is scored between frames, and the viewer shows whole frames. Chart it instead."
            )
        newest, latency = np.asarray(result.newest), np.asarray(result.latency)
        poses, errors = _placed(result, world), np.asarray(result.errors)
        past, steps = int(result.past_frames), errors.shape[1]
        forecasts.append(Forecast(label, color, body.skeleton, poses, past, steps, newest, latency, errors))
    alt = (
        f"A 3D skeleton of the true pose with the predictions of {', '.join(results)}, "
        "above a timeline of the error along the stream."
    )
    floor, reach = framing.floor_of(truth.poses), framing.reach_of(truth.poses, truth.focus)
    return Scene([truth], forecasts, floor, reach, alt, note=NOTES[world], lost=framing.lost_spans(truth.poses))


def result_colors(results: Mapping[str, Any]) -> list[str]:
    """Colours by label or, where a label says nothing of the method, by the model's name. Grey stays the truth's."""
    return colors(["truth", *(label if meaning(label) else result.name for label, result in results.items())])[1:]


def _placed(result: Any, world: bool | None) -> np.ndarray:
    """(S, T, joints, 3) predictions in the space that the truth is drawn in."""
    body, frames, newest = result.motion, result.target_frames, result.newest[:, None]
    if world is False:
        return result.predictions
    carried = body.to_world(result.predictions, newest, frames - newest)
    if world:
        return carried
    on_true_path = turn(result.predictions, body.heading[frames]) + body.path[frames][..., None, :]
    return np.where(np.isfinite(on_true_path), on_true_path, carried)  # where tracking is lost there is no true path
