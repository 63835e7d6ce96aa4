"""MoML along a stream: the same adapters and the same step, carried on from one sub-task to the next."""

from functools import partial

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import Backbone
from moml_lite.models.forecaster import State
from moml_lite.models.losses import LATER_WEIGHT, distance_named
from moml_lite.models.moml import MoML
from moml_lite.models.room.coordinates import added_up
from moml_lite.models.stream_forms.form import History, StreamForm
from moml_lite.models.tasks import PlainKernels, autograd
from moml_lite.models.torch_tools import shared_copy

GOLDEN = 0.6180339887  # its multiples spread evenly over (0, 1), so replay needs no random state
NEWEST_SHARE = 0.3  # of a replayed batch, which is drawn from the newest sub-task's windows
SIZE_MEMORY = 0.99  # of the gradient's running size
LEAK = 1e-3  # theta falls back this share of the way to its start at each step, which bounds it


class StreamMoML(StreamForm, MoML):
    """`support` is a ladder. Each rung keeps what the one before has:

    "window"   the last window, from the meta-learned theta each time: the paper
    "carried"  theta is carried on
    "recent"   all T windows that the last sub-task revealed
    "stream"   `batch` windows replayed from the last `capacity` frames and their mirror image, one step a frame

    normalised  divide each gradient by its running size, so that one rate suits every person and tracker
    averaging   predict with a running average of theta, which forgets this little at each step

    With "window", and `normalised` and `guarded` off, it is `MoML`, which explains the other arguments.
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
            parameter.requires_grad_(bool(parameter.any()))

    def absorb(self, state: State, history: History) -> State:
        if self.support == "window" or not state:
            start = {f"{part}.{name}": value for name, value in self.theta().items() for part in ("theta", "average")}
            state = {name: value for name, value in state.items() if name.startswith("trust.")} | start
            state["steps"] = torch.tensor(0)
        state = state | {"owed": torch.tensor(self.inner_steps)}
        return state if self.support == "stream" else self.stepped(state, history, self.inner_steps)

    def observe(self, state: State, past: Tensor) -> State:
        """Take this frame's share of the steps that the last sub-task left owing."""
        if state and state["owed"]:
            share = -(-self.inner_steps // self.spec.future_frames)
            state = self.stepped(state, History.of(state), min(share, int(state["owed"])))
        return super().observe(state, past)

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
        forecast = self.backbone(past, self.adapters_with(theta))
        mistakes = weights[..., None, None] * added_up(forecast - future, self.spec.skeleton)
        return distance_named(self.inner_loss)(mistakes, mistakes.new_zeros(())) * self.spec.reach / t

    def stepped(self, state: State, history: History, count: int) -> State:
        """The inner loop: `count` of Algorithm 1's steps, from where the stream has got to."""
        start, step = self.theta(), int(state["steps"])
        theta, average, sizes = (self.part(state, name) for name in ("theta", "average", "size"))
        for _ in range(count):
            gradients, step = self.gradients(theta, *self.supports(history, step)), step + 1
            if self.normalised:
                share = max(1 / step, 1 - SIZE_MEMORY)
                sizes = {k: share * g.square() + (1 - share) * sizes.get(k, 0) for k, g in gradients.items()}
                gradients = {name: gradient * (sizes[name] + 1e-12).rsqrt() for name, gradient in gradients.items()}
            theta = self.step(theta, gradients)
            if self.support == "window":
                average = theta
            else:
                theta = {name: value.lerp(start[name], LEAK) for name, value in theta.items()}
                average = {name: value.lerp(average[name], self.averaging) for name, value in theta.items()}
        parts = {"theta": theta, "average": average, "size": sizes}
        tensors = {f"{part}.{name}": value for part, values in parts.items() for name, value in values.items()}
        return state | tensors | {"steps": torch.tensor(step), "owed": state["owed"].cpu() - count}

    def gradients(self, theta: State, *support: Tensor) -> State:
        """One that is not finite moves nothing."""
        if self.second_order and torch.is_grad_enabled():
            with PlainKernels():
                gradients = torch.func.grad(self.replay_loss)(theta, *support)
        else:
            gradients = autograd(self.replay_loss)(theta, *support)
        return {name: gradient.nan_to_num(0, 0, 0) for name, gradient in gradients.items()}

    def part(self, state: State, part: str) -> State:
        return {name: state[f"{part}.{name}"] for name in self.adaptive if f"{part}.{name}" in state}

    def candidates(self, state: State, past: Tensor) -> tuple[Tensor, Tensor]:
        """Both go through the backbone as one batch, which costs little more than one of them."""
        adapters = [partial(on_second_half, adapter) for adapter in self.adapters_with(self.part(state, "average"))]
        frozen, adapted = self.backbone(torch.cat([past, past]), adapters).chunk(2)
        return frozen, adapted[None]

    def adapters_with(self, theta: State) -> nn.ModuleList:
        return shared_copy(self.adapters, {name.removeprefix("adapters."): value for name, value in theta.items()})


def on_second_half(adapter: nn.Module, hidden: Tensor) -> Tensor:
    first, second = hidden.chunk(2)
    return torch.cat([first, adapter(second)])
