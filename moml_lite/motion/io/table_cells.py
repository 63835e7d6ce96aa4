"""The one pipeline for every kind of table: lines -> rows of cells -> numbers -> one person's frames.

table.py says what each column holds. Nothing here depends on which program wrote the file.
"""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from moml_lite.motion.body import turn
from moml_lite.motion.io.clocks import frame_counter, regular_frames
from moml_lite.motion.io.files import Lines, quoted
from moml_lite.motion.io.people import Person, check_not_in_turn, drop_unseen, rows_of
from moml_lite.motion.io.table_columns import Columns
from moml_lite.motion.limits import MAX_COLUMNS, check_size, check_values
from moml_lite.motion.motion import Recording

Row = tuple[int, list[str]]  # line number, cells

_DELIMITERS = ",;\t|"
# A decimal comma, a true minus sign, and the no-break spaces with which spreadsheets group thousands.
_AS_TYPESET = str.maketrans(",\N{MINUS SIGN}", ".-", "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}")
_LOST = {"", "na", "n/a", "#n/a", "null", "none", "-nan(ind)"}
_STATES = {
    **dict.fromkeys(("nottracked", "untracked", "none", "lost", "false", "no"), 0.0),
    **dict.fromkeys(("inferred", "low", "true", "yes"), 1.0),
    **dict.fromkeys(("tracked", "medium", "high"), 2.0),
}


def delimiter_of(line: str) -> str:
    """The mark that the line has most of. A comma gives way to a mark that could have decimal commas between it."""
    counts = {mark: line.count(mark) * (1 if mark == "," else 2) for mark in _DELIMITERS if line.count(mark) > 1}
    return max(counts, key=counts.__getitem__, default=" ")


def split_rows(lines: Lines, delimiter: str, strict: bool = True) -> Iterator[Row]:
    """The rows that are not comments. A quoted cell may run over several lines; if `strict`, it must be closed."""
    number = 0

    def texts() -> Iterator[str]:
        nonlocal number
        for at, line in lines:
            number = at
            if not line.startswith("# "):
                yield line.strip() if delimiter == " " else line

    try:
        for cells in csv.reader(texts(), delimiter=delimiter, skipinitialspace=True, strict=strict):
            if len(cells) > MAX_COLUMNS:
                raise ValueError(f"line {number} is past the limit of {MAX_COLUMNS:,} columns. Give each frame a row.")
            yield number, cells
    except csv.Error as error:
        raise ValueError(f"line {number} is not a row of a table ({error}). Export it again.") from None


def filled(cells: list[str]) -> list[str]:
    """The cells, stripped, without the empty ones with which a spreadsheet pads a row."""
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def cell_number(cell: str) -> float | None:
    """The cell's number as a spreadsheet may show it. NaN if the cell marks lost tracking, and None for other text."""
    try:
        return float(cell.translate(_AS_TYPESET))
    except ValueError:
        return np.nan if cell.strip().lower() in _LOST else None


@dataclass
class Cells:
    """Reads some columns of each row as numbers, and gives them in this order.

    numbers: must be numbers, or lost.
    states:  confidences, which may be words such as "Tracked". Other text is NaN.
    clocks:  any text is NaN.
    label:   text, given as its index in `labels`.
    """

    headings: Sequence[str]
    numbers: Sequence[int]
    states: Sequence[int] = ()
    clocks: Sequence[int] = ()
    label: int | None = None
    labels: dict[str, int] = field(default_factory=dict)
    marks: dict[str, int] = field(default_factory=dict)  # decimal mark -> the first line that has it
    gap: int = 0  # the first line of empty cells between two frames

    def read(self, rows: Iterable[Row], needed: int, joints: int) -> np.ndarray:
        """(rows, columns), from rows of at least `needed` cells. An empty cell is NaN."""
        values, count, empty, width = array("d"), 0, 0, len(self.headings)
        for line, cells in rows:
            if not "".join(cells).strip():
                empty = empty or line
                continue
            if len(cells) < needed or "".join(cells[width:]).strip():
                raise ValueError(
                    f"line {line} has {len(cells)} cells, where a frame has {width}. The file is cut short, or that "
                    "line is no frame: export it again, or delete the line."
                )
            cells += [""] * (width - len(cells))
            values.extend(self._numbers(line, [cells[column] for column in self.numbers]))
            values.extend(_optional([cells[column] for column in self.states], _STATES))
            values.extend(_optional([cells[column] for column in self.clocks], {}))
            if self.label is not None:
                text = re.sub(r"^(-?\d+)[.,]0*$", r"\1", cells[self.label].strip())  # pandas writes 1.0 for 1
                values.append(self.labels.setdefault(text, len(self.labels)))
            self.gap = self.gap or (empty if count else 0)
            count, empty = count + 1, 0
            check_size(count, joints)
        if count == 0:
            raise ValueError("it has a header but no frames, so it is cut short. Export it again.")
        return np.frombuffer(values).reshape(count, -1)

    def _numbers(self, line: int, cells: list[str]) -> list[float]:
        text = "".join(cells)
        for mark in ".,":
            if mark in text and self.marks.setdefault(mark, line) and len(self.marks) > 1:
                raise ValueError(
                    f"its numbers have both points (line {self.marks['.']}) and commas (line {self.marks[',']}), so "
                    "the decimal mark is not evident. Save it with one mark and no thousands separators."
                )
        try:
            return [float(cell or "nan") for cell in cells]
        except ValueError:
            return [self._number(line, column, cell) for column, cell in zip(self.numbers, cells, strict=True)]

    def _number(self, line: int, column: int, cell: str) -> float:
        if (value := cell_number(cell)) is None:
            raise ValueError(
                f"line {line} has {quoted(cell)} under {quoted(self.headings[column])}, which is no number. "
                "Correct it, or leave it empty for lost tracking."
            )
        return value


