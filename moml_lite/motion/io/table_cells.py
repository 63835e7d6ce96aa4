"""The numbers under a table's header."""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from moml_lite.motion.io.confidence import STATES
from moml_lite.motion.io.files import quoted
from moml_lite.motion.io.table_text import Row
from moml_lite.motion.limits import check_size

_LOST = {"", "na", "n/a", "#n/a", "null", "none", "-nan(ind)"}
# A decimal comma, a true minus sign, and the no-break spaces with which spreadsheets group thousands.
_AS_TYPESET = str.maketrans(",\N{MINUS SIGN}", ".-", "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}")


def cell_number(cell: str) -> float | None:
    """The cell's number as a spreadsheet may show it, or None."""
    try:
        return float(cell.translate(_AS_TYPESET))
    except ValueError:
        return None


@dataclass
class Cells:
    """Reads some columns of each row, and gives them in this order.

    numbers: must be numbers, or lost.
    states:  confidences, which may be words such as "Tracked". Others are NaN.
    clocks:  NaN where they are no number.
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
            values.extend(_optional([cells[column] for column in self.states], STATES))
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
        if (value := cell_number(cell)) is not None:
            return value
        if cell.strip().lower() in _LOST:
            return np.nan
        raise ValueError(
            f"line {line} has {quoted(cell)} under {quoted(self.headings[column])}, which is no number. "
            "Correct it, or leave it empty for lost tracking."
        )


def _optional(cells: list[str], words: dict[str, float]) -> list[float]:
    try:
        return [*map(float, cells)]
    except ValueError:
        return [
            words.get(re.sub(r"[\W_]", "", cell.lower()), np.nan) if (value := cell_number(cell)) is None else value
            for cell in cells
        ]
