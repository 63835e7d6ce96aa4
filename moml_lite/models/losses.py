"""Distances between poses. Each maps two (..., joints, 3) tensors in mm to one number, in units of UNIT_MM."""

from collections.abc import Callable

import torch
from torch import Tensor

UNIT_MM = 100.0
"""Models take and return millimetres. Inside they count in this unit, so that a typical movement is about 1."""

Distance = Callable[[Tensor, Tensor], Tensor]

LATER_WEIGHT = 0.2  # of a frame after the sub-task's T, whose large errors would rule a loss
MAX_RESIDUAL_MM = 1000.0  # a larger one is a tracker's glitch, and is not worth learning from


def squared(prediction: Tensor, target: Tensor) -> Tensor:
    """MoML's eqs. 4 and 5, averaged over joints as well as frames: mean |prediction - target|^2."""
    return ((prediction - target) / UNIT_MM).square().sum(-1).mean()


def mpjpe(prediction: Tensor, target: Tensor) -> Tensor:
    """Mean |prediction - target|, rounded off within about 1 mm of zero so that it can be differentiated twice."""
    return torch.sqrt(((prediction - target) / UNIT_MM).square().sum(-1) + 1e-4).mean()


def absolute(prediction: Tensor, target: Tensor) -> Tensor:
    """The mean over the coordinates of |prediction - target|."""
    return ((prediction - target) / UNIT_MM).abs().mean()


def distance_named(name: str) -> Distance:
    distances = {"squared": squared, "mpjpe": mpjpe, "absolute": absolute}
    if name not in distances:
        raise ValueError(f"Unknown loss {name!r}: choose from {', '.join(distances)}.")
    return distances[name]
