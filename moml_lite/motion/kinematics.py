"""From joint angles to joint positions, for all frames at once. Rotations act on column vectors."""

from collections.abc import Callable, Sequence

import numpy as np

# Frames posed together: enough to keep NumPy busy, few enough that their rotation matrices stay small.
_BATCH = 2048

Transform = tuple[np.ndarray, np.ndarray]
"""A joint in its parent's frame: a rotation (frames, 3, 3) and a translation (frames, 3). Either may omit frames."""


def euler_rotation(radians: np.ndarray, axes: Sequence[str]) -> np.ndarray:
    """(..., len(axes)) angles -> (..., 3, 3). Axes "zxy" give Rz @ Rx @ Ry, so the last axis turns a vector first.

    >>> (euler_rotation(np.radians([90]), "z") @ [1, 0, 0]).round().tolist()
    [0.0, 1.0, 0.0]
    """
    columns = np.multiply.outer(np.eye(3), np.ones(radians.shape[:-1]))  # frames last, where NumPy is quickest
    for index, axis in enumerate(axes):
        # Multiplying on the right by a turn about one axis mixes the other two columns.
        a, b = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
        cos, sin = np.cos(radians[..., index]), np.sin(radians[..., index])
        columns[a], columns[b] = cos * columns[a] + sin * columns[b], cos * columns[b] - sin * columns[a]
    return np.ascontiguousarray(np.moveaxis(columns, (0, 1), (-1, -2)))


def forward_kinematics(
    parents: Sequence[int], channels: np.ndarray, transform: Callable[[int, np.ndarray], Transform]
) -> np.ndarray:
    """(frames, channels) -> (frames, joints, 3), by G[j] = G[parent] @ R[j] and p[j] = p[parent] + G[parent] @ t[j].

    `transform(j, rows)` gives joint j's (R, t) for some rows of `channels`. Parents come before their children.

    >>> def hinge(joint, angles):  # each joint is 100 mm along x from its parent, and turns about z
    ...     return euler_rotation(angles[:, [joint]], "z"), np.array([100.0, 0, 0])
    >>> forward_kinematics([-1, 0], np.radians([[90, 0]]), hinge).round().tolist()
    [[[100.0, 0.0, 0.0], [100.0, 100.0, 0.0]]]
    """
    positions = np.empty((len(channels), len(parents), 3))
    for start in range(0, len(channels), _BATCH):
        rows, placed = channels[start : start + _BATCH], positions[start : start + _BATCH]
        turned: list[np.ndarray] = []
        for joint, parent in enumerate(parents):
            rotation, translation = transform(joint, rows)
            if parent >= 0:
                translation = placed[:, parent] + np.einsum("...ij,...j->...i", turned[parent], translation)
                rotation = turned[parent] @ rotation
            placed[:, joint] = translation
            turned.append(rotation)
    return positions
