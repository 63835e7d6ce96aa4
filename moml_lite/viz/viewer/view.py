"""What a still is to show of a scene."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moml_lite.viz.palette import LIGHT, Theme


@dataclass(frozen=True)
class View:
    """A viewer's traits, and a theme."""

    frame: int = 0
    horizon: int = 0
    side_by_side: bool = False
    room: bool = False
    camera: Sequence[float] = (0, 0, 1)
    hidden: Sequence[str] = ()
    segments: Sequence[tuple[float, float, str]] = ()
    marks: np.ndarray | None = None
    theme: Theme = LIGHT
