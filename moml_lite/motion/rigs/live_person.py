"""A person on the floor, followed live while the calibration changes under them."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from moml_lite.motion.body import heading_of, turn
from moml_lite.motion.rigs.anatomy import length
from moml_lite.motion.rigs.calibration import Calibration
from moml_lite.motion.rigs.posing import Posed, Poser
from moml_lite.motion.rigs.tally import Tally
from moml_lite.motion.travel import HISTORY, velocity

GLIDE_MM_S = 25.0  # no joint moves faster than this towards its place under a newer calibration


@dataclass(frozen=True, eq=False)
class FloorFrame:
    """One of a model's frames, on the floor: in mm with Y up."""

    pose: np.ndarray  # (joints, 3), NaN for each lost joint
    after_break: bool  # it does not continue the frame before: nothing should be learned or scored across
    path: np.ndarray  # (3,), the pelvis. It and the heading are estimated if need be, and NaN with nobody in view
    heading: float

    @classmethod
    def empty(cls, joints: int, after_break: bool = False) -> "FloorFrame":
        """A frame with nobody in it."""
        return cls(np.full((joints, 3), np.nan), after_break, np.full(3, np.nan), math.nan)

    @property
    def centred(self) -> np.ndarray:
        """The pose around the pelvis, facing +z."""
        return turn(self.pose - self.path, np.asarray(-self.heading))


class LivePerson:
    """Takes raw poses as they come, and places the frames that are interpolated between them.

    On the floor a pose is the calibration's plus `correction`. A new calibration changes the correction so that no
    joint moves. The pelvis's share of it stays, and the rest fades slowly.
    """

    poser: Poser
    _offset: np.ndarray
    _fading: np.ndarray

    def __init__(self, calibration: Calibration, fps: float, target_fps: float) -> None:
        self.tally = Tally(calibration.rig.target)
        self.floor = np.zeros((len(calibration.rig.target), 3))  # the last frame with anyone in it, filled in
        self.heading, self.lost_for = 0.0, 0
        self.path: deque[np.ndarray] = deque(maxlen=HISTORY)
        self._frames: deque[int] = deque(maxlen=HISTORY)  # the number of each frame in `path`
        self._fps, self._glide = fps, GLIDE_MM_S / target_fps
        self._raw = np.empty(0)
        self._newest: Posed | None = None
        self._velocity: np.ndarray | None = None
        self._start(calibration)

    @property
    def correction(self) -> np.ndarray:
        """(joints, 3), in mm."""
        return self._offset + self._fading

    def receive(self, pose: np.ndarray, time: float) -> tuple[np.ndarray, bool]:
        """Take the next raw (joints, 3) pose. Return it repaired, and whether a break precedes it."""
        repaired, broken = self._continuity.step(pose, time) if self._continuity else (pose, False)
        self.tally.swapped += repaired is not pose
        if self.poser.sees(repaired):
            self._raw, self._newest = repaired, None
        return repaired, broken

    def place(self, pose: np.ndarray, after_break: bool) -> FloorFrame:
        """Put the next of the model's frames, still (rig joints, 3) in the tracker's coordinates, on the floor."""
        rig = self.poser.calibration.rig
        self.lost_for += 1
        if not self.poser.sees(pose):
            frame = FloorFrame.empty(len(rig.target), after_break)
        else:
            if self._fading.any():
                self._fading = self._fading * (1 - self._glide / max(length(self._fading).max(), self._glide))
            posed = self.poser(pose[None])
            floor = posed.floor[0] + self.correction
            seen = np.where(posed.lost[0, :, None], np.nan, floor)
            frame = FloorFrame(seen, after_break, floor[rig.root].copy(), float(heading_of(floor, rig.hips)))
            self._newest = None
        if after_break:
            self._frames.clear()
            self._velocity = None
        if math.isfinite(frame.path.sum() + frame.heading):
            self.floor, self.heading, self.lost_for, self._velocity = floor, frame.heading, 0, None
            self.path.append(floor[rig.root])
            self._frames.append(self.tally.frames)
        self.tally.count(frame.pose[None], np.array([after_break]))
        return frame

    def newest(self) -> Posed:
        """The newest raw pose with anyone in it, before the correction."""
        if self._newest is None:
            self._newest = self.poser(self._raw[None], remember=False)
        return self._newest

    def velocity(self) -> np.ndarray:
        """The pelvis's, (3,) in mm a frame, from the frames since the last break."""
        if self._velocity is None:
            frames, path = np.full(HISTORY, np.nan), np.full((HISTORY, 3), np.nan)
            if count := len(self._frames):
                frames[-count:], path[-count:] = self._frames, list(self.path)[-count:]
            self._velocity = velocity(frames, path)
        return self._velocity

    def recalibrate(self, calibration: Calibration) -> bool:
        """Go on with this calibration. Return whether that is a break: another axis, unit or handedness."""
        if calibration is self.poser.calibration:
            return False
        old, new = self.poser.calibration.source, calibration.source
        if np.trace(old.axes @ new.axes.T) < 1.5 or abs(math.log(old.unit_mm / new.unit_mm)) > 0.3:
            self._start(calibration)
            return True
        before = self.newest().floor[0]
        self.poser, self._newest = self.poser.recalibrated(calibration), None
        change = np.nan_to_num(before - self.newest().floor[0])
        self._offset = self._offset + change[calibration.rig.root]
        self._fading = self._fading + change - change[calibration.rig.root]
        return False

    def _start(self, calibration: Calibration) -> None:
        self.poser, self._continuity = Poser(calibration), calibration.continuity(self._fps)
        self._offset, self._fading, self._newest = np.zeros(3), np.zeros_like(self.floor), None
