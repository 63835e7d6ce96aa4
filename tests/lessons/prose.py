"""What a lesson's prose says of its results, checked out of the reader's sight: it would give the guesses away.

claims/NN.py has a part for each cell that has claims. A part begins with `# after: ` and a piece of that cell's code.
"""

import re
from pathlib import Path

FOLDER = Path(__file__).with_name("claims")


def by_cell(notebook, number):
    """Each part's code, by the id of the cell that it follows."""
    path, found = FOLDER / f"{number}.py", {}
    _, *parts = re.split(r"^# after: (.*)\n", path.read_text(encoding="utf-8") if path.exists() else "", flags=re.M)
    for piece, code in zip(parts[::2], parts[1::2], strict=True):
        cells = [cell for cell in notebook.cells if cell.cell_type == "code" and piece in cell.source]
        assert len(cells) == 1, f"{len(cells)} cells of lesson {number} hold {piece!r}"
        found[cells[0].id] = found.get(cells[0].id, "") + code
    return found
