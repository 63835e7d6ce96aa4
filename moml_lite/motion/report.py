"""What was read, assumed, repaired and lost on the way from a file to a body."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from moml_lite.terminal import printable

_JOINTS_A_LINE = 3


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
