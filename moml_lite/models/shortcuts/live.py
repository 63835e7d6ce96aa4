"""The form in which a model serves one live stream."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial

import torch
from torch import Tensor

from moml_lite.models.alien import ALIEN
from moml_lite.models.backbone import Frozen
from moml_lite.models.backbones.ltd import LTD
from moml_lite.models.backbones.mixer import MotionMixer
from moml_lite.models.backbones.spgsn import SPGSN
from moml_lite.models.baselines.simple import MirrorAverage
from moml_lite.models.config import Configurable
from moml_lite.models.fast_moml import FastMoML
from moml_lite.models.forecaster import Forecaster, State, Trajectory, Wrapper, interpolate
from moml_lite.models.memory.method import Memory
from moml_lite.models.moml import MoML
from moml_lite.models.room.method import Room
from moml_lite.models.room.network import RoomNet
from moml_lite.models.shortcuts.by_hand import FoldedFC, has_fc_adapters
from moml_lite.models.shortcuts.folded import Folding, can_fold
from moml_lite.models.shortcuts.lean import lean
from moml_lite.models.shortcuts.together import forecast_all, observe_all
from moml_lite.models.torch_tools import in_eval_mode

NEVER_DIFFERENTIATE = (Frozen, FastMoML, ALIEN, Memory, MirrorAverage, Room, LTD, MotionMixer, SPGSN, RoomNet)


def without_gradients(model: Forecaster) -> Callable[[], AbstractContextManager]:
    """The mode that a stream runs in. Inference mode spares each operation some bookkeeping, but allows no autograd."""
    kinds = (type(part) for part in model.modules() if isinstance(part, Configurable))
    return torch.inference_mode if all(kind in NEVER_DIFFERENTIATE for kind in kinds) else torch.no_grad


def live_form(model: Forecaster) -> Forecaster:
    """A forecaster in evaluation mode that predicts what `model` does, for one stream under `torch.no_grad()`."""
    model = in_eval_mode(model)
    if type(model) is MoML and model.adapt == "adapters":
        return LiveFCMoML(model) if can_fold(model.backbone) and has_fc_adapters(model) else LiveMoML(model)
    if type(model) is Room and type(model.base) in (Memory, Frozen):
        return LiveRoom(lean(model))
    return LiveFastMoML(model) if type(model) is FastMoML else model


class LiveMoML(Forecaster):
    """Only the adapters learn, so the backbone can be folded."""

    def __init__(self, plain: MoML) -> None:
        super().__init__(plain.spec)
        self.folded = Folding(plain)

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        return self.folded().learn(state, past, future)

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        return self.folded().predict(state, past, times)


class LiveFCMoML(LiveMoML):
    """With the paper's FC adapters and its eq. 4, the inner loop needs no autograd."""

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        model = self.folded()
        if model.inner_loss != "squared":
            return model.learn(state, past, future)

        @torch.inference_mode()
        def gradients(theta: State, *_: Tensor) -> State:
            return FoldedFC(model, theta, past).gradients(future[0])

        return {name: value[None] for name, value in model.inner_loop(past[0], future[0], lambda _: gradients).items()}

    @torch.inference_mode()
    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        model = self.folded()
        theta = {name: value[0] for name, value in state.items()} or model.theta()
        return interpolate(past[:, -1], FoldedFC(model, theta, past).frames, times)


class LiveFastMoML(Forecaster):
    """The newest window is this sub-task's query and the next one's support. Keeping its H saves every second pass."""

    def __init__(self, plain: FastMoML) -> None:
        super().__init__(plain.spec)
        self.plain, self.folded = plain, Folding(plain)

    def rows(self, state: State, past: Tensor) -> Tensor:
        kept = "window" in state and torch.equal(state["window"], past)
        return state["rows"] if kept else self.folded().rows(past)

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        head = self.plain.solve(self.rows(state, past), past, future)
        window = torch.cat([past, future], dim=1)[:, -past.shape[1] :]
        return {"head": head, "window": window, "rows": self.folded().rows(window)}

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        head = state["head"] if state else self.plain.prior()
        return interpolate(past[:, -1], self.plain.backbone.decode(self.rows(state, past) @ head, past), times)


class LiveRoom(Wrapper):
    """A crowd of one. That form hands whole frames from model to model, and interpolates only at the end."""

    def observe(self, state: State, past: Tensor) -> State:
        return observe_all(self.base, [state], past)[0]

    def trajectory(self, state: State, past: Tensor) -> Trajectory:
        return partial(interpolate, past[:, -1], forecast_all(self.base, [state], past))
