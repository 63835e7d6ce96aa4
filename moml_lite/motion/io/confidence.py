"""Joints that have a position, but that the tracker itself says it did not see."""

from collections.abc import Iterable

import numpy as np

# On a scale of 0 to 1 this is a guess at a joint out of view. Of a Kinect's states (0, 1, 2) it drops only 0.
LEAST_CONFIDENCE = 0.1
STATES = {
    **dict.fromkeys(("nottracked", "untracked", "none", "lost", "false", "no"), 0.0),
    **dict.fromkeys(("inferred", "low", "true", "yes"), 1.0),
    **dict.fromkeys(("tracked", "medium", "high"), 2.0),
}


def drop_unseen(positions: np.ndarray, confidences: Iterable[np.ndarray]) -> dict[str, str]:
    """Set joints of (rows, joints, 3) to NaN where any of the (rows, joints) `confidences` is low. Returns a note.

    A confidence that is 0 throughout was never filled in, as MediaPipe's `presence` often is, and says nothing.
    """
    unseen = np.zeros(positions.shape[:2], bool)
    for confidence in confidences:
        if (confidence > 0).any():
            unseen |= confidence < LEAST_CONFIDENCE
    positions[unseen] = np.nan
    note = (
        f"{unseen.sum():,} of {unseen.size:,} positions count as lost, their confidence being under {LEAST_CONFIDENCE}"
    )
    return {"confidence": note} if unseen.any() else {}
