"""Reading Biovision files (.bvh), which state no unit. bvh_writer.py writes them.

The HIERARCHY section is a tree of joints, each with an offset from its parent and a list of channels. The MOTION
section has a line for each frame, with an angle or a shift for each channel.
"""

import itertools
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path

import numpy as np

from moml_lite.motion.io.clocks import rate_from_period
from moml_lite.motion.io.files import Lines, open_lines, parse_number, parse_vector, quoted
from moml_lite.motion.io.people import Person, choose_numbered, distinct
from moml_lite.motion.kinematics import Transform, euler_rotation, forward_kinematics
from moml_lite.motion.limits import MAX_TITLE_LINES, check_joints, check_size, check_values
from moml_lite.motion.motion import Recording
from moml_lite.motion.skeleton import Skeleton

_CHANNELS = {axis + kind for axis in "xyz" for kind in ("position", "rotation", "scale")}
_BATCH_CHARACTERS = 2_000_000


@dataclass
class Joint:
    name: str
    parent: int
    offset: np.ndarray = field(default_factory=lambda: np.full(3, np.nan))
    columns: dict[str, int] = field(default_factory=dict)  # channel -> its place in a frame, in the file's order


def read_bvh(path: Path, person: Person = None) -> Recording:
    """Read a take, a batch of lines at a time, so that only the positions are ever held whole."""
    with open_lines(path) as lines:
        joints = _read_hierarchy(lines)
        declared, fps = _read_timing(lines)
        width = sum(len(joint.columns) for joint in joints)
        skeletons = _by_root(joints)
        chosen, notes = choose_numbered(len(skeletons), person)
        joints = skeletons[chosen]
        check_size(declared, len(joints))
        values, frames, shifts_add = array("d"), 0, False
        for batch in _batches(lines):
            check_size(frames + len(batch), len(joints))
            rows = _parse(batch, width)
            check_values(rows, first_frame=frames)
            _check_unscaled(joints, rows)
            if frames == 0:
                shifts_add = _shifts_add(joints, rows[0])
            values.frombytes(_pose(joints, rows, shifts_add).tobytes())
            frames += len(rows)
        if frames < declared:
            raise ValueError(
                f"its header counts {declared:,} frames but it holds {frames:,}, so it is cut short. "
                "Export or copy it again; to use what is there, correct the Frames: line."
            )
        if frames == 0:
            raise ValueError("it has a skeleton but no frames. Export it with its animation.")
        skeleton = Skeleton(distinct(joint.name for joint in joints), [joint.parent for joint in joints])
        rest = forward_kinematics(skeleton.parents, np.zeros((1, 0)), lambda j, _: (np.eye(3), joints[j].offset))[0]
        positions = np.frombuffer(values).reshape(frames, -1, 3)
        return Recording(positions, skeleton, fps=fps, rest=rest, name=path.stem, notes=notes)


def _read_hierarchy(lines: Lines) -> list[Joint]:
    """Read up to and including the MOTION line. An End Site becomes a joint named "<its parent>_End"."""
    joints: list[Joint] = []
    inside: list[int] = []  # the joints whose braces are open
    opening, width = False, 0
    for number, statement in _statements(lines):
        keyword, *words = statement.split()
        keyword = keyword.lower()
        if opening and keyword == "{":
            inside.append(len(joints) - 1)
            opening = False
        elif opening:
            raise _unexpected(statement, number)
        elif (keyword == "root" and not inside) or (keyword in ("joint", "end", "endsite") and inside):
            parent = inside[-1] if inside else -1
            name = f"{joints[parent].name}_End" if keyword.startswith("end") else " ".join(words).strip('"')
            joints.append(Joint(name or "unnamed", parent))
            check_joints(len(joints))
            opening = True
        elif keyword == "offset" and inside:
            joints[inside[-1]].offset = parse_vector(words, number)
        elif keyword == "channels" and inside and not joints[inside[-1]].columns:
            channels = _channels(words, number)
            joints[inside[-1]].columns = {channel: width + index for index, channel in enumerate(channels)}
            width += len(channels)
        elif keyword == "}" and inside:
            closed = joints[inside.pop()]
            if np.isnan(closed.offset).any():
                raise ValueError(f"joint {quoted(closed.name)} has no OFFSET. Export the take again.")
        elif keyword == "motion" and width and not inside:
            return joints
        else:
            raise _unexpected(statement, number)
    raise ValueError("it ends before its MOTION section, so it is cut short. Export or copy it again.")


def _by_root(joints: list[Joint]) -> list[list[Joint]]:
    """The joints of each skeleton in the file. Their channels keep their places in a frame."""
    starts = [index for index, joint in enumerate(joints) if joint.parent < 0]
    return [
        [replace(joint, parent=max(joint.parent - start, -1)) for joint in joints[start:stop]]
        for start, stop in itertools.pairwise([*starts, len(joints)])
    ]


def _statements(lines: Lines) -> Lines:
    """What follows the HIERARCHY line, without comments, and with each brace on its own."""
    if not any(line.lower().split() == ["hierarchy"] for _, line in itertools.islice(lines, MAX_TITLE_LINES + 1)):
        raise ValueError(
            f"it has no HIERARCHY line under at most {MAX_TITLE_LINES} lines of titles, so it is not a BVH file. "
            "Export the take as BVH."
        )
    for number, line in lines:
        if not line.lstrip().startswith(("#", "//")):
            yield from ((number, part) for part in re.split(r"([{}])", line) if part.strip())


