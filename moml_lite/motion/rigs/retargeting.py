"""From any motion to the body that a model needs.

`prepare` calibrates on a whole take, repairs and resamples its frames, and hands them to a `Poser`, which puts the
model's joints on the floor. A `FaultCounts` notes what was lost or repaired. Live streams use those two classes too.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from moml_lite.motion.body import Body, centre_and_face, in_the_room, picked_breaks
from moml_lite.motion.file_coordinates import Report
from moml_lite.motion.lost_joints import Carrier, is_lost, place_weights, typical_joint
from moml_lite.motion.motion import Motion, checked_fps
from moml_lite.motion.resampling import interpolate, resample, sample_points
from moml_lite.motion.rigs.calibration import Calibration, calibrate, match
from moml_lite.motion.rigs.glitches import opening_frames
from moml_lite.motion.rigs.placement import Joints, as_skeleton, evenly, named, with_options
from moml_lite.motion.skeleton import BODY, Skeleton

# How well a joint shows where the pelvis is and which way it faces. Any other joint has the last.
_WEIGHTS, _OTHERS = {"pelvis": 1.0, "hip": 1.0, "neck": 0.2, "shoulder": 0.2}, 0.002
_LISTED_BREAKS = 5


def retarget(
    motion: Motion,
    *,
    joints: Joints = None,
    unit: str | float | None = None,
    up: str | None = None,
    fps: float = 25,
    start: float = 0.0,
) -> Body:
    """The 17 joints of BODY, sampled at start + k / fps seconds, pelvis-centred and facing one way.

    `body.report` says what was decided. `joints=`, `unit=` and `up=` override it, and describe the original file.
    A leading T-pose is dropped, and time counts from the frame after it.

    >>> body = retarget(ml.sample("01_01"))
    >>> body.fps, body.positions.shape[1:]
    (25.0, (17, 3))
    """
    if joints is None and unit is None and up is None:
        return prepare(motion, BODY, fps, start)
    motion = in_the_room(motion)
    with named(motion.label):
        source, skeleton = with_options(motion.source, unit, up), motion.skeleton
        if isinstance(joints, Mapping):
            source = replace(source, joints={**(source.joints or {}), **joints})
        elif joints is not None:
            source, skeleton = replace(source, joints=None), as_skeleton(joints, len(skeleton))
    positions = source.from_file(motion.source.to_file(motion.positions))
    return prepare(Motion(positions, motion.fps, skeleton, motion.name, source=source), BODY, fps, start)


def prepare(motion: Motion, skeleton: Skeleton, fps: float, start: float = 0.0) -> Body:
    """What a model of this skeleton and frame rate needs.

    A Body on that skeleton is only resampled, if that. For BODY the rig is retargeted. For any other skeleton its
    joints are picked by name, centred, and turned to face one way if it has hips.

    >>> legs = Skeleton(BODY.names[:9], BODY.parents[:9])
    >>> prepare(ml.generate(2), legs, 10).positions.shape
    (20, 9, 3)
    """
    if isinstance(motion, Body) and motion.skeleton == skeleton:
        return motion if (motion.fps, start) == (fps, 0) else motion.resample(fps, start)
    motion = in_the_room(motion)
    fps, label = checked_fps(fps, motion.label), motion.label
    with named(label):
        rig = match(motion.skeleton, skeleton, motion.source)
        poses = rig.marked_lost(motion.source.to_file(motion.positions))
        skip = rig.leading_poses(poses[: opening_frames(motion.fps, fps)])
        poses = poses[skip:]
        frames = np.flatnonzero(rig.tracked(poses))
        calibration = calibrate(poses[evenly(frames)], len(frames) / motion.fps, rig, motion.source)
    at = sample_points(len(poses), motion.fps, fps, start, label)
    calibration.warn(label)

    continuity, faults = calibration.continuity(motion.fps), FaultCounts(skeleton)
    breaks, faults.skipped = np.zeros(len(poses), dtype=bool), skip
    if calibration.bone_limits:
        poses, faults.wild = calibration.bone_limits.along(poses)
    if continuity:
        poses, breaks, faults.swapped = continuity.along(poses, motion.fps)
    posed = Poser(calibration)(resample(poses, at, breaks))
    _, breaks = picked_breaks(interpolate(np.cumsum(breaks), at))
    positions, path, heading = centre_and_face(posed.floor, rig.root, rig.hips, steady=True)
    positions[posed.lost] = np.nan

    faults.count(positions, breaks)
    return Body(
        positions,
        fps,
        skeleton,
        motion.name,
        source=calibration.source,
        path=path,
        heading=heading,
        shifts=np.nan_to_num(posed.shifts) if calibration.fit and calibration.fit.adjusts else None,
        breaks=breaks,
        report=faults.report(calibration, motion.fps, fps),
    )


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
        """(frames, rig joints, 3), in the file's own coordinates. A lost joint is NaN in all three."""
        own, fit = self.calibration.source.from_file(poses.take(self._used, axis=1)), self.calibration.fit
        lost, own = np.isnan(own[..., 0]), self._carrier(own, remember)
        if fit is None:
            return Posed(own, lost, np.zeros_like(own))
        floor, shifts = fit(own)
        return Posed(floor, ~(~lost @ fit.evidence), shifts)


