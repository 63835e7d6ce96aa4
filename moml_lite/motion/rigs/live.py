"""Retargeting a tracker's poses one at a time.

`LiveRetargeter` holds the first poses back and calibrates on them. After that, its `LiveCalibrator` calibrates again
from time to time, and its `LivePerson` keeps the body moving smoothly on the floor while the calibration changes.
"""

import math
import warnings
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from moml_lite.motion.body import HISTORY, across_hips, heading_of, held_share, travelled, turn, velocity
from moml_lite.motion.file_coordinates import Report, Source
from moml_lite.motion.motion import checked_fps
from moml_lite.motion.resampling import Resampler
from moml_lite.motion.rigs.anatomy import length
from moml_lite.motion.rigs.calibration import Calibration, RetargetWarning, Rig, calibrate, match
from moml_lite.motion.rigs.glitches import opening_frames
from moml_lite.motion.rigs.live_clock import Clock
from moml_lite.motion.rigs.placement import GUESSED_UP, Joints, as_skeleton, named, with_options
from moml_lite.motion.rigs.retargeting import FaultCounts, Posed, Poser
from moml_lite.motion.rigs.up_axis import UnclearUp
from moml_lite.motion.skeleton import BODY, Skeleton

SETTLED_SECONDS = 2.0  # until then a tracker may be locking on: its convention stands, and nothing is warned of
_LONGEST_INTERVAL_SECONDS = 10.0
_SAMPLE_FRAMES = 256
GLIDE_MM_S = 25.0  # no joint moves faster than this towards its place under a newer calibration
_LABEL = "The tracker"
CLOCK_LEEWAY = 10.0  # the user has stated this tracker's rate, so poses cannot come much faster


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


