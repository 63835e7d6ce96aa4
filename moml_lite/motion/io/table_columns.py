"""What the columns of a CSV file hold, going by their headings."""

import re
from collections import defaultdict
from dataclasses import dataclass

from moml_lite.motion.io.files import quoted
from moml_lite.motion.limits import check_joints
from moml_lite.motion.units import UNITS_MM

_LONGEST_HEADING = 200
_SEPARATORS = " _.:-/"
_UNIT = re.compile(r"(.+?)[ _]*[ _(\[](mm|cm|m|in|ft|s|sec|seconds|ms|msec|milliseconds)[)\]]?", re.IGNORECASE)
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3}
# Where a heading may have its axis: left_knee_x, "left_knee (x)", LeftKneeX or Hips.Xposition; then x_left_knee or x12.
_AXIS = (
    re.compile(r"(?P<joint>.+?)[ _.:/(\[-]*(?P<axis>[xyz])(?:[ _]?pos|[ _]?position|[)\]])?", re.IGNORECASE),
    re.compile(r"(?P<axis>[xyz])(?:[ _.:/-]+|(?=\d))(?P<joint>.+)", re.IGNORECASE),
)
_POSITION_WORD = re.compile(r"[ _.:/-]+(pos|position|loc|location)$", re.IGNORECASE)
_OTHER_QUANTITY = re.compile(
    r"(^|[ _.:/-])(q|rot|rotation|orientation|quat|quaternion|euler|angle|vel|velocity|acc|acceleration|gyro|scale)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Columns:
    joints: dict[str, list[int]]  # name -> its x, y and z columns
    unit_mm: float | None
    frame: int | None
    time: int | None
    time_unit: float | None  # in seconds, if the heading says


def names_axes(headings: list[str]) -> bool:
    """Whether this row looks like a header: it gives some joint at least two axes."""
    return any(len({axis for axis, _, _ in found}) > 1 for found in _coordinates(headings).values())


def is_axis_row(cells: list[str]) -> bool:
    """Whether this is the x, y, z, x, y, z, ... half of a header that has the names in the row above."""
    return [cell.strip().lower() for cell in cells].count("x") > 1


def join_rows(names: list[str], axes: list[str]) -> list[str]:
    """One heading for each column of a two-row header. A name holds until the next."""
    headings, joint = [], ""
    for column, axis in enumerate(axes):
        above = names[column].strip() if column < len(names) else ""
        joint = above or joint
        headings.append(f"{joint}_{axis.strip()}" if axis.strip().lower() in ("x", "y", "z") else axis.strip() or above)
    return headings


def is_unit(cell: str) -> bool:
    """Whether this is a unit of length or of time."""
    return cell.lower() in UNITS_MM or cell.lower() in _SECONDS


def with_unit(heading: str, unit: str) -> str:
    """The heading with `unit` after it, if that is a unit and the heading has none."""
    joined = f"{heading} ({unit})"
    return joined if _split_unit(joined)[1] and not _split_unit(heading)[1] else heading


def find_columns(headings: list[str]) -> Columns:
    """Columns that are neither a coordinate, the time nor the frame number are left out."""
    joints, units = {}, set()
    for found in _coordinates(headings).values():
        axes, name = sorted(axis for axis, _, _ in found), found[0][2]
        if len(set(axes)) == 1:
            continue  # a word that happens to end like an axis, such as "visibility"
        if axes != ["x", "y", "z"]:
            raise ValueError(
                f"joint {quoted(name)} has the columns {', '.join(axes[:9])}. Give each joint one x, one y and one z: "
                "2D keypoints cannot be used, and a file holds one person."
            )
        joints[name] = [column for _, column, _ in sorted(found)]
        units |= {_split_unit(headings[column])[1] for column in joints[name]} - {""}
    check_joints(len(joints))
    if len(units) > 1 or not units <= UNITS_MM.keys():
        raise ValueError(f"its coordinates are in {' and '.join(sorted(units))}. Give them all in one unit of length.")
    return Columns(joints, UNITS_MM[units.pop()] if units else None, *_clock(headings))


def _split_unit(heading: str) -> tuple[str, str]:
    heading = heading.strip().removeprefix("#").strip()  # numpy.savetxt writes "# " before the header
    if len(heading) > _LONGEST_HEADING:
        return "", ""
    match = _UNIT.fullmatch(heading)
    return (match[1], match[2].lower()) if match else (heading, "")


def _coordinates(headings: list[str]) -> dict[str, list[tuple[str, int, str]]]:
    """For each joint, in any letter case, its (axis, column, name as written)."""
    layouts = []
    for pattern in _AXIS:
        joints = defaultdict(list)
        for column, heading in enumerate(headings):
            if (match := pattern.fullmatch(_split_unit(heading)[0])) and not _OTHER_QUANTITY.search(match["joint"]):
                name = re.sub(r"^'(?=[=+@-])", "", _POSITION_WORD.sub("", match["joint"])).rstrip(_SEPARATORS)
                joints[name.lower()].append((match["axis"].lower(), column, name))
        layouts.append(joints)
    return max(layouts, key=lambda joints: sum(len(found) for found in joints.values() if len(found) > 1))


def _clock(headings: list[str]) -> tuple[int | None, int | None, float | None]:
    frame = time = time_unit = None
    for column, heading in enumerate(headings):
        word, unit = _split_unit(heading)
        word = re.sub(r"[\W_]", "", word.lower())
        if frame is None and re.fullmatch(r"frame(id|idx|index|no|num|number)?|fnum", word):
            frame = column
        elif time is None and word in ("t", "time", "timestamp", "seconds", "milliseconds"):
            time, time_unit = column, _SECONDS.get(unit or word)
    return frame, time, time_unit
