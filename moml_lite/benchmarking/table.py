"""Several models' errors on one split, as a table that prints, shows in a notebook and saves."""

import csv
import json
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from moml_lite.atomic import atomic_path
from moml_lite.resources import DATA
from moml_lite.streaming import Scores
from moml_lite.terminal import printable

# SECTION: A table's rows for a spreadsheet or a paper. In both, a name stays text, whatever signs it holds.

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


if TYPE_CHECKING:
    import pandas

FORMAT, VERSION = "results", 2
RESULTS = DATA / "results"
HOLD = "holding still"


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """`table["ltd"].mpjpe(400)`, `.by_group(400)` and `.gain(table["zero-velocity"], 400)` give the numbers.

    Iterating gives the rows' labels. A model's further seeds are rows of their own, such as "ltd (seed 1)".
    """

    data: str
    split: str
    latency: str
    horizons_ms: Sequence[float]
    scores: dict[str, Scores]
    notes: str = ""
    controls: dict[str, str] = field(default_factory=dict)  # row -> the row that its gain is measured against
    models: dict[str, dict[str, Any]] = field(default_factory=dict)  # row -> its parameters, weights' hash and recipe
    hardware: str = ""
    true_ms: float = 1.0  # real ms and mm for each of the protocol's
    true_mm: float = 1.0
    measure: str = "MPJPE"  # what the errors are

    def __getitem__(self, label: str) -> Scores:
        if label not in self.scores:
            raise KeyError(f"There is no row {label!r}. Choose from: {'; '.join(self.scores)}.")
        return self.scores[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self.scores)

    def seeds(self, label: str) -> list[Scores]:
        """The row `label`, and those of its further seeds."""
        further = [name for name in self if re.fullmatch(re.escape(label) + r" \(seed \d+\)", name)]
        return [self[name] for name in (label, *further)]

    def pooled(self, label: str) -> Scores:
        """Each take's errors, averaged over the seeds of `label`."""
        return mean_scores(self.seeds(label))

    def gain(self, label: str, ms: float | None = None) -> tuple[float, float, float]:
        """Per cent less error than the row's control, and its 95% interval; by default at the last horizon."""
        if label not in self.controls:
            raise ValueError(f"{label!r} has no control in this table. Name one: table[row].gain(table[control], ms).")
        return self[label].gain(self[self.controls[label]], ms or self.horizons_ms[-1])

    def steps(self, label: str) -> list[int]:
        """The training steps behind the weights that were scored, stage by stage: a base's, then its wrapper's.

        Training keeps the weights that validated best, so these can be fewer than a recipe planned.
        """
        recipe, stages = self.models[label]["recipe"], list[int]()
        while recipe:
            stages.insert(0, recipe.get("selected_step", 0))
            recipe = (recipe.get("base_model") or recipe.get("init") or {}).get("recipe")
        return stages or [0]

    def ranked(self) -> Self:
        """A copy with the lowest error at the last horizon first."""
        order = sorted(self, key=lambda label: self[label].mpjpe(self.horizons_ms[-1]))
        return replace(self, scores={label: self[label] for label in order})

    def cells(self, by_group: bool = False) -> list[list[str]]:
        """A header and one row for each model: its error at each horizon, or at the last for each subject or action."""
        last = self.horizons_ms[-1]
        if by_group:
            groups = list(dict.fromkeys(group for each in self.scores.values() for group in each.groups))
            header = ["model", *groups, "mean"]
            errors = {label: self[label].by_group(last) for label in self}
            values = {label: [*map(errors[label].get, groups), self[label].mpjpe(last)] for label in self}
        else:
            header = ["model", *(f"{ms:.0f} ms" for ms in self.horizons_ms)]
            values = {label: [self[label].mpjpe(ms) for ms in self.horizons_ms] for label in self}
        if room := self.in_room():
            header.append(f"in the room, {last:.0f} ms")
            values = {label: [*values[label], room[label]] for label in self}
        rows = [[label, *map(number_cell, values[label])] for label in self]
        if self.controls and not by_group:
            header += [f"gain at {last:.0f} ms", "against"]
            for label, row in zip(self, rows, strict=True):
                row += [self.gain_cell(label), self.controls[label]] if label in self.controls else ["", ""]
        if hold := self.hold_row():
            held = (
                [*map(hold.by_group(last).get, groups), hold.mpjpe(last)]
                if by_group
                else [*map(hold.mpjpe, self.horizons_ms)]
            )
            cells = [""] * len(held) + [number_cell(held[-1])] if room else [*map(number_cell, held)]
            rows.append([HOLD, *cells, *[""] * (len(header) - len(cells) - 1)])
        return [header, *rows]

    def in_room(self) -> dict[str, float]:
        """Each row's error in the room at the last horizon, if all have one beside their error around the pelvis."""
        if not all("room" in self[label].beside for label in self):
            return {}
        return {label: self[label].beside["room"].mpjpe(self.horizons_ms[-1]) for label in self}

    def hold_row(self) -> Scores | None:
        """The error in the room of holding still, unless zero-velocity has a row, or the rows' targets differ."""
        held = [self[label].beside.get("hold") for label in self]
        if not held or held[0] is None or "zero-velocity" in self.scores:
            return None
        known = [each for each in held if each is not None]
        furthest = max(known, key=lambda each: each.counts.sum())  # a model of shorter reach has no later horizons
        same = all(((each.counts == furthest.counts).all(axis=0) | ~each.counts.any(axis=0)).all() for each in known)
        return furthest if same and len(known) == len(held) else None

    def gain_cell(self, label: str) -> str:
        return gain_text(self.gain(label))

    def caption(self) -> str:
        return f"{self.measure} in mm on {self.data}, {self.split} split, latency {self.latency}. {self.notes}".strip()

    def text(self, by_group: bool = False) -> str:
        """`cells` in aligned columns."""
        rows = [[*map(printable, row)] for row in self.cells(by_group)]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [
            label.ljust(first) + "".join(cell.rjust(max(9, width + 2)) for cell, width in zip(row, widths, strict=True))
            for label, *row in rows
        ]
        return "\n".join(line.rstrip() for line in lines)

    def __repr__(self) -> str:
        return f"{printable(self.caption(), lines=True)}\n{self.text()}"

    def _repr_html_(self) -> str:
        header, *rows = ([escape(cell) for cell in row] for row in self.cells())
        body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
        caption = f"<caption>{escape(self.caption())}</caption>"
        return f"<table>{caption}<tr><th>{'</th><th>'.join(header)}</th></tr>{body}</table>"

    def records(self) -> list[Record]:
        """For each model its errors, its gain and what it was scored on, by column. NaN is what it does not have."""
        last, kinds = self.horizons_ms[-1], {"room": "in the room", "hold": "holding still, in the room"}
        shared = {name: text for name, text in kinds.items() if all(name in self[label].beside for label in self)}
        gains, records = [f"gain at {last:.0f} ms (%)", "gain low (%)", "gain high (%)"], []
        for label, scores in self.scores.items():
            record: Record = {"model": label, **{f"mm at {ms:.0f} ms": scores.mpjpe(ms) for ms in self.horizons_ms}}
            record |= {f"{text}, mm at {last:.0f} ms": scores.beside[name].mpjpe(last) for name, text in shared.items()}
            record |= zip(gains, self.gain(label) if label in self.controls else [np.nan] * 3, strict=True)
            record |= {"against": self.controls.get(label, ""), "data": self.data}
            records.append(record | {"split": self.split, "latency": self.latency})
        return records

    def to_pandas(self) -> "pandas.DataFrame":
        """`records`, indexed by model. It needs the extra `pandas`."""
        import pandas

        return pandas.DataFrame(self.records()).set_index("model")

    def latex(self, by_group: bool = False) -> str:
        """`cells` as a table for a paper, which needs the package booktabs."""
        return latex_table(self.cells(by_group), self.caption())

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a .json, from which `read` works out any mean or interval again; or a .csv or a .tex."""
        writer = writer_for(path)
        with atomic_path(path, overwrite=overwrite) as temporary:
            writer(self, temporary)

    @classmethod
    def shipped(cls, name: str) -> Self:
        """The project's own results, such as "test" or "latency-5"."""
        names = sorted(path.stem for path in RESULTS.glob("*.json"))
        if name not in names:
            raise ValueError(f"There are no shipped results {name!r}. Choose from: {', '.join(names)}.")
        return cls.read(RESULTS / f"{name}.json")

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Open the JSON that `save` wrote."""
        if Path(path).suffix.lower() == ".csv":
            raise ValueError(f"{path} is a CSV, which holds only means. Save the table as .json to read it back.")
        try:
            facts = json.loads(Path(path).expanduser().read_bytes())
            if facts.pop("format") != FORMAT or facts.pop("version") > VERSION:
                raise ValueError("it is of another format, or of a later version")
            table = cls(**facts | {"scores": {name: from_plain(each) for name, each in facts["scores"].items()}})
            if not {*table.controls, *table.controls.values()} <= table.scores.keys():
                raise ValueError("it names a control that it does not hold")
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} is not a results file that this moml-lite can read: {error}") from None
        return table


def write_json(table: Table, path: Path) -> None:
    facts = vars(table) | {"scores": {name: plain(each) for name, each in table.scores.items()}}
    path.write_text(json.dumps({"format": FORMAT, "version": VERSION, **facts}) + "\n", encoding="utf-8")


def writer_for(path: str | os.PathLike[str]) -> Callable[[Table, Path], object]:
    """How a table is written to a file of this name. Ask before long work, so that a wrong name is refused early."""
    writers: dict[str, Callable[[Table, Path], object]] = {
        ".json": write_json,
        ".csv": lambda table, path: write_csv(table.records(), path),
        ".tex": lambda table, path: path.write_text(table.latex(), encoding="utf-8"),
    }
    if (suffix := Path(path).suffix.lower()) not in writers:
        raise ValueError(f"A table cannot be saved as {path}. End the name in .json (to read it back), .csv or .tex.")
    return writers[suffix]


def number_cell(mm: float | None) -> str:
    """Blank for what was not scored, such as a horizon beyond a model's reach."""
    return "" if mm is None or np.isnan(mm) else f"{mm:.1f}"


