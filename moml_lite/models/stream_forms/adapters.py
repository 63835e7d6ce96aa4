"""MoML along a stream: the same adapters and the same step, as online gradient descent with experience replay."""

import math
from dataclasses import dataclass, field, replace
from functools import partial

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import Backbone
from moml_lite.models.forecaster import State
from moml_lite.models.losses import LATER_WEIGHT, distance_named
from moml_lite.models.moml import MoML
from moml_lite.models.room.coordinates import added_up
from moml_lite.models.stream_forms.form import Candidates, History, Record, StreamForm

GOLDEN = 0.6180339887  # its multiples spread evenly over (0, 1), so replay needs no random state
NEWEST_SHARE = 0.3  # of a replayed batch, which is drawn from the newest sub-task's windows
SIZE_MEMORY = 0.99  # of the gradient's running size
LEAK = 1e-3  # theta falls back this share of the way to its start at each step, which bounds it


@dataclass(frozen=True)
class Descent(Record):
    """Where the inner loop has got to. Each dict has a tensor (1, ...) for each adaptive parameter."""

    theta: State
    average: State  # theta's running average, which predicts
    steps: Tensor  # (): those taken so far
    pending: Tensor  # (): those that the last sub-task asked for, and that are still to be taken
    size: State = field(default_factory=dict)  # the running mean of the squared gradient


class StreamMoML(StreamForm, MoML):
    """`support` is a ladder. Each rung keeps what the one before has:

    "window"   the last window, from the meta-learned theta each time: the paper
    "carried"  theta is carried on
    "recent"   all T windows that the last sub-task revealed
    "stream"   `batch` windows replayed from the last `capacity` frames and their mirror image, one step a frame

    normalised  divide each gradient by its running size, so that one rate suits every person and tracker
    averaging   predict with a running average of theta, which forgets this little at each step

    With "window", and `normalised` and `guarded` off, it is `MoML`, which explains the other arguments.

    >>> ml.evaluate(StreamMoML(ml.load("ltd").backbone), ml.generate(2)).errors.shape
    (4, 10)
    """

    SUPPORTS = ("window", "carried", "recent", "stream")

    def __init__(
        self,
        backbone: Backbone,
        adapter: str = "node",
        adapter_width: int = 32,
        support: str = "stream",
        inner_steps: int = 2,
        inner_lr: float = 0.006,
        inner_loss: str = "mpjpe",
        normalised: bool = True,
        averaging: float = 0.85,
        batch: int = 16,
        capacity: int = 1500,
        guarded: bool = True,
        second_order: bool = False,
        take_frames: int = 300,
    ) -> None:
        super().__init__(backbone, adapter, adapter_width, "adapters", inner_steps, inner_lr, inner_loss, second_order)
        least = self.spec.past_frames + 2 * self.spec.future_frames
        if not (0 <= averaging < 1 and batch >= 1 and capacity >= least):
            raise ValueError(f"averaging is from 0 to below 1, batch is 1 or more, and capacity {least} or more.")
        self.support, self.normalised, self.averaging, self.batch = support, normalised, averaging, batch
        self.capacity, self.guarded, self.take_frames = capacity, guarded, take_frames
        for parameter in self.theta().values():  # the last layer stays at zero, so each stream begins as the backbone
            parameter.requires_grad_(parameter.is_meta or bool(parameter.any()))

    def absorb(self, state: State, history: History) -> State:
        """A sub-task asks for `inner_steps` more steps. Those of "stream" are left to the frames that follow."""
        descent, pending = Descent.find(state), torch.tensor(self.inner_steps)
        if descent is None or self.support == "window":
            start = {name: value[None] for name, value in self.theta().items()}
            descent = Descent(start, start, torch.tensor(0), pending)
        descent = replace(descent, pending=pending)
        return (descent if self.support == "stream" else self.descend(descent, history, self.inner_steps)).as_state()

    def observe(self, state: State, past: Tensor) -> State:
        """Run some of the pending gradient steps, to spread their cost over the frames."""
        if (descent := Descent.find(state)) and descent.pending:
            count = min(math.ceil(self.inner_steps / self.spec.future_frames), int(descent.pending))
            state = state | self.descend(descent, History.of(state), count).as_state()
        return super().observe(state, past)

    def descend(self, descent: Descent, history: History, count: int) -> Descent:
        """The inner loop: `count` of Algorithm 1's steps, from where the stream has got to."""
        start, step = self.theta(), int(descent.steps)
        theta, average, size = (
            {name: part[name] for name in start if name in part}
            for part in (descent.theta, descent.average, descent.size)
        )  # in the order of `log_rates`, which a saved state does not keep
        for _ in range(count):
            gradients = self.gradients(self.replay_loss, theta, *self.supports(history, step))
            gradients, step = {name: each.nan_to_num(0, 0, 0) for name, each in gradients.items()}, step + 1
            if self.normalised:  # as RMSprop does
                share = max(1 / step, 1 - SIZE_MEMORY)
                size = {name: share * g.square() + (1 - share) * size.get(name, 0) for name, g in gradients.items()}
                gradients = {name: gradient * (size[name] + 1e-12).rsqrt() for name, gradient in gradients.items()}
            theta = self.step(theta, gradients)
            if self.support == "window":
                average = theta
            else:
                theta = {name: value.lerp(start[name], LEAK) for name, value in theta.items()}
                average = {name: value.lerp(average[name], self.averaging) for name, value in theta.items()}
        return Descent(theta, average, torch.tensor(step), descent.pending.cpu() - count, size)

    def supports(self, history: History, step: int) -> tuple[Tensor, Tensor, Tensor]:
        """The windows that one step learns from, as `History.cut` gives them."""
        spec, t = self.spec, self.spec.future_frames
        if self.support != "stream":
            return history.cut(history.ends(spec.past_frames, t)[-t if self.support == "recent" else -1 :], spec)
        ends, slots = history.ends(spec.past_frames, (t + 1) // 2), torch.arange(self.batch)
        among = torch.where(slots < NEWEST_SHARE * self.batch, min(t, len(ends)), len(ends))
        draws = ((step * self.batch + slots).double() * GOLDEN).frac()
        return history.cut(ends[-1 - (draws * among).long()], spec, in_mirror=(slots + step) % 2 == 1)

    def replay_loss(self, theta: State, past: Tensor, future: Tensor, arrived: Tensor) -> Tensor:
        """Eq. 4 on a batch of windows, each as far as its future has `arrived`."""
        ahead, t = torch.arange(1, self.spec.reach + 1, device=past.device), self.spec.future_frames
        weights = (ahead <= arrived[:, None]) * torch.where(ahead <= t, 1.0, LATER_WEIGHT)
        forecast = self.adapted(theta, past)
        residuals = weights[..., None, None] * added_up(forecast - future, self.spec.skeleton)
        return distance_named(self.inner_loss)(residuals, residuals.new_zeros(())) * self.spec.reach / t

    def candidates(self, state: State, past: Tensor) -> Candidates:
        """Both go through the backbone as one batch, which costs little more than one of them."""
        adapters = [partial(on_second_half, adapter) for adapter in self.adapters_with(Descent.of(state).average)]
        frozen, adapted = self.backbone(torch.cat([past, past]), adapters).chunk(2)
        return Candidates(past, frozen, adapted[None])


def on_second_half(adapter: nn.Module, hidden: Tensor) -> Tensor:
    first, second = hidden.chunk(2)
    return torch.cat([first, adapter(second)])
