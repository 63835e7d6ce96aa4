"""Retargeting a tracker's poses one at a time."""

import math
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from moml_lite.motion.body import turn
from moml_lite.motion.file_coordinates import Source
from moml_lite.motion.motion import checked_fps
from moml_lite.motion.report import Report
from moml_lite.motion.rigs.calibration import RetargetWarning
from moml_lite.motion.rigs.first_frames import opening_frames
from moml_lite.motion.rigs.glitches import longest_gap
from moml_lite.motion.rigs.live_calibration import LiveCalibrator
from moml_lite.motion.rigs.live_clock import Clock, Resampler
from moml_lite.motion.rigs.live_person import FloorFrame, LivePerson
from moml_lite.motion.rigs.matching import match
from moml_lite.motion.rigs.placement import Joints, as_skeleton, named, with_options
from moml_lite.motion.skeleton import BODY, Skeleton
from moml_lite.motion.travel import travelled

_LABEL = "The tracker"
_GAPS_IN_A_ROW = 10


class LiveRetargeter:
    """Turns a tracker's raw poses into a model's, at `target_fps`. Nothing depends on a pose that has not arrived.

    `skeleton` is a Skeleton, a list of names, or a keypoint set such as "coco". The first 0.36 s of a person are held
    back for calibration and then come out together, in time for the first prediction. Calibration goes on improving
    after that. Memory does not grow with the stream.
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
        self._clock, self._resampler = Clock(self.fps), Resampler(self.fps, self.target_fps)
        self._time, self._gaps_in_a_row = math.nan, 0
        self._held: list[tuple[np.ndarray, float]] = []
        self._person: LivePerson | None = None
        self._calibrator = LiveCalibrator(self._rig, self._source, self.fps, self._opening, _LABEL)

    @property
    def report(self) -> Report | None:
        """What has been decided, repaired and lost so far, once the first frames have arrived."""
        person = self._person
        return person.tally.report(person.poser.calibration, self.fps, self.target_fps) if person else None

    @property
    def lag(self) -> float:
        """How many of the model's frames (0 to below 1) the newest raw pose is ahead of the newest frame."""
        return self._resampler.lag

    @property
    def newest(self) -> np.ndarray:
        """The newest raw pose that had anyone in it, on the floor. `from_floor` turns it back into the tracker's."""
        posed = self._tracked().newest()
        return np.where(posed.lost[0, :, None], np.nan, posed.floor[0] + self._tracked().correction)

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
        self._notice_gaps(time)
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
        floor = turn(np.asarray(poses, dtype=np.float64), np.asarray(person.heading)) + person.path[-1]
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

    def _tracked(self) -> LivePerson:
        if self._person is None or not self._person.path:
            raise ValueError(f"{_LABEL}: no body has been tracked yet. Push at least {self._opening} poses first.")
        return self._person

    def _notice_gaps(self, time: float) -> None:
        self._gaps_in_a_row = self._gaps_in_a_row + 1 if time - self._time > longest_gap(self.fps) else 0
        if self._gaps_in_a_row == _GAPS_IN_A_ROW:
            text = f"{_LABEL}: pose after pose comes {time - self._time:g} s after the last. Give t in seconds."
            warnings.warn(text, RetargetWarning, stacklevel=3)
        self._time = time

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
        person.tally.skipped = skip
        return [frame for held in zip(poses[skip:], times[skip:], strict=True) for frame in self._follow(person, *held)]

    def _follow(self, person: LivePerson, pose: np.ndarray, time: float) -> list[FloorFrame]:
        pose, broken = person.receive(pose, time)
        return [person.place(*frame) for frame in self._resampler.push(pose, time, broken)]
