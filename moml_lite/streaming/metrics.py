"""The error of a pose, and where along a prediction it is read."""

import numpy as np
from numpy.typing import ArrayLike

from moml_lite.motion import BODY, Skeleton

LIMB_JOINTS = tuple(
    f"{side}_{part}" for side in ("left", "right") for part in ("hip", "knee", "ankle", "shoulder", "elbow", "wrist")
)
"""The joints of the error in the room. Trackers agree on where these are, and differ in the trunk and the toes."""


def mpjpe(predictions: ArrayLike, targets: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
    """Mean per-joint position error, sum_j w_j |prediction_j - target_j|: (..., joints, 3) -> (...).

    Without `weights`, every joint counts equally.
    """
    distances = np.linalg.norm(np.subtract(predictions, targets), axis=-1)
    return distances.mean(axis=-1) if weights is None else distances @ np.asarray(weights)


def tracked_errors(predictions: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`mpjpe`, with the weight of each joint whose target is NaN shared among the others. NaN if there are none."""
    errors = mpjpe(predictions, targets, weights)
    if np.isnan(errors).any():
        known = ~np.isnan(targets).any(axis=-1) & (weights > 0)
        distances = np.nan_to_num(np.linalg.norm(predictions - targets, axis=-1), nan=np.inf, posinf=np.inf)
        share = np.where(known.any(axis=-1), known @ weights / weights.sum(), np.nan)
        errors = np.where(known, distances, 0) @ weights / share  # a model gains nothing by failing to predict
    return errors


def room_weights(skeleton: Skeleton) -> np.ndarray:
    """Each joint's share of the error in the room, (joints,): BODY's limb joints, or all of another skeleton's."""
    counted = np.isin(skeleton.names, LIMB_JOINTS if skeleton == BODY else skeleton.names)
    return counted / counted.sum()


def horizon_index(horizons_ms: np.ndarray, ms: float) -> int:
    """Which predicted frame lies at `ms`."""
    index = int(np.abs(horizons_ms - ms).argmin())
    if not abs(horizons_ms[index] - ms) <= 0.5:
        listed = ", ".join(f"{horizon:.0f}" for horizon in horizons_ms)
        raise ValueError(f"Nothing was predicted at {ms:g} ms. The horizons are {listed} ms.")
    return index
