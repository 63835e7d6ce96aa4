"""Acclaim's pair of files, as in the CMU and HDM05 databases.

The skeleton file (.asf) gives each bone's direction, length and axes. The motion file (.amc) gives each bone's angles
in each frame. Few state their frame rate.
"""

import itertools
import re
from array import array
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from moml_lite.atomic import PathLike
from moml_lite.motion.file_coordinates import UNITS_MM
from moml_lite.motion.io.clocks import regular_frames
from moml_lite.motion.io.files import Lines, open_lines, parse_number, parse_vector, quoted, reading, stated_rate
from moml_lite.motion.kinematics import Transform, euler_rotation, forward_kinematics
from moml_lite.motion.limits import check_joints, check_size, check_values
from moml_lite.motion.motion import Recording
from moml_lite.motion.skeleton import Skeleton

_NUMERIC = {"length", "axis", "position", "orientation", "direction"}
_KEYWORDS = {*_NUMERIC, "angle", "order", "name", "dof"}
_ROTATIONS, _TRANSLATIONS = ("rx", "ry", "rz"), ("tx", "ty", "tz")

Fields = dict[str, tuple[int, list[str]]]  # keyword -> (line number, the words after it)


@dataclass(frozen=True, eq=False)
class Bone:
    vector: np.ndarray  # (3,) from the parent's far end to this bone's, at rest
    axes: np.ndarray  # (3, 3) the frame in which its angles are given
    channels: tuple[str, ...]  # what its values in an AMC frame are: "rx", "tz", ...


@dataclass(frozen=True, eq=False)
class Rig:
    skeleton: Skeleton
    bones: tuple[Bone, ...]
    unit_mm: float
    degrees: bool


def read_asf(path: PathLike) -> Rig:
    """Read a skeleton. Joint 0 is the root; each other joint is the far end of the bone of that name."""
    with reading(path) as path, open_lines(path) as lines:
        units, root, described, children = _sections(lines)
        scale = _number(units, "length", "the :units section") if "length" in units else 1.0
        if not scale > 1e-9:
            raise ValueError(f"its length unit is {scale:g}. Give a positive one in the :units section.")
        degrees = not "".join(units.get("angle", (0, []))[1]).lower().startswith("rad")
        bones = {"root": _root(root)}
        spelling = {"root": "root"}
        for fields in described:
            name = " ".join(_field(fields, "name", "a bone")[1])
            if name.lower() in bones:
                raise ValueError(f"two bones are named {quoted(name)}. Rename one, here and in the AMC file.")
            bones[name.lower()], spelling[name.lower()] = _bone(fields, f"bone {quoted(name)}", degrees), name
        order, parents = _tree(list(bones), children)
        skeleton = Skeleton(tuple(spelling[name] for name in order), tuple(parents))
        return Rig(skeleton, tuple(bones[name] for name in order), UNITS_MM["in"] / scale, degrees)


def _sections(lines: Lines) -> tuple[Fields, Fields, list[Fields], dict[str, str]]:
    """Sort the lines into units, root, one record per bone, and each bone's parent."""
    units: Fields = {}
    root: Fields = {}
    bones: list[Fields] = []
    parent_of: dict[str, str] = {}
    section = ""
    for number, line in lines:
        words = _words(line)
        keyword = words[0].lower()
        if keyword.startswith(":"):
            section = keyword
        elif section == ":bonedata" and keyword == "begin":
            bones.append({})
            check_joints(len(bones) + 1)
        elif section == ":hierarchy":
            for child in words[1:]:
                if parent_of.setdefault(child.lower(), keyword) != keyword:
                    raise ValueError(f"line {number} gives {quoted(child)} a second parent. Correct the :hierarchy.")
                check_joints(len(parent_of) + 1)
        elif keyword in _KEYWORDS:
            record = {":units": units, ":root": root, ":bonedata": bones[-1] if bones else {}}.get(section, {})
            record[keyword] = number, words[1:]
    if not root:
        raise ValueError("it has no :root section, so it is not an ASF skeleton. Name the take's .asf file.")
    if not bones or not parent_of:
        raise ValueError("it ends before its :bonedata and :hierarchy do, so it is cut short. Copy it again.")
    return units, root, bones, parent_of


