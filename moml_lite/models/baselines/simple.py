"""The simple forecasters that a method has to beat, and the controls that rule out simpler reasons for its gain."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from moml_lite.models.backbone import Backbone, zero_linear
from moml_lite.models.config import Spec, build
from moml_lite.models.dct import Whiten
from moml_lite.models.forecaster import (
    Forecaster,
    State,
    Trajectory,
    Wrapper,
    forecast_of,
    last_frames,
    mirrored,
    trajectory_of,
)
from moml_lite.models.losses import UNIT_MM, Distance
from moml_lite.models.moml import make_adapters


class ZeroVelocity(Forecaster):
    """Repeat the newest pose: the baseline that every model must beat."""

    travels, batched = False, True

    def __init__(self, spec: Spec | None = None) -> None:
        super().__init__(spec)
        self.name = "zero-velocity"

    @property
    def max_latency(self) -> float:
        return math.inf

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        return past[:, -1:].expand(-1, times.shape[1], -1, -1)


class IgnoreLatency(Wrapper):
    """The naive answer to a delay: predict the next T frames as usual, and pass them off as the T frames asked for.

    >>> ml.evaluate(IgnoreLatency(ml.load("ltd")), ml.generate(2), latency=5).latency
    array([5, 5, 5])
    """

    batched = True

    def __init__(self, base: Forecaster) -> None:
        super().__init__(base)
        self.name = f"{base.name}, ignoring latency"

    @property
    def max_latency(self) -> float:
        return math.inf

    def undelayed(self, times: Tensor) -> Tensor:
        delay = (times.amax(1, keepdim=True) - self.spec.future_frames).clamp(min=0)
        return (times - delay).clamp(min=0)

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        return trajectory_of(self.base, state, past)(self.undelayed(times))

    def trajectory(self, state: State, past: Tensor) -> Trajectory:
        curve = trajectory_of(self.base, state, past)
        return lambda times: curve(self.undelayed(times))

    def replay(self, take: Tensor, newest: Tensor, times: Tensor) -> Tensor | None:
        return self.base.replay(take, newest, self.undelayed(times))


# Frozen models that read more than N frames, yet predict the same sub-tasks as every other model.


class FromHistory(Forecaster):
    """Subclass this and write `forward`: (batch, history_frames, joints, 3) -> (batch, reach, joints, 3).

    The state holds the newest `history_frames` poses. Until that many have arrived, the oldest one is repeated.
    """

    adapts, batched = False, True
    CUT_SHORT = 0.1  # the share of training clips that are padded like the start of a take

    def __init__(self, spec: Spec | None, history_frames: int) -> None:
        super().__init__(spec)
        self.history_frames = max(history_frames, self.spec.past_frames)

    def observe(self, state: State, past: Tensor) -> State:
        poses = torch.cat([state["poses"], past[:, -1:]], dim=1) if state else past
        return {"poses": poses[:, -self.history_frames :]}

    def interrupt(self, state: State) -> State:
        return {}

    def forecast(self, state: State, past: Tensor) -> Tensor:
        if state:
            past = torch.cat([state["poses"][:, : -past.shape[1]].expand(len(past), -1, -1, -1), past], dim=1)
        return self(last_frames(past, self.history_frames))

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


class LinearForecaster(FromHistory):
    """future = last pose + W past + b, over all joints and frames at once. Whitening only makes W quicker to fit."""

    def __init__(self, spec: Spec | None = None, history_frames: int = 10) -> None:
        super().__init__(spec, history_frames)
        coordinates = 3 * self.spec.joints
        self.whiten = Whiten(coordinates, self.history_frames)
        self.map = zero_linear(coordinates * self.history_frames, coordinates * self.spec.reach)

    def forward(self, history: Tensor) -> Tensor:
        moves = self.map(self.whiten(history.flatten(2).mT).flatten(1))
        return history[:, -1:] + UNIT_MM * moves.view(len(history), self.spec.reach, -1, 3)


# What one tries first against jitter: smooth each coordinate, and carry on its smoothed velocity.
#
# The default settings did best on the validation splits, with 0 to 20 mm of noise.


class Smoother(FromHistory):
    """Write `filtered`. The prediction is position + velocity * tau (1 - exp(-t / tau)), so that it comes to rest."""

    in_room = True

    def __init__(self, spec: Spec | None, fade_seconds: float) -> None:
        super().__init__(spec or Spec(max_latency=5, reach_frames=26), history_frames=20)
        self.fade_seconds = fade_seconds

    def filtered(self, history: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, frames, joints, 3) -> the newest position in mm and velocity in mm a second, (batch, joints, 3)."""
        raise NotImplementedError

    def forward(self, history: Tensor) -> Tensor:
        position, velocity = self.filtered(history)
        seconds = torch.arange(1, self.spec.reach + 1, device=history.device) / self.spec.fps
        travel = self.fade_seconds * -torch.expm1(-seconds / self.fade_seconds)
        return position[:, None] + velocity[:, None] * travel[:, None, None]


