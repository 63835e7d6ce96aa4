"""From a table's lines to its cells."""

import csv
from collections.abc import Iterator

from moml_lite.motion.io.files import Lines
from moml_lite.motion.limits import MAX_COLUMNS

Row = tuple[int, list[str]]  # line number, cells

_DELIMITERS = ",;\t|"


def delimiter_of(line: str) -> str:
    """The mark that the line has most of. A comma gives way to a mark that could have decimal commas between it."""
    counts = {mark: line.count(mark) * (1 if mark == "," else 2) for mark in _DELIMITERS if line.count(mark) > 1}
    return max(counts, key=counts.__getitem__, default=" ")


def split(number: int, line: str, delimiter: str) -> list[str]:
    """The cells of one line, which may be no row at all but a title."""
    try:
        line = line.strip() if delimiter == " " else line
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise _no_row(number, error) from None
    if len(cells) > MAX_COLUMNS:
        raise ValueError(f"line {number} is past the limit of {MAX_COLUMNS:,} columns. Give each frame a row.")
    return cells


def rows(lines: Lines, delimiter: str) -> Iterator[Row]:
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
        raise _no_row(number, error) from None


def filled(cells: list[str]) -> list[str]:
    """The cells, stripped, without the empty ones with which a spreadsheet pads a row."""
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _no_row(number: int, error: csv.Error) -> ValueError:
    return ValueError(f"line {number} is not a row of a table ({error}). Export it again.")
