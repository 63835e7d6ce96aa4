"""Where the floor is and where the camera looks, worked out from the poses, any of which may be NaN."""

import numpy as np

from moml_lite.motion import Skeleton


def _bridged(values: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(np.isfinite(values))
    return np.interp(np.arange(len(values)), known, values[known]) if len(known) else np.zeros(len(values))


def _smoothed(values: np.ndarray, frames: float) -> np.ndarray:
    """A (frames,) series with gaps bridged, averaged twice over `frames` either side."""
    values, half = _bridged(values), int(min(frames, len(values)))
    for _ in range(2):
        total = np.cumsum(np.concatenate([[0.0], np.pad(values, half, mode="edge")]))
        values = (total[2 * half + 1 :] - total[: -2 * half - 1]) / (2 * half + 1)
    return values


def _heights(poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _bridged(np.fmin.reduce(poses[..., 1], axis=1)), _bridged(np.fmax.reduce(poses[..., 1], axis=1))


def floor_of(poses: np.ndarray) -> float:
    """The height that the lowest joint of (frames, joints, 3) poses keeps coming down to."""
    return float(np.percentile(_heights(poses)[0], 5))


def focus_of(poses: np.ndarray, skeleton: Skeleton, fps: float) -> np.ndarray:
    """(frames, 3): the camera follows travel closely and height slowly, so a jump rises and a climb stays in view."""
    root = poses[:, skeleton.root]
    middle = (np.fmin.reduce(poses, axis=1) + np.fmax.reduce(poses, axis=1)) / 2
    x, _, z = np.where(np.isfinite(root), root, middle).T
    return np.stack([_smoothed(x, 0.4 * fps), _smoothed(middle[:, 1], 2 * fps), _smoothed(z, 0.4 * fps)], axis=-1)


def reach_of(poses: np.ndarray, focus: np.ndarray) -> float:
    """Half the height that must be in view around the focus, in mm."""
    low, high = _heights(poses)
    upright = np.maximum(high - focus[:, 1], focus[:, 1] - low)
    across = _bridged(np.fmax.reduce(np.linalg.norm((poses - focus[:, None])[..., ::2], axis=-1), axis=1))
    return float(max(np.percentile(upright, 99.5), 1.12 * np.median(upright), 0.8 * np.median(across))) or 1000.0


def yaw_of(pose: np.ndarray, skeleton: Skeleton) -> float:
    """A three-quarter view from the front of one (joints, 3) pose, in radians about Y."""
    sides, tracked = np.array(skeleton.sides), np.isfinite(pose).all(axis=1)
    left, right = pose[tracked & (sides == "left")], pose[tracked & (sides == "right")]
    x, _, z = left.mean(axis=0) - right.mean(axis=0) if len(left) and len(right) else (1.0, 0.0, 0.0)
    return float(np.arctan2(-z, x)) - 0.85


def lost_spans(poses: np.ndarray) -> list[list[int]]:
    """[start, stop) of each run of frames with no tracked joint."""
    lost = np.isnan(poses).all(axis=(1, 2))
    return np.flatnonzero(np.diff(lost, prepend=False, append=False)).reshape(-1, 2).tolist()
