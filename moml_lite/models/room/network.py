"""The room family's backbone: a token for each joint, the step and the turn, mixed over learned graphs."""

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import Backbone, zero_linear
from moml_lite.models.config import Spec
from moml_lite.models.dct import Whiten
from moml_lite.models.losses import UNIT_MM
from moml_lite.models.room.coordinates import APART, TURN_MM

STEP_MM = 15.0  # about how far a joint moves in a frame
SLOW_MM = 12.0  # motion that is slower than this in a frame is hardly magnified


class MixBlock(nn.Module):
    """Each share of the width hears the other nodes over a graph of its own; then comes a gated MLP."""

    def __init__(self, nodes: int, width: int, graphs: int) -> None:
        super().__init__()
        self.adjacency = nn.Parameter(0.5 * torch.eye(nodes) + 0.15 * torch.randn(graphs, nodes, nodes))
        self.send = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.receive = nn.Sequential(nn.GELU(), nn.Linear(width, width))
        self.expand = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width))
        self.merge = nn.Linear(width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        """(batch, nodes, width) -> the same."""
        graphs = self.adjacency
        shares = self.send(hidden).view(*hidden.shape[:2], len(graphs), -1).transpose(1, 2)
        hidden = hidden + self.receive((graphs @ shares).transpose(1, 2).flatten(2))
        value, gate = self.expand(hidden).chunk(2, dim=-1)
        return hidden + self.merge(value * nn.functional.silu(gate))


class RoomNet(Backbone):
    """Velocities in and velocities out, in units of the window's own pace.

    They are those across the room, so a planted foot has none, and the pelvis's jitter does not shake the other joints.
    It is also told how rough each path is. So it knows a jittery window, which it must smooth, from a clean one.
    """

    is_pose: Tensor
    sideways: Tensor

    def __init__(self, spec: Spec, width: int = 64, depth: int = 3, graphs: int = 4) -> None:
        super().__init__(spec)
        if spec.skeleton != APART or width % graphs:
            raise ValueError("RoomNet needs Room.inner_spec(spec), and a width that is a multiple of graphs.")
        is_pose = [[float(name not in ("step", "turn"))] for name in APART.names]  # those two are velocities already
        self.register_buffer("is_pose", torch.tensor(is_pose), persistent=False)
        sideways = torch.tensor([[0, 0, -1], [0, 0, 0], [1, 0, 0]]) / TURN_MM  # where a turn takes (x, y, z)
        self.register_buffer("sideways", sideways, persistent=False)
        self.whiten = Whiten(3 * spec.joints, spec.past_frames)
        self.stem = JointTokens(spec.joints, 3 * spec.past_frames + 7, width)
        self.blocks = nn.ModuleList(MixBlock(spec.joints, width, graphs) for _ in range(depth))
        self.head = zero_linear(width, 3 * spec.reach)

    def carried(self, velocities: Tensor, past: Tensor) -> Tensor:
        """What the step and the turn among `velocities` (batch, 18, 3, F) add to each joint of the newest pose."""
        lever = (past[:, -1] @ self.sideways)[..., None]
        return self.is_pose[..., None] * (velocities[:, :1] + velocities[:, -1:, :1] * lever)

    def velocities(self, frames: Tensor, before: Tensor, past: Tensor) -> Tensor:
        """(batch, F, 18, 3), after `before` (batch, 1, 18, 3) -> mm a frame across the room, (batch, 18, 3, F)."""
        own = (frames - self.is_pose * torch.cat([before, frames[:, :-1]], dim=1)).permute(0, 2, 3, 1)
        return own + self.carried(own, past)

    def pace(self, past: Tensor) -> Tensor:
        """How fast the body moved in the newer half of the window; 1 is usual. (batch, 1, 1)."""
        newer = past[:, past.shape[1] // 2 - 1 :]
        return pace_of(self.velocities(newer[:, 1:], newer[:, :1], past))

    def encode(self, past: Tensor) -> Tensor:
        """(batch, N, 18, 3) -> (batch, 18, 3 N + 7): the velocities, the newest pose, the roughness and the speed."""
        velocities = self.velocities(past, past[:, :1], past)
        newer = velocities[..., past.shape[1] // 2 :]
        sizes = torch.stack([newer.diff(n=2).abs().mean((2, 3)), newer.abs().mean((2, 3))], dim=-1)
        sizes = torch.cat([sizes, sizes.mean(1, keepdim=True).expand_as(sizes)], dim=-1)
        paths = self.whiten(velocities.flatten(1, 2) / pace_of(newer)).reshape(*sizes.shape[:2], -1)
        return torch.cat([paths, past[:, -1] * self.is_pose / (3 * UNIT_MM), (sizes + 0.3).log() - 1], dim=-1)

    def decode(self, outputs: Tensor, past: Tensor) -> Tensor:
        velocities = (outputs * self.pace(past) * STEP_MM).unflatten(-1, (3, -1))
        own = velocities - self.carried(velocities, past)
        return past[:, -1:] * self.is_pose + own.lerp(own.cumsum(-1), self.is_pose[..., None]).permute(0, 3, 1, 2)

    def head_targets(self, past: Tensor, future: Tensor) -> Tensor:
        return self.velocities(future, past[:, -1:], past).flatten(2) / (self.pace(past) * STEP_MM)


def pace_of(velocities: Tensor) -> Tensor:
    """(batch, 18, 3, F) -> (batch, 1, 1)."""
    return (velocities.abs().mean((1, 2, 3))[:, None, None] + SLOW_MM) / 20


class JointTokens(nn.Module):
    """One linear layer for all nodes, and a learned vector that tells them apart."""

    def __init__(self, nodes: int, inputs: int, width: int) -> None:
        super().__init__()
        self.embed, self.tokens = nn.Linear(inputs, width), nn.Parameter(0.3 * torch.randn(nodes, width))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.embed(inputs) + self.tokens
