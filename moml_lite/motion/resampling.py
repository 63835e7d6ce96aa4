"""Resampling: poses at new times, each on the straight line between the two poses around it.

A new time is a fractional row: 2.25 lies a quarter of the way from row 2 to row 3. `resample` serves a whole take,
and `Resampler` a live stream.
"""

import math

import numpy as np

from moml_lite.motion.lost_joints import is_lost

MAX_RESAMPLED_FRAMES = 10_000_000
BRIDGED_SECONDS = 0.25  # live frames that are skipped for longer than this are lost, and not interpolated
LONGEST_GAP_SECONDS = 1.0  # a person who appears after a longer gap starts afresh
_BRIDGED_FRAMES = 2.5  # at any rate, one missing row is interpolated
_WHOLE = 1e-4  # of a frame; a Unix time is exact to about a tenth of this


def sample_points(frames: int, source_fps: float, fps: float, start: float, label: str) -> np.ndarray:
    """The fractional source frames at start + k / fps seconds, for every k that lies within the take."""
    last = (frames - 1) / source_fps
    if not 0 <= start <= last:
        raise ValueError(f"{label}: start={start:g} s is outside the take. Give 0 to {last:g} s.")
    count = (last - start) * fps + 2
    if count > MAX_RESAMPLED_FRAMES:
        raise ValueError(
            f"{label}: {frames} frames at {source_fps:g} Hz would become more than {MAX_RESAMPLED_FRAMES:,} at "
            f"{fps:g} Hz. Check fps=, or cut the take into parts."
        )
    at = np.round((start + np.arange(int(count)) / fps) * source_fps, 6)  # so that a whole frame is exactly whole
    return at[at <= frames - 1]


def interpolate(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Any values (rows, ...) at the fractional rows `at`. A whole row reads no neighbour, so no NaN spreads to it."""
    before, after = np.floor(at).astype(int), np.ceil(at).astype(int)
    weight = (at - before).reshape(-1, *[1] * (values.ndim - 1))
    return values[before] + weight * (values[after] - values[before])


def blend(before: np.ndarray, after: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Poses (frames, joints, 3) at `weight` (frames,) of the way from one to the other.

    A joint is lost only if the nearer pose lacks it. If the farther one does, it moves as the others do on average.
    """
    step, weight = after - before, weight[:, None, None]
    if not math.isnan(step.sum()):
        return before + weight * step
    known = ~is_lost(step)[..., None]
    with np.errstate(invalid="ignore"):
        mean = np.where(known, step, 0).sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True)
    step = np.where(known, step, mean)
    return np.where(weight < 0.5, before + weight * step, after - (1 - weight) * step)


def resample(poses: np.ndarray, at: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """Poses (rows, joints, 3) at the fractional rows `at` (frames,).

    `breaks` (rows,) flags each row that does not continue the one before it. A frame between those two is lost.
    """
    before, after = np.floor(at).astype(int), np.ceil(at).astype(int)
    frames = blend(poses[before], poses[after], at - before)
    frames[breaks[after] & (after > before)] = np.nan
    return frames


def resample_uneven(poses: np.ndarray, seconds: np.ndarray, fps: float) -> np.ndarray:
    """Poses (rows, joints, 3) at rising `seconds` (rows,) from 0 -> frames at k / fps. Those in a gap are lost."""
    times = np.arange(int(seconds[-1] * fps + 1e-6) + 1) / fps
    at = np.interp(times, seconds, np.arange(len(seconds))).round(6)
    return resample(poses, at, np.diff(seconds, prepend=0) > _BRIDGED_FRAMES / fps)


def bridged_gap(fps: float) -> float:
    """The most seconds between two live poses over which frames are interpolated."""
    return max(BRIDGED_SECONDS, _BRIDGED_FRAMES / fps)


def longest_gap(fps: float) -> float:
    """Seconds with nobody in view after which there is a break."""
    return max(LONGEST_GAP_SECONDS, _BRIDGED_FRAMES / fps)


class Resampler:
    """Interpolates poses to frames 1 / `target_fps` apart, each as soon as a pose at or after its time has arrived."""

    def __init__(self, fps: float, target_fps: float) -> None:
        self._rate = target_fps
        self._bridged, self._longest_gap = bridged_gap(fps), longest_gap(fps)
        self._before: np.ndarray | None = None
        self._origin = self._time = self._at = 0.0  # frame 0's time, and the newest pose's time and fractional frame
        self._next = 0
        self._broken = False

    @property
    def started(self) -> bool:
        """Whether a pose has arrived."""
        return self._before is not None

    @property
    def lag(self) -> float:
        """How many frames (0 to below 1) the newest pose is ahead of the newest frame."""
        return self._at % 1

    def restart(self) -> None:
        """Start the frames anew at the next pose, after a break."""
        self._before, self._broken = None, True

    def push(self, pose: np.ndarray, time: float, after_break: bool = False) -> list[tuple[np.ndarray, bool]]:
        """The frames that this (joints, 3) pose completes, each with whether a break precedes it.

        However long a gap is, it gives at most a second of lost frames, and the frames then start anew at this pose.
        """
        frames, elapsed = [], time - self._time
        if self._before is None or elapsed > self._longest_gap:
            frames = [(pose * np.nan, False)] * (math.ceil(LONGEST_GAP_SECONDS * self._rate) * self.started)
            self._origin, self._next = time, 0
        at = (time - self._origin) * self._rate
        at = round(at) if abs(at - round(at)) < _WHOLE else at
        self._broken |= after_break
        for frame in range(self._next, math.floor(at) + 1):
            if frame == at:
                between = pose
            elif self._before is None or after_break or elapsed > self._bridged:
                frames.append((pose * np.nan, False))
                continue
            else:
                between = blend(self._before[None], pose[None], np.array([(frame - self._at) / (at - self._at)]))[0]
            frames.append((between, self._broken))
            self._broken = False
        self._before, self._time, self._at, self._next = pose, time, at, math.floor(at) + 1
        return frames
