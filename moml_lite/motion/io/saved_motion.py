"""From what `Motion.save` wrote back to a Motion or a Body."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from moml_lite.motion.body import Body
from moml_lite.motion.motion import Motion
from moml_lite.motion.saving import Description


def saved_motion(description: Description, arrays: Mapping[str, np.ndarray]) -> Motion:
    """The motion that has this description and these arrays."""
    given = (arrays["positions"], description.fps, description.skeleton, description.name)
    if description.report is None:
        return Motion(*given, source=description.source)
    placed: dict[str, Any] = {name: arrays[name] for name in description.arrays[1:]}
    return Body(*given, source=description.source, report=description.report, **placed)