def gain_text(gain: tuple[float, float, float]) -> str:
    """Such as "+4.2% (+3.1 to +5.0)", or "+4.2%" where there is no interval."""
    return ("{:+z.1f}%" if np.isnan(gain[1]) else "{:+z.1f}% ({:+z.1f} to {:+z.1f})").format(*gain)


def mean_scores(several: Sequence[Scores]) -> Scores:
    """Average each take's mean errors over seeds, or over latencies. The horizons are those of the first."""
    first = several[0]
    if any(each.takes != first.takes for each in several):
        raise ValueError("Only scores of the same takes can be averaged.")
    sums = np.mean([each.sums / each.counts.clip(1) for each in several], axis=0) * first.counts
    shared = [name for name in first.beside if all(name in each.beside for each in several)]
    return replace(
        first, sums=sums, beside={name: mean_scores([each.beside[name] for each in several]) for name in shared}
    )


def plain(scores: Scores) -> dict[str, Any]:
    """The measures beside a row's own share its takes and horizons, so only their numbers are written."""
    beside = {
        name: {"sums": each.sums.round(1).tolist(), "counts": each.counts.tolist()}
        for name, each in scores.beside.items()
    }
    arrays = {name: value.round(3).tolist() for name, value in vars(scores).items() if isinstance(value, np.ndarray)}
    return vars(scores) | arrays | {"beside": beside}


def from_plain(facts: dict[str, Any]) -> Scores:
    arrays: dict[str, Any] = {key: np.array(facts[key]) for key in ("horizons_ms", "sums", "counts")}
    own: dict[str, Any] = facts | arrays | {"beside": {}}  # version 1 has nothing beside the errors
    scores = Scores(**own)
    scores.beside.update({name: from_plain(own | each) for name, each in facts.get("beside", {}).items()})
    if not scores.sums.shape == scores.counts.shape == (len(scores.groups), len(scores.horizons_ms)):
        raise ValueError("a row does not have one error for each take and horizon")
    return scores