class LiveRetargeter:
    """Turns a tracker's raw poses into a model's, at `target_fps`. Nothing depends on a pose that has not arrived.

    `skeleton` is a Skeleton, a list of names, or a keypoint set such as "coco". The first 0.36 s of a person are held
    back for calibration and then come out together, in time for the first prediction. Calibration goes on improving
    after that. Memory does not grow with the stream.

    >>> live = LiveRetargeter("body", fps=25)
    >>> [len(live.push(pose)) for pose in ml.generate(1).world[:12]]
    [0, 0, 0, 0, 0, 0, 0, 0, 0, 10, 1, 1]
    """

    def __init__(
        self,
        skeleton: Skeleton | str | Sequence[str],
        fps: float,
        *,
        target: Skeleton = BODY,
        target_fps: float = 25,
        joints: Joints = None,
        unit: str | float | None = None,
        up: str | None = None,
    ) -> None:
        self.fps, self.target_fps = checked_fps(fps, _LABEL), checked_fps(target_fps, _LABEL)
        self.target = target
        with named(_LABEL):
            choices = joints if isinstance(joints, Mapping) else None
            self.skeleton = as_skeleton(skeleton, choices=choices)
            if joints is not None and not isinstance(joints, Mapping):
                self.skeleton = as_skeleton(joints, len(self.skeleton))
            self._source = with_options(Source(joints=choices), unit, up)
            self._rig = match(self.skeleton, target, self._source)
        self._opening = opening_frames(self.fps, self.target_fps)
        self.reset()

    def reset(self) -> None:
        """Forget the stream, its clock and its calibration, as for a new person."""
        self._clock, self._resampler = Clock(self.fps, CLOCK_LEEWAY), Resampler(self.fps, self.target_fps)
        self._held: list[tuple[np.ndarray, float]] = []
        self._person: LivePerson | None = None
        self._calibrator = LiveCalibrator(self._rig, self._source, self.fps, self._opening)

    @property
    def report(self) -> Report | None:
        """What has been decided, repaired and lost so far, once the first frames have arrived."""
        person = self._person
        return person.faults.report(person.poser.calibration, self.fps, self.target_fps) if person else None

    @property
    def lag(self) -> float:
        """How many of the model's frames (0 to below 1) the newest raw pose is ahead of the newest frame."""
        return self._resampler.lag

    @property
    def unit_mm(self) -> float:
        """Millimetres in the tracker's unit. Divide a distance on the floor by it."""
        return self._tracked().poser.calibration.source.unit_mm

    def push(self, raw_pose: ArrayLike, t: float | None = None) -> list[np.ndarray]:
        """Take one (joints, 3) pose, NaN where lost, and return the (target joints, 3) poses that it completes.

        They are centred on the pelvis and face +z. `t` is the tracker's clock in seconds; without it, the pose comes
        1 / fps after the last. A pose or `t` that is refused changes nothing.
        """
        return [frame.centred for frame in self.push_floor(raw_pose, t)]

    def push_floor(self, raw_pose: ArrayLike, t: float | None = None) -> list[FloorFrame]:
        """As `push`, but the frames stay on the floor, and each says whether a break precedes it."""
        with named(_LABEL):
            pose = self._rig.marked_lost(self._checked(raw_pose)[None])[0]
            time = self._clock.tick(t)
        if self._person is None:
            return self._open(pose, time)
        person = self._person
        if self._rig.tracked(pose):
            self._calibrator.add(pose)
            if person.recalibrate(self._calibrator.improved(person.poser.calibration)):
                self._resampler.restart()  # at once, as the earlier frames no longer lead back to the tracker
        return self._follow(person, pose, time)

    def from_floor(self, poses: ArrayLike) -> np.ndarray:
        """Poses (..., target joints, 3) on the floor -> the tracker's axes and unit, and its own places for joints."""
        person = self._tracked()
        return person.poser.calibration.source.to_file(poses - person.correction + person.newest().shifts[0])

    def to_source(self, poses: ArrayLike, ahead: ArrayLike, *, travel: bool = True) -> np.ndarray:
        """Poses (..., joints, 3) around the pelvis, predicted `ahead` frames on, in the tracker's axes and unit.

        The pelvis is carried on as in `Body.to_source`. With `travel=False` nothing is carried on, and the newest pose
        that `push` returned comes back as the newest raw one.
        """
        person = self._tracked()
        floor = turn(np.asarray(poses, dtype=np.float64), np.asarray(person.heading)) + person.floor[self._rig.root]
        if travel:
            moved = travelled(person.velocity(), person.lost_for, ahead, self.target_fps)
            return self.from_floor(floor + moved[..., None, :])
        return self.from_floor(floor + np.nan_to_num(person.newest().floor[0] + person.correction - person.floor))

    def _checked(self, raw_pose: ArrayLike) -> np.ndarray:
        shape = (len(self.skeleton), 3)
        try:
            pose = np.array(raw_pose, dtype=np.float64)
        except (TypeError, ValueError):
            raise ValueError(f"a pose must be an array of numbers, shaped {shape}.") from None
        if pose.shape != shape:
            raise ValueError(f"a pose has shape {pose.shape}; the skeleton needs {shape}.")
        return pose

    def _tracked(self) -> "LivePerson":
        if self._person is None or self._person.lost_for == math.inf:
            raise ValueError(f"{_LABEL}: no body has been tracked yet. Push at least {self._opening} poses first.")
        return self._person

    def _open(self, pose: np.ndarray, time: float) -> list[FloorFrame]:
        """Hold the first poses of a person back, then calibrate on them. A refusal starts the stream afresh."""
        self._held.append((pose, time))
        poses, times = np.stack([pose for pose, _ in self._held]), [time for _, time in self._held]
        tracked = self._rig.tracked(poses)
        if tracked[0] and len(poses) < self._opening:
            return []
        self._held = []
        if tracked.mean() < 0.5:  # nobody, or only a glimpse
            empty = [frame for time in times for frame in self._resampler.push(pose * np.nan, time)]
            return [FloorFrame.empty(len(self.target)) for _ in empty]
        skip = 0 if self._resampler.started else self._rig.leading_poses(poses)
        for pose in poses[skip:][tracked[skip:]]:
            self._calibrator.add(pose)
        try:
            with named(_LABEL):
                person = self._person = LivePerson(self._calibrator.calibrate(), self.fps, self.target_fps)
        except ValueError:
            self.reset()
            raise
        person.faults.skipped = skip
        return [frame for held in zip(poses[skip:], times[skip:], strict=True) for frame in self._follow(person, *held)]

    def _follow(self, person: "LivePerson", pose: np.ndarray, time: float) -> list[FloorFrame]:
        pose, broken = person.receive(pose, time)
        return [person.place(*frame) for frame in self._resampler.push(pose, time, broken)]


class LiveCalibrator:
    """Calibrates on the `first` tracked frames, again whenever their number has doubled, and then every 10 s.

    It keeps an even sample of the frames so far, of bounded size.
    """

    def __init__(self, rig: Rig, source: Source, fps: float, first: int) -> None:
        self._rig, self._source, self._fps = rig, source, fps
        self._sample: list[np.ndarray] = []
        self._stride, self._count, self._due = 1, 0, first
        self._warned: set[str] = set()

    def add(self, pose: np.ndarray) -> None:
        """Take a tracked (joints, 3) pose, as the tracker gave it."""
        if self._count % self._stride == 0:
            self._sample.append(pose)
            if len(self._sample) > _SAMPLE_FRAMES:
                self._sample, self._stride = self._sample[::2], 2 * self._stride
        self._count += 1

    def improved(self, current: Calibration) -> Calibration:
        """A newer calibration if one is due. Frames that make no sense leave the current one, with one warning."""
        if self._count < self._due or not self._rig.body:
            return current
        try:
            return self.calibrate(current)
        except ValueError as refusal:
            if self._count >= SETTLED_SECONDS * self._fps and "refusal" not in self._warned:
                self._warned.add("refusal")
                warnings.warn(f"{_LABEL}: {refusal}", RetargetWarning, stacklevel=2)
            return current

    def calibrate(self, current: Calibration | None = None) -> Calibration:
        """Calibrate now, or raise a ValueError. Each topic is warned of once."""
        self._due = self._count + min(self._count, round(_LONGEST_INTERVAL_SECONDS * self._fps))
        poses, seconds = np.stack(self._sample), self._count / self._fps
        settled = seconds >= SETTLED_SECONDS
        try:
            found = calibrate(poses, seconds, self._rig, self._source, current, settled)
        except UnclearUp:
            if current and GUESSED_UP not in current.source.decisions["up"]:
                return current
            guessed = self._source.overridden(None, "y", GUESSED_UP)
            found = calibrate(poses, seconds, self._rig, guessed, current, settled)
        if settled:
            found.warn(_LABEL, but=self._warned)
            self._warned |= set(found.doubts)
        return found


