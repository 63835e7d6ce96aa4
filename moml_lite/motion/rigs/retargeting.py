"""From any motion to the body that a model needs."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from moml_lite.motion.body import Body
from moml_lite.motion.motion import Motion, checked_fps, interpolate, sample_points
from moml_lite.motion.report import Report
from moml_lite.motion.rigs.anatomy import Landmarks, with_gaps
from moml_lite.motion.rigs.calibration import calibrate, check_knees, knee_bends, match, warn
from moml_lite.motion.rigs.first_frames import opening_frames
from moml_lite.motion.rigs.placement import Joints, as_skeleton, named, with_options
from moml_lite.motion.rigs.up_axis import upright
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
    motion = _on_the_floor(motion)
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
    motion = _on_the_floor(motion)
    fps, label = checked_fps(fps, motion.label), motion.label
    positions = with_gaps(motion.positions)
    with named(label):
        rig = match(motion.skeleton, skeleton, motion.source)
        calibration = calibrate(positions, opening_frames(motion.fps, fps), rig, motion.source, label)
    at = calibration.skip + sample_points(len(motion) - calibration.skip, motion.fps, fps, start, label)
    poses = motion.source.to_file(interpolate(positions, at))
    poses[at < calibration.first] = np.nan
    body = calibration.body(poses, fps, motion.name)
    if skeleton == BODY:
        with named(label):
            return _check_whole_take(body, calibration.sides_checked)
    return body


def _on_the_floor(motion: Motion) -> Motion:
    """A plain Motion as it is; a Body put back where it was."""
    if not isinstance(motion, Motion):
        raise ValueError(f"Expected a Motion, not {type(motion).__name__}. Make one with read_motion or Motion.")
    if not isinstance(motion, Body):
        return motion
    source = replace(motion.source, joints=None)
    return Motion(motion.world, motion.fps, motion.skeleton, motion.name, source=source)


def _check_whole_take(body: Body, sides_checked: bool) -> Body:
    """Catch what the first frames could not show. This may refuse or warn, but never changes a pose."""
    seen = np.isfinite(body.positions).all(axis=2).any(axis=0)
    if never := [name for name, is_seen in zip(BODY.names, seen, strict=True) if not is_seen]:
        raise ValueError(
            f"it is no whole body: no frame has the {', '.join(never)}. Check the export, or give others with joints=."
        )
    if not sides_checked:
        bends = knee_bends(body)
        check_knees(float(bends.sum()), len(bends))
    tracked = body.positions[np.isfinite(body.positions).all(axis=(1, 2))]
    standing = upright(Landmarks.of(tracked, {name: joint for joint, name in enumerate(BODY.names)}))
    if "posture" in body.report.decisions or standing.sum() >= len(standing) / 2:
        return body
    note = warn(body.label, "it is lying or upside down for most of the take; if it should stand, give up=")
    return replace(body, report=Report({**body.report.decisions, "posture": note}, body.report.joints))
