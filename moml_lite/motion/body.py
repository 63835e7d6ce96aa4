"""A motion ready for a model: centred on its root and facing one way, with the way back to the floor.

`centre_and_face` takes the path and the heading out of the poses, and `Body` keeps all three. A model that predicts
only the pose around the pelvis needs a path to be put back on: `velocity` and `travelled` extrapolate one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from moml_lite.motion.file_coordinates import Report
from moml_lite.motion.lost_joints import Carrier, is_lost, place_weights
from moml_lite.motion.motion import Motion
from moml_lite.motion.saving import Description

Array: TypeAlias = Any

_STEEP, _UPRIGHT = 0.81, 0.96  # a line's heading fades out between these squared sines of its slope: 64 and 78 degrees
_CENTRED_MM = 10.0  # MediaPipe's hips are a few mm from the origin, and a real person sways farther
_STEP_MM = 400.0
# For extrapolating the path. These were chosen on the validation split of cmu-stream.
HISTORY = 25  # frames from which the jitter is measured
COAST_SECONDS = 0.2  # a person who is lost moves on for this long, and is then at rest
_FRAMES_PER_ROOT_MM = 0.7
_DOUBT = 24.0  # a squared speed below this many times its own variance is taken for jitter
_MEDIAN_THIRD_DIFFERENCE = 0.6745 * 20**0.5  # in size, of white noise with sigma = 1


# The four functions that follow serve NumPy's arrays and, with `xp=torch`, the room models' tensors.


def turn(poses: Array, angle: Array, xp: Any = np) -> Array:
    """Rotate (..., joints, 3) about Y by (...) radians, anticlockwise seen from above."""
    cos, sin = xp.cos(angle)[..., None], xp.sin(angle)[..., None]
    x, y, z = poses[..., 0], poses[..., 1], poses[..., 2]
    new_x = cos * x + sin * z
    return xp.stack([new_x, xp.broadcast_to(y, new_x.shape), cos * z - sin * x], -1)


def heading_of(across: Array, xp: Any = np) -> Array:
    """The turn about Y from +x to a line from the body's right side to its left: (..., 3) -> (...) radians."""
    return xp.arctan2(-across[..., 2], across[..., 0])


def held_share(across: Array) -> Array:
    """How much of the frame before such a line should keep: (..., 3) -> (..., 1).

    When someone lies on one side the line stands upright, and its own heading is only the tracker's noise.
    """
    squares = across * across
    steepness = squares[..., 1:2] / (squares.sum(-1)[..., None] + 1e-12)
    return ((steepness - _STEEP) / (_UPRIGHT - _STEEP)).clip(0, 1)


def steadied(across: Array, xp: Any = np) -> Array:
    """Such lines along a stream, (..., frames, 3) -> the same:  v_t = k_t v_(t-1) + (1 - k_t) across_t.

    k is their `held_share`. The first frame is taken as it is, and no frame depends on a later one.
    """
    keep = held_share(across[..., 1:, :])
    lines, span = xp.concatenate([across[..., :1, :], (1 - keep) * across[..., 1:, :]], -2), 1
    while span < lines.shape[-2]:  # each round doubles the number of frames that every sum reaches back
        lines = xp.concatenate([lines[..., :span, :], lines[..., span:, :] + keep * lines[..., :-span, :]], -2)
        keep, span = keep[..., span:, :] * keep[..., :-span, :], 2 * span
    return lines


