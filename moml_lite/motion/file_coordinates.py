"""How a motion relates to the file that it came from.

A `Source` converts between the file's unit and axes and ours, which are mm with Y up. A `Report` tells the user what
was read, assumed, repaired and lost on the way from the file to a body.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real

import numpy as np

from moml_lite.terminal import printable

UNITS_MM = {"mm": 1.0, "cm": 10.0, "dm": 100.0, "m": 1000.0, "in": 25.4, "ft": 304.8, "cmu": 25.4 / 0.45}
_LONG_NAMES = {
    "millimet": "mm",
    "centimet": "cm",
    "decimet": "dm",
    "met": "m",
    "inch": "in",
    "foot": "ft",
    "feet": "ft",
}

TYPICAL_LEG_MM = 840.0  # thigh plus shin, averaged over cmu-stream's train subjects
HUMAN_LEG_MM = (250.0, 1250.0)
ADULT_LEG_MM = (580.0, 1050.0)  # as a depth camera measures them, which can be 15% short
# A unit is evident if it gives legs in its range. The ranges leave no length that two units could both explain.
_EVIDENT = {
    "mm": (450.0, 1150.0),
    "cm": (450.0, 1150.0),
    "m": (450.0, 1150.0),
    "in": (660.0, 1050.0),
    "cmu": (700.0, 1000.0),
}
# For each up axis, the rotation that takes it to +y. Row 1 is that axis.
ROTATIONS = {
    "y": np.eye(3),
    "-y": np.diag([1.0, -1.0, -1.0]),
    "z": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "-z": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "x": np.array([[0, -1.0, 0], [1, 0, 0], [0, 0, 1]]),
    "-x": np.array([[0, 1.0, 0], [-1, 0, 0], [0, 0, 1]]),
}
_JOINTS_A_LINE = 3  # in a printed report


def parse_unit(unit: str | float) -> float:
    """Millimetres in a unit given by name ("cm", "metres") or as that number."""
    if isinstance(unit, str):
        name = unit.strip().lower()
        name = next((short for start, short in _LONG_NAMES.items() if name.startswith(start)), name)
        if name in UNITS_MM:
            return UNITS_MM[name]
    elif isinstance(unit, Real) and 0 < unit < math.inf:
        return float(unit)
    raise ValueError(f"unit={unit!r} is not known. Give {', '.join(UNITS_MM)}, or the millimetres in one unit.")


def unit_name(unit_mm: float) -> str:
    """The unit as a report states it."""
    names = [name for name, size in UNITS_MM.items() if math.isclose(size, unit_mm) and name != "cmu"]
    return names[0] if names else f"{unit_mm:.5g} mm"


def evident_unit(leg: float, cmu_rig: bool) -> float | None:
    """Millimetres in the one common unit in which this is a person's leg, if any. Only CMU's rig is in CMU's unit."""
    for name, (low, high) in _EVIDENT.items():
        if low <= leg * UNITS_MM[name] <= high and (cmu_rig or name != "cmu"):
            return UNITS_MM[name]
    return None


def parse_up(up: str) -> str:
    """The key in ROTATIONS for "Z", "+z", "-y" and the like."""
    axis = str(up).strip().lower().removeprefix("+")
    if axis not in ROTATIONS:
        raise ValueError(f"up={up!r} is no axis. Give 'x', 'y' or 'z', with '-' in front if that axis points down.")
    return axis


@dataclass(frozen=True, eq=False)
class Source:
    """positions = unit_mm * file_positions @ axes.T. The default says nothing, and leaves the body to show both."""

    unit_mm: float = 1.0
    axes: np.ndarray = field(default_factory=lambda: np.eye(3))
    joints: Mapping[str, str | int] | None = None  # the `joints=` that the file was read with
    decisions: Mapping[str, str] = field(default_factory=dict)  # "unit" and "up", once settled, with the reason
    is_file: bool = False  # a file's numbers could be in any unit; a Motion built in code is meant to be in mm

    @property
    def settled(self) -> bool:
        """Whether both the unit and the up axis are known."""
        return {"unit", "up"} <= self.decisions.keys()

    def overridden(self, unit_mm: float | None, up: str | None, reason: str) -> "Source":
        """A copy with the unit, the up axis or both settled; None leaves one as it is."""
        source = self
        if unit_mm is not None:
            decisions = {**source.decisions, "unit": f"{unit_name(unit_mm)}, {reason}"}
            source = replace(source, unit_mm=unit_mm, decisions=decisions)
        if up is not None:
            decisions = {**source.decisions, "up": f"{parse_up(up)}, {reason}"}
            source = replace(source, axes=ROTATIONS[parse_up(up)], decisions=decisions)
        return source

    def from_file(self, positions: np.ndarray) -> np.ndarray:
        """(..., 3) in the file's axes and unit -> mm, Y up."""
        return self._to_floor(positions)

    def to_file(self, positions: np.ndarray) -> np.ndarray:
        """(..., 3) in mm, Y up -> the file's axes and unit."""
        return self._to_file(positions)

    @cached_property
    def _to_floor(self) -> "_Transform":
        return _Transform(self.unit_mm * self.axes)

    @cached_property
    def _to_file(self) -> "_Transform":
        return _Transform(self.axes.T / self.unit_mm)


class _Transform:
    """positions @ matrix.T. Where the matrix only swaps and scales, a NaN stays in its own coordinate."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._mixing = matrix.T if np.count_nonzero(matrix) > 3 else None
        self._order, self._scales = abs(matrix).argmax(axis=1), matrix.sum(axis=1)

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        if self._mixing is not None:
            return positions @ self._mixing
        reordered = np.take(positions, self._order, axis=-1)
        reordered *= self._scales
        return reordered


@dataclass(frozen=True, repr=False)
class Report:
    """`decisions` by topic ("unit", "up", ...), and for each of the body's `joints` where it came from."""

    decisions: Mapping[str, str] = field(default_factory=dict)
    joints: Mapping[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        rows = list(self.decisions.items())
        origins = [f"{joint} <- {origin.split(',')[0]}" for joint, origin in self.joints.items() if origin != joint]
        for first in range(0, len(origins), _JOINTS_A_LINE):
            rows.append(("" if first else "joints", ", ".join(origins[first : first + _JOINTS_A_LINE])))
        return "\n".join(printable(f"{topic:<12} {text}") for topic, text in rows) or "Used as given."
