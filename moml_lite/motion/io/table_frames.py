"""From the rows of any table, once its columns are known, to one person's frames."""

from collections.abc import Iterable, Sequence

import numpy as np

from moml_lite.motion.io.clocks import frame_counter, regular_frames
from moml_lite.motion.io.confidence import drop_unseen
from moml_lite.motion.io.people import Person, check_not_in_turn, rows_of
from moml_lite.motion.io.saved_table import put_back
from moml_lite.motion.io.table_cells import Cells
from moml_lite.motion.io.table_columns import Columns
from moml_lite.motion.io.table_text import Row
from moml_lite.motion.limits import check_values
from moml_lite.motion.motion import Recording


def read_frames(
    headings: Sequence[str], columns: Columns, rows: Iterable[Row], fps: float | None, person: Person
) -> Recording:
    """Keep the person's rows, drop the joints that the tracker did not see, and place the rows by their clock.

    `fps` stands in where neither the times nor the header give the rate.
    """
    joints = len(columns.joints)
    numbers = [*(column for three in columns.joints.values() for column in three), *columns.floor]
    states = sorted({column for kind in columns.confidences for column in kind.values()})
    clocks = [column for column in (columns.frame, columns.time, *columns.others) if column is not None]
    cells = Cells(headings, numbers, states, clocks, columns.person)
    needed = [*numbers, *(column for column in (columns.frame, columns.time, columns.person) if column is not None)]
    table = cells.read(rows, max(needed) + 1, joints)
    check_values(table[:, : len(numbers)])
    place = {column: at for at, column in enumerate([*numbers, *states, *clocks])}

    notes: dict[str, str] = {}
    if columns.person is not None and len(cells.labels) < len(table):  # an id that never repeats numbers the rows
        own, notes = rows_of(table[:, -1], list(cells.labels), table[:, : 3 * joints].reshape(-1, joints, 3), person)
        if columns.frame is None and columns.time is None and notes["people"] == "one":
            own |= table[:, -1] == cells.labels.get("")  # with no clock, only its row marks a lost frame
        table = table if own.all() else table[own]
    positions = table[:, : 3 * joints].reshape(-1, joints, 3)
    notes |= drop_unseen(positions, (_by_joint(table, place, kind, joints) for kind in columns.confidences))
    if columns.floor:
        positions, notes = put_back(positions, table[:, 3 * joints : len(numbers)], notes)
    check_not_in_turn(positions)

    frames, times = (None if column is None else table[:, place[column]] for column in (columns.frame, columns.time))
    if frames is None:
        frames = frame_counter(table[:, place[column]] for column in columns.others)
    if cells.gap and frames is None and times is None:
        raise ValueError(
            f"line {cells.gap} is a row of empty cells, and with no time or frame column it may or may not be a "
            "lost frame. Delete it, or write NaN in its cells."
        )
    positions, rate, timing = regular_frames(positions, frames, times, columns.time_unit, fps, columns.fps)
    names = tuple(columns.joints)
    return Recording(positions, names=names, fps=rate, unit_mm=columns.unit_mm, up=columns.up, notes=notes | timing)


def _by_joint(table: np.ndarray, place: dict[int, int], kind: dict[int, int], joints: int) -> np.ndarray:
    """(rows, joints) from the columns of one kind of confidence; NaN for a joint that has none."""
    values = np.full((len(table), joints), np.nan)
    values[:, list(kind)] = table[:, [place[column] for column in kind.values()]]
    return values
