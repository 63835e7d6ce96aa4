"""Track Row Column files (.trc), in which Pose2Sim, Caliscope and OpenCap write joint centres.

Under a title come a row of keys and one of their values, the points' names, a row of X1 Y1 Z1 X2 ..., and the frames.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from moml_lite.motion.io.files import stated_rate, stated_unit
from moml_lite.motion.io.people import Person
from moml_lite.motion.io.table_cells import cell_number
from moml_lite.motion.io.table_columns import Columns, by_name
from moml_lite.motion.io.table_frames import read_frames
from moml_lite.motion.io.table_text import Row, filled
from moml_lite.motion.motion import Recording


def is_trc_header(cells: list[str]) -> bool:
    return {"datarate", "nummarkers"} <= {cell.strip().lower() for cell in cells}


def read_trc(keys: Row, rows: Iterator[Row], fps: float | None, person: Person) -> Recording:
    """Read from the row of keys on. The file does not say which axis is up."""
    rows = ((line, cells) for line, cells in rows if "".join(cells).strip())
    values, labels, axes = (filled(next(rows, (0, []))[1]) for _ in range(3))
    stated = dict(zip((key.lower() for key in filled(keys[1])), values, strict=False))
    names = [name for name in labels[2:] if name]
    if not names or not labels[0].lower().startswith("frame") or not "".join(axes).lower().startswith("x"):
        raise ValueError(
            "its header should go on with a row of values, one of Frame#, Time and the points' names, and one of X1, "
            "Y1, Z1. It is cut short or damaged: export it again."
        )
    width = 2 + 3 * len(names)
    if sum(map(bool, axes)) != width - 2:
        raise ValueError(
            f"it names {len(names)} points, but has {sum(map(bool, axes))} columns of coordinates. Give each point one "
            "name and three columns, with tabs between them."
        )
    joints = by_name((name, [2 + 3 * joint + axis for axis in range(3)]) for joint, name in enumerate(names))
    columns = Columns(
        joints, stated_unit(stated.get("units")), frame=0, time=1, fps=stated_rate(stated.get("datarate"))
    )
    headings = [*labels[:2], *(f"{name} {axis}" for name in names for axis in "XYZ")]
    recording = read_frames(headings, columns, _padded(rows, width), fps, person)
    notes = {"format": "TRC", **recording.notes}
    if len(recording.positions) < (counted := cell_number(stated.get("numframes", "")) or 0):
        notes["length"] = f"its header counts {counted:g} frames, but it holds {len(recording.positions)}"
    return replace(recording, notes=notes)


def _padded(rows: Iterator[Row], width: int) -> Iterator[Row]:
    """Some writers end a row at its last tracked point. A short last row may be a cut file, so it stays short."""
    for (line, cells), following in itertools.pairwise(itertools.chain(rows, [(0, [])])):
        whole_points = following[1] and (len(filled(cells)) - 2) % 3 == 0 if len(cells) < width else False
        yield line, cells + [""] * (width - len(cells)) if whole_points else cells
