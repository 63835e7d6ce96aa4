"""What the columns of a CSV file hold, going by their headings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from moml_lite.motion.file_coordinates import UNITS_MM
from moml_lite.motion.io.files import quoted
from moml_lite.motion.limits import check_joints
from moml_lite.motion.saving import FLOOR_HEADINGS

_LONGEST_HEADING = 200
_SEPARATORS = " _.:-/"
_SECONDS = {
    **dict.fromkeys(("s", "sec", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanoseconds"), 1e-9),
}
_UNIT = re.compile(rf"(.+?)[ _]*[ _(\[](mm|cm|m|in|ft|{'|'.join(_SECONDS)})[)\]]?", re.IGNORECASE)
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
# These match a heading's letters and digits alone, in lower case.
_NUMBER = "(?:id|idx|index|no|nr|num|number|count|counter)"
# Of two columns, the one that an earlier pattern matches is taken.
_FRAME = (f"frame{_NUMBER}?|fnum|syncindex",)
_TIME = (
    "t|time|timestamp|(milli)?seconds",
    "ts|(elapsed|relative|device|unix|capture|system|sensor|video)?time(stamp)?s?",
)
_PERSON = (
    f"(person|body|track|tracking|user|player|skeleton|actor){_NUMBER}",
    f"person|body|actor|subject{_NUMBER}?",
    "id",
)
_JOINT = re.compile(f"(joint|landmark|lm|keypoint|point|marker)s?({_NUMBER}|name|type)?|{_NUMBER}|name")
_CONFIDENCE = "confidence(?:level)?|conf|visibility|vis|presence|likelihood|probability|trackingstate|(?:is)?tracked"
_JOINT_CONFIDENCE = re.compile(f"{_CONFIDENCE}|score|prob|state|valid")  # alone, these four could mean anything
_MOST_OTHERS = 8  # columns that are tried as a frame counter

A_ROW_FOR_EACH_JOINT = "it has a row for each joint. Pivot it to a row for each frame, with columns like left_knee_x."
Value = TypeVar("Value")


@dataclass(frozen=True)
class Columns:
    """Where a table has each thing, and what its header states."""

    joints: dict[str, list[int]]  # name -> its x, y and z columns
    unit_mm: float | None = None
    frame: int | None = None
    time: int | None = None
    time_unit: float | None = None  # in seconds
    person: int | None = None
    confidences: Sequence[dict[int, int]] = ()  # for each kind, such as visibility: a joint's index -> its column
    others: Sequence[int] = ()  # any of these may count frames
    floor: Sequence[int] = ()  # a saved body's path and heading
    fps: float | None = None
    up: str | None = None


def by_name(joints: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    """The pairs as a dict, if no name comes twice."""
    found: dict[str, Value] = {}
    for name, value in joints:
        if name in found:
            raise ValueError(f"two points are named {quoted(name)}. Rename one; for two people, as in Anna:Hip.")
        found[name] = value
        check_joints(len(found))
    return found


def names_a_joint(heading: str) -> bool:
    """Whether the column says which joint a row, or the next few cells, are about."""
    return bool(_JOINT.fullmatch(_letters(heading)))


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
    """Sort the columns by their headings. Those of other quantities, such as rotations, are left out."""
    joints, units = {}, set()
    for found in _coordinates(headings).values():
        axes, name = sorted(axis for axis, _, _ in found), found[0][2]
        if len(set(axes)) == 1:
            continue  # a word that happens to end like an axis, such as "visibility"
        if axes != ["x", "y", "z"]:
            raise ValueError(
                f"joint {quoted(name)} has the columns {', '.join(axes[:9])}. Give each joint one x, one y and one z: "
                "2D keypoints cannot be used, and more than one person need prefixes, as in person2_left_knee_x."
            )
        joints[name] = [column for _, column, _ in sorted(found)]
        units |= {_split_unit(headings[column])[1] for column in joints[name]} - {""}
    check_joints(len(joints))
    if len(units) > 1 or not units <= UNITS_MM.keys():
        raise ValueError(f"its coordinates are in {' and '.join(sorted(units))}. Give them all in one unit of length.")

    coordinates = {column for three in joints.values() for column in three}
    words = {column: _letters(heading) for column, heading in enumerate(headings) if column not in coordinates}
    if len(joints) == 1 and any(_JOINT.fullmatch(word) and not re.fullmatch(_NUMBER, word) for word in words.values()):
        raise ValueError(A_ROW_FOR_EACH_JOINT)
    frame, time, person = (_first(patterns, words) for patterns in (_FRAME, _TIME, _PERSON))
    confidences, floor = _confidences(words, joints), _floor(words)
    known = {frame, time, *floor, *(column for kind in confidences for column in kind.values())}
    others = [column for column in words if column not in known]
    is_saved = bool(floor)
    return Columns(
        joints,
        UNITS_MM[units.pop()] if units else 1.0 if is_saved else None,
        frame,
        time,
        None if time is None else _SECONDS.get(_split_unit(headings[time])[1] or words[time]),
        person,
        confidences,
        others if len(others) <= _MOST_OTHERS else others[: _MOST_OTHERS // 2] + others[-_MOST_OTHERS // 2 :],
        floor,
        up="y" if is_saved else None,
    )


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


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", _split_unit(heading)[0].lower())


def _first(patterns: Sequence[str], words: dict[int, str]) -> int | None:
    return next((at for pattern in patterns for at, word in words.items() if re.fullmatch(pattern, word)), None)


def _confidences(words: dict[int, str], joints: dict[str, list[int]]) -> list[dict[int, int]]:
    """Columns like left_knee_visibility, or v12 after z12. One named just "confidence" is for the whole body, unless
    there are more: then each is for the joint before it."""
    named = {_letters(name): joint for joint, name in enumerate(joints)}
    follows = {max(three) + 1: joint for joint, three in enumerate(joints.values())}
    repeats = Counter(words.values())
    kinds: dict[str, dict[int, int]] = defaultdict(dict)
    for column, word in words.items():
        halves = [(word[:cut], word[cut:]) for cut in range(1, len(word))]
        for name, kind in [*halves, *(pair[::-1] for pair in halves)]:
            after_z = kind in ("c", "v") and name in named and follows.get(column) == named[name]
            if name in named and (after_z or _JOINT_CONFIDENCE.fullmatch(kind)):
                kinds[kind][named[name]] = column
        if repeats[word] > 1 and column in follows and _JOINT_CONFIDENCE.fullmatch(word):
            kinds[word][follows[column]] = column
        elif repeats[word] == 1 and re.fullmatch(_CONFIDENCE, word):
            kinds[f"whole {word}"] = dict.fromkeys(range(len(joints)), column)
    return list(kinds.values())


def _floor(words: dict[int, str]) -> list[int]:
    """The columns of a saved body's path and heading, all four or none."""
    places = {word: column for column, word in words.items()}
    missing = [heading for heading in FLOOR_HEADINGS if _letters(heading) not in places]
    if 0 < len(missing) < len(FLOOR_HEADINGS) and missing != FLOOR_HEADINGS[:3]:
        raise ValueError(
            f"it is a saved body without its column {missing[0]}, so its path over the floor is lost. Put that back, "
            f"or delete all of {', '.join(FLOOR_HEADINGS)} to read the poses alone."
        )
    return [] if missing else [places[_letters(heading)] for heading in FLOOR_HEADINGS]
