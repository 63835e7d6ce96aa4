"""What a file says about a take, before anything is worked out from the body."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from moml_lite.motion.skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class Recording:
    """A take in its file's own axes and unit. None stands for what the file does not say.

    positions: (frames, joints, 3); NaN where tracking was lost.
    skeleton:  the file's hierarchy, if it has one.
    names:     the joints' names: the skeleton's, or all that a file with no hierarchy gives.
    unit_mm:   millimetres in one unit of `positions`.
    up:        "x", "y" or "z", with "-" in front if that axis points down.
    rest:      (joints, 3), the rig's pose when every angle is zero.
    notes:     what the reader decided, by topic; these end up in the body's report.
    """

    positions: np.ndarray
    skeleton: Skeleton | None = None
    names: tuple[str, ...] | None = None
    fps: float | None = None
    unit_mm: float | None = None
    up: str | None = None
    rest: np.ndarray | None = None
    name: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.skeleton is not None:
            object.__setattr__(self, "names", self.skeleton.names)
