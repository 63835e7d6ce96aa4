"""Tables with a row for each frame, in the layouts that trackers and capture software write.

A layout is one function. It reads the header, and returns what each column holds and the rows that are frames.
`read_frames` in table_cells.py does the rest, in the same way for all of them.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from moml_lite.motion.io.arrays import saved_motion
from moml_lite.motion.io.clocks import LOWEST_FPS, time_unit
from moml_lite.motion.io.files import Lines, open_lines, reading, stated_rate, stated_unit
from moml_lite.motion.io.people import FEWEST_JOINTS, Person
from moml_lite.motion.io.table_cells import Cells, Row, cell_number, delimiter_of, filled, read_frames, split_rows
from moml_lite.motion.io.table_columns import (
    A_ROW_FOR_EACH_JOINT,
    Columns,
    find_columns,
    is_axis_row,
    is_unit,
    join_rows,
    names_a_joint,
    names_axes,
    with_unit,
)
from moml_lite.motion.limits import MAX_TITLE_LINES, check_values
from moml_lite.motion.motion import Motion, Recording
from moml_lite.motion.rigs.keypoints import KEYPOINT_SETS
from moml_lite.motion.saving import KEY, Description, frame_shapes

Table = tuple[Columns, Iterator[Row]]  # what the columns hold, and the rows that are frames
Layout = Callable[[Row, Iterator[Row]], Table]  # takes the row by which the layout is known, and the rows after it

_MEDIAPIPE = KEYPOINT_SETS["mediapipe"]
_KINECTS = {len(KEYPOINT_SETS[name]): KEYPOINT_SETS[name] for name in ("kinect", "kinect-v1")}
_KINECT_RATES = (LOWEST_FPS, 40.0)  # a Kinect runs at 30 Hz, and slower in poor light or on a busy computer
_SAMPLE_ROWS = 2000  # of a table with no header, these show what the columns hold
_MOTIVE_HEADER_ROWS = 8


def read_table(path: Path, fps: float | None = None, person: Person = None) -> Recording | Motion:
    """Read a table; as a whole Motion if it is as `Motion.save` wrote it. `fps` helps to read its clock."""
    with open_lines(path) as lines:
        _, first, rows = _start(lines)
        if (saved := _read_saved(first, rows)) is not None:
            return saved
    with open_lines(path) as lines:
        layout, first, rows = _start(lines)
        return replace(read_frames(*layout(first, rows), fps, person), name=path.stem)


def is_table(path: Path) -> bool:
    """Whether the file starts as a table of motion does."""
    try:
        with reading(path), open_lines(path) as lines:
            _start(lines)
    except ValueError:
        return False
    return True


def _start(lines: Lines) -> tuple[Layout, Row, Iterator[Row]]:
    """Skip any titles. Gives the layout, the row by which it is known, and the rows after that."""
    above = ""
    for titles in range(MAX_TITLE_LINES + 2):
        number, line = next(lines, (0, "."))
        delimiter = delimiter_of(line)
        cells = _split(number, line, delimiter)
        if is_axis_row(cells):
            cells = join_rows(_split(number, above, delimiter), cells)
        elif titles > MAX_TITLE_LINES:  # only the second row of a header may come this late
            break
        layout = _layout_of(cells)
        if layout in (_landmark_log, _no_header):  # a title may hold numbers, or speak of x and y, too
            following = list(itertools.islice((under for under in lines if not under[1].startswith("# ")), 1))
            lines = itertools.chain(following, lines)
            if not all(_has_numbers(_split(*under, delimiter)) for under in following):
                layout = None
        if layout:
            return layout, (number, cells), split_rows(lines, delimiter)
        above = line
    raise ValueError(
        f"it has no header that names joints and axes, nor a row of a whole body's numbers, under at most "
        f"{MAX_TITLE_LINES} lines of titles. So it is cut short or is no table of motion. Give it columns like "
        "left_knee_x, left_knee_y and left_knee_z."
    )


def _split(number: int, line: str, delimiter: str) -> list[str]:
    """The cells of one line, which may be a title, or a header after "# " as numpy.savetxt writes it."""
    return next(split_rows(iter([(number, line.removeprefix("# "))]), delimiter, strict=False), (number, []))[1]


def _layout_of(cells: list[str]) -> Layout | None:
    """The layout that starts with such a row, if any does."""
    words = [cell.strip().lower() for cell in cells]
    if {"datarate", "nummarkers"} <= set(words):
        return _trc
    if words[:1] == ["format version"]:
        return _motive
    if KEY in words or names_axes(cells):
        return _plain
    if {"x", "y"} <= set(words):
        return _landmark_log
    numbers = sum(cell_number(word) is not None for word in words if word)
    if len(words) >= 3 * FEWEST_JOINTS and numbers >= FEWEST_JOINTS:
        return _no_header
    return None


def _has_numbers(cells: list[str]) -> bool:
    cells = filled(cells)
    return 2 * sum(cell_number(cell) is not None for cell in cells) >= len(cells)


def _plain(header: Row, rows: Iterator[Row]) -> Table:
    """Headings such as left_knee_x, perhaps with a row of units under them."""
    headings, under = header[1], list(itertools.islice(rows, 1))
    units = [cell.strip(" ()[]") for _, cells in under for cell in cells]
    if any(map(is_unit, units)) and not any(map(str.isdigit, "".join(units))):
        headings, under = [with_unit(*pair) for pair in zip(headings, units + [""] * len(headings), strict=False)], []
    return find_columns(headings), itertools.chain(under, rows)


def _read_saved(header: Row, rows: Iterator[Row]) -> Motion | None:
    """What `Motion.save` wrote. None for any other table, and if its rows or columns have been rearranged since."""
    headings = [heading.strip().lower() for heading in header[1]]
    if KEY not in headings:
        return None
    last = headings.index(KEY)
    line, cells = next((row for row in rows if any(row[1])), (0, []))
    if len(cells) <= last or not cells[last].strip():
        return None
    try:
        description = Description.from_json(cells[last])
    except ValueError as error:
        raise ValueError(f"{error} Or delete the {KEY} column, to read it as a plain table.") from None
    if headings[: last + 1] != [heading.lower() for heading in description.csv_header()]:
        return None
    reader = Cells(headings, range(1, last), clocks=[0])
    table = reader.read(itertools.chain([(line, cells)], rows), needed=last + 1, joints=len(description.skeleton))
    check_values(table[:, :-1])
    if not (abs(table[:, -1] - np.arange(len(table)) / description.fps) < 0.9 / description.fps).all():
        return None
    arrays, start = {}, 0
    for name in description.arrays:
        shape = frame_shapes(len(description.skeleton))[name]
        arrays[name] = table[:, start : start + math.prod(shape)].reshape(len(table), *shape)
        start += math.prod(shape)
    return saved_motion(description, arrays)


def _trc(keys: Row, rows: Iterator[Row]) -> Table:
    """Track Row Column files (.trc), in which Pose2Sim, Caliscope and OpenCap write joint centres.

    A row of keys is followed by their values, the points' names, a row of X1 Y1 Z1 X2 ..., and the frames. The file
    does not say which axis is up.
    """
    rows = ((line, cells) for line, cells in rows if "".join(cells).strip())
    values, labels, axes = (filled(next(rows, (0, []))[1]) for _ in range(3))
    stated = dict(zip((key.lower() for key in filled(keys[1])), values, strict=False))
    names = [name for name in labels[2:] if name]
    if not names or not labels[0].lower().startswith("frame") or not "".join(axes).lower().startswith("x"):
        raise ValueError(
            "its header should go on with a row of values, one of Frame#, Time and the points' names, and one of X1, "
            "Y1, Z1. It is cut short or damaged: export it again."
        )
    if sum(map(bool, axes)) != 3 * len(names):
        raise ValueError(
            f"it names {len(names)} points, but has {sum(map(bool, axes))} columns of coordinates. Give each point one "
            "name and three columns, with tabs between them."
        )
    columns = Columns(
        [*labels[:2], *(f"{name} {axis}" for name in names for axis in "XYZ")],
        _side_by_side(names, start=2, stride=3),
        stated_unit(stated.get("units")),
        frame=0,
        time=1,
        fps=stated_rate(stated.get("datarate")),
        frame_count=cell_number(stated.get("numframes", "0")) or 0,
        notes={"format": "TRC"},
    )
    return columns, _padded(rows, len(columns.headings))


def _side_by_side(names: list[str], start: int, stride: int) -> list[tuple[str, list[int]]]:
    """Each joint's x, y and z columns, where every joint takes `stride` columns."""
    return [(name, [start + stride * joint + axis for axis in range(3)]) for joint, name in enumerate(names)]