class OneEuro(Smoother):
    """Casiez, Roussel and Vogel, CHI 2012: a low-pass filter whose cutoff is min_cutoff + beta |velocity|, in Hz."""

    def __init__(
        self,
        spec: Spec | None = None,
        min_cutoff: float = 1.0,
        beta: float = 0.003,
        velocity_cutoff: float = 8.0,
        fade_seconds: float = 0.1,
    ) -> None:
        super().__init__(spec, fade_seconds)
        self.name, self.min_cutoff, self.beta, self.velocity_cutoff = "one-euro", min_cutoff, beta, velocity_cutoff

    def filtered(self, history: Tensor) -> tuple[Tensor, Tensor]:
        position, velocity = history[:, 0], torch.zeros_like(history[:, 0])
        per_hz = 2 * math.pi / self.spec.fps  # a cutoff f takes the share f per_hz / (1 + f per_hz) of each new value
        for pose in history[:, 1:].unbind(1):
            velocity = velocity.lerp((pose - position) * self.spec.fps, 1 - 1 / (1 + self.velocity_cutoff * per_hz))
            cutoff = self.min_cutoff + self.beta * velocity.norm(dim=-1, keepdim=True)
            position = position.lerp(pose, 1 - 1 / (1 + cutoff * per_hz))
        return position, velocity


class Kalman(Smoother):
    """A steady velocity, disturbed by accelerations of `acceleration` mm/s², and measured with `noise_mm` of jitter."""

    def __init__(
        self, spec: Spec | None = None, acceleration: float = 4000.0, noise_mm: float = 10.0, fade_seconds: float = 0.1
    ) -> None:
        super().__init__(spec, fade_seconds)
        self.name, self.acceleration, self.noise_mm = "kalman", acceleration, noise_mm

    def filtered(self, history: Tensor) -> tuple[Tensor, Tensor]:
        dt, push, noise = 1 / self.spec.fps, self.acceleration**2, self.noise_mm**2
        position, velocity = history[:, 0], torch.zeros_like(history[:, 0])
        xx, xv, vv = noise, 0.0, 1e6  # the covariance of position and velocity, which all coordinates share
        for pose in history[:, 1:].unbind(1):
            position = position + dt * velocity
            xx, xv = xx + 2 * dt * xv + dt**2 * vv + push * dt**4 / 4, xv + dt * vv + push * dt**3 / 2
            surprise, doubt = pose - position, xx + noise
            position, velocity = position + xx / doubt * surprise, velocity + xv / doubt * surprise
            xx, xv, vv = xx * noise / doubt, xv * noise / doubt, vv + push * dt**2 - xv**2 / doubt
        return position, velocity


# Controls.


class Enlarged(Forecaster):
    """A backbone with an FC adapter after each block, trained like any other layer and then frozen.

    It is the control of a method that adds parameters and training: it has as many of both, and learns nothing live.
    """

    batched = True

    def __init__(self, backbone: Backbone, adapter_width: int = 310) -> None:
        super().__init__(backbone.spec)
        self.backbone, self.adapters = backbone, make_adapters(backbone, "fc", adapter_width)

    def forecast(self, state: State, past: Tensor) -> Tensor:
        return self.backbone(past, self.adapters)


class MirrorAverage(Forecaster):
    """(f(x) + M f(M x)) / 2, where M swaps left and right. Both go in one batch, and `base` never adapts."""

    batched = True
    mirror: Tensor  # (3 joints, 3 joints)

    def __init__(self, base: Forecaster) -> None:
        super().__init__(base.spec)
        self.base, self.name = base, f"{base.name}, mirror-averaged"
        identity = torch.eye(3 * base.spec.joints).unflatten(1, (-1, 3))
        mirror = mirrored(identity, base.spec.skeleton).flatten(1).to(base.tensor(0))
        self.register_buffer("mirror", mirror, persistent=False)

    def forecast(self, state: State, past: Tensor) -> Tensor:
        own, other = forecast_of(self.base, {}, torch.cat([past, self.reflected(past)])).chunk(2)
        return (own + self.reflected(other)) / 2

    def reflected(self, poses: Tensor) -> Tensor:
        """`mirrored`, as one product: (batch, frames, joints, 3) -> the same."""
        return (poses.flatten(2) @ self.mirror).view_as(poses)
