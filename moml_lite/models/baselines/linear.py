"""The simplest model that learns: one matrix from the past to the future."""

from torch import Tensor

from moml_lite.models.backbone import zero_linear
from moml_lite.models.baselines.history import FromHistory
from moml_lite.models.dct import Whiten
from moml_lite.models.spec import UNIT_MM, Spec


class LinearForecaster(FromHistory):
    """future = last pose + W past + b, over all joints and frames at once. Whitening only makes W quicker to fit."""

    def __init__(self, spec: Spec | None = None, history_frames: int = 10) -> None:
        super().__init__(spec, history_frames)
        coordinates = 3 * self.spec.joints
        self.whiten = Whiten(coordinates, self.history_frames)
        self.map = zero_linear(coordinates * self.history_frames, coordinates * self.spec.reach)

    def forward(self, history: Tensor) -> Tensor:
        moves = self.map(self.whiten(history.flatten(2).mT).flatten(1))
        return history[:, -1:] + UNIT_MM * moves.view(len(history), self.spec.reach, -1, 3)
