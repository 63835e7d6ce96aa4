"""SeS-GCN: Sampieri et al., "Pose Forecasting in Industrial Human-Robot Collaboration", ECCV 2022.

Separable: time, joints and channels are mixed one after another. Sparse: a teacher with dense graphs is trained
first, and the student keeps only the edges that it found strong. A node is one joint in one frame.
"""

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import Backbone, zero_linear
from moml_lite.models.config import Spec
from moml_lite.models.dct import Whiten
from moml_lite.models.graph import new_adjacency


class MaskedGraphs(nn.Module):
    """A learned graph for each of `count` slices: (batch, count, nodes, width) -> the same."""

    mask: Tensor

    def __init__(self, count: int, nodes: int) -> None:
        super().__init__()
        self.edges = nn.Parameter(torch.stack([new_adjacency(nodes).detach() for _ in range(count)]))
        self.register_buffer("mask", torch.ones(count, nodes, nodes))

    def forward(self, hidden: Tensor) -> Tensor:
        return torch.einsum("sij,bsjw->bsiw", self.mask * self.edges, hidden)


class SeparableLayer(nn.Module):
    """PReLU(H + ReLU6(BatchNorm(A_space A_time H w)) W), with w depth-wise: (batch, frames * joints, inputs) in."""

    def __init__(self, frames: int, joints: int, inputs: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.frames, self.time, self.space = frames, MaskedGraphs(joints, frames), MaskedGraphs(frames, joints)
        self.depthwise = nn.Parameter(torch.ones(inputs))
        self.pointwise = nn.Sequential(
            nn.BatchNorm1d(inputs), nn.Dropout(dropout), nn.ReLU6(), nn.Linear(inputs, outputs)
        )
        resize = nn.Sequential(nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs))
        self.shortcut, self.activation = nn.Identity() if inputs == outputs else resize, nn.PReLU()

    def forward(self, hidden: Tensor) -> Tensor:
        by_joint = hidden.unflatten(1, (self.frames, -1)).transpose(1, 2)
        mixed = self.space(self.time(by_joint).transpose(1, 2)) * self.depthwise
        rows = self.pointwise(mixed.flatten(0, 2)) + self.shortcut(hidden.flatten(0, 1))
        return self.activation(rows).unflatten(0, hidden.shape[:2])


class Extrapolator(nn.Module):
    """Convolutions over joints and axes, with frames as channels: (batch, N joints, 3) -> (batch, 3 joints, T)."""

    def __init__(self, past: int, future: int, depth: int) -> None:
        super().__init__()
        self.past = past
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Conv2d(frames, future, 3, padding=1), nn.BatchNorm2d(future), nn.PReLU())
            for frames in [past] + (depth - 1) * [future]
        )

    def forward(self, hidden: Tensor) -> Tensor:
        first, *others = self.layers
        frames = first(hidden.unflatten(1, (self.past, -1)))
        for layer in others:
            frames = frames + layer(frames)
        return frames.flatten(2).mT


class SeSGCN(Backbone):
    """`sparsity` is the share of the edges that `learn_from` drops. Until then, the graphs are dense."""

    def __init__(
        self,
        spec: Spec | None = None,
        width: int = 32,
        depth: int = 3,
        extrapolator_depth: int = 4,
        dropout: float = 0.0,
        sparsity: float = 0.32,
    ) -> None:
        super().__init__(spec)
        if not 0 <= sparsity < 1:
            raise ValueError("sparsity is a share of the edges, from 0 to below 1.")
        frames, joints, reach = self.spec.past_frames, self.spec.joints, self.spec.reach
        self.sparsity, self.whiten = sparsity, Whiten(3 * joints, frames)
        self.stem = SeparableLayer(frames, joints, 3, width, dropout)
        self.blocks = nn.ModuleList(SeparableLayer(frames, joints, width, width, dropout) for _ in range(depth))
        self.neck = nn.Sequential(
            SeparableLayer(frames, joints, width, 3, dropout), Extrapolator(frames, reach, extrapolator_depth)
        )
        self.head = zero_linear(reach, reach)

    def encode(self, past: Tensor) -> Tensor:
        """(batch, N, joints, 3) -> (batch, N joints, 3)."""
        return self.whiten(past.flatten(2).mT).mT.reshape(len(past), -1, 3)

    def graphs(self) -> list[MaskedGraphs]:
        return [layer for layer in self.modules() if isinstance(layer, MaskedGraphs)]

    def learn_from(self, teacher: "SeSGCN") -> None:
        """Drop the edges that are weakest in the teacher. None of its weights is taken over."""
        strengths = [graphs.edges.detach().abs() for graphs in teacher.graphs()]
        ranked = torch.cat([each.flatten() for each in strengths]).sort().values
        for graphs, strength in zip(self.graphs(), strengths, strict=True):
            graphs.mask.copy_(strength >= ranked[int(self.sparsity * len(ranked))])
