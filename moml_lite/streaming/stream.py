"""The one stream loop. A model is handed frames only through `Stream.observe`, so it cannot see ahead."""

import numpy as np
import torch
from torch import Tensor

from moml_lite.models import Forecaster, State
from moml_lite.models.forecaster import Trajectory, trajectory_of
from moml_lite.models.shortcuts.live import live_form

FARTHEST_MM = 1e6  # no joint is a kilometre from the root: such a value is a tracker's way to say "lost"


def tracked(poses: np.ndarray) -> np.ndarray:
    """Which joints were seen: (..., joints, 3) -> (..., joints)."""
    return (np.abs(poses) < FARTHEST_MM).all(axis=-1)


class Stream:
    """One person's poses, as (joints, 3) arrays in the model's own frame, and what the model has learned from them."""

    def __init__(self, model: Forecaster, state: State | None = None) -> None:
        self.model = model
        self.state = model.initial_state() if state is None else state
        self.last_seen = np.full((model.spec.joints, 3), np.nan)
        self.recent = np.stack([self.last_seen] * (model.spec.past_frames + model.spec.future_frames))  # newest last
        self.arrived = 0  # frames so far
        self.unbroken = 0  # frames since tracking was last lost
        self._trajectory: Trajectory | None = None
        self._tensor = model.tensor(0).new_tensor
        self._live, self._was_training = live_form(model), model.training
        self._every_frame = getattr(model.observe, "__func__", None) is not Forecaster.observe

    @property
    def live(self) -> Forecaster:
        """The model with no dropout and no batch statistics, whichever mode its owner has put it in."""
        if self.model.training != self._was_training:
            self._live, self._was_training = live_form(self.model), self.model.training
        return self._live

    @property
    def ready(self) -> bool:
        """Whether N frames have arrived, and every joint has been seen."""
        return self.arrived >= self.model.spec.past_frames and bool(self.unbroken or tracked(self.last_seen).all())

    def observe(self, pose: np.ndarray) -> None:
        """Take the next frame. Every T frames it completes a sub-task, which the model then learns from."""
        model, n, t = self.live, self.model.spec.past_frames, self.model.spec.future_frames
        self.recent[:-1] = self.recent[1:]
        self.arrived += 1
        self._trajectory = None
        if not np.abs(pose).max() < FARTHEST_MM:
            return self._lose_track(pose)
        self.recent[-1] = self.last_seen[:] = pose
        self.unbroken += 1
        revealed = self.unbroken >= n + t and (self.arrived - n) % t == 0
        if revealed or (self._every_frame and self.unbroken >= n):
            recent = self._tensor(self.recent[None])
            with torch.no_grad():
                if revealed:
                    self.state = model.learn(self.state, recent[:, :n], recent[:, n:])
                self.state = model.observe(self.state, recent[:, -n:])

    def predict(self, times: np.ndarray) -> np.ndarray:
        """Poses at `times` (K,), in frames after the newest: (K, joints, 3)."""
        with torch.no_grad():
            if self._trajectory is None:
                self._trajectory = trajectory_of(self.live, self.state, self._tensor(self._past()[None]))
            return to_numpy(self._trajectory(self._tensor(times[None]))[0])

    def _lose_track(self, pose: np.ndarray) -> None:
        """Keep the joints of `pose` that were seen, for predicting. Learning waits for a whole window after it."""
        seen = tracked(pose)
        self.recent[-1] = np.where(seen[:, None], pose, np.nan)
        self.last_seen[seen] = pose[seen]
        if self.unbroken:
            with torch.no_grad():
                self.state = self.live.interrupt(self.state)
        self.unbroken = 0

    def _past(self) -> np.ndarray:
        """The newest N poses. A lost joint is interpolated between its sightings, and held outside them."""
        past = self.recent[-self.model.spec.past_frames :].copy()
        if self.unbroken >= len(past):
            return past
        frames = np.arange(len(past))
        for joint, axis in np.argwhere(np.isnan(past).any(axis=0)):
            values = past[:, joint, axis]
            seen = ~np.isnan(values)
            values[:] = np.interp(frames, frames[seen], values[seen]) if seen.any() else self.last_seen[joint, axis]
        return past


def to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().astype(np.float64)