def _padded(rows: Iterator[Row], width: int) -> Iterator[Row]:
    """Some TRC files end a row at its last tracked point. A short last row may be a cut file, so it stays short."""
    for (line, cells), following in itertools.pairwise(itertools.chain(rows, [(0, [])])):
        whole_points = following[1] and (len(filled(cells)) - 2) % 3 == 0 if len(cells) < width else False
        yield line, cells + [""] * (width - len(cells)) if whole_points else cells


def _motive(title: Row, rows: Iterator[Row]) -> Table:
    """OptiTrack's Motive: a title of keys and values, then rows with each column's type, name, quantity and axis.

    Only the positions of bones are read. Each is at its bone's near end.
    """
    cells = [cell.strip().lower() for cell in title[1]]
    stated = dict(zip(cells[::2], cells[1::2], strict=False))
    if stated.get("coordinate space") == "local":
        raise ValueError("each bone is placed relative to its parent. Export it again with global (world) coordinates.")
    header = _motive_header(rows)
    bones = defaultdict(list)
    for column, (kind, name, *_, quantity, axis) in enumerate(itertools.zip_longest(*header, fillvalue="")):
        if (kind.lower(), quantity.lower()) == ("bone", "position"):
            # Early releases write "Anna_Hip" for "Anna:Hip".
            bones[name if ":" in name else ":".join(name.rsplit("_", 1))].append((axis.lower(), column))
    if not bones:
        raise ValueError(
            "it has no bone's position, only surface markers or rigid bodies. In Motive, solve a skeleton, and export "
            "with its bones turned on."
        )
    if any([axis for axis, _ in found] != ["x", "y", "z"] for found in bones.values()):
        raise ValueError("a bone's position is not one X, one Y and one Z, so its header is damaged. Export it again.")
    columns = Columns(
        [f"{name} {axis}" for name, axis in itertools.zip_longest(header[1], header[-1], fillvalue="")],
        [(name, [column for _, column in found]) for name, found in bones.items()],
        stated_unit(stated.get("length units")),
        frame=0,
        time=1,
        fps=stated_rate(stated.get("export frame rate")),
        notes={"format": "Motive's CSV, its bones' positions alone"},
    )
    return columns, rows