def _words(line: str) -> list[str]:
    """A line's words. The format lets commas and parentheses stand between numbers; other commas are decimal."""
    keyword, *rest = line.partition("#")[0].split(maxsplit=1) or [""]
    text = "".join(rest)
    if keyword.lower() in _NUMERIC:
        text = re.sub(r"[()]", " ", text)
    words = re.sub(r"(?<!\d),|,(?!\d)", " ", text).split()
    if keyword.lower() in _NUMERIC - {"length"} and len(words) < 3:
        words = text.replace(",", " ").split()
    return [keyword, *words]


def _field(fields: Fields, keyword: str, owner: str) -> tuple[int, list[str]]:
    if keyword not in fields or not fields[keyword][1]:
        raise ValueError(f"{owner} has no {keyword}. Export the skeleton again.")
    return fields[keyword]


def _number(fields: Fields, keyword: str, owner: str) -> float:
    line, words = _field(fields, keyword, owner)
    return parse_number(" ".join(words), line)


def _channels(line: int, words: list[str], allowed: tuple[str, ...]) -> tuple[str, ...]:
    channels = tuple(word.lower() for word in words)
    if not set(channels) <= set(allowed) or len(set(channels)) < len(channels):
        raise ValueError(
            f"line {line} lists the channels {quoted(' '.join(words))}; only {' '.join(allowed)} are read, once each. "
            "Export with rigid bones, or as BVH."
        )
    return channels


def _root(fields: Fields) -> Bone:
    position, orientation = (
        parse_vector(fields[keyword][1], fields[keyword][0]) if keyword in fields else np.zeros(3)
        for keyword in ("position", "orientation")
    )
    if orientation.any():
        raise ValueError("its root has an orientation other than 0 0 0, which tools apply differently. Export as BVH.")
    return Bone(position, np.eye(3), _channels(*_field(fields, "order", "the root"), _TRANSLATIONS + _ROTATIONS))


def _bone(fields: Fields, owner: str, degrees: bool) -> Bone:
    line, words = _field(fields, "direction", owner)
    vector = parse_vector(words, line) * _number(fields, "length", owner)
    line, words = _field(fields, "axis", owner)
    angles, order = parse_vector(words[:3], line), "".join(words[3:]).lower() or "xyz"
    if sorted(order) != ["x", "y", "z"]:
        raise ValueError(f"line {line} has {quoted(order)} where an axis order such as XYZ should be. Correct it.")
    # The angles are always about x, y and z; the order says which is applied first.
    angles = angles[["xyz".index(axis) for axis in order[::-1]]]
    axes = euler_rotation(np.radians(angles) if degrees else angles, order[::-1])
    return Bone(vector, axes, _channels(*fields.get("dof", (0, [])), _ROTATIONS))


def _tree(names: list[str], parent_of: dict[str, str]) -> tuple[list[str], list[int]]:
    """Order the bones as the file lists them, except that each comes after its parent."""
    if unknown := sorted({*parent_of, *parent_of.values()} - set(names)):
        raise ValueError(f"its :hierarchy names {quoted(unknown[0])}, which is no bone. It is cut short or damaged.")
    index = {"root": 0}
    while len(index) < len(names):
        placed = len(index)
        for name in names:
            if name not in index and parent_of.get(name) in index:
                index[name] = len(index)
        if len(index) == placed:
            loose = next(name for name in names if name not in index)
            raise ValueError(f"its :hierarchy does not join {quoted(loose)} to the root. It is cut short or damaged.")
    return list(index), [-1, *(index[parent_of[name]] for name in list(index)[1:])]


def read_amc(path: PathLike, skeleton: PathLike | None = None) -> Recording:
    """Read a take with its ASF file: `skeleton`, or the one beside it (86.asf for 86_01.amc)."""
    with reading(path) as path, open_lines(path) as lines:
        header, frames = _split_header(lines)
        rig = read_asf(_find_asf(path, header) if skeleton is None else skeleton)
        channels, numbers = _read_frames(frames, rig)
        degrees = ":degrees" in header or (rig.degrees and ":radians" not in header)
        positions, _, notes = regular_frames(_pose(rig, channels, degrees), numbers)
        return Recording(
            positions,
            skeleton=rig.skeleton,
            fps=stated_rate(header.get(":samples-per-second")),
            unit_mm=rig.unit_mm,
            up="y",
            rest=_pose(rig, np.zeros_like(channels[:1]), degrees)[0],
            name=path.stem,
            notes=notes,
        )


