"""The times of a live stream's poses. A clock that cannot be seconds at the stream's rate is refused.

Real clocks jitter, skip frames, pause, and deliver frames in bursts. So no single step is wrong, unless it goes back.
"""

import math
from collections import deque
from numbers import Real
from typing import cast

from moml_lite.motion.resampling import bridged_gap

_LONG_STEPS = 4  # after this many long steps in a row, one more of a like size is refused
_LIKE_SIZE = 5.0  # a step that is this many times longer still is a pause
_TRUSTED_STEPS = 10  # a clock that has made this many ordinary steps is in seconds, whatever gaps follow
_STOPPED_SECONDS = 1.0  # a burst may give one time to this many seconds' worth of poses
_JUDGED_SECONDS = 0.5  # after this many seconds' worth of poses, it shows whether most times repeat
_COARSE_SECONDS = 0.05  # the coarsest usable clock; that of Windows ticks every 0.016 s
_BURST_SECONDS = 2.0  # this many seconds' worth of poses may have been waiting when the stream starts


class Clock:
    """The time of each pose: the tracker's own, or one frame after the pose before.

    On average, poses may come up to `leeway` times as fast as `fps`.
    """

    def __init__(self, fps: float, leeway: float = 50.0) -> None:
        self._fps, self._leeway, self._bridged = fps, leeway, bridged_gap(fps)
        self._given: float | None = None
        self._frames_since = 0
        # The steps from each given time to the next: their number, sum and least size above 0.
        self._steps, self._elapsed, self._finest = 0, 0.0, math.inf
        self._ordinary = self._repeats = self._repeats_in_a_row = 0
        self._long: deque[float] = deque(maxlen=_LONG_STEPS)  # the latest, since the last ordinary one

    def tick(self, t: object) -> float:
        """The next pose's time in seconds. A `t` that is refused changes nothing."""
        if t is None and self._given is not None:
            self._frames_since += 1
            return self._given + self._frames_since / self._fps
        if t is not None and (not isinstance(t, Real) or isinstance(t, bool) or not -1e30 < cast(float, t) < 1e30):
            raise ValueError(f"t={t!r} is not a number of seconds. Give the tracker's clock, or leave t out.")
        time = 0.0 if t is None else float(t)
        if self._given is not None:
            last = self._given + self._frames_since / self._fps
            if fault := self._fault(last, time - last):
                raise ValueError(f"t={time!r} {fault}")
            self._count(time - last)
        self._given, self._frames_since = time, 0
        return time

    def _fault(self, last: float, step: float) -> str | None:
        """Why a pose cannot come `step` seconds after the last, with the remedy; or None if it can."""
        fps = self._fps
        if step < 0:
            return (
                f"goes backwards: the last pose was at {last!r} s. Skip this pose, or call reset() if the "
                "tracker's clock has started again."
            )
        if step == 0 and self._is_coarse():
            return (
                f"repeats, like {self._repeats} earlier times, so this clock is too coarse for {fps:g} Hz. "
                "Whole seconds and Unix time in float32 do this. Give each new pose once, with t in seconds as a "
                "Python float, or leave t out."
            )
        doubted = self._ordinary < _TRUSTED_STEPS and len(self._long) == _LONG_STEPS
        if doubted and self._bridged < step < _LIKE_SIZE * min(self._long):
            return (
                f"is again {step:g} s after the last pose, but poses at {fps:g} Hz are {1 / fps:.3g} s apart. "
                "Give t in seconds, not in milliseconds or frame numbers; or leave t out; or correct fps=."
            )
        if self._steps > _BURST_SECONDS * fps and self._steps > self._leeway * fps * (self._elapsed + step):
            return (
                f"puts {self._steps + 2} poses within {self._elapsed + step:.3g} s, which is far faster than "
                f"{fps:g} Hz. Give t in seconds, as the time at which the pose was captured; or correct fps=."
            )
        return None

    def _is_coarse(self) -> bool:
        """Whether the clock has stopped, or mostly repeats its times and then jumps over several frames."""
        has_stopped = self._repeats_in_a_row >= max(_STOPPED_SECONDS * self._fps, 3)
        mostly_repeats = self._steps >= max(_JUDGED_SECONDS * self._fps, 3) and 2 * self._repeats > self._steps
        return has_stopped or (mostly_repeats and self._finest > max(_COARSE_SECONDS, 1.5 / self._fps))

    def _count(self, step: float) -> None:
        self._steps, self._elapsed = self._steps + 1, self._elapsed + step
        if step == 0:
            self._repeats, self._repeats_in_a_row = self._repeats + 1, self._repeats_in_a_row + 1
            return
        self._repeats_in_a_row, self._finest = 0, min(self._finest, step)
        if step > self._bridged:
            self._long.append(step)
        else:
            self._ordinary += 1
            self._long.clear()
