"""From a tracker's uneven clock to a model's even frames, using no pose that has not arrived."""

import math
from numbers import Real
from typing import cast

import numpy as np

from moml_lite.motion.lost_joints import blend
from moml_lite.motion.rigs.glitches import LONGEST_GAP_SECONDS, longest_gap

BRIDGED_SECONDS = 0.25  # frames skipped for longer than this come out as lost, not as a straight line
_WHOLE = 1e-4  # of a frame; a Unix time is exact to about a tenth of this


class Clock:
    """The time of each pose: the tracker's own, or one frame after the pose before."""

    def __init__(self, fps: float) -> None:
        self._fps = fps
        self._given: float | None = None
        self._frames_since = 0

    def tick(self, t: object) -> float:
        """The next pose's time in seconds. A `t` that is refused changes nothing."""
        if t is None and self._given is not None:
            self._frames_since += 1
            return self._given + self._frames_since / self._fps
        if t is not None and (not isinstance(t, Real) or isinstance(t, bool) or not -1e300 < cast(float, t) < 1e300):
            raise ValueError(f"t={t!r} is not a number of seconds. Give the tracker's clock, or leave t out.")
        time = 0.0 if t is None else float(t)
        if self._given is not None and time < (last := self._given + self._frames_since / self._fps):
            raise ValueError(
                f"t={time!r} goes backwards: the last pose was at {last!r} s. Skip this pose, or call reset() if the "
                "tracker's clock has started again."
            )
        self._given, self._frames_since = time, 0
        return time


class Resampler:
    """Interpolates poses to frames 1 / `target_fps` apart, each as soon as a pose at or after its time has arrived."""

    def __init__(self, fps: float, target_fps: float) -> None:
        self._rate = target_fps
        self._bridged, self._longest_gap = max(BRIDGED_SECONDS, 2.5 / fps), longest_gap(fps)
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
