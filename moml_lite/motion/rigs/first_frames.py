"""The first frames of a take: how many a live stream waits for, and whether they begin with a T-pose."""

import numpy as np

OPENING_SECONDS = 0.36  # ten poses at 25 Hz: a model makes its first prediction when the last of them arrives


def opening_frames(fps: float, target_fps: float = 25) -> int:
    """How many source frames have arrived by the time of the first prediction."""
    return int(min(OPENING_SECONDS, 9 / target_fps) * fps + 1e-6) + 1


def leading_poses(opening: np.ndarray) -> int:
    """How many frames at the start of (frames, joints, 3) are a pose put before the take, such as a T-pose.

    Such a pose is held perfectly still and then left in one jump: a tenth of the body's radius or more, and over
    five times as far as the take then moves in a frame. The unit does not matter.
    """
    frames = np.flatnonzero(np.isfinite(opening).any(axis=(1, 2)))
    poses = opening[frames][:, np.isfinite(opening[frames]).all(axis=(0, 2))]
    if len(frames) < 4 or frames[0] > 0 or poses.shape[1] == 0:
        return 0
    radius = np.linalg.norm(poses[-1] - poses[-1].mean(axis=0), axis=-1).mean()
    steps = np.linalg.norm(np.diff(poses, axis=0), axis=-1).mean(axis=1) / np.diff(frames)
    first = int(np.argmax(steps > 1e-4 * radius))
    if first == len(steps) - 1:
        return 0
    jumps = steps[first:] > max(0.1 * radius, 5 * float(np.median(steps[first + 1 :])))
    return int(frames[first + np.argmin(jumps)]) if jumps[0] else 0  # resampling may have spread the jump
