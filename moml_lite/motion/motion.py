"""Joint positions over time.

A reader gives a `Recording`, in the file's own axes and unit. `to_motion` turns it into a validated `Motion`.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Self

import numpy as np

from moml_lite.atomic import PathLike
from moml_lite.motion.file_coordinates import Source
from moml_lite.motion.resampling import interpolate, sample_points
from moml_lite.motion.saving import Description, save_motion
from moml_lite.motion.skeleton import Skeleton
from moml_lite.terminal import printable


@dataclass(frozen=True, eq=False, repr=False)
class Motion:
    """Positions (frames, joints, 3) in mm with Y up, at `fps` frames a second. NaN marks lost tracking.

    >>> Motion(np.zeros((100, 17, 3)), 50, ml.BODY, "still").resample(25)[10:]
    Motion('still', 40 frames at 25 Hz, 17 joints)
    """

    positions: np.ndarray
    fps: float
    skeleton: Skeleton
    name: str = ""
    source: Source = field(default_factory=Source, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.skeleton, Skeleton):
            raise ValueError(f"{self.label}: skeleton= must be a Skeleton(names, parents).")
        object.__setattr__(self, "fps", checked_fps(self.fps, self.label))
        object.__setattr__(self, "positions", checked_positions(self.positions, len(self.skeleton), self.label))

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, frames: slice) -> Self:
        """A run of frames. A step lowers the frame rate: motion[::2] is at half of it."""
        if not isinstance(frames, slice):
            raise TypeError("A motion takes a slice, as in motion[100:400]. For one pose use motion.positions[100].")
        step = frames.indices(len(self))[2]
        return self._rearranged(lambda values: values[frames], self.fps / abs(step))

    def __repr__(self) -> str:
        size = f"{len(self)} frames at {self.fps:g} Hz, {len(self.skeleton)} joints"
        return f"{type(self).__name__}({self.name!r}, {size})"

    @property
    def label(self) -> str:
        """What messages call this motion."""
        return printable(self.name) or "The motion"

    @property
    def duration(self) -> float:
        """Length in seconds."""
        return len(self) / self.fps

    def resample(self, fps: float, start: float = 0.0) -> Self:
        """Interpolate linearly to the times start + k / fps seconds."""
        at = sample_points(len(self), self.fps, checked_fps(fps, self.label), start, self.label)
        return self._rearranged(lambda values: interpolate(values, at), fps)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a .npz or .csv file that `read_motion` reads back unchanged. An existing file needs `overwrite`."""
        save_motion(*self._saved(), path, overwrite)

    def _saved(self) -> tuple[Description, dict[str, np.ndarray]]:
        """All that a file must hold to give this motion back."""
        arrays = {"positions": self.positions}
        return Description(self.name, self.fps, self.skeleton, self.source, None, tuple(arrays)), arrays

    def _rearranged(self, pick: Callable[[np.ndarray], np.ndarray], fps: float) -> Self:
        """A copy with `pick` applied to everything that has one row a frame."""
        return replace(self, positions=pick(self.positions), fps=fps)


def checked_fps(fps: object, label: str) -> float:
    """The frame rate as a float, or a ValueError that names `fps=`."""
    if not isinstance(fps, Real) or isinstance(fps, bool) or not 0 < float(fps) < math.inf:
        raise ValueError(f"{label}: the frame rate is {fps!r}. Give fps= a positive number of frames a second.")
    return float(fps)


def checked_positions(values: object, joints: int, label: str) -> np.ndarray:
    """The values as float64 (frames, joints, 3), or a ValueError that says what is wrong with them."""
    try:
        positions = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{label}: positions must be an array of numbers, shaped (frames, {joints}, 3).") from None
    if positions.shape[1:] != (joints, 3):
        raise ValueError(f"{label}: positions have shape {positions.shape}; the skeleton needs (frames, {joints}, 3).")
    if len(positions) == 0:
        raise ValueError(f"{label}: there are no frames. A motion needs at least one.")
    if np.isinf(positions).any():
        raise ValueError(f"{label}: some positions are infinite. Mark lost tracking with NaN.")
    return positions


@dataclass(frozen=True, eq=False)
class Recording:
    """A take in its file's own axes and unit. None stands for what the file does not say.

    positions: (frames, joints, 3); NaN where tracking was lost.
    skeleton:  the file's hierarchy, if it has one.
    names:     the joints' names: the skeleton's, or all that a file with no hierarchy gives.
    unit_mm:   millimetres in one unit of `positions`.
    up:        "x", "y" or "z", with "-" in front if that axis points down.
    rest:      (joints, 3), the rig's pose when every angle is zero.
    notes:     what the reader decided, by topic; these end up in the body's report.

    >>> Recording(np.zeros((100, 17, 3)), ml.BODY, fps=30).names[0]
    'pelvis'
    """

    positions: np.ndarray
    skeleton: Skeleton | None = None
    names: tuple[str, ...] | None = None
    fps: float | None = None
    unit_mm: float | None = None
    up: str | None = None
    rest: np.ndarray | None = None
    name: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.skeleton is not None:
            object.__setattr__(self, "names", self.skeleton.names)
