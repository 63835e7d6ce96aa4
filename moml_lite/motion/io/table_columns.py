"""What the columns of a table hold, and how to tell that from headings such as left_knee_x or "Time (ms)"."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from moml_lite.motion.file_coordinates import UNITS_MM
from moml_lite.motion.io.clocks import SECONDS_IN
from moml_lite.motion.io.files import quoted
from moml_lite.motion.io.people import missing_joints
from moml_lite.motion.limits import check_joints
from moml_lite.motion.saving import FLOOR_HEADINGS
from moml_lite.motion.skeleton import Skeleton

_LONGEST_HEADING = 200
_SEPARATORS = " _.:-/"
_UNIT = re.compile(rf"(.+?)[ _]*[ _(\[](mm|cm|m|in|ft|{'|'.join(SECONDS_IN)})[)\]]?", re.IGNORECASE)
# Where a heading may have its axis: left_knee_x, "left_knee (x)", LeftKneeX or Hips.Xposition; then x_left_knee or x12.
_AXIS = (
    re.compile(r"(?P<joint>.+?)[ _.:/(\[-]*(?P<axis>[xyz])(?:[ _]?pos|[ _]?position|[)\]])?", re.IGNORECASE),
    re.compile(r"(?P<axis>[xyz])(?:[ _.:/-]+|(?=\d))(?P<joint>.+)", re.IGNORECASE),
)
# The quantity that may end a joint's name. A short word must stand apart, as in "hip_rot" or "hipRot".
_APART = r"(?:^|[ _.:/-]+|(?<=[a-z\d])(?=[A-Z])|(?<=\d))"
_POSITION_WORD = re.compile(rf"(?<=.)(?:{_APART}(?i:pos|posi|loc)|(?i:position|location))$")
_OTHER_QUANTITY = re.compile(
    rf"(?:{_APART}(?i:q|rot|ori|quat|euler|angle|vel|velo|acc|acce|accel|gyro|mag|scale)"
    "|(?i:rotation|orientation|quaternion|velocity|acceleration))$"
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


@dataclass(frozen=True)
class Columns:
    """Where a table has each thing, and what its header states."""

    headings: Sequence[str]
    joints: Sequence[tuple[str, list[int]]]  # a name, which may come twice, and its x, y and z columns
    unit_mm: float | None = None
    frame: int | None = None
    time: int | None = None
    time_unit: float | None = None  # in seconds
    person: int | None = None
    confidences: Sequence[dict[int, int]] = ()  # for each kind, such as visibility: a joint's index -> its column
    others: Sequence[int] = ()  # any of these may count frames
    floor: Sequence[int] = ()  # a saved body's path and heading
    fps: float | None = None
    frame_count: float = 0
    up: str | None = None
    skeleton: Skeleton | None = None
    notes: Mapping[str, str] = field(default_factory=dict)  # for the report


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
    return cell.lower() in UNITS_MM or cell.lower() in SECONDS_IN


def with_unit(heading: str, unit: str) -> str:
    """The heading with `unit` after it, if that is a unit and the heading has none."""
    joined = f"{heading} ({unit})"
    return joined if _split_unit(joined)[1] and not _split_unit(heading)[1] else heading


def find_columns(headings: list[str]) -> Columns:
    """Sort the columns by their headings. Those of other quantities, such as rotations, are left out."""
    joints, notes = _joints(headings)
    coordinates = {column for _, three in joints for column in three}
    units = {_split_unit(headings[column])[1] for column in coordinates} - {""}
    if len(units) > 1 or not units <= UNITS_MM.keys():
        raise ValueError(f"its coordinates are in {' and '.join(sorted(units))}. Give them all in one unit of length.")

    words = {column: _letters(heading) for column, heading in enumerate(headings) if column not in coordinates}
    if len(joints) == 1 and any(_JOINT.fullmatch(word) and not re.fullmatch(_NUMBER, word) for word in words.values()):
        raise ValueError(A_ROW_FOR_EACH_JOINT)
    frame, time, person = (_first(patterns, words) for patterns in (_FRAME, _TIME, _PERSON))
    confidences, floor = _confidences(words, joints), _floor(words)
    known = {frame, time, *floor, *(column for kind in confidences for column in kind.values())}
    others = [column for column in words if column not in known]
    is_saved = bool(floor)
    return Columns(
        headings,
        joints,
        UNITS_MM[units.pop()] if units else 1.0 if is_saved else None,
        frame,
        time,
        None if time is None else SECONDS_IN.get(_split_unit(headings[time])[1] or words[time]),
        person,
        confidences,
        others if len(others) <= _MOST_OTHERS else others[: _MOST_OTHERS // 2] + others[-_MOST_OTHERS // 2 :],
        floor,
        up="y" if is_saved else None,
        notes=notes,
    )


def _joints(headings: list[str]) -> tuple[list[tuple[str, list[int]]], dict[str, str]]:
    """Each joint's name and its x, y and z columns, and a note if a spare point was left out."""
    joints, incomplete = [], {}
    for found in _coordinates(headings).values():
        name, by_axis = found[0][2], [[column for its, column, _ in found if its == axis] for axis in "xyz"]
        if len(set(map(len, by_axis))) == 1:
            joints += [(name, list(three)) for three in zip(*by_axis, strict=True)]
        elif sum(map(bool, by_axis)) > 1:  # a single axis is a word that happens to end like one, as "visibility" does
            incomplete[name] = sorted(axis for axis, _, _ in found)
    check_joints(len(joints))
    joints.sort(key=lambda joint: min(joint[1]))
    if incomplete and (not joints or missing_joints([*dict(joints)])):
        name, axes = next(iter(incomplete.items()))
        raise ValueError(
            f"joint {quoted(name)} has the columns {', '.join(axes[:9])}. Give each joint one x, one y and one z: "
            "2D keypoints cannot be used."
        )
    if not joints:
        raise ValueError("none of its columns is a joint's. Name them like left_knee_x, left_knee_y and left_knee_z.")
    note = f"left out, as they are not one x, one y and one z: {quoted(', '.join(incomplete))}"
    return joints, {"columns": note} if incomplete else {}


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


def _confidences(words: dict[int, str], joints: list[tuple[str, list[int]]]) -> list[dict[int, int]]:
    """Columns like left_knee_visibility, or v12 after z12. One named just "confidence" is for the whole body, unless
    there are more: then each is for the joint before it."""
    named = {_letters(name): joint for joint, (name, _) in enumerate(joints)}
    follows = {max(three) + 1: joint for joint, (_, three) in enumerate(joints)}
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