def _motive_header(rows: Iterator[Row]) -> list[list[str]]:
    """The rows from the types down to the one that starts with "Frame". Releases differ in those between."""
    header = []
    wide = (cells for _, cells in rows if len(filled(cells)) > 2)
    for cells in map(filled, itertools.islice(wide, _MOTIVE_HEADER_ROWS)):
        header.append(cells)
        if cells[0].lower() == "frame" and len(header) >= 4:
            return header
    raise ValueError(
        "Motive's title is not followed by rows of types, names, quantities and axes. It is cut short or damaged: "
        "export it again, with its header."
    )


def _landmark_log(header: Row, rows: Iterator[Row]) -> Table:
    """A script's own log of MediaPipe's landmarks: the header names the columns of one, and each row repeats them.

    A typical row has the frame, the time, and then (number, x, y, z, visibility) for each landmark.
    """
    headings = filled(header[1])
    start = [heading.lower() for heading in headings].index("x")
    numbered = start > 0 and names_a_joint(headings[start - 1])
    lead, group = headings[: start - numbered], headings[start - numbered :]
    opening = []
    for line, cells in rows:  # until somebody is in view
        opening.append((line, filled(cells)))
        if len(opening[-1][1]) > len(lead):
            break
    line, first = opening[-1] if opening else header
    count, rest = divmod(len(first) - len(lead), len(group))
    if len(first) <= len(headings):
        raise ValueError(A_ROW_FOR_EACH_JOINT)
    if rest:
        raise ValueError(
            f"line {line} has {len(first)} cells, which is not {len(lead)} and then {len(group)} for each landmark, as "
            "its header says. Give every column a heading, like left_knee_x."
        )
    ids = slice(len(lead), len(first), len(group)) if numbered else slice(0)
    names = first[ids] or [str(landmark) for landmark in range(count)]
    is_mediapipe = [*map(cell_number, names)] == [*range(len(_MEDIAPIPE))]
    headings = [*lead, *(f"{name}_{word}" for name in (_MEDIAPIPE.names if is_mediapipe else names) for word in group)]
    columns = replace(
        find_columns(headings),
        skeleton=_MEDIAPIPE if is_mediapipe else None,
        notes={"format": f"a log of {count} landmarks" + ", taken to be MediaPipe's" * is_mediapipe},
    )
    return columns, _same_landmarks(itertools.chain(opening, rows), len(lead), first, ids)


