"""What a viewer draws: skeletons already placed in space, and how to frame them. The canvas and the stills share it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from moml_lite.motion import Skeleton
from moml_lite.motion.body import turn
from moml_lite.motion.skeleton import side_and_part

LAST_SEEN, MARGIN = "last pose seen", "90% margin"  # what can be hidden besides the tracks
TRAIL_SECONDS = 3  # of the true path, before and after the frame on show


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
