"""What one tries first against jitter: smooth each coordinate, and carry on its smoothed velocity.

The default settings did best on the validation splits, with 0 to 20 mm of noise.
"""

import math

import torch
from torch import Tensor

from moml_lite.models.baselines.history import FromHistory
from moml_lite.models.spec import Spec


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
