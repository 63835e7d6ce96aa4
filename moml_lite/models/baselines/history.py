"""Frozen models that read more than N frames, yet predict the same sub-tasks as every other model."""

from dataclasses import replace

import torch
from torch import Tensor

from moml_lite.models.backbone import Backbone
from moml_lite.models.config import build
from moml_lite.models.forecaster import Forecaster, State, interpolate
from moml_lite.models.losses import Distance
from moml_lite.models.spec import Spec


class FromHistory(Forecaster):
    """Subclass this and write `forward`: (batch, history_frames, joints, 3) -> (batch, reach, joints, 3).

    The state holds the newest `history_frames` poses. Until that many have arrived, the oldest one is repeated.
    """

    CUT_SHORT = 0.1  # the share of training clips that are padded like the start of a take

    def __init__(self, spec: Spec | None, history_frames: int) -> None:
        super().__init__(spec)
        self.history_frames = max(history_frames, self.spec.past_frames)

    def observe(self, state: State, past: Tensor) -> State:
        poses = torch.cat([state["poses"], past[:, -1:]], dim=1) if state else past
        return {"poses": poses[:, -self.history_frames :]}

    def interrupt(self, state: State) -> State:
        return {}

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        if state:
            past = torch.cat([state["poses"][:, : -past.shape[1]].expand(len(past), -1, -1, -1), past], dim=1)
        frames = torch.arange(past.shape[1] - self.history_frames, past.shape[1], device=past.device).clamp(min=0)
        return interpolate(past[:, -1], self(past[:, frames]), times)

    @property
    def clip_frames(self) -> int:
        return max(self.history_frames + self.spec.reach, super().clip_frames)

    def example(self, clips: Tensor) -> tuple[Tensor, Tensor]:
        """Cut (batch, clip_frames, joints, 3) into a history and its future."""
        history, future = clips[:, -self.history_frames - self.spec.reach :].split(
            [self.history_frames, self.spec.reach], dim=1
        )
        cut, where = torch.rand(2, len(clips), 1, device=clips.device)
        first = (where * (self.history_frames - self.spec.past_frames + 1)).long() * (cut < self.CUT_SHORT)
        frames = torch.arange(self.history_frames, device=clips.device).maximum(first)
        return history[torch.arange(len(clips), device=clips.device)[:, None], frames], future

    def loss(self, clips: Tensor, distance: Distance) -> Tensor:
        history, future = self.example(clips)
        return distance(self(history), future)


class LongHistory(FromHistory):
    """A backbone, built afresh to read `history_frames` poses: the control that asks if more past is enough."""

    def __init__(self, backbone: Backbone, history_frames: int = 50) -> None:
        super().__init__(backbone.spec, history_frames)
        longer = replace(self.spec, past_frames=self.history_frames)
        self.backbone = build(backbone.config(), longer, {type(backbone).__name__: type(backbone)})

    def forward(self, history: Tensor) -> Tensor:
        return self.backbone(history)
