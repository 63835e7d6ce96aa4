"""CSV files from OptiTrack's Motive: a title of keys and values, then each column's type, name, quantity and axis."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from moml_lite.motion.io.files import stated_rate, stated_unit
from moml_lite.motion.io.people import Person
from moml_lite.motion.io.table_columns import Columns, by_name
from moml_lite.motion.io.table_frames import read_frames
from moml_lite.motion.io.table_text import Row, filled
from moml_lite.motion.motion import Recording

_MOST_HEADER_ROWS = 8


def is_motive_title(cells: list[str]) -> bool:
    return [cell.strip().lower() for cell in cells[:1]] == ["format version"]


def read_motive(title: Row, rows: Iterator[Row], fps: float | None, person: Person) -> Recording:
    """Read the positions of the skeletons' bones, each at its near end. Rotations, markers and props are left out."""
    cells = [cell.strip().lower() for cell in title[1]]
    stated = dict(zip(cells[::2], cells[1::2], strict=False))
    if stated.get("coordinate space") == "local":
        raise ValueError("each bone is placed relative to its parent. Export it again with global (world) coordinates.")
    header = _header(rows)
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
    joints = by_name((name, [column for _, column in found]) for name, found in bones.items())
    rate = stated_rate(stated.get("export frame rate"))
    columns = Columns(joints, stated_unit(stated.get("length units")), frame=0, time=1, fps=rate)
    headings = [f"{name} {axis}" for name, axis in itertools.zip_longest(header[1], header[-1], fillvalue="")]
    recording = read_frames(headings, columns, rows, fps, person)
    return replace(recording, notes={"format": "Motive's CSV, its bones' positions alone", **recording.notes})


def _header(rows: Iterator[Row]) -> list[list[str]]:
    """The rows from the types down to the one that starts with "Frame". Releases differ in those between."""
    header = []
    wide = (cells for _, cells in rows if len(filled(cells)) > 2)
    for cells in map(filled, itertools.islice(wide, _MOST_HEADER_ROWS)):
        header.append(cells)
        if cells[0].lower() == "frame" and len(header) >= 4:
            return header
    raise ValueError(
        "Motive's title is not followed by rows of types, names, quantities and axes. It is cut short or damaged: "
        "export it again, with its header."
    )
