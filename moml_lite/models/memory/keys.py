"""What memory files a window under, and how alike it holds two windows to be. All of it is meta-learned."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import zero_linear
from moml_lite.models.config import Spec
from moml_lite.models.forecaster import mirrored
from moml_lite.models.losses import UNIT_MM

LAGS = (1, 3, 6, 9, 15, 25)
"""A key says how far each joint has moved since this many frames ago."""
MIN_NOISE = 0.05  # the least lambda: it keeps the solve regular in float32 when a person stands still


class Keys(NamedTuple):
    """One row for each side of each window, oldest first."""

    points: Tensor  # (parts, rows, key_size)
    sizes: Tensor  # (parts, rows, 1): how large a mistake is expected, in mm
    noise: Tensor  # (parts, rows): lambda, the share of that mistake which is not expected to come again


class Parts(nn.Module):
    """Split the body into parts that each have a memory of their own.

    With `mirror`, a part has two sides: the left leg, and the right leg seen in a mirror. They share one memory, so
    a step with the right foot teaches the next with the left.
    """

    reflect: Tensor  # (sides, 3 joints, 3 joints)
    select: Tensor  # (3 joints, parts, sides, size)
    place: Tensor  # (parts * sides * size, 3 joints)

    def __init__(self, spec: Spec, mirror: bool) -> None:
        super().__init__()
        mirror, identity = mirror and spec.skeleton.mirror is not None, torch.eye(3 * spec.joints)
        limbs = {name: joints for name, joints in spec.limbs().items() if not (mirror and "right" in name)}
        views = [identity]
        if mirror:
            views.append(mirrored(identity.unflatten(1, (-1, 3)), spec.skeleton).flatten(1))
        self.names, self.sides = [name.removeprefix("left ") if mirror else name for name in limbs], len(views)
        columns = [identity.unflatten(0, (-1, 3))[joints].flatten(0, 1) for joints in limbs.values()]
        select = torch.einsum("sij,pdj->ipsd", torch.stack(views), nn.utils.rnn.pad_sequence(columns, batch_first=True))
        copies = select.abs().sum((1, 2, 3)).clamp(min=1)  # the trunk is on both sides, which are averaged
        self.register_buffer("reflect", torch.stack(views), persistent=False)
        self.register_buffer("select", select.contiguous(), persistent=False)
        self.register_buffer("place", select.flatten(1).T / copies, persistent=False)

    def split(self, poses: Tensor) -> Tensor:
        """(..., joints, 3) -> (..., parts, sides, size)."""
        return (poses.flatten(-2) @ self.select.flatten(1)).unflatten(-1, self.select.shape[1:])

    def join(self, parts: Tensor) -> Tensor:
        """(..., parts, sides, size) -> (..., joints, 3)."""
        return (parts.flatten(-3) @ self.place).unflatten(-1, (-1, 3))


class KeyMaker(nn.Module):
    """Describe a window by its newest pose, the moves that led to it and the moves that are forecast.

    Each part weighs those numbers with length scales of its own, which start by favouring its own joints.
    """

    moments: Tensor
    spans: Tensor
    side: Tensor

    def __init__(
        self, spec: Spec, parts: Parts, key_size: int, lags: tuple[int, ...] = LAGS, smooth: bool = False
    ) -> None:
        super().__init__()
        count, self.history, self.smooth = len(parts.names), max(lags) + 1, smooth
        offsets = torch.tensor([0, *(-lag for lag in lags), (spec.reach + 1) // 2, spec.reach])
        spans = torch.where(offsets == 0, 2.0, (offsets.abs() / 6).clamp(max=1) ** 0.7) * UNIT_MM
        self.register_buffer("moments", offsets + self.history - 1, persistent=False)
        self.register_buffer("spans", spans[:, None, None], persistent=False)
        self.register_buffer("side", torch.arange(parts.sides)[:, None] - 0.5, persistent=False)

        own = parts.select[:, :, 0].abs().sum(-1).T.repeat(1, len(offsets))  # (parts, features)
        weights = 0.3 + 0.7 * own
        self.log_scales = nn.Parameter((weights * 1.5 / weights.norm(dim=1, keepdim=True)).log())
        self.projection = nn.Parameter(torch.randn(count, own.shape[1], key_size - 1) / math.sqrt(key_size))
        self.log_side = nn.Parameter(torch.full((count, 1, 1, 1), -1.0))
        self.log_mix = nn.Parameter(torch.zeros(count, 1, 1))
        self.expect = nn.Sequential(nn.Linear(len(offsets) * spec.joints, 32), nn.Tanh(), zero_linear(32, 2 * count))

    def forward(self, history: Tensor, forecasts: Tensor, parts: Parts) -> Keys:
        """Each window's past (windows, history, joints, 3), and its forecast (windows, reach, joints, 3)."""
        if self.smooth:
            padded = torch.cat([history[:, :1], history, history[:, -1:]], dim=1)
            history = (padded[:, :-2] + history + padded[:, 2:]) / 3
        poses = torch.cat([history, forecasts], dim=1)[:, self.moments]
        moves = torch.cat([poses[:, :1], poses[:, 1:] - poses[:, :1]], dim=1) / self.spans
        views = moves.flatten(2)[:, None] @ parts.reflect  # (windows, sides, moments, 3 joints)
        points = (views.flatten(2).flatten(0, 1) * self.log_scales.exp()[:, None]) @ self.projection
        side = (self.side * self.log_side.exp()).expand(-1, len(poses), -1, -1).flatten(1, 2)
        points = torch.cat([points, side], dim=-1).clamp(-10, 10)  # bounded, so that distances keep their precision

        speeds = torch.log(views.unflatten(-1, (-1, 3)).norm(dim=-1) + 0.1).flatten(2).flatten(0, 1)
        sizes, noise = self.expect(speeds).clamp(-4, 4).exp().T.chunk(2)
        return Keys(points, sizes[..., None] * UNIT_MM, noise + MIN_NOISE)

    def kernel(self, first: Tensor, second: Tensor) -> Tensor:
        """k(a, b) = m exp(-d^2) + (1 - m) exp(-d), d = |a - b|: (parts, A, size), (parts, B, size) -> (parts, A, B).

        A mix of RBF and Laplace. The Laplace kernel's tip is rounded off, or rounding errors in d would dominate it.
        """
        lengths = first.square().sum(-1)[:, :, None] + second.square().sum(-1)[:, None]
        squared = torch.baddbmm(lengths, first, second.mT, alpha=-2).clamp(min=0, max=400)
        laplace, rbf = torch.exp(0.1 - (squared + 0.01).sqrt()), torch.exp(-squared.clamp(max=20))
        return torch.lerp(laplace, rbf, self.log_mix.sigmoid())
