"""A Kinect's log with no header: perhaps a clock, then x, y, z in metres and a tracking state for each joint."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from moml_lite.motion.io.clocks import time_unit
from moml_lite.motion.io.people import Person
from moml_lite.motion.io.table_cells import Cells, cell_number
from moml_lite.motion.io.table_columns import Columns
from moml_lite.motion.io.table_frames import read_frames
from moml_lite.motion.io.table_text import Row, filled
from moml_lite.motion.motion import Recording
from moml_lite.motion.rigs.keypoints import KEYPOINT_SETS

_SKELETONS = {len(KEYPOINT_SETS[name]): KEYPOINT_SETS[name] for name in ("kinect", "kinect-v1")}
_RATES = (8.0, 40.0)  # a Kinect runs at 30 Hz, and at 15 in poor light
_SAMPLE_ROWS = 2000


def is_kinect_row(cells: list[str]) -> bool:
    cells = filled(cells)
    return len(cells) // 4 in _SKELETONS and sum(cell_number(cell) is not None for cell in cells) > 0.9 * len(cells)


def read_kinect_log(first: Row, rows: Iterator[Row], fps: float | None, person: Person) -> Recording:
    """Read from the first frame on. Up to three more columns may hold a clock, a frame counter or a body's id."""
    width = len(filled(first[1]))
    names, headings = _SKELETONS[width // 4].names, [f"column {column + 1}" for column in range(width)]
    opening = [first, *itertools.islice(rows, _SAMPLE_ROWS)]
    sample = Cells(headings, (), clocks=range(width)).read(opening, width, len(names))

    # The states show where the joints start: no coordinate is exactly 1 or 2 again and again.
    tracked = [np.isin(sample[:, start + 3 :: 4][:, : len(names)], (1, 2)).sum() for start in range(width % 4 + 1)]
    start = int(np.argmax(tracked))
    if tracked[start] < len(names) / 2:
        raise ValueError(
            f"it has no header, and its {width} columns are not a Kinect's x, y, z and tracking state (0, 1, 2) for "
            "each joint, or nobody is tracked at its start. Give it columns like left_knee_x, or cut its start."
        )
    others = [column for column in range(width) if not start <= column < start + 4 * len(names)]
    ids = [column for column in others if column < start and _is_id(sample[:, column])]
    units = {column: time_unit(sample[:, column], *_RATES) for column in others if column not in ids}
    time = next((column for column, unit in units.items() if unit), None)
    columns = Columns(
        {name: [start + 4 * joint + axis for axis in range(3)] for joint, name in enumerate(names)},
        time=time,
        time_unit=None if time is None else units[time],
        person=ids[0] if ids else None,
        confidences=[{joint: start + 4 * joint + 3 for joint in range(len(names))}],
        others=[column for column in units if column != time],
        up="y",
    )
    recording = read_frames(headings, columns, itertools.chain(opening, rows), fps, person)
    notes = {"format": f"a Kinect's log of {len(names)} joints, with no header", **recording.notes}
    return replace(recording, skeleton=_SKELETONS[len(names)], notes=notes)


def _is_id(column: np.ndarray) -> bool:
    """Whether these are whole numbers that are each repeated many times, as no clock's are."""
    return bool((column == np.round(column)).all()) and 10 * len(np.unique(column)) <= len(column)
