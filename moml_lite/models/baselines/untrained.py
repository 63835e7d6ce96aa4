"""The baselines that need no training."""

import math

from torch import Tensor

from moml_lite.models.forecaster import Forecaster, State, Trajectory
from moml_lite.models.spec import Spec


class ZeroVelocity(Forecaster):
    """Repeat the newest pose."""

    def __init__(self, spec: Spec | None = None) -> None:
        super().__init__(spec)
        self.name = "zero-velocity"

    @property
    def max_latency(self) -> float:
        return math.inf

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        return past[:, -1:].expand(-1, times.shape[1], -1, -1)

    def replay(self, take: Tensor, newest: Tensor, times: Tensor) -> Tensor:
        return self.predict({}, take[newest, None], times)


class Wrapper(Forecaster):
    """A forecaster built on another, which goes on learning from the stream as it would alone."""

    def __init__(self, base: Forecaster) -> None:
        super().__init__(base.spec)
        self.base = base

    def initial_state(self) -> State:
        return self.base.initial_state()

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        return self.base.learn(state, past, future)

    def observe(self, state: State, past: Tensor) -> State:
        return self.base.observe(state, past)

    def interrupt(self, state: State) -> State:
        return self.base.interrupt(state)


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
        return self.base.predict(state, past, self.undelayed(times))

    def trajectory(self, state: State, past: Tensor) -> Trajectory:
        curve = self.base.trajectory(state, past)
        return lambda times: curve(self.undelayed(times))

    def replay(self, take: Tensor, newest: Tensor, times: Tensor) -> Tensor | None:
        return self.base.replay(take, newest, self.undelayed(times))
