"""siMLPe: Guo et al., "Back to MLP: A Simple Baseline for Human Motion Prediction", WACV 2023."""

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import zero_linear
from moml_lite.models.baselines.history import FromHistory
from moml_lite.models.dct import dct_matrix
from moml_lite.models.losses import Distance
from moml_lite.models.spec import UNIT_MM, Spec


class TemporalBlock(nn.Module):
    """Z + LN(W Z + b): W mixes time, the norm is over coordinates, and there is no activation. (batch, frames, C)."""

    def __init__(self, frames: int, coordinates: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.zeros(frames, frames)), nn.Parameter(torch.zeros(frames, 1))
        self.norm = nn.LayerNorm(coordinates)

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.norm(torch.baddbmm(self.bias, self.weight.expand(len(hidden), -1, -1), hidden))


class SiMLPe(FromHistory):
    """Last pose + inverse DCT of: a spatial layer, `depth` temporal blocks and a spatial layer on the past's DCT."""

    dct: Tensor

    def __init__(self, spec: Spec | None = None, history_frames: int = 50, depth: int = 12) -> None:
        super().__init__(spec, history_frames)
        if self.history_frames < self.spec.reach:
            raise ValueError(f"siMLPe predicts no more than it reads. Give history_frames={self.spec.reach} or more.")
        coordinates = 3 * self.spec.joints
        self.register_buffer("dct", dct_matrix(self.history_frames), persistent=False)
        blocks = (TemporalBlock(self.history_frames, coordinates) for _ in range(depth))
        self.layers = nn.Sequential(nn.Linear(coordinates, coordinates), *blocks, zero_linear(coordinates, coordinates))

    def forward(self, history: Tensor) -> Tensor:
        moves = self.dct.T[: self.spec.reach] @ self.layers(self.dct @ history.flatten(2) / UNIT_MM)
        return history[:, -1:] + UNIT_MM * moves.unflatten(2, (-1, 3))

    def loss(self, clips: Tensor, distance: Distance) -> Tensor:
        """The error of the positions plus that of the velocities."""
        history, future = self.example(clips)
        predicted = self(history)
        velocities = distance(predicted.diff(dim=1), future.diff(dim=1)) if self.spec.reach > 1 else 0
        return distance(predicted, future) + velocities
