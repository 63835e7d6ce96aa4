"""Retargeting a tracker's poses one at a time."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from moml_lite.motion.body import Body
from moml_lite.motion.file_coordinates import Source
from moml_lite.motion.motion import checked_fps, checked_positions, frame_at, interpolate
from moml_lite.motion.report import Report
from moml_lite.motion.rigs.anatomy import with_gaps
from moml_lite.motion.rigs.calibration import Calibration, calibrate, check_knees, knee_bends, match
from moml_lite.motion.rigs.first_frames import opening_frames
from moml_lite.motion.rigs.placement import Joints, as_skeleton, named, with_options
from moml_lite.motion.skeleton import BODY, Skeleton

_LABEL = "The tracker"


class LiveRetargeter:
    """Turns a tracker's raw poses into a model's, with the same result as `prepare` on the whole take.

    `skeleton` is a Skeleton, a list of names, or a keypoint set such as "coco". The first 0.36 s are held back for
    calibration and then come out together, in time for the first prediction. Memory does not grow with the stream.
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
        """Forget the stream and its calibration, as for a new person."""
        self._raw: deque[np.ndarray] = deque(maxlen=max(self._opening, 2))
        self._received = self._emitted = 0
        self._calibration: Calibration | None = None
        self._recent: deque[tuple[int, Body]] = deque(maxlen=2)  # the last two tracked body frames, by number
        self._total_bend, self._bends = 0.0, 0

    @property
    def report(self) -> Report | None:
        """What was decided, once the first frames have arrived."""
        return self._calibration.report if self._calibration else None

    @property
    def lag(self) -> float:
        """How many body frames (0 to below 1) the newest raw pose is ahead of the newest body pose."""
        if self._emitted == 0:
            return 0.0
        newest = self._received - 1 - (self._calibration.skip if self._calibration else 0)
        return float(newest - frame_at(self._emitted - 1, self.fps, self.target_fps)) * self.target_fps / self.fps

    def push(self, raw_pose: ArrayLike) -> list[np.ndarray]:
        """Take one (joints, 3) pose, NaN where lost, and return the (target joints, 3) poses that it completes."""
        pose = with_gaps(checked_positions([raw_pose], len(self.skeleton), _LABEL))[0]
        self._raw.append(pose)
        self._received += 1
        if self._received < self._opening:
            return []
        raw, oldest = np.stack(self._raw), self._received - len(self._raw)
        if self._calibration is None and self._rig.tracked(raw).any():
            self._calibrate(raw, oldest)
        poses = []
        skip = self._calibration.skip if self._calibration else 0
        while (at := skip + float(frame_at(self._emitted, self.fps, self.target_fps))) <= self._received - 1:
            poses.append(self._emit(interpolate(raw, np.array([at - oldest])), at))
            self._emitted += 1
        return poses

    def to_source(self, poses: ArrayLike, ahead: ArrayLike) -> np.ndarray:
        """Poses (..., joints, 3), predicted `ahead` body frames after the newest, in the tracker's axes and unit.

        As in `Body.to_source`, the pelvis is carried on at its last velocity.
        """
        if not self._recent:
            raise ValueError(f"{_LABEL}: no body has been tracked yet. Push at least {self._opening} poses first.")
        (before, earlier), (last, latest) = self._recent[0], self._recent[-1]
        assert earlier.path is not None and latest.path is not None
        velocity = (latest.path[0] - earlier.path[0]) / max(last - before, 1)
        travel = velocity * (self._emitted - 1 - last + np.asarray(ahead))[..., None, None]
        return latest.to_source(poses, 0, 0) + latest.source.to_file(travel)

    def _calibrate(self, raw: np.ndarray, oldest: int) -> None:
        """Calibrate on the poses held, of which the first is number `oldest`. A refusal starts the stream afresh."""
        opening = max(self._opening - oldest, 0)
        try:
            with named(_LABEL):
                found = calibrate(self._source.from_file(raw), opening, self._rig, self._source, _LABEL)
        except ValueError:
            self.reset()
            raise
        self._calibration = replace(found, first=oldest + found.first)

    def _emit(self, raw: np.ndarray, at: float) -> np.ndarray:
        if self._calibration is None or at < self._calibration.first:
            return np.full((len(self.target), 3), np.nan)
        body = self._calibration.body(raw, self.target_fps)
        if np.isfinite(body.positions[0, self._rig.root]).all():
            self._recent.append((self._emitted, body))
        if self.target == BODY and not self._calibration.sides_checked:
            bends = knee_bends(body)
            self._total_bend, self._bends = self._total_bend + float(bends.sum()), self._bends + len(bends)
            with named(_LABEL):
                check_knees(self._total_bend, self._bends)
        return body.positions[0]
