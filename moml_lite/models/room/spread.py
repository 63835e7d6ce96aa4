"""How far off a forecast is likely to be, before the stream has shown any of its errors."""

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import zero_linear
from moml_lite.models.config import Spec
from moml_lite.models.losses import UNIT_MM

COVERAGES = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
"""The shares of the errors that the radii are trained to cover. Others are interpolated."""


class Spread(nn.Module):
    """log radius = f(how fast the joint and the body move, and how much they jitter) + an offset for each coverage."""

    moments: Tensor
    coverages: Tensor

    def __init__(self, spec: Spec, width: int = 32) -> None:
        super().__init__()
        moments = torch.tensor([spec.reach // 5, 2 * spec.reach // 5, spec.reach - 1])
        self.register_buffer("moments", moments, persistent=False)
        self.embed = nn.Linear(2 * (2 + len(moments)), width)
        self.joint_tokens = nn.Parameter(torch.zeros(spec.joints, width))
        self.read = nn.Sequential(nn.GELU(), nn.Linear(width, width), nn.GELU(), zero_linear(width, spec.reach))
        self.register_buffer("coverages", torch.tensor(COVERAGES)[:, None, None], persistent=False)
        self.log_offsets = nn.Parameter(0.4 * self.coverages.logit())
        self.log_growth = nn.Parameter((torch.arange(1, spec.reach + 1)[:, None] * UNIT_MM / 15).log())

    def forward(self, past: Tensor, forecast: Tensor) -> Tensor:
        """(batch, N, joints, 3) and (batch, reach, joints, 3) -> log radii in mm (batch, coverages, reach, joints)."""
        speed, jitter = (past.diff(order, dim=1).norm(dim=-1).mean(1, keepdim=True) for order in (1, 3))
        travel = (forecast[:, self.moments] - past[:, -1:]).norm(dim=-1)
        own = torch.cat([speed, jitter, travel], dim=1).mT
        signs = (torch.cat([own, own.mean(1, keepdim=True).expand_as(own)], dim=-1) + 1).log() - 3
        sizes = self.read(self.embed(signs) + self.joint_tokens).mT + self.log_growth
        return sizes[:, None] + self.log_offsets

    def loss(self, past: Tensor, forecast: Tensor, truth: Tensor, known: Tensor | None = None) -> Tensor:
        """The pinball loss, whose minimum is at the quantiles of the log errors. It does not move the forecast.

        Only the joints that are `known` (batch or 1, joints) count.
        """
        forecast = forecast.detach()
        excess = ((forecast - truth).norm(dim=-1) + 0.5).log()[:, None] - self(past, forecast)
        pinball = self.coverages * excess + (-excess).relu()
        return (pinball if known is None else pinball * known[:, None, None]).mean()
