"""Random clips of the training takes, cut and augmented on the training device."""

import hashlib
import math

import numpy as np
import torch
from torch import Tensor

from moml_lite.datasets import Dataset
from moml_lite.models import mirrored
from moml_lite.models.room.coordinates import heading, turned
from moml_lite.models.torch_tools import to_device
from moml_lite.motion import BODY, Body
from moml_lite.training.recipe import Recipe

BRIDGED_FRAMES = 5  # a joint that is lost for no longer than this is interpolated, and costs no clip


def tracked_runs(positions: np.ndarray, breaks: np.ndarray) -> list[np.ndarray]:
    """Split (frames, joints, 3) at its `breaks` (frames,), and wherever the person or a joint was lost for long."""
    runs = []
    for stretch in map(bridged, np.split(positions, np.flatnonzero(breaks))):
        edges = np.flatnonzero(np.diff(np.isfinite(stretch).all(axis=(1, 2)), prepend=False, append=False))
        runs += [stretch[start:stop] for start, stop in edges.reshape(-1, 2)]
    return runs


def bridged(positions: np.ndarray) -> np.ndarray:
    """(frames, joints, 3) with each joint's short gaps filled by a straight line. A frame with no joint stays empty."""
    seen, positions = np.isfinite(positions).all(axis=2), positions.copy()
    for joint in np.flatnonzero(~seen.all(axis=0) & seen.any(axis=0)):
        known, lost = np.flatnonzero(seen[:, joint]), np.flatnonzero(~seen[:, joint] & seen.any(axis=1))
        gaps = np.diff(known, prepend=-np.inf, append=np.inf) - 1
        short = lost[gaps[np.searchsorted(known, lost)] <= BRIDGED_FRAMES]
        positions[short, joint] = np.transpose([np.interp(short, known, axis) for axis in positions[known, joint].T])
    return positions


class Clips:
    """Every stretch of `shortest` frames is equally likely. Clips are `frames` long where their takes allow."""

    def __init__(self, data: Dataset, recipe: Recipe, frames: int, shortest: int, device: torch.device) -> None:
        by_take = [tracked_runs(self.poses_of(take.motion), take.motion.breaks) for take in data.takes("train")]
        runs = [run for of_take in by_take for run in of_take if len(run) >= shortest]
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
        self.recipe, self.frames, self.fps = recipe, frames, data.fps

    @staticmethod
    def poses_of(body: Body) -> np.ndarray:
        return body.positions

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

        speed = torch.exp(recipe.speed * (2 * pace - 1))
        if recipe.slow:  # two in five of these stand still, and the others move at up to 65% of their speed
            chosen, share = torch.rand(2, count, generator=random)
            speed = torch.where(chosen < recipe.slow, speed * ((share - 0.4) * 1.08).clamp(min=0), speed)
        speed = speed.minimum(last / span)
        first = (place * ((last - span * speed).floor().clamp(min=0) + 1)).floor()
        steps = torch.arange(span + 1)
        steps = torch.where(backwards[:, None] < recipe.reverse, steps.flip(0), steps)
        if recipe.repeat:  # once round takes 2 to 5 s, at up to the clip's own speed
            chosen, length = torch.rand(2, count, 1, generator=random)
            radius = (self.fps * (2 + 3 * length) / (2 * math.pi)).clamp(max=span / 2)
            steps = torch.where(chosen < recipe.repeat, radius * (1 - torch.cos(steps / radius)), steps)
        starts = self.starts[runs] + self.mirror_start * (flip < 0.5)
        clips = self.at(starts, last, first[:, None] + speed[:, None] * steps)

        scale = to_device(torch.exp(recipe.scale * (2 * size - 1)), device)[:, None, None, None]
        return self.reshaped(clips, random) * scale

    def reshaped(self, clips: Tensor, random: torch.Generator) -> Tensor:
        """The same motion on other bodies: each joint is shifted by a constant."""
        offsets = to_device(torch.randn(len(clips), 1, *self.moves.shape, generator=random), clips.device)
        return clips + self.recipe.posture * offsets * self.moves

    def at(self, starts: Tensor, last: Tensor, frames: Tensor) -> Tensor:
        """Poses at fractional `frames` (count, F) of some takes, on a Catmull-Rom spline: velocity stays smooth."""
        whole = frames.floor()
        u = (frames - whole)[..., None]
        weights = torch.cat([-u * (1 - u) ** 2, 2 - 5 * u**2 + 3 * u**3, u + 4 * u**2 - 3 * u**3, u**2 * (u - 1)], -1)
        near = (whole.long()[..., None] + torch.arange(-1, 3)).clamp(min=0).minimum(last[:, None, None])
        rows = to_device((starts[:, None, None] + near).flatten(0, 1), self.poses.device)
        blend = to_device((weights / 2).flatten(0, 1).to(self.poses.dtype), self.poses.device)
        poses = torch.nn.functional.embedding_bag(rows, self.poses.flatten(1), per_sample_weights=blend, mode="sum")
        return poses.view(*frames.shape, -1, 3)


# SECTION: Training clips that stay where they are in the room.

BONE_SPREAD = 0.06  # of each bone's length, from one body to the next
# The hips and shoulders give the heading, so they are shifted less; the pelvis is the path.
SHIFTS = [{"pelvis": 0.0, "hip": 0.3, "shoulder": 0.5}.get(name.rpartition("_")[2], 1.0) for name in BODY.names]
CHAINS = [[float(bone in (joint, *BODY.ancestors(joint))) for bone in range(len(BODY))] for joint in range(len(BODY))]


class RoomClips(Clips):
    """Clips of `Body.world`, for a model that is `in_room`."""

    @staticmethod
    def poses_of(body: Body) -> np.ndarray:
        return body.world

    def reshaped(self, clips: Tensor, random: torch.Generator) -> Tensor:
        """Other bodies on the same path: bones of other lengths, and joints shifted by a constant that turns along."""
        if not self.recipe.posture or clips.shape[2] != len(BODY):
            return clips
        stretch = BONE_SPREAD * torch.randn(len(clips), 1, len(BODY), generator=random) * torch.tensor(CHAINS)
        size = (
            2 * self.recipe.posture * torch.rand(len(clips), 1, 1, 1, generator=random) * torch.tensor(SHIFTS)[:, None]
        )
        offsets = size * torch.randn(len(clips), 1, len(BODY), 3, generator=random)
        bones = clips - clips[:, :, to_device(torch.tensor(BODY.parents).clamp(min=0), clips.device)]
        longer = torch.einsum("bjk,bfkc->bfjc", to_device(stretch, clips.device), bones)
        return clips + longer + turned(to_device(offsets, clips.device).expand_as(clips), heading(clips))
