"""How a motion relates to the file that it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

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
        return _transformed(positions, self.axes, self.unit_mm)

    def to_file(self, positions: np.ndarray) -> np.ndarray:
        """(..., 3) in mm, Y up -> the file's axes and unit."""
        return _transformed(positions, self.axes.T, 1 / self.unit_mm)


def _transformed(positions: np.ndarray, axes: np.ndarray, scale: float) -> np.ndarray:
    """scale * positions @ axes.T. Where `axes` only swaps and negates, a NaN stays in its own coordinate."""
    if np.count_nonzero(axes) > 3:
        return positions @ (scale * axes.T)
    reordered = np.take(positions, abs(axes).argmax(axis=1), axis=-1)
    reordered *= scale * axes.sum(axis=1)
    return reordered
