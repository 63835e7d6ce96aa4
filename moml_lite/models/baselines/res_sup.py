"""Res-sup: Martinez, Black and Romero, "On Human Motion Prediction Using Recurrent Neural Networks", CVPR 2017.

The original reads joint angles and a one-hot action label. This one reads positions, and streams carry no label.
"""

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import zero_linear
from moml_lite.models.baselines.history import FromHistory
from moml_lite.models.spec import UNIT_MM, Spec


class ResSup(FromHistory):
    """One GRU is both encoder and decoder, and outputs a velocity: x_(t+1) = x_t + W h_t.

    It is fed its own predictions in training too, which is the paper's sampling-based loss.
    """

    def __init__(self, spec: Spec | None = None, history_frames: int = 10, width: int = 192) -> None:
        super().__init__(spec, history_frames)
        self.cell = nn.GRUCell(3 * self.spec.joints, width)
        self.velocity = zero_linear(width, 3 * self.spec.joints)

    def forward(self, history: Tensor) -> Tensor:
        *earlier, pose = (history.flatten(2) / UNIT_MM).unbind(1)
        hidden, future = None, []
        for seen in earlier:
            hidden = self.cell(seen, hidden)
        for _ in range(self.spec.reach):
            hidden = self.cell(pose, hidden)
            pose = pose + self.velocity(hidden)
            future.append(pose)
        return UNIT_MM * torch.stack(future, dim=1).unflatten(2, (-1, 3))
