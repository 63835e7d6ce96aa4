"""From a tracker's uneven clock to a model's even frames, using no pose that has not arrived."""

from numbers import Real
from typing import cast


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
