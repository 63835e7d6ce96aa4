"""From any motion to the body that a model needs."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from moml_lite.motion.body import Body, centre_and_face, in_the_room, picked_breaks
from moml_lite.motion.lost_joints import blend
from moml_lite.motion.motion import Motion, checked_fps, interpolate, sample_points
from moml_lite.motion.rigs.calibration import calibrate
from moml_lite.motion.rigs.first_frames import opening_frames
from moml_lite.motion.rigs.matching import match
from moml_lite.motion.rigs.placement import Joints, as_skeleton, evenly, named, with_options
from moml_lite.motion.rigs.posing import Poser
from moml_lite.motion.rigs.tally import Tally
from moml_lite.motion.skeleton import BODY, Skeleton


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

    continuity, tally = calibration.continuity(motion.fps), Tally(skeleton)
    poses, breaks, swapped = continuity.along(poses, motion.fps) if continuity else (poses, np.zeros(len(poses)), 0)
    straddles, breaks = picked_breaks(interpolate(np.cumsum(breaks), at))
    poses = blend(poses[np.floor(at).astype(int)], poses[np.ceil(at).astype(int)], at % 1)
    poses[straddles] = np.nan
    posed = Poser(calibration)(poses)
    positions, path, heading = centre_and_face(posed.floor, rig.root, rig.hips)
    positions[posed.lost] = np.nan

    tally.skipped, tally.swapped = skip, swapped
    tally.count(positions, breaks)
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
        report=tally.report(calibration, motion.fps, fps),
    )
