"""The control of a method that adds parameters and training: it has as many of both, and learns nothing live."""

from torch import Tensor

from moml_lite.models.backbone import Backbone
from moml_lite.models.forecaster import Forecaster, State, interpolate
from moml_lite.models.moml import make_adapters


class Enlarged(Forecaster):
    """A backbone with an FC adapter after each block, trained like any other layer and then frozen."""

    def __init__(self, backbone: Backbone, adapter_width: int = 310) -> None:
        super().__init__(backbone.spec)
        self.backbone, self.adapters = backbone, make_adapters(backbone, "fc", adapter_width)

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        return interpolate(past[:, -1], self.backbone(past, self.adapters), times)
