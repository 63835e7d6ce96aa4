"""The HIERARCHY half of a BVH file: joints, their offsets and their channels."""

import itertools
import re
from dataclasses import dataclass, field, replace

import numpy as np

from moml_lite.motion.io.files import Lines, parse_vector, quoted
from moml_lite.motion.limits import MAX_TITLE_LINES, check_joints
from moml_lite.motion.skeleton import Skeleton

_CHANNELS = {axis + kind for axis in "xyz" for kind in ("position", "rotation", "scale")}


@dataclass
class Joint:
    name: str
    parent: int
    offset: np.ndarray = field(default_factory=lambda: np.full(3, np.nan))
    columns: dict[str, int] = field(default_factory=dict)  # channel -> its place in a frame, in the file's order


def read_hierarchy(lines: Lines) -> list[Joint]:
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


def by_root(joints: list[Joint]) -> list[list[Joint]]:
    """The joints of each skeleton in the file. Their channels keep their places in a frame."""
    starts = [index for index, joint in enumerate(joints) if joint.parent < 0]
    return [
        [replace(joint, parent=max(joint.parent - start, -1)) for joint in joints[start:stop]]
        for start, stop in itertools.pairwise([*starts, len(joints)])
    ]


def to_skeleton(joints: list[Joint]) -> Skeleton:
    """Exporters may use a name twice; the second becomes "name.2"."""
    names: dict[str, None] = {}
    for joint in joints:
        choices = itertools.chain([joint.name], (f"{joint.name}.{count}" for count in itertools.count(2)))
        names[next(name for name in choices if name not in names)] = None
    return Skeleton(names, [joint.parent for joint in joints])


def _statements(lines: Lines) -> Lines:
    """What follows the HIERARCHY line, without comments, and with each brace on its own."""
    if not any(line.lower().split() == ["hierarchy"] for _, line in itertools.islice(lines, MAX_TITLE_LINES)):
        raise ValueError("it has no HIERARCHY line at the top, so it is not a BVH file. Export the take as BVH.")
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
