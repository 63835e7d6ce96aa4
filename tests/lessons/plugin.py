"""Collects notebooks as nbval tests, with some changes.

Printed results must match the stored ones only to the last digit shown, which another processor may round the other
way. Further tests in the same kernel check the claims that follow a cell (see prose.py). After the last cell they use
every control of the lesson (see probe.py), and try answers to each exercise (see exercises.py).
"""

import re
import tempfile
from collections import defaultdict
from pathlib import Path

from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbCell, IPyNbFile

from tests.lessons import exercises, prose

ROUNDED = re.compile(r"(-?\d+\.\d+|-?\d+(?= ?(?:%|mm\b)))")
PROBE = f"_probe = __import__('runpy').run_path({str(Path(__file__).with_name('probe.py'))!r})"


def pytest_configure(config):
    config.option.nbval = config.option.nbval_lax = False  # or nbval would collect each notebook a second time


def pytest_collect_file(file_path, parent):
    return Lesson.from_parent(parent, path=file_path) if file_path.suffix == ".ipynb" else None


class Lesson(IPyNbFile):
    def setup(self):
        folder = tempfile.TemporaryDirectory()
        self.addfinalizer(folder.cleanup)
        super().setup()
        self.extra_cell("set-up", f"{PROBE}; _probe['watch']({folder.name!r})").runtest()

    def collect(self):
        items = list(super().collect())
        claimed = prose.by_cell(self.nb, self.path.name[:2])
        for item in items:
            yield Cell.from_parent(self, name=item.name, cell_num=item.cell_num, cell=item.cell, options=item.options)
            if code := claimed.get(item.cell.id):
                yield self.extra_cell(f"Claims after {item.name}", f"_probe['holds']({code!r}, globals())")
        yield self.extra_cell("Every control", "await _probe['use_every_control']()")
        for exercise in exercises.find(self.nb):
            attempt = f"__import__('runpy').run_path({exercises.__file__!r})['attempt']"
            yield self.extra_cell(f"Exercise {exercise.name}", f"{attempt}(globals(), *{tuple(exercise)!r})")

    def extra_cell(self, name, source):
        return Cell.from_parent(self, name=name, cell_num=-1, cell=new_code_cell(source), options=defaultdict(bool))


class Cell(IPyNbCell):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.output_timeout = 60  # nbval's 5 s is too short for a busy machine

    def compare_outputs(self, test, ref, skip_compare=None):
        from moml_lite.course.running import needs_kernel  # not at the top: every pytest run loads this module

        if any(map(needs_kernel, test)):  # what is stored is a still of the widget
            return True
        new, stored = printed(test), printed(ref)
        self.comparison_traceback = ["Stored:", stored, "Now:", new, "If that is right, run `make notebooks`."]
        return agree(new, stored)


def printed(outputs):
    """The text that a cell shows; warnings and pictures are left out."""
    texts = [output["text"] for output in outputs if output.get("name") == "stdout"]
    for data in (output.get("data", {}) for output in outputs):
        kinds = ("text/plain",) if "image/png" in data else ("text/plain", "text/markdown", "text/html")
        if not any("plotly" in kind for kind in data):
            texts += [data[kind] + "\n" for kind in kinds if kind in data]
    text = re.sub(r"<Figure size .*?>", "<Figure>", "".join(texts))
    return re.sub(r"Not yet: .*", "Not yet", text, flags=re.DOTALL)  # its words may quote the check's fresh inputs


def agree(new, stored):
    """Equal but for spacing, and for one unit in the last digit of a decimal, a percentage or a length."""
    ours, theirs = ROUNDED.split(new), ROUNDED.split(stored)  # text, number, text, ...
    if [text.split() for text in ours[::2]] != [text.split() for text in theirs[::2]]:
        return False
    pairs = zip(ours[1::2], theirs[1::2], strict=True)
    return all(abs(float(a) - float(b)) < 1.5 * 10 ** -len(b.partition(".")[2]) for a, b in pairs)
