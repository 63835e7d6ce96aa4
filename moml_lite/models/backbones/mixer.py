"""MotionMixer: Bouazizi et al., "MotionMixer: MLP-based 3D Human Body Pose Forecasting", IJCAI 2022."""

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import Backbone, zero_linear
from moml_lite.models.config import Spec
from moml_lite.models.losses import UNIT_MM

STEP_MM = 15.0  # about how far a joint moves in a frame


def mlp(size: int, hidden: int, dropout: float) -> nn.Module:
    return nn.Sequential(nn.Linear(size, hidden), nn.GELU(), nn.Dropout(dropout), nn.Linear(hidden, size))


class SqueezeExcite(nn.Module):
    """Weigh each frame by how much it matters: (batch, frames, width) -> the same."""

    def __init__(self, frames: int) -> None:
        super().__init__()
        hidden = max(frames // 2, 1)
        self.gate = nn.Sequential(nn.Linear(frames, hidden), nn.ReLU(), nn.Linear(hidden, frames), nn.Sigmoid())

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden * self.gate(hidden.mean(-1))[..., None]


class MixerBlock(nn.Module):
    """One MLP across the pose's features and one across time: (batch, frames, width) -> the same."""

    def __init__(self, frames: int, width: int, expansion: int, dropout: float) -> None:
        super().__init__()
        self.spatial_norm, self.spatial = nn.LayerNorm(width), mlp(width, expansion * width, dropout)
        self.temporal_norm, self.temporal = nn.LayerNorm(width), mlp(frames, 2 * frames, dropout)
        self.excite = SqueezeExcite(frames)

    def forward(self, hidden: Tensor) -> Tensor:
        hidden = hidden + self.excite(self.spatial(self.spatial_norm(hidden)))
        return hidden + self.excite(self.temporal(self.temporal_norm(hidden).mT).mT)


class PastToFuture(nn.Module):
    """(batch, N, width) -> (batch, reach, width)."""

    def __init__(self, past: int, future: int, width: int) -> None:
        super().__init__()
        self.norm, self.across_time = nn.LayerNorm(width), nn.Linear(past, future)

    def forward(self, hidden: Tensor) -> Tensor:
        return self.across_time(self.norm(hidden).mT).mT


class MotionMixer(Backbone):
    """MLPs on frame-to-frame displacements. A node is a frame. With `poses`, each frame's pose is an input too."""

    def __init__(
        self,
        spec: Spec | None = None,
        width: int = 96,
        depth: int = 3,
        expansion: int = 2,
        dropout: float = 0.0,
        poses: bool = True,
    ) -> None:
        super().__init__(spec)
        frames, coordinates = self.spec.past_frames, 3 * self.spec.joints
        self.poses = poses
        self.stem = nn.Linear(coordinates * (2 if poses else 1), width)
        self.blocks = nn.ModuleList(MixerBlock(frames, width, expansion, dropout) for _ in range(depth))
        self.neck = PastToFuture(frames, self.spec.reach, width)
        self.head = zero_linear(width, coordinates)

    def encode(self, past: Tensor) -> Tensor:
        """(batch, N, joints, 3) -> (batch, N, 3 joints), or twice as wide with the poses."""
        steps = torch.diff(past, dim=1, prepend=past[:, :1]).flatten(2) / STEP_MM
        return torch.cat([steps, past.flatten(2) / (2 * UNIT_MM)], dim=2) if self.poses else steps

    def decode(self, outputs: Tensor, past: Tensor) -> Tensor:
        """Add up the predicted displacements: (batch, reach, 3 joints) -> (batch, reach, joints, 3)."""
        return past[:, -1:] + STEP_MM * outputs.cumsum(1).unflatten(2, (-1, 3))

    def head_targets(self, past: Tensor, future: Tensor) -> Tensor:
        return torch.diff(future, dim=1, prepend=past[:, -1:]).flatten(2) / STEP_MM