def _channels(words: list[str], number: int) -> list[str]:
    count, *channels = [word.lower() for word in words] or [""]
    if count != str(len(channels)) or len(_CHANNELS.intersection(channels)) != len(channels):
        raise ValueError(
            f"line {number} should count its channels and name each once, as in CHANNELS 3 Zrotation Xrotation "
            "Yrotation. The file is cut short or damaged: export it again."
        )
    return channels


def _unexpected(statement: str, number: int) -> ValueError:
    return ValueError(
        f"line {number} has {quoted(statement)}, which does not belong at that point of a hierarchy. "
        "The file is cut short or damaged: export it again."
    )


def _read_timing(lines: Lines) -> tuple[int, float | None]:
    """The frame count and the rate, which is None if the frame time is zero."""
    _, count = _timing_line(lines, "Frames", r"\d{1,18}")
    number, time = _timing_line(lines, "Frame Time", r"[-+\d.,]{1,40}(?:e[-+]?\d{1,3})?")
    seconds = parse_number(time, number)
    if seconds < 1e-9:
        return int(count), None
    last_digit = 10.0 ** int(Decimal(time.replace(",", ".")).as_tuple().exponent)
    return int(count), rate_from_period(seconds, last_digit)


def _timing_line(lines: Lines, label: str, value: str) -> tuple[int, str]:
    number, line = next(lines, (0, ""))
    pattern = label.replace(" ", " ?") + f"[ :]+({value})"
    if match := re.fullmatch(pattern, " ".join(line.split()), re.IGNORECASE):
        return number, match[1]
    found = f"line {number} has {quoted(line)}" if line else "it ends"
    raise ValueError(f"{found} where '{label}:' and a number should be. It is cut short or damaged: export it again.")


def _batches(lines: Lines) -> Iterator[list[tuple[int, str]]]:
    batch, size = [], 0
    for number, line in lines:
        if not line.lstrip().startswith(("#", "//")):
            batch.append((number, line.replace(",", ".")))
            size += len(line)
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _parse(batch: list[tuple[int, str]], width: int) -> np.ndarray:
    """Lines -> (frames, width). If NumPy refuses them, go through them again to say where the fault is."""
    try:
        return np.loadtxt([line for _, line in batch], comments=None, ndmin=2).reshape(len(batch), width)
    except ValueError:
        return np.array([_parse_line(number, line, width) for number, line in batch])


def _parse_line(number: int, line: str, width: int) -> list[float]:
    words = line.split()
    if len(words) != width:
        raise ValueError(
            f"line {number} has {len(words)} values, but the hierarchy has {width} channels. "
            "The file is cut short or damaged: export or copy it again."
        )
    return [np.nan if word.lower().lstrip("-") == "nan" else parse_number(word, number) for word in words]


def _check_unscaled(joints: list[Joint], rows: np.ndarray) -> None:
    for joint in joints:
        scales = [column for channel, column in joint.columns.items() if channel.endswith("scale")]
        if scales and (abs(rows[:, scales] - 1) > 1e-3).any():
            raise ValueError(f"joint {quoted(joint.name)} is scaled. Apply the scale to the rig and export it again.")


def _translation(joint: Joint, rows: np.ndarray) -> np.ndarray:
    """(frames, 3): the joint's position channels, and its OFFSET along any axis that has none."""
    translation = np.tile(joint.offset, (len(rows), 1))
    for index, axis in enumerate("xyz"):
        if f"{axis}position" in joint.columns:
            translation[:, index] = rows[:, joint.columns[f"{axis}position"]]
    return translation


def _shifts(joint: Joint) -> bool:
    return any(channel.endswith("position") for channel in joint.columns)


def _shifts_add(joints: list[Joint], first_row: np.ndarray) -> bool:
    """Whether position channels below the root add to the OFFSET. Nearly always they replace it.

    They add if, in the first frame, replacing it would shrink most of those bones to next to nothing.
    """
    shrunk = [
        np.linalg.norm(_translation(joint, first_row[None])) < 0.1 * np.linalg.norm(joint.offset)
        for joint in joints[1:]
        if _shifts(joint) and joint.offset.any()
    ]
    return bool(2 * sum(shrunk) > len(shrunk))


def _pose(joints: list[Joint], rows: np.ndarray, shifts_add: bool) -> np.ndarray:
    """(frames, channels) -> (frames, joints, 3). Channels Z X Y mean the rotation Rz @ Rx @ Ry."""

    def transform(index: int, rows: np.ndarray) -> Transform:
        joint = joints[index]
        turns = {channel[0]: column for channel, column in joint.columns.items() if channel.endswith("rotation")}
        rotation = euler_rotation(np.radians(rows[:, list(turns.values())]), list(turns))
        translation = _translation(joint, rows)
        if shifts_add and index > 0:
            translation += joint.offset * [f"{axis}position" in joint.columns for axis in "xyz"]
        return rotation, translation

    return forward_kinematics([joint.parent for joint in joints], rows, transform)
