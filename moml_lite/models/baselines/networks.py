"""Three published networks that read a history of poses, and have no blocks for an adapter to follow."""

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import zero_linear
from moml_lite.models.backbones.ltd import LTD
from moml_lite.models.baselines.simple import FromHistory
from moml_lite.models.config import Spec
from moml_lite.models.dct import dct_matrix
from moml_lite.models.graph import GraphConv
from moml_lite.models.losses import UNIT_MM, Distance


class ResSup(FromHistory):
    """Martinez, Black and Romero, "On Human Motion Prediction Using Recurrent Neural Networks", CVPR 2017.

    One GRU is both encoder and decoder, and outputs a velocity: x_(t+1) = x_t + W h_t. It is fed its own predictions
    in training too, which is the paper's sampling-based loss. The original reads joint angles and a one-hot action
    label. This one reads positions, and streams carry no label.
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


class TemporalBlock(nn.Module):
    """Z + LN(W Z + b): W mixes time, the norm is over coordinates, and there is no activation. (batch, frames, C)."""

    def __init__(self, frames: int, coordinates: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.zeros(frames, frames)), nn.Parameter(torch.zeros(frames, 1))
        self.norm = nn.LayerNorm(coordinates)

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.norm(torch.baddbmm(self.bias, self.weight.expand(len(hidden), -1, -1), hidden))


class SiMLPe(FromHistory):
    """Guo et al., "Back to MLP: A Simple Baseline for Human Motion Prediction", WACV 2023.

    Last pose + inverse DCT of: a spatial layer, `depth` temporal blocks and a spatial layer on the past's DCT.
    """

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


def window_encoder(coordinates: int, width: int, frames: int) -> nn.Module:
    """Two convolutions that together span `frames`: (batch, C, F) -> (batch, width, F - frames + 1), never negative."""
    first = frames // 2 + 1
    return nn.Sequential(
        nn.Conv1d(coordinates, width, first, bias=False),
        nn.ReLU(),
        nn.Conv1d(width, width, frames + 1 - first, bias=False),
        nn.ReLU(),
    )


class MotionAttention(FromHistory):
    """Mao, Liu and Salzmann, "History Repeats Itself: Human Motion Prediction via Motion Attention", ECCV 2020.

    Find past windows that began like the newest N frames, and show LTD how they went on.

    a_i = q k_i / sum_j q k_j weighs the windows, with no softmax. The DCT of sum_i a_i window_i joins LTD's input.
    """

    def __init__(
        self,
        spec: Spec | None = None,
        history_frames: int = 50,
        key_width: int = 64,
        width: int = 96,
        depth: int = 3,
        dropout: float = 0.0,
        nodes: str = "joints",
    ) -> None:
        super().__init__(spec, history_frames)
        self.window = self.spec.past_frames + self.spec.reach
        if self.history_frames < self.window:
            raise ValueError(f"Motion attention needs one whole window. Give history_frames={self.window} or more.")
        self.query = window_encoder(3 * self.spec.joints, key_width, self.spec.past_frames)
        self.key = window_encoder(3 * self.spec.joints, key_width, self.spec.past_frames)
        self.ltd = ltd = LTD(self.spec, width, depth, dropout, nodes)
        ltd.stem = nn.Sequential(GraphConv(ltd.node_count, 2 * ltd.node_size, width), nn.Dropout(dropout))

    def attention(self, history: Tensor) -> Tensor:
        """The weight of each window whose future has been seen: (batch, history_frames - window + 1)."""
        metres = history.flatten(2).mT / 1000
        scores = self.query(metres[..., -self.spec.past_frames :]).mT @ self.key(metres[..., : -self.spec.reach])
        return nn.functional.normalize(scores[:, 0] + 1e-9, p=1, dim=1)

    def whole_window(self, history: Tensor) -> Tensor:
        """The newest N frames, rebuilt, and then the future: (batch, N + reach, joints, 3)."""
        ltd, past = self.ltd, history[:, -self.spec.past_frames :]
        windows = (history - past[:, -1:]).flatten(2).unfold(1, self.window, 1)  # (batch, windows, C, window)
        recalled = torch.einsum("bi,bicf->bcf", self.attention(history), windows) @ ltd.dct.T / UNIT_MM
        hidden = ltd.stem(torch.cat([ltd.encode(past), recalled.reshape(len(past), ltd.node_count, -1)], dim=-1))
        for block in ltd.blocks:
            hidden = block(hidden)
        return ltd.window(ltd.head(ltd.neck(hidden)), past)

    def forward(self, history: Tensor) -> Tensor:
        return self.whole_window(history)[:, self.spec.past_frames :]

    def loss(self, clips: Tensor, distance: Distance) -> Tensor:
        """As published, the error covers the rebuilt past as well as the future."""
        history, future = self.example(clips)
        return distance(self.whole_window(history), torch.cat([history[:, -self.spec.past_frames :], future], dim=1))
