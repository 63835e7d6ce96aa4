"""PGBIG: Ma et al., "Progressively Generating Better Initial Guesses Towards Next Stages", CVPR 2022.

A block is one stage. Each joint carries six rows of DCT coefficients from stage to stage: three of the padded past,
and three of the guess, which is a correction to that past.
"""

from functools import partial

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import DCTBackbone, zero_linear
from moml_lite.models.config import Spec
from moml_lite.models.graph import new_adjacency
from moml_lite.models.losses import Distance


class DenseGraphConv(nn.Module):
    """A dense graph over joints, then one over time: (batch, joints, inputs, length) -> (..., outputs, length)."""

    def __init__(self, joints: int, length: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.space, self.time = new_adjacency(joints), new_adjacency(length)
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / inputs**0.5)

    def forward(self, hidden: Tensor) -> Tensor:
        """The three products commute, so the graphs work on whichever side of the weight is narrower."""
        weight = self.weight.expand(*hidden.shape[:2], -1, -1)
        return self.graphs(weight @ hidden) if len(self.weight) < hidden.shape[2] else weight @ self.graphs(hidden)

    def graphs(self, hidden: Tensor) -> Tensor:
        return (self.space.expand(len(hidden), -1, -1) @ hidden.flatten(2)).view_as(hidden) @ self.time


class Activate(nn.Module):
    """tanh(BatchNorm(H)), with statistics for every number of an item: (batch, ...) -> the same."""

    def __init__(self, numbers: int, dropout: float) -> None:
        super().__init__()
        self.norm, self.dropout = nn.BatchNorm1d(numbers), nn.Dropout(dropout)

    def forward(self, hidden: Tensor) -> Tensor:
        return self.dropout(torch.tanh(self.norm(hidden.flatten(1)))).view_as(hidden)


class Coder(nn.Module):
    """An encoder or decoder: a layer, `depth` residual pairs and a last layer, beside a linear shortcut."""

    def __init__(
        self, joints: int, length: int, inputs: int, width: int, outputs: int, depth: int, dropout: float
    ) -> None:
        super().__init__()
        layer, numbers = partial(DenseGraphConv, joints, length), joints * width * length

        def activated(size: int) -> nn.Module:
            return nn.Sequential(layer(size, width), Activate(numbers, dropout))

        self.first = activated(inputs)
        self.pairs = nn.ModuleList(nn.Sequential(activated(width), activated(width)) for _ in range(depth))
        self.norm = nn.BatchNorm1d(numbers) if depth else nn.Identity()
        self.last, self.shortcut = layer(width, outputs), nn.Parameter(torch.randn(outputs, inputs) / inputs**0.5)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = self.first(inputs)
        for pair in self.pairs:
            hidden = hidden + pair(hidden)
        shortcut = self.shortcut.expand(*inputs.shape[:2], -1, -1) @ inputs
        return self.last(self.norm(hidden.flatten(1)).view_as(hidden)) + shortcut


class Stage(nn.Module):
    """Encode, copy the result along time, decode, and add that to the guess: (batch, joints, 6 K) -> the same."""

    def __init__(self, joints: int, length: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.encoder = Coder(joints, length, 6, width, width, depth, dropout)
        self.decoder = Coder(joints, 2 * length, width, width, 3, 2 * depth, dropout)
        nn.init.zeros_(self.decoder.last.weight)
        nn.init.zeros_(self.decoder.shortcut)

    def forward(self, hidden: Tensor) -> Tensor:
        latent = self.encoder(hidden.unflatten(2, (6, -1)))
        change = self.decoder(torch.cat([latent, latent], dim=3))[..., : latent.shape[3]].flatten(2)
        return hidden + nn.functional.pad(change, (change.shape[2], 0))


def smoothed(future: Tensor) -> Tensor:
    """Accumulated average smoothing: frame t of (batch, frames, joints, 3) becomes the mean of the frames 1 to t."""
    return future.cumsum(1) / torch.arange(1, future.shape[1] + 1, device=future.device)[:, None, None]


class PGBIG(DCTBackbone):
    """`depth` is the residual pairs of an encoder. A decoder has twice as many."""

    def __init__(
        self, spec: Spec | None = None, width: int = 12, stages: int = 4, depth: int = 0, dropout: float = 0.0
    ) -> None:
        super().__init__(spec, "joints")
        size = self.node_size
        self.stem = nn.ConstantPad1d((0, size), 0.0)  # the first guess is the last pose
        self.blocks = nn.ModuleList(Stage(self.node_count, len(self.dct), width, depth, dropout) for _ in range(stages))
        self.head = zero_linear(2 * size, size)
        nn.init.eye_(self.head.weight[:, size:])  # it starts by reading out the guess

    def loss(self, past: Tensor, future: Tensor, distance: Distance) -> Tensor:
        """The mean over the stages of the whole window's error. Each stage's truth is the next one's, `smoothed`."""
        guesses, errors = [self.stem(self.encode(past))], []
        for stage in self.blocks:
            guesses.append(stage(guesses[-1]))
        for guess in reversed(guesses[1:]):
            errors.append(distance(self.window(self.head(guess), past), torch.cat([past, future], dim=1)))
            future = smoothed(future)
        return torch.stack(errors).mean()