class FaultCounts:
    """What was lost and repaired, in the model's frames. `skipped`, `swapped` and `wild` are in the tracker's."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.frames = self.skipped = self.swapped = self.wild = 0
        self._names, self._lost = np.array(skeleton.names), np.zeros(len(skeleton), dtype=int)
        self._empty = self._breaks = 0
        self._first_breaks: list[int] = []

    def count(self, poses: np.ndarray, breaks: np.ndarray) -> None:
        """Add (frames, joints, 3) poses and their (frames,) flags."""
        if math.isnan(poses.sum()):
            lost = is_lost(poses)
            empty = lost.all(axis=1)
            self._empty, self._lost = self._empty + int(empty.sum()), self._lost + lost[~empty].sum(axis=0)
        if np.count_nonzero(breaks):
            self._breaks += int(breaks.sum())
            self._first_breaks = [*self._first_breaks, *(self.frames + np.flatnonzero(breaks))][:_LISTED_BREAKS]
        self.frames += len(poses)

    def report(self, calibration: Calibration, fps: float, target_fps: float) -> Report:
        """The calibration's report, after the rate and before these counts. A reader's notes on a topic come first."""
        decisions = {"rate": f"{fps:g} Hz", **calibration.report.decisions}
        if self.skipped:
            decisions["start"] = f"dropped {self.skipped} leading frame(s): a T-pose or the like"
        counted = {"lost": self._losses(), "repaired": "", "breaks": ""}
        if self.swapped:
            counted["repaired"] = f"left and right put back in {self.swapped} frame(s)"
        if self._breaks:
            times = ", ".join(f"{frame / target_fps:.1f}" for frame in self._first_breaks)
            more = ", ..." * (self._breaks > _LISTED_BREAKS)
            counted["breaks"] = f"{self._breaks}, at {times}{more} s: a jump, a long gap, or sides named anew"
        for topic, text in counted.items():
            if both := "; ".join(filter(None, [decisions.pop(topic, ""), text])):
                decisions[topic] = both
        return Report(decisions, calibration.report.joints)

    def _losses(self) -> str:
        parts, present = [], self.frames - self._empty
        if self._empty:
            parts.append(f"nobody in {self._empty} of {self.frames} frames")
        if (sometimes := self._lost[self._lost < present]).any():
            share, worst = sometimes.mean() / present, self._names[self._lost < present][sometimes.argmax()]
            parts.append(f"{sometimes.sum()} joint position(s), {share:.1%}, most often the {worst}")
        if self.wild:
            parts.append(f"{self.wild} time(s), a joint was too far from the others and counts as lost")
        if present and (never_seen := ", ".join(self._names[self._lost == present])):
            parts.append(f"never seen: {never_seen}")
        return "; ".join(parts)
