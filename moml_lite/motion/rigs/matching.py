"""What names alone say about turning poses of one skeleton into poses of another."""

from dataclasses import dataclass

import numpy as np

from moml_lite.motion.file_coordinates import Source
from moml_lite.motion.names import side_and_part
from moml_lite.motion.rigs import anatomy, first_frames, glitches
from moml_lite.motion.rigs.joint_map import JointMap, MissingJoints, find_joints, map_joints
from moml_lite.motion.skeleton import BODY, Skeleton
from moml_lite.terminal import printable


@dataclass(frozen=True)
class Rig:
    """A skeleton, as matched to `target`."""

    target: Skeleton
    body: JointMap | None  # None if it is no whole body
    picked: list[int] | None  # the rig's joint for each of a target other than BODY
    root: int = 0
    hips: tuple[int, int] | None = (1, 5)

    @property
    def is_asf(self) -> bool:
        """Whether this is CMU's own rig, which the cmu-stream protocol takes as it is: nothing dropped or repaired."""
        return bool(self.body and self.body.is_asf)

    def marked_lost(self, poses: np.ndarray) -> np.ndarray:
        """(frames, joints, 3) with NaN for each joint that is lost, however the tracker wrote it."""
        return glitches.marked_lost(poses, self.body.index if self.body and not self.is_asf else {})

    def tracked(self, poses: np.ndarray) -> np.ndarray:
        """(..., joints, 3) -> (...) flags: enough is there to calibrate on."""
        return anatomy.tracked(poses, self.body) if self.body else np.isfinite(poses).all(axis=-1).any(axis=-1)

    def leading_poses(self, opening: np.ndarray) -> int:
        """How many of the first (frames, joints, 3) are no part of the take."""
        skip = 0 if self.is_asf else first_frames.leading_poses(opening)
        return skip if self.tracked(opening[skip:]).any() else 0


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
            "the model was trained on another skeleton, and needs joints that this one lacks: "
            f"{printable(', '.join(missing))}. Rename the joints, or use a model trained on this skeleton."
        )
    return picked
