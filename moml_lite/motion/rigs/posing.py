"""Applying a calibration: from a rig's poses to a model's joints on the floor. A lost joint costs only that joint."""

import math
from typing import NamedTuple

import numpy as np

from moml_lite.motion.body import place_weights
from moml_lite.motion.lost_joints import Carrier, is_lost
from moml_lite.motion.rigs.anatomy import typical_joint
from moml_lite.motion.rigs.calibration import Calibration

# How well a joint shows where the pelvis is and which way it faces. Any other joint has the last.
_WEIGHTS, _OTHERS = {"pelvis": 1.0, "hip": 1.0, "neck": 0.2, "shoulder": 0.2}, 0.002


class Posed(NamedTuple):
    """Frames on the floor, in mm with Y up."""

    floor: np.ndarray  # (frames, joints, 3), with each lost joint where it probably is
    lost: np.ndarray  # (frames, joints)
    shifts: np.ndarray  # (frames, joints, 3), from each joint to where the rig has it


class Poser:
    """Takes the frames of one stream in order, since a lost joint is estimated from where it was last seen."""

    def __init__(self, calibration: Calibration) -> None:
        self.calibration, rig, fit = calibration, calibration.rig, calibration.fit
        self._used = np.array(list(fit.index.values()) if fit else rig.picked)
        if fit:
            weights = [_WEIGHTS.get(name.split("_")[-1], _OTHERS) for name in fit.index]
            self._carrier = Carrier(np.array(weights), np.array([typical_joint(name) for name in fit.index]))
        else:
            self._carrier = Carrier(place_weights(len(rig.target), rig.root, rig.hips))

    def recalibrated(self, calibration: Calibration) -> "Poser":
        """One for this calibration, which remembers where the joints were if it uses the same ones."""
        poser = Poser(calibration)
        if np.array_equal(poser._used, self._used):
            poser._carrier = self._carrier
        return poser

    def sees(self, pose: np.ndarray) -> bool:
        """Whether a (rig joints, 3) pose has any joint that is used."""
        return not math.isnan(pose[self._used[0], 0]) or not np.isnan(pose[self._used, 0]).all()

    def __call__(self, poses: np.ndarray, remember: bool = True) -> Posed:
        """(frames, rig joints, 3), in the file's own coordinates."""
        own, fit = self.calibration.source.from_file(poses.take(self._used, axis=1)), self.calibration.fit
        lost, own = is_lost(own), self._carrier(own, remember)
        if fit is None:
            return Posed(own, lost, np.zeros_like(own))
        floor, shifts = fit(own)
        return Posed(floor, ~(~lost @ fit.evidence), shifts)
