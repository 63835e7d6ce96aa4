"""Tables with a row for each frame: which layout a file has, and the plain one, with columns such as left_knee_x."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from moml_lite.motion.io import table_text
from moml_lite.motion.io.files import Lines, PathLike, open_lines, reading
from moml_lite.motion.io.kinect_log import is_kinect_row, read_kinect_log
from moml_lite.motion.io.landmark_log import is_landmark_header, read_landmark_log
from moml_lite.motion.io.motive import is_motive_title, read_motive
from moml_lite.motion.io.people import Person
from moml_lite.motion.io.saved_table import read_saved
from moml_lite.motion.io.table_cells import cell_number
from moml_lite.motion.io.table_columns import find_columns, is_axis_row, is_unit, join_rows, names_axes, with_unit
from moml_lite.motion.io.table_frames import read_frames
from moml_lite.motion.io.table_text import Row, delimiter_of, filled, split
from moml_lite.motion.io.trc import is_trc_header, read_trc
from moml_lite.motion.limits import MAX_TITLE_LINES
from moml_lite.motion.motion import Motion, Recording
from moml_lite.motion.saving import KEY


def read_table(path: PathLike, fps: float | None = None, person: Person = None) -> Recording | Motion:
    """Read a table; as a whole Motion if it is as `Motion.save` wrote it. `fps` stands in for a time column."""
    with reading(path) as path:
        with open_lines(path) as lines:
            (_, first), rows = _start(lines)
            if (saved := read_saved(first, rows)) is not None:
                return saved
        with open_lines(path) as lines:
            top, rows = _start(lines)
            read = next(read for starts, read in _LAYOUTS if starts(top[1]))
            return replace(read(top, rows, fps, person), name=path.stem)


def is_table(path: Path) -> bool:
    """Whether the file starts as a table of motion does."""
    try:
        with reading(path), open_lines(path) as lines:
            _start(lines)
    except ValueError:
        return False
    return True


def _start(lines: Lines) -> tuple[Row, Iterator[Row]]:
    """Skip any titles. Gives the first row by which a layout is known, and the rows after it."""
    above = ""
    for _ in range(MAX_TITLE_LINES):
        number, line = next(lines, (0, "."))
        delimiter = delimiter_of(line)
        cells = split(number, line.removeprefix("# "), delimiter)
        if is_axis_row(cells):
            cells = join_rows(split(number - 1, above or delimiter, delimiter), cells)
        found = any(starts(cells) for starts, _ in _LAYOUTS)
        if is_landmark_header(cells) and not _is_header(cells):  # a title may speak of x and y too
            following = list(itertools.islice((under for under in lines if not under[1].startswith("# ")), 1))
            found = any(_has_numbers(split(*under, delimiter)) for under in following)
            lines = itertools.chain(following, lines)
        if found:
            return (number, cells), table_text.rows(lines, delimiter)
        above = line
    raise ValueError(
        "it has no header that names joints and axes, nor a Kinect's x, y, z and state for each joint, so it is cut "
        "short or is no table of motion. Give it columns like left_knee_x, left_knee_y and left_knee_z."
    )


def _has_numbers(cells: list[str]) -> bool:
    cells = filled(cells)
    return 2 * sum(cell_number(cell) is not None for cell in cells) >= len(cells)


def _is_header(cells: list[str]) -> bool:
    return KEY in cells or names_axes(cells)


def _read_plain(header: Row, rows: Iterator[Row], fps: float | None, person: Person) -> Recording:
    headings, rows = _unit_row(header[1], rows)
    columns = find_columns(headings)
    if not columns.joints:
        raise ValueError("none of its columns is a joint's. Name them like left_knee_x, left_knee_y and left_knee_z.")
    return read_frames(headings, columns, rows, fps, person)


def _unit_row(headings: list[str], rows: Iterator[Row]) -> tuple[list[str], Iterator[Row]]:
    """Headings with the units that a row under them gives, as in "left_knee_x (mm)", and the rows that are frames."""
    first = list(itertools.islice(rows, 1))
    units = [cell.strip(" ()[]") for _, cells in first for cell in cells]
    if not any(map(is_unit, units)) or any(map(str.isdigit, "".join(units))):
        return headings, itertools.chain(first, rows)
    return [with_unit(*pair) for pair in zip(headings, units + [""] * len(headings), strict=False)], rows


# How each layout's first row is known, and its reader.
_LAYOUTS = (
    (is_trc_header, read_trc),
    (is_motive_title, read_motive),
    (_is_header, _read_plain),
    (is_landmark_header, read_landmark_log),
    (is_kinect_row, read_kinect_log),
)