def _same_landmarks(rows: Iterator[Row], lead: int, first: list[str], ids: slice) -> Iterator[Row]:
    """The rows, each with the landmarks of the `first`. One with none at all is a lost frame."""
    for line, cells in rows:
        if not cells or (len(cells) >= lead and not "".join(cells[lead:]).strip()):
            cells = cells[:lead] + [""] * (len(first) - lead)
        elif [cell.strip() for cell in cells[ids]] != first[ids]:
            raise ValueError(
                f"line {line} does not have the same landmarks, in the same order, as the first frame. It is cut "
                "short, or some were left out: write every landmark in every row."
            )
        yield line, cells


def _no_header(first: Row, rows: Iterator[Row]) -> Table:
    """Numbers alone: a Kinect's log, or else x, y and z for each joint, as in an array."""
    opening = [first, *itertools.islice(rows, _SAMPLE_ROWS)]
    widths = Counter(len(filled(cells)) for _, cells in opening if filled(cells))
    width = max(widths, key=lambda width: (widths[width] > 1, width))  # the last joints may be lost in most rows
    headings = [f"column {column + 1}" for column in range(width)]
    sample = Cells(headings, (), clocks=range(width)).read(opening, width, width // 4)
    if (np.diff(sample[0]) == 1).all():  # pandas numbers the columns that have no names
        opening, sample = opening[1:], sample[1:]
    rows = itertools.chain(opening, rows)
    if width // 4 in _KINECTS and (columns := _kinect_columns(headings, sample)):
        return columns, rows
    if width % 3:
        raise ValueError(
            f"it has no header, and its {width} columns are not a Kinect's x, y, z and tracking state (0, 1, 2) for "
            "each joint, with someone tracked at the start, nor x, y and z alone. Give it columns like time and "
            "left_knee_x."
        )
    joints = _side_by_side([""] * (width // 3), start=0, stride=3)
    return Columns(headings, joints, notes={"format": f"x, y and z of {len(joints)} joints, with no header"}), rows


def _kinect_columns(headings: list[str], sample: np.ndarray) -> Columns | None:
    """The columns, if the (rows, columns) `sample` has x, y, z in metres and a tracking state for each joint.

    Up to three more columns may hold a clock, a frame counter or a body's id.
    """
    width = len(headings)
    skeleton, count = _KINECTS[width // 4], width // 4
    # The states show where the joints start: no coordinate is exactly 1 or 2 again and again.
    tracked = [np.isin(sample[:, start + 3 :: 4][:, :count], (1, 2)).sum() for start in range(width % 4 + 1)]
    start = int(np.argmax(tracked))
    if tracked[start] < count / 2:
        return None
    others = [column for column in range(width) if not start <= column < start + 4 * count]
    ids = [column for column in others if column < start and _is_id(sample[:, column])]
    units = {column: time_unit(sample[:, column], *_KINECT_RATES) for column in others if column not in ids}
    time = next((column for column, unit in units.items() if unit), None)
    return Columns(
        headings,
        _side_by_side(list(skeleton.names), start, stride=4),
        time=time,
        time_unit=None if time is None else units[time],
        person=ids[0] if ids else None,
        confidences=[{joint: start + 4 * joint + 3 for joint in range(count)}],
        others=[column for column in units if column != time],
        up="y",
        skeleton=skeleton,
        notes={"format": f"a Kinect's log of {count} joints, with no header"},
    )


def _is_id(column: np.ndarray) -> bool:
    """Whether these are whole numbers that are each repeated many times, as no clock's are."""
    return bool((column == np.round(column)).all()) and 10 * len(np.unique(column)) <= len(column)