def centre_and_face(
    positions: np.ndarray, root: int = 0, hips: tuple[int, int] | None = (1, 5), *, steady: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Subtract the root, and turn about Y until left hip minus right hip points along +x. The defaults suit BODY.

    (frames, joints, 3) -> poses (frames, joints, 3), path (frames, 3) and heading (frames,) in radians, such that
    positions = turn(poses, heading) + path. The body then faces +z. With `hips=None` nothing is turned.
    A root or hip that is lost is carried along with the other joints from where it was last seen, so only it is NaN.
    With `steady`, someone who lies on one side keeps the heading that they had: see `steadied`.

    >>> poses, path, heading = centre_and_face(ml.generate(2).world)
    >>> poses.shape, path.shape, heading.shape
    ((50, 17, 3), (50, 3), (50,))
    """
    placed = positions
    if is_lost(positions[:, [root, *(hips or ())]]).any():
        placed = Carrier(place_weights(positions.shape[1], root, hips))(positions)
    across = across_hips(placed, hips)
    if steady:
        across, seen = across.copy(), ~is_lost(across)
        across[seen] = steadied(across[seen])
    path, heading = placed[:, root].copy(), heading_of(across)
    poses = turn(positions - path[:, None], -heading)
    poses[is_lost(poses)] = np.nan
    return poses, path, heading


def across_hips(poses: np.ndarray, hips: tuple[int, int] | None) -> np.ndarray:
    """(..., joints, 3) -> (..., 3): left hip minus right hip. With no hips it is +x, so that nothing is turned."""
    if hips is None:
        return np.broadcast_to([1.0, 0, 0], (*poses.shape[:-2], 3))
    return poses[..., hips[0], :] - poses[..., hips[1], :]


def is_centred(joints: Mapping[str, np.ndarray]) -> bool:
    """Whether a tracker has centred these joints, each (frames, 3) in mm with Y up, on the pelvis or between the hips.

    Either that point is at the origin, or it stays exactly above the origin while a foot takes whole steps.
    """
    centres = [joints["pelvis"]] if "pelvis" in joints else []
    if "left_hip" in joints and "right_hip" in joints:
        centres.append((joints["left_hip"] + joints["right_hip"]) / 2)
    foot = joints.get("left_ankle", np.zeros((1, 3)))[:, ::2]
    steps = (np.fmax.reduce(foot) - np.fmin.reduce(foot) > _STEP_MM).any()
    for centre in centres:
        seen = centre[~is_lost(centre)]
        at_origin = 2 * (np.linalg.norm(seen, axis=1) < _CENTRED_MM).sum() > len(seen)
        if at_origin or (steps and len(seen) and abs(seen[:, ::2]).max() < 0.01):
            return True
    return False


def picked_breaks(stretch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the count of breaks so far, interpolated at new frames: those that straddle a break, and the new breaks."""
    return stretch % 1 > 0, np.diff(np.floor(stretch), prepend=np.floor(stretch[:1])) != 0


@dataclass(frozen=True, eq=False, repr=False)
class Body(Motion):
    """Root-centred poses that face one way. These positions are what a model sees and errors are measured on.

    `path` (frames, 3) and `heading` (frames,) are what `centre_and_face` took out. Without them the body stays in
    place. `shifts` (frames, joints, 3), on the floor, lead from each joint to where the file's rig has it.
    `breaks` (frames,) flags each frame that does not continue the one before it, as when the tracker jumps to someone
    else: nothing should be learned or scored across one.

    >>> body = ml.retarget(ml.sample("01_01"))
    >>> body.positions[0, 0].tolist(), body.has_path
    ([0.0, 0.0, 0.0], True)
    """

    path: np.ndarray | None = field(default=None, kw_only=True)
    heading: np.ndarray | None = field(default=None, kw_only=True)
    shifts: np.ndarray | None = field(default=None, kw_only=True)
    breaks: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=bool), kw_only=True)
    report: Report = field(default_factory=Report, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        shapes = [None if values is None else np.shape(values) for values in (self.path, self.heading)]
        if shapes not in ([None, None], [(len(self), 3), (len(self),)]):
            raise ValueError(f"{self.label}: give both path ({len(self)}, 3) and heading ({len(self)},), or neither.")
        breaks = np.asarray(self.breaks) > 0
        if breaks.any() and breaks.shape != (len(self),):
            raise ValueError(f"{self.label}: breaks must have one flag for each of the {len(self)} frames.")
        object.__setattr__(self, "breaks", breaks if breaks.any() else np.zeros(len(self), dtype=bool))

    @property
    def world(self) -> np.ndarray:
        """The true (frames, joints, 3) on the floor, in mm with Y up."""
        if self.path is None or self.heading is None:
            return self.positions
        return turn(self.positions, self.heading) + self.path[:, None]

    @cached_property
    def has_path(self) -> bool:
        """Whether the take shows the person's way through the room.

        Poses that a tracker has centred on the hips do not, so only errors around the pelvis mean anything for them.
        """
        if self.path is None:
            return False
        own = self.world if self.shifts is None else self.world + self.shifts
        joints = dict(zip(self.skeleton.names, own.swapaxes(0, 1), strict=True))
        return not is_centred({"pelvis": own[:, self.skeleton.root]} | joints)

    def to_world(self, poses: ArrayLike, newest: ArrayLike, ahead: ArrayLike, *, travel: bool = True) -> np.ndarray:
        """Place (..., joints, 3) poses, predicted `ahead` frames after frame `newest`, on the floor (mm, Y up).

        For models that do not predict the root's path. It is carried on at its `velocity`, or with `travel=False`
        not at all, and the heading is held. Nothing after `newest` is used. `newest` and `ahead` broadcast over `...`.
        """
        poses, newest = np.asarray(poses, dtype=np.float64), np.asarray(newest)
        if newest.dtype.kind not in "iu" or ((newest < 0) | (newest >= len(self))).any():
            raise ValueError(f"{self.label}: newest must be whole frame numbers from 0 to {len(self) - 1}.")
        if self.path is None or self.heading is None:
            return poses
        last_tracked = self._last_tracked()
        last = last_tracked[newest]
        speed = _velocity_at(last, self.path, last_tracked, self.breaks) if travel else np.zeros(3)
        root = self.path[last] + travelled(speed, newest - last, ahead, self.fps)
        return turn(poses, self.heading[last]) + root[..., None, :]

    def to_source(self, poses: ArrayLike, newest: ArrayLike, ahead: ArrayLike, *, travel: bool = True) -> np.ndarray:
        """As `to_world`, but in the file's own axes and unit, with joints that retargeting moved put back."""
        return self.from_floor(self.to_world(poses, newest, ahead, travel=travel), newest)

    def from_floor(self, poses: ArrayLike, newest: ArrayLike) -> np.ndarray:
        """(..., joints, 3) on the floor -> the file's axes and unit, with joints put back as in frame `newest`."""
        shifts = 0 if self.shifts is None else self.shifts[self._last_tracked()[np.asarray(newest)]]
        return self.source.to_file(np.asarray(poses, dtype=np.float64) + shifts)

    def _last_tracked(self) -> np.ndarray:
        """(frames,): for each frame, the latest one up to it whose place on the floor is known."""
        frames = np.arange(len(self))
        if self.path is None or self.heading is None:
            return frames
        return np.maximum.accumulate(np.where(np.isfinite(self.path.sum(axis=1) + self.heading), frames, 0))

    def _saved(self) -> tuple[Description, dict[str, np.ndarray]]:
        description, arrays = super()._saved()
        breaks = self.breaks if self.breaks.any() else None
        own = {"path": self.path, "heading": self.heading, "shifts": self.shifts, "breaks": breaks}
        arrays |= {name: np.asarray(values, dtype=np.float64) for name, values in own.items() if values is not None}
        return replace(description, report=self.report, arrays=tuple(arrays)), arrays

    def _rearranged(self, pick: Callable[[np.ndarray], np.ndarray], fps: float) -> Self:
        positions, (straddles, breaks) = pick(self.positions), picked_breaks(pick(np.cumsum(self.breaks)))
        if straddles.any():  # a blend of the two sides of a break is no pose
            positions = np.where(straddles[:, None, None], np.nan, positions)
        return replace(
            self,
            positions=positions,
            fps=fps,
            breaks=breaks,
            path=None if self.path is None else pick(self.path),
            # As a unit vector, so that it interpolates across ±π.
            heading=None if self.heading is None else np.angle(pick(np.exp(1j * self.heading))),
            shifts=None if self.shifts is None else pick(self.shifts),
        )


def in_the_room(motion: Motion) -> Motion:
    """A plain Motion as it is; a Body put back where it was."""
    if not isinstance(motion, Motion):
        raise ValueError(f"Expected a Motion, not {type(motion).__name__}. Make one with read_motion or Motion.")
    if not isinstance(motion, Body):
        return motion
    return Motion(motion.world, motion.fps, motion.skeleton, motion.name, source=replace(motion.source, joints=None))


def _velocity_at(last: np.ndarray, path: np.ndarray, last_tracked: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """(..., 3) at the tracked frames `last` (...), from the tracked frames up to each since the last break."""
    tracked, stretch = np.unique(last_tracked), np.cumsum(breaks)
    wanted, back = np.unique(last, return_inverse=True)
    rows = np.searchsorted(tracked, wanted)[:, None] + np.arange(1 - HISTORY, 1)
    frames = tracked[np.maximum(rows, 0)]
    usable = (rows >= 0) & (stretch[frames] == stretch[wanted, None]) & ~is_lost(path[frames])
    return velocity(np.where(usable, frames, np.nan), np.where(usable[..., None], path[frames], np.nan))[back]


def velocity(frames: np.ndarray, path: np.ndarray) -> np.ndarray:
    """(..., W) frame numbers and (..., W, 3) mm, newest last and NaN before the first -> (..., 3) mm a frame.

    The jitter s is measured from the path's third differences. v is the slope of a line through the last
    2 + 0.7 sqrt(s) frames, times max(0, 1 - 24 var(v) / |v|²). With no jitter that is the last step.
    """
    steps = np.diff(path, axis=-2) / np.diff(frames)[..., None]
    rough = np.sort(abs(np.diff(steps, 2, axis=-2)).reshape(*frames.shape[:-1], -1))  # NaN sorts last
    median = np.take_along_axis(rough, np.isfinite(rough).sum(axis=-1, keepdims=True) // 2, axis=-1)
    jitter = np.nan_to_num(median) / _MEDIAN_THIRD_DIFFERENCE
    used = np.isfinite(frames) & (np.arange(frames.shape[-1])[::-1] < 1.5 + _FRAMES_PER_ROOT_MM * np.sqrt(jitter))
    times = np.where(used, frames, 0)
    times = used * (times - times.sum(axis=-1, keepdims=True) / np.maximum(used.sum(axis=-1, keepdims=True), 1))
    spread = np.maximum((times**2).sum(axis=-1, keepdims=True), 1e-12)
    slope = (times[..., None] * np.where(used[..., None], path, 0)).sum(axis=-2) / spread
    squared = np.maximum((slope**2).sum(axis=-1, keepdims=True), 1e-12)
    return slope * np.maximum(1 - _DOUBT * jitter**2 / spread / squared, 0)


def travelled(speed: np.ndarray, lost_for: ArrayLike, ahead: ArrayLike, fps: float) -> np.ndarray:
    """(..., 3): how far the pelvis is, `ahead` frames from now, from where it was last seen `lost_for` frames ago."""
    coast = COAST_SECONDS * fps
    return speed * np.where(np.less_equal(lost_for, coast), np.add(lost_for, ahead), coast)[..., None]
