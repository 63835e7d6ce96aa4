"""Calibrating again as a live stream goes on, from a bounded, even sample of the frames so far."""

import warnings

import numpy as np

from moml_lite.motion.file_coordinates import Source
from moml_lite.motion.rigs.calibration import Calibration, RetargetWarning, calibrate
from moml_lite.motion.rigs.matching import Rig
from moml_lite.motion.rigs.placement import GUESSED_UP
from moml_lite.motion.rigs.up_axis import UnclearUp

SETTLED_SECONDS = 2.0  # until then a tracker may be locking on: its convention stands, and nothing is warned of
_LONGEST_INTERVAL_SECONDS = 10.0
_SAMPLE_FRAMES = 256


class LiveCalibrator:
    """Calibrates on the `first` tracked frames, again whenever their number has doubled, and then every 10 s."""

    def __init__(self, rig: Rig, source: Source, fps: float, first: int, label: str) -> None:
        self._rig, self._source, self._fps, self._label = rig, source, fps, label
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
                warnings.warn(f"{self._label}: {refusal}", RetargetWarning, stacklevel=2)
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
            found.warn(self._label, but=self._warned)
            self._warned |= set(found.doubts)
        return found