class LivePerson:
    """Takes raw poses as they come, and places the frames that are interpolated between them.

    On the floor a pose is the calibration's plus `correction`. A new calibration changes the correction so that no
    joint moves. The pelvis's share of it stays, and the rest fades slowly.
    """

    def __init__(self, calibration: Calibration, fps: float, target_fps: float) -> None:
        self.faults = FaultCounts(calibration.rig.target)
        self.floor = np.zeros((len(calibration.rig.target), 3))  # the last frame with anyone in it, filled in
        self.heading, self.lost_for = 0.0, math.inf  # that frame's heading, and the number of frames since
        self._path: deque[list[float]] = deque(maxlen=HISTORY)  # since the last break: a frame's number, and x, y, z
        self._fps, self._glide = fps, GLIDE_MM_S / target_fps
        self._raw = np.empty(0)
        self._across: np.ndarray | None = None  # the line through the hips, `steadied`
        self._start(calibration)

    def _start(self, calibration: Calibration) -> None:
        self.poser, self._continuity = Poser(calibration), calibration.continuity(self._fps)
        self._offset, self._fading = np.zeros(3), np.zeros_like(self.floor)

    @property
    def correction(self) -> np.ndarray:
        """(joints, 3), in mm."""
        return self._offset + self._fading

    def receive(self, pose: np.ndarray, time: float) -> tuple[np.ndarray, bool]:
        """Take the next raw (joints, 3) pose. Return it repaired, and whether a break precedes it."""
        if limits := self.poser.calibration.bone_limits:
            pose, wild = limits(pose)
            self.faults.wild += wild
        repaired, broken = self._continuity.step(pose, time) if self._continuity else (pose, False)
        self.faults.swapped += repaired is not pose
        if self.poser.sees(repaired):
            self._raw = repaired
        return repaired, broken

    def place(self, pose: np.ndarray, after_break: bool) -> FloorFrame:
        """Put the next of the model's frames, still (rig joints, 3) in the tracker's coordinates, on the floor."""
        rig = self.poser.calibration.rig
        self.lost_for += 1
        if not self.poser.sees(pose):
            frame = FloorFrame.empty(len(rig.target), after_break)
        else:
            if np.count_nonzero(self._fading):
                self._fading = self._fading * (1 - self._glide / max(length(self._fading).max(), self._glide))
            posed = self.poser(pose[None])
            floor = posed.floor[0] + self.correction
            seen = np.where(posed.lost[0, :, None], np.nan, floor)
            across = across_hips(floor, rig.hips)
            if math.isfinite(across.sum()):
                if self._across is not None:
                    across = across + held_share(across) * (self._across - across)
                self._across = across
            frame = FloorFrame(seen, after_break, floor[rig.root].copy(), float(heading_of(across)))
        if after_break:
            self._path.clear()
        if math.isfinite(frame.path[0] + frame.heading):
            self.floor, self.heading, self.lost_for = floor, frame.heading, 0
            self._path.append([self.faults.frames, *frame.path.tolist()])
        self.faults.count(frame.pose[None], np.array([after_break]))
        return frame

    def newest(self) -> Posed:
        """The newest raw pose with anyone in it, before the correction."""
        return self.poser(self._raw[None], remember=False)

    def velocity(self) -> np.ndarray:
        """The pelvis's, (3,) in mm a frame, from the frames since the last break."""
        rows = np.array([[math.nan] * 4] * (HISTORY - len(self._path)) + list(self._path))
        return velocity(rows[:, 0], rows[:, 1:])

    def recalibrate(self, calibration: Calibration) -> bool:
        """Go on with this calibration. Return whether that is a break: another axis, unit or handedness."""
        if calibration is self.poser.calibration:
            return False
        old, new = self.poser.calibration.source, calibration.source
        if np.trace(old.axes @ new.axes.T) < 1.5 or abs(math.log(old.unit_mm / new.unit_mm)) > 0.3:
            self._start(calibration)
            return True
        before = self.newest().floor[0]
        self.poser = self.poser.recalibrated(calibration)
        change = np.nan_to_num(before - self.newest().floor[0])
        self._offset = self._offset + change[calibration.rig.root]
        self._fading = self._fading + change - change[calibration.rig.root]
        return False
