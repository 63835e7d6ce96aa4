"""What a viewer draws: skeletons that are already placed in space, and where the floor and the camera are.

`scene_of` makes a Scene from Results or Motions, and `scene_of_poses` from bare poses. The browser's canvas and the
stills both draw from it. Any joint may be NaN.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from moml_lite.motion import Body, Motion, Skeleton
from moml_lite.motion.body import turn
from moml_lite.motion.skeleton import side_and_part
from moml_lite.viz.inputs import is_result, labelled, labelled_poses, labelled_results, lost_if_infinite
from moml_lite.viz.palette import PALETTE, colors, meaning

LAST_SEEN, MARGIN = "last pose seen", "90% margin"  # what can be hidden besides the tracks
TRAIL_SECONDS = 3  # of the true path, before and after the frame on show
ON_PELVIS = "Poses only: each prediction is drawn at the true pelvis and heading, so errors leave the path out."
IN_PLACE = "Poses only: the pelvis is held still and the hips face one way."
CENTRED = "Poses only: this take is centred on the hips, so it has no path and no room view."
IN_ROOM = {
    "note": "Each prediction is where its model put it, so errors include the path. Lines follow the pelvis.",
    "pitch": 0.45,
    "zoom": 0.75,
    "trails": True,
}


@dataclass
class Track:
    """One skeleton in one colour. `poses` is (..., joints, 3) in mm."""

    label: str
    color: str
    skeleton: Skeleton
    poses: np.ndarray
    truth: bool = field(default=False, kw_only=True)
    short_label: str = field(default="", kw_only=True)

    @property
    def head(self) -> int:
        """The joint that is drawn as a head, or -1."""
        parts = [side_and_part(name)[1] for name in self.skeleton.names]
        return next((joint for joint, part in enumerate(parts) if part[-1:] == ("head",)), -1)

    @property
    def lettered(self) -> list[int]:
        """The joints marked L and R: a hand on each side, or failing that the side's last joint."""
        names, sides = self.skeleton.names, self.skeleton.sides
        chosen = []
        for side in ("left", "right"):
            joints = [joint for joint in range(len(names)) if sides[joint] == side]
            hands = [joint for joint in joints if {"wrist", "hand"} & set(side_and_part(names[joint])[1])]
            chosen += hands[:1] or joints[-1:]
        return chosen

    def girths(self, reach: float) -> np.ndarray:
        """Each bone's thickness relative to a limb's: short bones, such as fingers, are thinner."""
        poses = self.poses.reshape(-1, len(self.skeleton), 3)
        poses = poses[:: max(1, len(poses) // 50)]
        parents, children = np.array(self.skeleton.bones, dtype=int).reshape(-1, 2).T
        lengths = np.nan_to_num(np.linalg.norm(poses[:, parents] - poses[:, children], axis=-1)).max(axis=0)
        return np.clip(lengths / (0.12 * reach), 0.3, 1)

    def message(self, reach: float) -> dict[str, Any]:
        """The track as scene.js reads it. Each array has one row for each pose, or else one column."""
        count = self.poses[..., 0, 0].size

        def rows(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: rows(item) for name, item in value.items()}
            return value.reshape(min(count, value.size), -1) if isinstance(value, np.ndarray) else value

        return {item.name: rows(getattr(self, item.name)) for item in fields(self) if item.name != "skeleton"} | {
            "root": self.skeleton.root,
            "length": len(self.poses),
            "names": list(self.skeleton.names),
            "bones": [list(bone) for bone in self.skeleton.bones],
            "sides": list(self.skeleton.sides),
            "head": self.head,
            "lettered": self.lettered,
            "girths": self.girths(reach).round(2).tolist(),
        }


@dataclass
class Clip(Track):
    """A motion: `poses` (frames, joints, 3), the point that the camera looks at (frames, 3), and speed (frames,)."""

    fps: float
    focus: np.ndarray
    speed: np.ndarray


@dataclass
class Forecast(Track):
    """One method's predictions: `poses` (S, steps, joints, 3) as they are scored, `newest` and `latency` (S,).

    A pose is drawn turned by `heading` (S, steps), moved to `path` (S, steps, 3), and then moved by any `offsets`
    (S, steps, joints, 3). `errors` are (S, steps) and `margins` (S, steps, joints). `room` holds the values that
    these five take in the room view. So both views share one copy of the poses, which is most of a page.
    """

    past: int
    steps: int
    newest: np.ndarray
    latency: np.ndarray
    errors: np.ndarray
    path: np.ndarray
    heading: np.ndarray
    offsets: np.ndarray | None = None
    margins: np.ndarray | None = None
    room: dict[str, Any] = field(default_factory=dict)

    def placed(self, index: Any = ...) -> np.ndarray:
        """The (..., joints, 3) poses at an index into (S, steps), where they are drawn."""
        poses = turn(self.poses[index], self.heading[index]) + self.path[index][..., None, :]
        return poses if self.offsets is None else poses + self.offsets[index]

    def mean_error(self, horizon: int) -> float:
        """As a Result counts it: lost truth is left out, and a failed prediction is infinitely wrong."""
        errors = self.errors[:, horizon - 1]
        scored = errors[~np.isnan(errors)]
        return float(scored.mean()) if len(scored) else np.nan

    def frames(self, horizon: int) -> np.ndarray:
        """The (S,) frames that are predicted at a horizon."""
        return self.newest + self.latency + horizon

    def locate(self, frame: int, horizon: int) -> tuple[int, int, bool]:
        """The sub-task nearest to predicting `frame` at `horizon`, its horizon there, and whether it covers `frame`."""
        ahead = frame - self.frames(0)
        within = np.clip(ahead, 1, self.steps)
        task = int(np.argmin(1e6 * np.abs(ahead - within) + np.abs(ahead - horizon)))
        return task, int(within[task]), bool(ahead[task] == within[task])


@dataclass
class Scene:
    """Clips and forecasts on one clock, which is the first clip's. `reach` is half the height in view, in mm.

    `room` holds the values that change in the room view, if there is one. `sources` is what the scene was made from.
    """

    clips: list[Clip]
    forecasts: list[Forecast]
    floor: float
    reach: float
    alt: str
    yaw: float = 0.0
    pitch: float = 0.25
    zoom: float = 1.0
    caption: str = ""
    note: str = ""
    timeline: bool = True
    height: int = 320
    lost: list[list[int]] = field(default_factory=list)
    trails: bool = False
    room: dict[str, Any] = field(default_factory=dict)
    sources: Mapping[str, Any] = field(default_factory=dict)

    def in_room(self) -> Self:
        return replace(self, forecasts=[replace(track, **track.room) for track in self.forecasts], **self.room)

    @property
    def fps(self) -> float:
        return self.clips[0].fps

    @property
    def frames(self) -> int:
        return max(int(np.ceil(len(clip.poses) * self.fps / clip.fps - 1e-6)) for clip in self.clips)

    @property
    def steps(self) -> int:
        """The horizons of the first forecast, which a viewer's `horizon` counts; 0 with no forecast."""
        return self.forecasts[0].steps if self.forecasts else 0

    @property
    def common_steps(self) -> int:
        """The longest horizon that every forecast has, which the timeline plots."""
        return min((forecast.steps for forecast in self.forecasts), default=0)

    @property
    def tile(self) -> float:
        """The side of a floor tile in mm: half a metre for anything of human size."""
        return 500.0 if 600 <= self.reach <= 2000 else self.reach / 2

    def clip_frame(self, clip: Clip, frame: int) -> int:
        return min(len(clip.poses) - 1, int(frame * clip.fps / self.fps + 1e-6))

    def message(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self) if item.name != "sources"} | {
            "clips": [clip.message(self.reach) for clip in self.clips],
            "forecasts": [forecast.message(self.reach) for forecast in self.forecasts],
            "fps": self.fps,
            "frames": self.frames,
            "tile": self.tile,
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
    return Scene(clips, [], floor_of(clips[0].poses), reach_for_all(clips), alt, timeline=False, height=280)


def reach_for_all(clips: Sequence[Clip]) -> float:
    """What keeps every clip in view from the first one's focus. One that has flown apart may leave the picture."""
    focus = clips[0].focus
    first, *others = (reach_of(clip.poses[: len(focus)], focus[: len(clip.poses)]) for clip in clips)
    return min(max([first, *others]), 1.3 * first)


def _clips(motions: Mapping[str, Motion], positions: list[np.ndarray]) -> list[Clip]:
    clips = []
    for (label, motion), poses, color in zip(motions.items(), positions, colors(motions), strict=True):
        if not np.isfinite(poses).any():
            raise ValueError(f"{label!r} has no tracked joint in any frame, so there is nothing to draw.")
        moved = np.linalg.norm(np.diff(poses, axis=0, prepend=np.nan), axis=-1)
        speed = np.ma.masked_invalid(moved).mean(axis=1).filled(np.nan) * motion.fps
        focus = focus_of(poses, motion.skeleton, motion.fps)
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
        drop = [0, floor_of(clip.poses), 0]
        clip.poses, clip.focus = clip.poses - drop, clip.focus - drop
    reach = max(reach_of(clip.poses, clip.focus) for clip in clips)
    alt = f"3D skeletons on a floor, above a timeline of joint speed: {', '.join(motions)}."
    return Scene(clips, [], 0.0, reach, alt, lost=lost_spans(clips[0].poses), sources=motions)


def _scene_of_results(results: Mapping[str, Any], in_place: bool) -> Scene:
    if taken := {"truth", LAST_SEEN, MARGIN} & set(results):
        raise ValueError(f"The viewer uses the label {taken.pop()!r} itself. Give that result another label.")
    body = next(iter(results.values())).motion
    in_place, has_path = in_place or body.path is None, body.has_path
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
        forecasts.append(Forecast(label, color, body.skeleton, poses, *schedule, errors, path, heading))
        forecasts[-1].room = room if has_path else {}
    _shorten_labels(forecasts)
    alt = (
        f"A 3D skeleton of the true pose with the predictions of {', '.join(results)}, "
        "above a timeline of the error along the stream."
    )
    floor, reach = floor_of(truth.poses), reach_of(truth.poses, truth.focus)
    scene = Scene([truth], forecasts, floor, reach, alt, lost=lost_spans(truth.poses), sources=results)
    if in_place or not has_path:
        scene.note = IN_PLACE if in_place else CENTRED
    else:
        scene.note, scene.room = ON_PELVIS, IN_ROOM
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


def _interpolated(values: np.ndarray) -> np.ndarray:
    """A (frames,) series with its NaNs filled by linear interpolation."""
    known = np.flatnonzero(np.isfinite(values))
    return np.interp(np.arange(len(values)), known, values[known]) if len(known) else np.zeros(len(values))


def _smoothed(values: np.ndarray, frames: float) -> np.ndarray:
    """A (frames,) series with its gaps filled, averaged twice over `frames` either side."""
    values, half = _interpolated(values), int(min(frames, len(values)))
    for _ in range(2):
        total = np.cumsum(np.concatenate([[0.0], np.pad(values, half, mode="edge")]))
        values = (total[2 * half + 1 :] - total[: -2 * half - 1]) / (2 * half + 1)
    return values


def _heights(poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _interpolated(np.fmin.reduce(poses[..., 1], axis=1)), _interpolated(np.fmax.reduce(poses[..., 1], axis=1))


def floor_of(poses: np.ndarray) -> float:
    """The height that the lowest joint of (frames, joints, 3) poses keeps coming down to."""
    return float(np.percentile(_heights(poses)[0], 5))


def focus_of(poses: np.ndarray, skeleton: Skeleton, fps: float) -> np.ndarray:
    """(frames, 3): the camera follows travel closely and height slowly, so a jump rises and a climb stays in view."""
    root = poses[:, skeleton.root]
    middle = (np.fmin.reduce(poses, axis=1) + np.fmax.reduce(poses, axis=1)) / 2
    x, _, z = np.where(np.isfinite(root), root, middle).T
    return np.stack([_smoothed(x, 0.4 * fps), _smoothed(middle[:, 1], 2 * fps), _smoothed(z, 0.4 * fps)], axis=-1)


def reach_of(poses: np.ndarray, focus: np.ndarray) -> float:
    """Half the height that must be in view around the focus, in mm."""
    low, high = _heights(poses)
    upright = np.maximum(high - focus[:, 1], focus[:, 1] - low)
    across = _interpolated(np.fmax.reduce(np.linalg.norm((poses - focus[:, None])[..., ::2], axis=-1), axis=1))
    return float(max(np.percentile(upright, 99.5), 1.12 * np.median(upright), 0.8 * np.median(across))) or 1000.0


def yaw_of(pose: np.ndarray, skeleton: Skeleton) -> float:
    """A three-quarter view from the front of one (joints, 3) pose, in radians about Y."""
    sides, tracked = np.array(skeleton.sides), np.isfinite(pose).all(axis=1)
    left, right = pose[tracked & (sides == "left")], pose[tracked & (sides == "right")]
    x, _, z = left.mean(axis=0) - right.mean(axis=0) if len(left) and len(right) else (1.0, 0.0, 0.0)
    return float(np.arctan2(-z, x)) - 0.85


def lost_spans(poses: np.ndarray) -> list[list[int]]:
    """[start, stop) of each run of frames with no tracked joint."""
    lost = np.isnan(poses).all(axis=(1, 2))
    return np.flatnonzero(np.diff(lost, prepend=False, append=False)).reshape(-1, 2).tolist()
