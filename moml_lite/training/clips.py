"""Random clips of the training takes, cut and augmented on the training device."""

import hashlib

import numpy as np
import torch
from torch import Tensor

from moml_lite.datasets import Dataset
from moml_lite.models import mirrored
from moml_lite.models.devices import sent
from moml_lite.training.recipe import Recipe


def tracked_runs(positions: np.ndarray) -> list[np.ndarray]:
    """Split (frames, joints, 3) wherever tracking was lost."""
    tracked = np.isfinite(positions).all(axis=(1, 2))
    edges = np.flatnonzero(np.diff(tracked, prepend=False, append=False))
    return [positions[start:stop] for start, stop in edges.reshape(-1, 2)]


class Clips:
    """Every stretch of `shortest` frames is equally likely. Clips are `frames` long where their takes allow."""

    def __init__(self, data: Dataset, recipe: Recipe, frames: int, shortest: int, device: torch.device) -> None:
        runs = [run for take in data.takes("train") for run in tracked_runs(take.motion.positions)]
        runs = [run for run in runs if len(run) >= shortest]
        if not runs:
            raise ValueError(
                f"{data.name} has no training take with {shortest} tracked frames in a row "
                f"({shortest / data.fps:g} s), which this model needs. Use longer takes."
            )
        poses = np.concatenate(runs).astype(np.float32)
        self.fingerprint = hashlib.sha256(poses.round(1).tobytes()).hexdigest()[:16]
        self.poses = torch.from_numpy(poses).to(device)
        self.moves = (self.poses != 0).any(0)  # (joints, 3): false for the root, which must stay at the origin
        self.mirror_start = len(poses) if recipe.mirror and data.skeleton.mirror else 0  # of the takes' mirror images
        if self.mirror_start:
            self.poses = torch.cat([self.poses, mirrored(self.poses, data.skeleton)])
        self.lengths = torch.tensor([len(run) for run in runs])
        self.starts = self.lengths.cumsum(0) - self.lengths
        self.counts = self.lengths - shortest + 1
        self.recipe, self.frames = recipe, frames

    def __len__(self) -> int:
        """The clips in one epoch."""
        return int(self.counts.sum())

    def sample(self, count: int, random: torch.Generator, frames: int | None = None) -> Tensor:
        """(count, frames, joints, 3), in mm. The dice are rolled on the CPU, so every device sees the same clips."""
        recipe, device = self.recipe, self.poses.device
        runs = torch.multinomial(self.counts.double(), count, replacement=True, generator=random)
        last = self.lengths[runs] - 1
        span = min((frames or self.frames) - 1, int(last.min()))
        pace, place, backwards, flip, size = torch.rand(5, count, generator=random)

        speed = torch.exp(recipe.speed * (2 * pace - 1)).minimum(last / span)
        first = (place * ((last - span * speed).floor().clamp(min=0) + 1)).floor()
        steps = torch.arange(span + 1)
        steps = torch.where(backwards[:, None] < recipe.reverse, steps.flip(0), steps)
        starts = self.starts[runs] + self.mirror_start * (flip < 0.5)
        clips = self.at(starts, last, first[:, None] + speed[:, None] * steps)

        offsets = recipe.posture * sent(torch.randn(count, 1, *self.moves.shape, generator=random), device) * self.moves
        scale = sent(torch.exp(recipe.scale * (2 * size - 1)), device)[:, None, None, None]
        return (clips + offsets) * scale

    def at(self, starts: Tensor, last: Tensor, frames: Tensor) -> Tensor:
        """Poses at fractional `frames` (count, F) of some takes, on a Catmull-Rom spline: velocity stays smooth."""
        whole = frames.floor()
        u = (frames - whole)[..., None]
        weights = torch.cat([-u * (1 - u) ** 2, 2 - 5 * u**2 + 3 * u**3, u + 4 * u**2 - 3 * u**3, u**2 * (u - 1)], -1)
        near = (whole.long()[..., None] + torch.arange(-1, 3)).clamp(min=0).minimum(last[:, None, None])
        rows = sent((starts[:, None, None] + near).flatten(0, 1), self.poses.device)
        blend = sent((weights / 2).flatten(0, 1).to(self.poses.dtype), self.poses.device)
        poses = torch.nn.functional.embedding_bag(rows, self.poses.flatten(1), per_sample_weights=blend, mode="sum")
        return poses.view(*frames.shape, -1, 3)
