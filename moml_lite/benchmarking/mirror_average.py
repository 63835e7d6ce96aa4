"""Two opinions from one frozen model: its forecast, and its forecast for the person's mirror image."""

import copy

from torch import Tensor

from moml_lite.models import Forecaster, Memory, State, mirrored, windows


class MirrorAverage(Forecaster):
    """(f(x) + M f(M x)) / 2, where M swaps left and right. It costs a second forward pass, and `base` never adapts."""

    def __init__(self, base: Forecaster) -> None:
        super().__init__(base.spec)
        if base.spec.skeleton.mirror is None:
            raise ValueError("This skeleton has no matching left and right joints, so it has no mirror image.")
        self.base, self.name = base, f"{base.name}, mirror-averaged"

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        skeleton = self.spec.skeleton
        own, other = (self.base.predict({}, poses, times) for poses in (past, mirrored(past, skeleton)))
        return (own + mirrored(other, skeleton)) / 2

    def replay(self, take: Tensor, newest: Tensor, times: Tensor) -> Tensor:
        return self.predict({}, windows(take, newest, self.spec.past_frames), times)


def mirror_averaged(model: Forecaster) -> Forecaster:
    """A frozen model, mirror-averaged; or a copy of a memory, around its mirror-averaged base."""
    if not isinstance(model, Memory):
        return MirrorAverage(model).eval()
    model = copy.deepcopy(model)
    model.base = MirrorAverage(model.base)
    return model.eval()