def _optional(cells: list[str], words: dict[str, float]) -> list[float]:
    """Each cell's number, or the value of its word, or else NaN."""

    def value(cell: str) -> float:
        if (number := cell_number(cell)) is None or number != number:
            return words.get(re.sub(r"[\W_]", "", cell.lower()), np.nan)
        return number

    try:
        return [*map(float, cells)]
    except ValueError:
        return [*map(value, cells)]


def read_frames(columns: Columns, rows: Iterable[Row], fps: float | None, person: Person) -> Recording:
    """Keep the person's rows, drop the joints that the tracker did not see, and place the rows by their clock."""
    joints = len(columns.joints)
    numbers = [*(column for _, three in columns.joints for column in three), *columns.floor]
    states = sorted({column for kind in columns.confidences for column in kind.values()})
    clocks = [column for column in (columns.frame, columns.time, *columns.others) if column is not None]
    cells = Cells(columns.headings, numbers, states, clocks, columns.person)
    needed = [*numbers, *(column for column in (columns.frame, columns.time, columns.person) if column is not None)]
    table = cells.read(rows, max(needed) + 1, joints)
    check_values(table[:, : len(numbers)])
    place = {column: at for at, column in enumerate([*numbers, *states, *clocks])}

    notes = dict(columns.notes)
    if columns.person is not None and len(cells.labels) < len(table):  # an id that never repeats numbers the rows
        own, who = rows_of(table[:, -1], list(cells.labels), table[:, : 3 * joints].reshape(-1, joints, 3), person)
        if columns.frame is None and columns.time is None and who["people"] == "one":
            own |= table[:, -1] == cells.labels.get("")  # with no clock, only its row marks a lost frame
        table, notes = table if own.all() else table[own], notes | who
    positions = table[:, : 3 * joints].reshape(-1, joints, 3)
    notes |= drop_unseen(positions, (_by_joint(table, place, kind, joints) for kind in columns.confidences))
    if columns.floor:
        floor = table[:, 3 * joints : len(numbers)]
        positions = turn(positions, floor[:, 3]) + floor[:, None, :3]
        notes["edited"] = (
            "a saved body that was edited since; its poses were put back on its path, and are retargeted anew"
        )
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
    if len(positions) < columns.frame_count:
        notes["length"] = f"its header counts {columns.frame_count:g} frames, but it holds {len(positions)}"
    names = tuple(name for name, _ in columns.joints)
    return Recording(
        positions,
        skeleton=columns.skeleton,
        names=names if any(names) else None,
        fps=rate,
        unit_mm=columns.unit_mm,
        up=columns.up,
        notes=notes | timing,
    )


def _by_joint(table: np.ndarray, place: dict[int, int], kind: dict[int, int], joints: int) -> np.ndarray:
    """(rows, joints) from the columns of one kind of confidence; NaN for a joint that has none."""
    values = np.full((len(table), joints), np.nan)
    values[:, list(kind)] = table[:, [place[column] for column in kind.values()]]
    return values
