"""Everything that is decided once per take, from its first frames. Offline and live retargeting share it."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from moml_lite.motion.body import Body, centre_and_face
from moml_lite.motion.file_coordinates import Source
from moml_lite.motion.names import side_and_part
from moml_lite.motion.report import Report
from moml_lite.motion.rigs.anatomy import Landmarks, handedness, inhuman, knee_bend, odd_limbs, tracked
from moml_lite.motion.rigs.first_frames import calibration_frames, leading_poses
from moml_lite.motion.rigs.fitting import Fit, fit_rig
from moml_lite.motion.rigs.joint_map import JointMap, MissingJoints, find_joints, map_joints
from moml_lite.motion.rigs.placement import ASSUMED, settle
from moml_lite.motion.rigs.up_axis import on_floor, stands_along, upright
from moml_lite.motion.skeleton import BODY, Skeleton
from moml_lite.motion.units import ADULT_LEG_MM, HUMAN_LEG_MM

CLEAR_BEND = 0.15  # the sine of a knee bend, about 9 degrees, beyond what a straight leg shows by chance


class RetargetWarning(UserWarning):
    """A take was accepted, but something about it should be checked. The same text is in the body's report."""


@dataclass(frozen=True)
class Rig:
    """What names alone say about turning poses of one skeleton into poses of `target`."""

    target: Skeleton
    body: JointMap | None  # None if it is no whole body
    picked: list[int] | None  # the rig's joint for each of a target other than BODY
    root: int = 0
    hips: tuple[int, int] | None = (1, 5)

    def tracked(self, positions: np.ndarray) -> np.ndarray:
        """(frames,) flags: enough is there to calibrate on."""
        return tracked(positions, self.body) if self.body else np.isfinite(positions).all(axis=2).any(axis=1)


@dataclass(frozen=True)
class Calibration:
    """The way from a rig's poses, in the file's own coordinates, to a model's."""

    rig: Rig
    source: Source
    fit: Fit | None
    report: Report
    skip: int  # leading frames that are no part of the take
    first: int  # the first tracked frame
    sides_checked: bool = True

    def body(self, poses: np.ndarray, fps: float, name: str = "") -> Body:
        """(frames, rig joints, 3) in the file's coordinates -> Body."""
        poses = self.source.from_file(poses)
        fitted = self.fit(poses) if self.fit else poses[:, self.rig.picked]
        positions, path, heading = centre_and_face(fitted, self.rig.root, self.rig.hips)
        shifts = None
        if self.fit and self.rig.body and self.fit.adjusts:
            own = Landmarks.of(poses, self.rig.body.index)
            moved = np.stack([own.get(name, fitted[:, joint]) for joint, name in enumerate(BODY.names)], axis=1)
            shifts = np.nan_to_num(moved - fitted)
        return Body(
            positions,
            fps,
            self.rig.target,
            name,
            source=self.source,
            path=path,
            heading=heading,
            shifts=shifts,
            report=self.report,
        )


def match(skeleton: Skeleton, target: Skeleton, source: Source) -> Rig:
    """Find the target's joints in the skeleton, or refuse and name those that are missing."""
    if target == BODY:
        return Rig(target, map_joints(skeleton, source.joints), None)
    try:
        body = map_joints(skeleton, source.joints)
    except MissingJoints:
        body = None
    return Rig(target, body, _pick(skeleton, target), *centre_and_hips(target))


def centre_and_hips(skeleton: Skeleton) -> tuple[int, tuple[int, int] | None]:
    """The joint to centre on (the pelvis, which a dummy root is not), and the left and right hip if it has them."""
    try:
        found = find_joints(skeleton)
    except MissingJoints:
        found = {}
    hips = (found["left_hip"], found["right_hip"]) if {"left_hip", "right_hip"} <= found.keys() else None
    return found.get("pelvis", hips[0] if hips and skeleton.parents[hips[0]] < 0 else skeleton.root), hips


