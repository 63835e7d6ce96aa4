"""Acclaim skeleton files (.asf): the bones that an AMC file's angles turn."""

import re
from dataclasses import dataclass

import numpy as np

from moml_lite.motion.io.files import Lines, PathLike, open_lines, parse_number, parse_vector, quoted, reading
from moml_lite.motion.kinematics import euler_rotation
from moml_lite.motion.limits import check_joints
from moml_lite.motion.skeleton import Skeleton

_INCH_MM = 25.4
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
        return Rig(skeleton, tuple(bones[name] for name in order), _INCH_MM / scale, degrees)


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
