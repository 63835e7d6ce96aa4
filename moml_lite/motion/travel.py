"""Carrying the pelvis on, for models that predict only the pose around it. The constants suit cmu-stream validation."""

import numpy as np
from numpy.typing import ArrayLike

HISTORY = 25  # frames from which the jitter is measured
COAST_SECONDS = 0.2  # a person who is lost moves on for this long, and is then at rest
_FRAMES_PER_ROOT_MM = 0.7
_DOUBT = 24.0  # a squared speed below this many times its own variance is taken for jitter
_MEDIAN_THIRD_DIFFERENCE = 0.6745 * 20**0.5  # in size, of white noise with sigma = 1


def velocity(frames: np.ndarray, path: np.ndarray) -> np.ndarray:
    """(..., W) frame numbers and (..., W, 3) mm, newest last and NaN before the first -> (..., 3) mm a frame.

    The jitter s is measured from the path's third differences. v is the slope of a line through the last
    2 + 0.7 sqrt(s) frames, times max(0, 1 - 24 var(v) / |v|²). With no jitter that is the last step.
    """
    steps = np.diff(path, axis=-2) / np.diff(frames)[..., None]
    rough = np.sort(abs(np.diff(steps, 2, axis=-2)).reshape(*frames.shape[:-1], -1))  # NaN sorts last
    median = np.take_along_axis(rough, np.isfinite(rough).sum(axis=-1, keepdims=True) // 2, axis=-1)
    jitter = np.nan_to_num(median) / _MEDIAN_THIRD_DIFFERENCE
    used = np.isfinite(frames) & (np.arange(frames.shape[-1])[::-1] < 1.5 + _FRAMES_PER_ROOT_MM * np.sqrt(jitter))
    times = np.where(used, frames, 0)
    times = used * (times - times.sum(axis=-1, keepdims=True) / np.maximum(used.sum(axis=-1, keepdims=True), 1))
    spread = np.maximum((times**2).sum(axis=-1, keepdims=True), 1e-12)
    slope = (times[..., None] * np.where(used[..., None], path, 0)).sum(axis=-2) / spread
    squared = np.maximum((slope**2).sum(axis=-1, keepdims=True), 1e-12)
    return slope * np.maximum(1 - _DOUBT * jitter**2 / spread / squared, 0)


def travelled(speed: np.ndarray, lost_for: ArrayLike, ahead: ArrayLike, fps: float) -> np.ndarray:
    """(..., 3): how far the pelvis is, `ahead` frames from now, from where it was last seen `lost_for` frames ago."""
    coast = COAST_SECONDS * fps
    return speed * np.where(np.less_equal(lost_for, coast), np.add(lost_for, ahead), coast)[..., None]
