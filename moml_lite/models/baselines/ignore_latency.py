"""The baseline for latency."""

import math

from torch import Tensor

from moml_lite.models.forecaster import Forecaster, State, Trajectory, Wrapper, trajectory_of
from moml_lite.models.shortcuts.replay import replay


class IgnoreLatency(Wrapper):
    """The naive answer to a delay: predict the next T frames as usual, and pass them off as the T frames asked for."""

    def __init__(self, base: Forecaster) -> None:
        super().__init__(base)
        self.name = f"{base.name}, ignoring latency"

    @property
    def max_latency(self) -> float:
        return math.inf

    def undelayed(self, times: Tensor) -> Tensor:
        delay = (times.amax(1, keepdim=True) - self.spec.future_frames).clamp(min=0)
        return (times - delay).clamp(min=0)

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        return trajectory_of(self.base, state, past)(self.undelayed(times))

    def trajectory(self, state: State, past: Tensor) -> Trajectory:
        curve = trajectory_of(self.base, state, past)
        return lambda times: curve(self.undelayed(times))

    def replay(self, take: Tensor, newest: Tensor, times: Tensor) -> Tensor | None:
        return replay(self.base, take, newest, self.undelayed(times))