def _split_header(lines: Lines) -> tuple[dict[str, str], Lines]:
    """The header's keywords with their values, and the lines from the first frame number on."""
    header: dict[str, str] = {}
    for number, line in lines:
        keyword, *value = line.lower().split(maxsplit=1)
        if keyword.isdecimal() and not value:
            return header, itertools.chain([(number, line)], lines)
        if keyword in (":degrees", ":radians", ":samples-per-second", "#!oml:asf"):
            header[keyword] = "".join(value).strip()
    raise ValueError("it has no numbered frames, so it is cut short or is not an AMC file. Export or copy it again.")


def _find_asf(path: Path, header: dict[str, str]) -> Path:
    """The ASF whose name starts the take's, or else the one that the header names. Never just any ASF nearby."""
    beside = {file.stem.lower(): file for file in sorted(path.parent.iterdir()) if file.suffix.lower() == ".asf"}
    stem = path.stem.lower()
    prefixes = [stem[: match.start()] for match in re.finditer(r"[\W_]|$", stem)]
    for name in [*reversed(prefixes), PureWindowsPath(header.get("#!oml:asf", "")).stem]:
        if name in beside:
            return beside[name]
    raise ValueError(
        f"an AMC file needs its skeleton, and there is no {path.stem.split('_')[0]}.asf beside it. "
        "Put it there, or name the ASF file with skeleton=."
    )


def _read_frames(lines: Lines, rig: Rig) -> tuple[np.ndarray, np.ndarray]:
    """(frames, channels), each bone's values side by side in the rig's order; and the frames' numbers."""
    counts = {name.lower(): len(bone.channels) for name, bone in zip(rig.skeleton.names, rig.bones, strict=True)}
    moving = [name for name, count in counts.items() if count]
    values, numbers = array("d"), array("d")
    frame: dict[str, list[float]] = {}

    def finish_frame() -> None:
        try:
            for name in moving:
                values.extend(frame.pop(name))
        except KeyError as missing:
            raise ValueError(
                f"frame {numbers[-1]:.0f} has no values for {missing}: the file is cut short, or belongs to another "
                "skeleton. Copy it again, or name its ASF file with skeleton=."
            ) from None
        frame.clear()

    for number, line in lines:
        name, *words = line.lower().replace(",", ".").split()
        if counts.get(name) == len(words) and name not in frame:
            try:
                frame[name] = [*map(float, words)]
            except ValueError:
                raise ValueError(f"line {number}, {quoted(line)}, has a value that is no number. Correct it.") from None
        elif name.isdecimal() and len(name) < 12 and not words:
            if numbers:
                finish_frame()
            numbers.append(int(name))
            check_size(len(numbers), len(counts))
        elif not name.startswith("#"):
            raise ValueError(
                f"line {number}, {quoted(line)}, {_fault(name, counts, name in frame)}: the file is cut short or "
                "damaged, or belongs to another skeleton. Copy it again, or name its ASF file with skeleton=."
            )
    finish_frame()
    channels = np.frombuffer(values).reshape(len(numbers), -1)
    check_values(channels)
    return channels, np.frombuffer(numbers)


def _fault(name: str, counts: dict[str, int], repeated: bool) -> str:
    if name not in counts:
        return "names no bone of the skeleton"
    return "repeats a bone within one frame" if repeated else f"should have {counts[name]} values"


def _pose(rig: Rig, channels: np.ndarray, degrees: bool) -> np.ndarray:
    """(frames, channels) -> (frames, joints, 3). A bone turns by C @ M @ C.T: its angles M, given in its axes C."""
    starts = np.cumsum([0, *(len(bone.channels) for bone in rig.bones)])

    def transform(joint: int, rows: np.ndarray) -> Transform:
        bone = rig.bones[joint]
        column = {channel: starts[joint] + index for index, channel in enumerate(bone.channels)}
        turns = [channel for channel in reversed(bone.channels) if channel[0] == "r"]  # the first listed acts first
        angles = rows[:, [column[channel] for channel in turns]]
        rotation = euler_rotation(np.radians(angles) if degrees else angles, [channel[1] for channel in turns])
        if joint > 0:
            rotation = bone.axes @ rotation @ bone.axes.T
            return rotation, rotation @ bone.vector
        shift = [rows[:, column[f"t{axis}"]] if f"t{axis}" in column else np.zeros(len(rows)) for axis in "xyz"]
        return rotation, bone.vector + np.stack(shift, axis=-1)

    return forward_kinematics(rig.skeleton.parents, channels, transform)
