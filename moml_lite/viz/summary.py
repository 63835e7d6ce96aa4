"""The take's name, the mean errors and how the file was read: the same facts for the terminal and the saved page."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Any, Self

import numpy as np

from moml_lite.motion import Motion
from moml_lite.terminal import printable

HOLD = "hold still"
IN_ROOM, AROUND_PELVIS = "in the room", "around the pelvis"
NO_PATH = "There are no errors in the room: these poses are centred on the hips, so the take has no path."


@dataclass(frozen=True)
class Summary:
    """`errors` holds, for each way of measuring and each label, the mean error in mm at each of `horizons_ms`.

    `note` says why a way of measuring is left out.
    """

    name: str
    extent: str
    report: str
    caption: str = ""
    horizons_ms: list[float] = field(default_factory=list)
    errors: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    note: str = ""

    @classmethod
    def of(cls, items: Mapping[str, Any]) -> Self:
        """For labelled Results of one take, or labelled Motions."""
        first = next(iter(items.values()))
        if isinstance(first, Motion):
            report = str(getattr(first, "report", "")) if len(items) == 1 else ""
            return cls(", ".join(items), f"{max(motion.duration for motion in items.values()):.1f} s", report)
        body, shortest = first.motion, min((result.horizons_ms for result in items.values()), key=len)
        shown = sorted({max(1, round(share * len(shortest))) - 1 for share in (0.2, 0.4, 0.8, 1)})  # as in the papers
        horizons = shortest[shown].tolist()

        def means(mean_at: Callable[[float], float]) -> list[float]:
            return [mean_at(ms) for ms in horizons]

        errors = {AROUND_PELVIS: {label: means(result.mpjpe) for label, result in items.items()}}
        if body.has_path:
            room = {label: means(result.room_mpjpe) for label, result in items.items()}
            alike = all(np.array_equal(result.latency, first.latency) for result in items.values())
            if alike and all(result.name != "zero-velocity" for result in items.values()):
                room = {HOLD: means(first.hold_room_mpjpe)} | room
            errors = {IN_ROOM: room} | errors
        delays = np.concatenate([result.latency for result in items.values()])
        frames = " to ".join(map(str, sorted({delays.min(), delays.max()})))
        caption = "Mean error per joint in mm" + (f", after a latency of {frames} frames" if delays.any() else "")
        extent = f"{body.duration:.1f} s, {len(first.errors)} sub-tasks"
        note = "" if IN_ROOM in errors else NO_PATH
        return cls(body.name or "A take", extent, str(body.report), caption, horizons, errors, note)

    def text(self) -> str:
        """The tables side by side."""
        labels = {label: printable(label) for rows in self.errors.values() for label in rows}
        width, count = max(map(len, labels.values()), default=0), len(self.horizons_ms)

        def line(label: str, tables: list[list[str]]) -> str:
            cells = ("".join(cell.rjust(7) for cell in table).rjust(20) for table in tables)
            return label.ljust(width) + "  ".join(cells)

        lines = [f"{printable(self.name)}: {self.extent}", printable(self.report, lines=True), "", self.caption]
        lines += [line("", [[heading.rjust(7 * count)] for heading in self.errors])]
        lines += [line("", [[f"{ms:.0f} ms" for ms in self.horizons_ms] for _ in self.errors])]
        for label, shown in labels.items():
            tables = [[f"{error:.1f}" for error in rows.get(label, [])] for rows in self.errors.values()]
            lines += [line(shown, [cells or ["–"] * count for cells in tables])]
        return "\n".join([*lines, self.note] if self.note else lines)

    def html(self) -> tuple[str, str]:
        """What stands above the viewer, and what stands below it."""
        tables = ""
        for heading, rows in self.errors.items():
            head = "".join(f'<th scope="col">{ms:.0f} ms</th>' for ms in self.horizons_ms)
            tables += f"<table><caption>{heading}</caption><tr><td></td>{head}</tr>"
            for label, errors in rows.items():
                cells = "".join(f"<td>{error:.1f}</td>" for error in errors)
                tables += f'<tr><th scope="row">{as_markup(label)}</th>{cells}</tr>'
            tables += "</table>"
        below = f'<h2>{self.caption}</h2><div class="moml-tables">{tables}</div>' if tables else ""
        if self.note:
            below += f"<p>{self.note}</p>"
        if self.report:
            below += f"<h2>How the take was read</h2><pre>{as_markup(self.report)}</pre>"
        return f"<h1>{as_markup(self.name)} <small>{self.extent}</small></h1>", below


def as_markup(text: str) -> str:
    return escape(printable(text, lines=True))
