"""From a file's own axes and unit to millimetres with Y up."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from moml_lite.motion.file_coordinates import Source
from moml_lite.motion.motion import Motion, checked_fps, checked_positions
from moml_lite.motion.raw_take import Recording
from moml_lite.motion.rigs.anatomy import Landmarks, inhuman, tracked
from moml_lite.motion.rigs.first_frames import calibration_frames, leading_poses, opening_frames
from moml_lite.motion.rigs.joint_map import JointChoices, JointMap, MissingJoints, map_joints, skeleton_from_names
from moml_lite.motion.rigs.keypoints import KEYPOINT_SETS, keypoint_set
from moml_lite.motion.rigs.up_axis import evident_up
from moml_lite.motion.skeleton import Skeleton
from moml_lite.motion.units import TYPICAL_LEG_MM, evident_unit, parse_unit

# What `joints=` takes: body joint -> the rig's name or index; a keypoint set's name; all the names; or a Skeleton.
Joints = JointChoices | str | Sequence[str] | Skeleton | None
ASSUMED = "assumed: no common unit fits, so the body is scaled to a typical adult"


def to_motion(
    recording: Recording,
    *,
    fps: float | None = None,
    unit: str | float | None = None,
    up: str | None = None,
    joints: Joints = None,
) -> Motion:
    """Convert a recording to mm with Y up. What neither the options nor the file say is worked out from the body.

    A rig in which no body is recognised keeps its numbers, so that its names can be looked at. Its source is left
    unsettled, and `retarget` or `prepare` will ask for what is missing.
    """
    label = recording.name or "The recording"
    if fps is None and recording.fps is None:
        raise ValueError(f"{label}: it states no frame rate. Give it with fps=, as in fps=120.")
    fps = checked_fps(recording.fps if fps is None else fps, label)
    count = len(recording.names) if recording.names else np.shape(recording.positions)[1]
    positions = checked_positions(recording.positions, count, label)
    with named(label):
        skeleton, choices = identify(positions, fps, recording.skeleton or recording.names, joints)
        source = Source(joints=choices, is_file=True).overridden(recording.unit_mm, recording.up, "stated by the file")
        source = with_options(source, unit, up)
        found = None if source.settled else find_body(positions, fps, skeleton, choices)
        if found:
            joint_map, body = found
            rest = None if recording.rest is None else Landmarks.of(recording.rest[None], joint_map.index)
            source = settle(source, joint_map, body, rest)
    return Motion(source.from_file(positions), fps, skeleton, recording.name, source=source)


@contextmanager
def named(label: str) -> Iterator[None]:
    """Put the take's name in front of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{label}: {error}") from None


def with_options(source: Source, unit: str | float | None, up: str | None) -> Source:
    """Apply the user's `unit=` and `up=`, which describe the file and override anything decided before."""
    return source.overridden(None if unit is None else parse_unit(unit), up, "as given")


def settle(source: Source, joints: JointMap, body: Landmarks, rest: Landmarks | None = None) -> Source:
    """Work out the unit and the up axis, where still open, from a take's first frames in the file's coordinates."""
    if "unit" not in source.decisions:
        unit_mm = evident_unit(body.leg, joints.is_cmu)
        if unit_mm:
            source = source.overridden(unit_mm, None, "evident from the length of the legs")
        else:
            source = source.overridden(TYPICAL_LEG_MM / body.leg, None, ASSUMED)
    if "up" not in source.decisions:
        source = source.overridden(None, evident_up(body, rest), "evident from the first frames")
    return source


def find_body(
    positions: np.ndarray, fps: float, skeleton: Skeleton, choices: JointChoices | None
) -> tuple[JointMap, Landmarks] | None:
    """The joints and first frames of a whole body of human proportions, or None if there is none."""
    try:
        joint_map = map_joints(skeleton, choices)
    except MissingJoints:
        return None
    opening = opening_frames(fps)
    frames = calibration_frames(tracked(positions, joint_map), opening, leading_poses(positions[:opening]))
    body = Landmarks.of(positions[frames], joint_map.index)
    return None if inhuman(body) else (joint_map, body)


def as_skeleton(
    described: Skeleton | str | Sequence[str], count: int | None = None, choices: JointChoices | None = None
) -> Skeleton:
    """A Skeleton from itself, a keypoint set's name or a list of names. It must have `count` joints, if given."""
    if isinstance(described, str):
        return keypoint_set(described, count)
    if not isinstance(described, Skeleton):
        names = tuple(str(name) for name in described)
        known = [skeleton for skeleton in KEYPOINT_SETS.values() if skeleton.names == names]
        described = known[0] if known else skeleton_from_names(names, choices)
    if count not in (None, len(described)):
        raise ValueError(f"it has {count} joints, but {len(described)} are named. Give one name for each.")
    return described


def identify(
    positions: np.ndarray, fps: float, own: Skeleton | Sequence[str] | None, joints: Joints
) -> tuple[Skeleton, JointChoices | None]:
    """The skeleton of (frames, joints, 3) and the user's choices in it, from its `own` description and `joints=`."""
    count = positions.shape[1]
    if joints is not None and not isinstance(joints, Mapping):
        return as_skeleton(joints, count), None
    choices = dict(joints) if joints else None
    if own is not None or choices:
        return as_skeleton(own or [f"joint_{joint}" for joint in range(count)], count, choices), choices
    sized = {name: skeleton for name, skeleton in KEYPOINT_SETS.items() if len(skeleton) == count}
    fitting = [skeleton for skeleton in sized.values() if find_body(positions, fps, skeleton, None)]
    if len(fitting) != 1:
        raise ValueError(
            f"its {count} joints have no names, and their order is not evident. Give joints= a list of their names, "
            f"or a keypoint set: {', '.join(sized or KEYPOINT_SETS)}."
        )
    return fitting[0], None
