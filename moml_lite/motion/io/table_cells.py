"""The numbers under a CSV file's header."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from moml_lite.motion.io.files import quoted
from moml_lite.motion.limits import check_size

Row = tuple[int, list[str]]  # line number, cells

_LOST = {"", "na", "n/a", "#n/a", "null", "none"}
# A decimal comma, a true minus sign, and the no-break spaces with which spreadsheets group thousands.
_AS_TYPESET = str.maketrans(",\N{MINUS SIGN}", ".-", "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}")


@dataclass
class Cells:
    """Reads some `columns` of each row. Those from `optional` on (the clock) are NaN where they are no number."""

    headings: list[str]
    columns: Sequence[int]
    optional: int
    marks: dict[str, int] = field(default_factory=dict)  # decimal mark -> the first line that has it

    def read(self, rows: Iterable[Row], needed: int, joints: int) -> np.ndarray:
        """(rows, columns), from rows of at least `needed` cells. An empty cell is NaN."""
        values, count, gap = array("d"), 0, 0
        for line, cells in rows:
            if not "".join(cells).strip():
                gap = gap or line
                continue
            if gap and count and self.optional == len(self.columns):
                raise ValueError(
                    f"line {gap} is a row of empty cells, and with no time or frame column it may or may not be a "
                    "lost frame. Delete it, or write NaN in its cells."
                )
            if len(cells) < needed or "".join(cells[len(self.headings) :]).strip():
                raise ValueError(
                    f"line {line} has {len(cells)} cells, but the header has {len(self.headings)}. The file is cut "
                    "short, or that line is no frame: export it again, or delete the line."
                )
            values.extend(self._numbers(line, [cells[column] for column in self.columns]))
            count, gap = count + 1, 0
            check_size(count, joints)
        if count == 0:
            raise ValueError("it has a header but no frames, so it is cut short. Export it again.")
        return np.frombuffer(values).reshape(count, -1)

    def _numbers(self, line: int, cells: list[str]) -> list[float]:
        coordinates = "".join(cells[: self.optional])
        for mark in ".,":
            if mark in coordinates and self.marks.setdefault(mark, line) and len(self.marks) > 1:
                raise ValueError(
                    f"its numbers have both points (line {self.marks['.']}) and commas (line {self.marks[',']}), so "
                    "the decimal mark is not evident. Save it with one mark and no thousands separators."
                )
        try:
            return [*map(float, cells)]
        except ValueError:
            return [self._number(line, index, cell) for index, cell in enumerate(cells)]

    def _number(self, line: int, index: int, cell: str) -> float:
        try:
            return float(cell.translate(_AS_TYPESET))
        except ValueError:
            if cell.strip().lower() in _LOST or index >= self.optional:
                return np.nan
        raise ValueError(
            f"line {line} has {quoted(cell)} under {quoted(self.headings[self.columns[index]])}, which is no number. "
            "Correct it, or leave it empty for lost tracking."
        )
