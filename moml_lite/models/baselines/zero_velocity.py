"""The baseline that every model must beat."""

import math

from torch import Tensor

from moml_lite.models.forecaster import Forecaster, State
from moml_lite.models.spec import Spec


class ZeroVelocity(Forecaster):
    """Repeat the newest pose."""

    travels = False

    def __init__(self, spec: Spec | None = None) -> None:
        super().__init__(spec)
        self.name = "zero-velocity"

    @property
    def max_latency(self) -> float:
        return math.inf

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        return past[:, -1:].expand(-1, times.shape[1], -1, -1)
