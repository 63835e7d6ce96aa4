"""Two opinions from one frozen model: its forecast, and its forecast for the person's mirror image."""

import torch
from torch import Tensor

from moml_lite.models.forecaster import Forecaster, State
from moml_lite.models.mirror import mirrored


class MirrorAverage(Forecaster):
    """(f(x) + M f(M x)) / 2, where M swaps left and right. Both go in one batch, and `base` never adapts."""

    def __init__(self, base: Forecaster) -> None:
        super().__init__(base.spec)
        if base.spec.skeleton.mirror is None:
            raise ValueError("This skeleton has no matching left and right joints, so it has no mirror image.")
        self.base, self.name = base, f"{base.name}, mirror-averaged"

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        skeleton = self.spec.skeleton
        own, other = self.base.predict({}, torch.cat([past, mirrored(past, skeleton)]), times.repeat(2, 1)).chunk(2)
        return (own + mirrored(other, skeleton)) / 2
