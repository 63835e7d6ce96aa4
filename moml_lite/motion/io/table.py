"""CSV files with a row for each frame and three columns for each joint, such as left_knee_x."""

import csv
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from moml_lite.motion.io.files import Lines, PathLike, open_lines, reading
from moml_lite.motion.io.saved_motion import saved_motion
from moml_lite.motion.io.table_cells import Cells, Row
from moml_lite.motion.io.table_columns import find_columns, is_axis_row, is_unit, join_rows, names_axes, with_unit
from moml_lite.motion.io.table_timing import regular_frames
from moml_lite.motion.limits import MAX_COLUMNS, MAX_TITLE_LINES, check_values
from moml_lite.motion.motion import Motion
from moml_lite.motion.raw_take import Recording
from moml_lite.motion.saved_format import KEY, Description, frame_shapes

_DELIMITERS = ",;\t|"


def read_table(path: PathLike, fps: float | None = None) -> Recording | Motion:
    """Read a table; as a whole Motion if it is as `Motion.save` wrote it. `fps` stands in for a time column."""
    with reading(path) as path:
        with open_lines(path) as lines:
            headings, delimiter = _header(lines)
            if (saved := _saved(headings, _rows(lines, delimiter))) is not None:
                return saved
        with open_lines(path) as lines:
            headings, delimiter = _header(lines)
            return replace(_plain(headings, _rows(lines, delimiter), fps), name=path.stem)


def _split(number: int, line: str, delimiter: str) -> list[str]:
    try:
        line = line.strip() if delimiter == " " else line
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(f"line {number} is not a row of a table ({error}). Export it again.") from None


def _rows(lines: Lines, delimiter: str) -> Iterator[Row]:
    """The rows that are not comments. A quoted cell may run over several lines."""
    number = 0

    def texts() -> Iterator[str]:
        nonlocal number
        for at, line in lines:
            number = at
            if not line.startswith("# "):
                yield line.strip() if delimiter == " " else line

    try:
        for cells in csv.reader(texts(), delimiter=delimiter, skipinitialspace=True, strict=True):
            yield number, cells
    except csv.Error as error:
        raise ValueError(f"line {number} is not a row of a table ({error}). Export it again.") from None


def _header(lines: Lines) -> tuple[list[str], str]:
    """Read up to the first row that names joints and axes, and return its headings and the delimiter."""
    above, long_form = "", False
    for number, line in itertools.islice(lines, MAX_TITLE_LINES):
        delimiters = [mark for mark in _DELIMITERS if line.count(mark) > 1] or [" "]
        delimiter = max(delimiters, key=line.count)
        cells = _split(number, line.removeprefix("# "), delimiter)
        if len(cells) > MAX_COLUMNS:
            raise ValueError(f"line {number} is past the limit of {MAX_COLUMNS:,} columns. Give each frame a row.")
        if is_axis_row(cells):
            cells = join_rows(_split(number - 1, above or delimiter, delimiter), cells)
        if KEY in cells or names_axes(cells):
            return cells, delimiter
        above, long_form = line, long_form or {"x", "y"} <= {cell.strip().lower() for cell in cells}
    if long_form:
        raise ValueError(
            "it has a row for each joint. Pivot it to a row for each frame, with columns like left_knee_x."
        )
    raise ValueError(
        "it has no header that names joints and axes, so it is cut short or is no table of motion. "
        "Give it columns like left_knee_x, left_knee_y and left_knee_z."
    )


def _saved(headings: list[str], rows: Iterator[Row]) -> Motion | None:
    """None if `Motion.save` did not write this table, or its rows or columns have been rearranged since."""
    headings = [heading.strip().lower() for heading in headings]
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
    reader = Cells(headings, [*range(1, last), 0], optional=last - 1)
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


def _plain(headings: list[str], rows: Iterator[Row], fps: float | None) -> Recording:
    headings, rows = _unit_row(headings, rows)
    columns = find_columns(headings)
    if not columns.joints:
        raise ValueError("none of its columns is a joint's. Name them like left_knee_x, left_knee_y and left_knee_z.")
    coordinates = [column for three in columns.joints.values() for column in three]
    wanted = coordinates + [column for column in (columns.frame, columns.time) if column is not None]
    table = Cells(headings, wanted, len(coordinates)).read(rows, needed=max(wanted) + 1, joints=len(columns.joints))
    positions = table[:, : len(coordinates)].reshape(len(table), -1, 3)
    check_values(positions)
    frames, times = (None if at is None else table[:, wanted.index(at)] for at in (columns.frame, columns.time))
    positions, rate, notes = regular_frames(positions, frames, times, columns.time_unit, fps)
    return Recording(positions, names=tuple(columns.joints), fps=rate, unit_mm=columns.unit_mm, notes=notes)


def _unit_row(headings: list[str], rows: Iterator[Row]) -> tuple[list[str], Iterator[Row]]:
    """Headings with the units that a row under them gives, as in "left_knee_x (mm)", and the rows that are frames."""
    first = list(itertools.islice(rows, 1))
    units = [cell.strip(" ()[]") for _, cells in first for cell in cells]
    if not any(map(is_unit, units)) or any(map(str.isdigit, "".join(units))):
        return headings, itertools.chain(first, rows)
    return [with_unit(*pair) for pair in zip(headings, units + [""] * len(headings), strict=False)], rows
