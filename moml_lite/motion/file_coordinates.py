"""How a motion relates to the file that it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from moml_lite.motion.units import unit_name

# For each up axis, the rotation that takes it to +y. Row 1 is that axis.
ROTATIONS = {
    "y": np.eye(3),
    "-y": np.diag([1.0, -1.0, -1.0]),
    "z": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "-z": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "x": np.array([[0, -1.0, 0], [1, 0, 0], [0, 0, 1]]),
    "-x": np.array([[0, 1.0, 0], [-1, 0, 0], [0, 0, 1]]),
}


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