def calibrate(positions: np.ndarray, opening: int, rig: Rig, source: Source, label: str) -> Calibration:
    """Calibrate on the first `opening` frames of (frames, joints, 3), which are as `source` has converted them."""
    is_tracked = rig.tracked(positions)
    taken_whole = rig.body and rig.body.is_asf  # the cmu-stream protocol drops nothing
    skip = 0 if taken_whole or not is_tracked[:opening].any() else leading_poses(positions[:opening])
    frames = calibration_frames(is_tracked, opening, skip)
    if len(frames) == 0:
        raise ValueError("no frame has a tracked body (hips, knees, ankles and shoulders). Check the recording.")
    poses = source.to_file(positions[frames])
    body = Landmarks.of(poses, rig.body.index) if rig.body else None
    fault = inhuman(body) if body else "it is no whole body"
    notes = {"start": f"dropped {skip} leading frame(s): a T-pose or the like"} if skip else {}
    fit, sides_checked = None, True
    if body and rig.body and not fault:
        source = settle(source, rig.body, body)
        source, notes["sides"], sides_checked = _unmirror(source, body, label)
        placed = Landmarks.of(source.from_file(poses), rig.body.index)
        notes |= _check_placement(placed, source, label)
        if odd := odd_limbs(placed):
            notes["limbs"] = warn(label, f"{odd}; if a joint was mistaken for its neighbour, correct it with joints=")
        fit = None if rig.picked else fit_rig(source.from_file(poses), rig.body)
    elif rig.picked is None:
        raise ValueError(f"these are not a person's proportions: {fault}. Check the joints, and correct with joints=.")
    elif source.is_file and not source.settled:
        raise ValueError(f"its unit and up axis cannot be worked out, as {fault}. Give both, as in unit='cm', up='y'.")
    if fit:
        notes["proportions"] = fit.summary
    report = Report({**source.decisions, **notes}, fit.origins if fit else {})
    return Calibration(rig, source, fit, report, skip, int(frames[0]), sides_checked)


def knee_bends(body: Body) -> np.ndarray:
    """The knee bend in each tracked frame of a body on BODY."""
    bends = knee_bend(Landmarks.of(body.positions, {name: joint for joint, name in enumerate(BODY.names)}))
    return bends[np.isfinite(bends)]


def check_knees(total_bend: float, frames: int) -> None:
    """For a take whose first frames could not show it: refuse if its knees turn out to bend the wrong way."""
    if frames and total_bend / frames < -CLEAR_BEND:
        raise ValueError(
            "its knees bend backwards, so it is mirrored. Negate one horizontal axis, or swap left and right with "
            "joints=."
        )


def warn(label: str, text: str) -> str:
    """Warn, and return the text for the report."""
    warnings.warn(f"{label}: {text}.", RetargetWarning, stacklevel=2)
    return text


def _unmirror(source: Source, body: Landmarks, label: str) -> tuple[Source, str, bool]:
    """Reflect a mirror image back. Also return a note, and whether the first frames could tell."""
    score = handedness(body)
    if abs(score) < 2 * CLEAR_BEND:
        return source, "as named; the first frames are too straight to show a mirror image", False
    if score * np.linalg.det(source.axes) > 0:
        return source, "left is on the left", True
    note = warn(label, "mirrored (left-handed axes, or left and right swapped), so x is negated; the names are trusted")
    return replace(source, axes=np.diag([-1.0, 1.0, 1.0]) @ source.axes), note, True


def _check_placement(body: Landmarks, source: Source, label: str) -> dict[str, str]:
    """Check that the converted first frames show a person of human size, standing. Return notes for the report."""
    size = f"legs of {body.leg:.0f} mm"
    if not HUMAN_LEG_MM[0] <= body.leg <= HUMAN_LEG_MM[1]:
        raise ValueError(
            f"its unit ({source.decisions['unit']}) gives {size}, as no person has. Correct it with unit=."
        )
    if ASSUMED in source.decisions["unit"]:
        size = warn(label, f"no common unit fits, so it is scaled to {size}; give unit= for its own millimetres")
    elif not ADULT_LEG_MM[0] <= body.leg <= ADULT_LEG_MM[1]:
        size = warn(label, f"{size} are not an adult's, whom the shipped models know; if the unit is wrong, give unit=")
    if upright(body).mean() > 0.5:
        return {"size": size}
    if stands_along(body) and not on_floor(body, "y"):
        raise ValueError(f"its up axis ({source.decisions['up']}) leaves it lying on its side. Correct it with up=.")
    return {"size": size, "posture": warn(label, "it starts lying or upside down; if it should stand, give up=")}


def _pick(skeleton: Skeleton, target: Skeleton) -> list[int]:
    """For each of the target's joints, the skeleton's of that name; case, separators and namespaces may differ."""
    index: dict[object, int] = {side_and_part(name): joint for joint, name in enumerate(skeleton.names)}
    if len(index) < len(skeleton):
        index = {}  # loosely written, some names are the same, so only exact names count
    index |= {name: joint for joint, name in enumerate(skeleton.names)}
    picked = [index.get(name, index.get(side_and_part(name), -1)) for name in target.names]
    missing = [name for name, joint in zip(target.names, picked, strict=True) if joint < 0]
    if missing:
        raise ValueError(
            f"the model was trained on another skeleton, and needs joints that this one lacks: {', '.join(missing)}. "
            "Rename the joints, or use a model trained on this skeleton."
        )
    return picked
