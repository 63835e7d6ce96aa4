"""One person's joints out of all that a file holds: whose they are, what they are called, and when they were seen.

Two people are never merged, and none is chosen unasked.
"""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from moml_lite.atomic import PathLike
from moml_lite.motion.io.files import NoTakeError, quoted
from moml_lite.motion.motion import Recording
from moml_lite.motion.rigs.joint_map import JointChoices, MissingJoints, map_joints, skeleton_from_names
from moml_lite.motion.rigs.keypoints import KEYPOINT_SETS
from moml_lite.motion.rigs.placement import Joints, as_skeleton
from moml_lite.motion.skeleton import Skeleton

Person = int | str | None
SkeletonOption = PathLike | Skeleton | Sequence[str] | None  # what `skeleton=` takes

FEWEST_JOINTS = 12  # of a whole body: three for each limb
# On a scale of 0 to 1 this is a guess at a joint out of view. Of a Kinect's states (0, 1, 2) it drops only 0.
LEAST_CONFIDENCE = 0.1
_MOST_IN_VIEW = 6  # a Kinect's limit
_LISTED = 8
_OWNER = re.compile(r"(.+):|(?:person|body|subject|actor|skeleton|player|user|p)[ _]?(\d+)[ _.]", re.IGNORECASE)


def choose(ids: Sequence[str], person: Person, frames: Sequence[int] = ()) -> tuple[int, dict[str, str]]:
    """Which of the `ids` is `person`, and a note for the report. `frames` says how long each is in view.

    A person goes by their id. Where all ids are names or long tracking numbers, they also count from 1.
    """
    counted = not any(re.fullmatch(r"-?\d{1,3}", one) for one in ids)
    numbers = [str(place + 1) for place in range(len(ids))] if counted else list(ids)

    def entry(index: int) -> str:
        number = numbers[index] if re.fullmatch(r"-?\d{1,20}", numbers[index]) else quoted(numbers[index])
        about = [quoted(ids[index])] * counted + [f"{count:,} frames" for count in frames[index : index + 1]]
        return f"person={number}" + f" ({', '.join(about)})" * bool(about)

    listed = ", ".join(map(entry, range(min(len(ids), _LISTED)))) + ", ..." * (len(ids) > _LISTED)
    if person is None and len(ids) > 1:
        raise ValueError(f"it holds {len(ids):,} people. Choose one: {listed}.")
    wanted = numbers[0] if person is None else str(person).strip().lower()
    for known in ([one.lower() for one in ids], numbers):
        if wanted in known:
            index = known.index(wanted)
            return index, {"people": f"{entry(index)} of {len(ids):,}" if len(ids) > 1 else "one"}
    raise ValueError(f"it has no person {quoted(str(person))}. Choose from {listed}.")


def choose_numbered(count: int, person: Person) -> tuple[int, dict[str, str]]:
    """As `choose`, among people who have only their order in the file."""
    return choose([str(place + 1) for place in range(count)], person)


def rows_of(
    labels: np.ndarray, ids: Sequence[str], positions: np.ndarray, person: Person
) -> tuple[np.ndarray, dict[str, str]]:
    """A mask of the person's rows of (rows, joints, 3), and a note. `labels` (rows,) are indices into `ids`.

    Trackers also write rows for empty places. An id that never has a position is nobody.
    """
    in_view = ((positions > 0) | (positions < 0)).any(axis=(1, 2))
    present, frames = np.unique(labels[in_view].astype(int), return_counts=True)
    if not len(present):
        raise ValueError("nobody is tracked in any of its frames. Record the take again.")
    index, notes = choose([ids[label] for label in present], person, frames.tolist())
    return labels == present[index], notes


def name_joints(path: Path, found: Recording, person: Person, joints: Joints, skeleton: SkeletonOption) -> Recording:
    """The recording with one person's joints, each under a name of its own."""
    choices = joints if isinstance(joints, Mapping) else None
    uses_own_names = skeleton is None and (joints is None or choices is not None)
    if found.names and found.skeleton is None:
        if uses_own_names:
            _check_repeats_are_spare(found.names, choices)
        found = replace(found, names=distinct(found.names))
    found = _by_joint_names(found, person)
    has_markers = path.suffix.lower() in (".trc", ".c3d")
    if has_markers and uses_own_names and (missing := missing_joints(found.names or (), choices)):
        raise NoTakeError(
            f"{path}: {missing} If its points are surface markers, not joint centres, solve a skeleton in the capture "
            "software and export that."
        )
    if all(option is None or isinstance(option, str) for option in (joints, skeleton)):
        found = _by_joint_numbers(found)
    if skeleton is None:
        return found
    if not isinstance(skeleton, Skeleton | Sequence):
        raise ValueError("only an AMC file has a skeleton file. Give skeleton= a Skeleton, names or a keypoint set.")
    return replace(found, skeleton=as_skeleton(skeleton, found.positions.shape[1]))


