"""A table's rows for a spreadsheet or a paper. In both, a name stays text, whatever signs it holds."""

import csv
import math
import re
from collections.abc import Sequence
from pathlib import Path

from moml_lite.terminal import printable

Record = dict[str, str | float]
_TEX_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_TEX = str.maketrans(
    {sign: rf"\text{word}{{}}" for sign, word in _TEX_WORDS.items()}
    | {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*"}  # at the start of a row, the \\ before it would read these
)


def write_csv(records: Sequence[Record], path: Path) -> None:
    """Each number has a cell of its own, which is empty for NaN."""

    def cell(value: str | float) -> str:
        return as_text(value) if isinstance(value, str) else "" if math.isnan(value) else f"{value:z.3f}"

    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark to read UTF-8
        csv.writer(file).writerows([list(records[0]), *(map(cell, record.values()) for record in records)])


def as_text(name: str) -> str:
    """An apostrophe goes before what a spreadsheet would run: at the start, or after a semicolon, where some split."""
    return re.sub(r'(^|;)(?=[\s"]*[=+@-])', r"\1'", printable(name))


def latex_table(cells: Sequence[Sequence[str]], caption: str) -> str:
    """A header and its rows, for the package booktabs."""

    def escaped(text: str) -> str:
        return re.sub(r"-(?=-)", "-{}", printable(text).translate(_TEX))  # two hyphens would become a dash

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in cells)
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{escaped(caption)}}}"]
    lines += [rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}", r"\toprule", header, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])
