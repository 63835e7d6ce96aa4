"""CSV files that `Motion.save` wrote, as they are or after editing."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from moml_lite.motion.body import turn
from moml_lite.motion.io.saved_motion import saved_motion
from moml_lite.motion.io.table_cells import Cells
from moml_lite.motion.io.table_text import Row
from moml_lite.motion.limits import check_values
from moml_lite.motion.motion import Motion
from moml_lite.motion.saving import KEY, Description, frame_shapes


def read_saved(headings: list[str], rows: Iterator[Row]) -> Motion | None:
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


def put_back(poses: np.ndarray, floor: np.ndarray, notes: dict[str, str]) -> tuple[np.ndarray, dict[str, str]]:
    """An edited body's (rows, joints, 3) poses in the room again, by its (rows, 4) path and heading, with a note."""
    note = "a saved body that was edited since; its poses were put back on its path, and are retargeted anew"
    return turn(poses, floor[:, 3]) + floor[:, None, :3], notes | {"edited": note}
