"""The poses that a stream has revealed, from which support windows are cut."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from moml_lite.models.devices import sent
from moml_lite.models.forecaster import State
from moml_lite.models.mirror import mirrored
from moml_lite.models.spec import Spec


class History(NamedTuple):
    """A window is named by its newest frame. None spans a break."""

    poses: Tensor  # (frames, joints, 3), oldest first
    before: Tensor  # (frames,), on the CPU: how many frames lead up to each without a break

    @classmethod
    def of(cls, state: State) -> Self:
        return cls(state["history.poses"], state["history.before"].cpu())

    @classmethod
    def extended(cls, state: State, past: Tensor, future: Tensor, capacity: int) -> Self:
        """The newest `capacity` frames, with one more sub-task: (N, joints, 3) and (T, joints, 3)."""
        poses, before = cls.of(state) if "history.poses" in state else (past[:0], torch.arange(0))
        new, first = (future, before[-1] + 1) if "history.unbroken" in state else (torch.cat([past, future]), 0)
        return cls(torch.cat([poses, new])[-capacity:], torch.cat([before, first + torch.arange(len(new))])[-capacity:])

    def as_state(self) -> State:
        return {"history.poses": self.poses, "history.before": self.before, "history.unbroken": torch.tensor(True)}

    def revealed(self, frames: Tensor) -> Tensor:
        """How many frames follow each of `frames` (S,) without a break."""
        last = torch.nonzero(torch.cat([self.before[1:] == 0, torch.tensor([True])]))[:, 0]
        return last[torch.searchsorted(last, frames)] - frames

    def ends(self, past_frames: int, least: int) -> Tensor:
        """The windows that have a whole past, and `least` frames of their future or more."""
        frames = torch.arange(past_frames - 1, len(self.before) - least)
        return frames[self.before[frames + least] >= past_frames - 1 + least]

    def cut(self, ends: Tensor, spec: Spec, in_mirror: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """The windows `ends` (S,): pasts (S, N, joints, 3), futures (S, reach, joints, 3), and how much has arrived.

        That is a count of frames, (S,); the rest of a future is filler. Those `in_mirror` (S,) are mirror images.
        """
        device, n = self.poses.device, spec.past_frames
        frames = (ends[:, None] + torch.arange(1 - n, spec.reach + 1)).clamp(max=len(self.poses) - 1)
        clips = self.poses[sent(frames, device)]
        if in_mirror is not None and spec.skeleton.mirror is not None:
            clips = torch.where(sent(in_mirror, device)[:, None, None, None], mirrored(clips, spec.skeleton), clips)
        return clips[:, :n], clips[:, n:], sent(self.revealed(ends), device)