def _by_joint_numbers(found: Recording) -> Recording:
    """A keypoint set's joints may be only numbered, as in landmark_0. Put in order, they are like an unnamed array."""
    matches = [re.fullmatch(r"(\D*)(\d{1,4})(\D*)", name) for name in found.names or ()]
    numbers = [int(match[2]) for match in matches if match]
    only_numbered = all(matches) and len({match.group(1, 3) for match in matches if match}) == 1
    if found.skeleton or not only_numbered or len(numbers) not in map(len, KEYPOINT_SETS.values()):
        return found
    if max(numbers) - min(numbers) >= len(numbers):  # they were picked from a larger set, in an order of their own
        return found
    positions = found.positions if numbers == sorted(numbers) else found.positions[:, np.argsort(numbers)]
    return replace(found, positions=positions, names=None)


def _by_joint_names(recording: Recording, person: Person) -> Recording:
    """The person's joints, where several bodies lie side by side as "Anna:Hip" and "Ben:Hip", or "person1_hip"."""
    names = recording.names or ()
    owners = defaultdict(list)
    for joint, name in enumerate(names if recording.skeleton is None else ()):
        if match := _OWNER.match(name):
            owners[match[1] or match[2]].append(joint)
    bodies = {owner: own for owner, own in owners.items() if not missing_joints([names[joint] for joint in own])}
    if not bodies or (len(bodies) == 1 and "people" in recording.notes):
        return recording
    index, notes = choose(list(bodies), person)
    if len(bodies) > 1:
        own = list(bodies.values())[index]
        recording = replace(recording, positions=recording.positions[:, own], names=tuple(names[at] for at in own))
    return replace(recording, notes={**recording.notes, **notes})


def missing_joints(names: Sequence[str], choices: JointChoices | None = None) -> str | None:
    """Why these names are no whole body, or None if they are one."""
    try:
        map_joints(skeleton_from_names(tuple(names), choices), choices)
    except MissingJoints as error:
        return str(error)
    return None


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """Exporters may use a name twice; the second becomes "name.2"."""
    taken: dict[str, None] = {}
    for name in names:
        choices = itertools.chain([name], (f"{name}.{count}" for count in itertools.count(2)))
        taken[next(choice for choice in choices if choice not in taken)] = None
    return tuple(taken)


def _check_repeats_are_spare(names: Sequence[str], choices: JointChoices | None) -> None:
    """Refuse a name that comes twice, unless the joints make a whole body without it."""
    counts = Counter(names)
    if repeated := [name for name, count in counts.items() if count > 1]:
        by_name = {joint: choice for joint, choice in (choices or {}).items() if isinstance(choice, str)}
        try:
            found = map_joints(skeleton_from_names(tuple(counts), by_name), by_name)
            repeated = [name for name in map(found.name, found.index) if counts[name] > 1]
        except MissingJoints:
            pass
    if repeated:
        raise ValueError(
            f"two points are named {quoted(repeated[0])}. Rename one. For more than one person, give the names "
            "prefixes, as in Anna:Hip or person2_left_knee_x."
        )


def check_not_in_turn(positions: np.ndarray) -> None:
    """Refuse (rows, joints, 3) in which people take turns: each row is far from the next, and near a later one."""
    poses = positions[: 400 * _MOST_IN_VIEW]
    if len(poses) < 4 * _MOST_IN_VIEW:
        return
    size = _typical_distance(poses, np.roll(poses, 1, axis=1))
    moves = [_typical_distance(poses[lag:], poses[:-lag]) for lag in range(1, _MOST_IN_VIEW + 1)]
    for people, move in enumerate(moves[1:], start=2):
        if size > 0 and moves[0] > max(size / 2, 5 * move):
            raise ValueError(
                f"its rows take turns between {people} people, and no column says who is who. Add a column named "
                "person_id, and choose with person=."
            )


def _typical_distance(these: np.ndarray, those: np.ndarray) -> float:
    distances = np.linalg.norm(these - those, axis=2)[these.any(axis=2) & those.any(axis=2)]
    return float(np.nanmedian(distances)) if np.isfinite(distances).any() else np.nan


def drop_unseen(positions: np.ndarray, confidences: Iterable[np.ndarray]) -> dict[str, str]:
    """Set joints of (rows, joints, 3) to NaN where any of the (rows, joints) `confidences` is low. Returns a note.

    A confidence that is 0 throughout was never filled in, as MediaPipe's `presence` often is, and says nothing.
    """
    unseen = np.zeros(positions.shape[:2], bool)
    for confidence in confidences:
        if (confidence > 0).any():
            unseen |= confidence < LEAST_CONFIDENCE
    positions[unseen] = np.nan
    note = (
        f"{unseen.sum():,} of {unseen.size:,} positions count as lost, their confidence being under {LEAST_CONFIDENCE}"
    )
    return {"confidence": note} if unseen.any() else {}
