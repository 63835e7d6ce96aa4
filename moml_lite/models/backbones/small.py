"""Lesson 04's miniature network, which trains in seconds."""

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import Backbone, zero_linear
from moml_lite.models.config import Spec
from moml_lite.models.dct import Whiten


class SmallBlock(nn.Module):
    """H + tanh(A H W): (batch, nodes, width) -> the same."""

    def __init__(self, nodes: int, width: int) -> None:
        super().__init__()
        self.adjacency, self.linear = nn.Parameter(torch.eye(nodes)), nn.Linear(width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + torch.tanh(self.linear(self.adjacency.expand(len(hidden), -1, -1) @ hidden))


class Small(Backbone):
    """A node for each coordinate, and one block."""

    def __init__(self, spec: Spec | None = None, width: int = 24) -> None:
        super().__init__(spec)
        nodes, frames = 3 * self.spec.joints, self.spec.past_frames
        self.stem, self.blocks = nn.Linear(frames, width), nn.ModuleList([SmallBlock(nodes, width)])
        self.head, self.whiten = zero_linear(width, self.spec.reach), Whiten(nodes, frames)

    def encode(self, past: Tensor) -> Tensor:
        return self.whiten(past.flatten(2).mT)
