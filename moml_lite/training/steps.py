"""One step of the optimiser; and the same step recorded as a CUDA graph, which a GPU replays with no Python."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from moml_lite.models import Backbone, FastMoML, Forecaster, Memory, NeRMo, Room
from moml_lite.models.losses import distance_named
from moml_lite.models.stream_forms.form import StreamForm
from moml_lite.training.recipe import Recipe

# SECTION: Which processor to train on.


def choose_device(name: str = "auto") -> torch.device:
    """CUDA, else Apple's MPS, else the CPU; or the one named, if this machine has it."""
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda", *present] if present else []
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if name != "auto" and str(name) not in present:
        raise ValueError(f"This machine has no device {name!r}. Choose from: auto, {', '.join(present)}.")
    return torch.device(present[0] if name == "auto" else name)


# SECTION: Mixed precision and `torch.compile`, for the blocks of a backbone alone.
#
# The rest stays in float32: bfloat16 would round a pose to 4 mm, which is as much as a slow joint moves in a frame.


def blocks_of(model: Forecaster) -> list[nn.Module]:
    """Those that have weights."""
    blocks = [block for part in model.modules() if isinstance(part, Backbone) for block in part.blocks]
    return [block for block in blocks if [*block.parameters()]]


@contextmanager
def faster_blocks(model: Forecaster, mixed_precision: bool, compiled: bool) -> Iterator[None]:
    """Inside this block they are faster. A twin of the model, as in MoML's inner loop, runs its blocks plainly."""
    with ExitStack() as undo:
        for block in blocks_of(model) if mixed_precision or compiled else ():
            undo.callback(setattr, block, "_compiled_call_impl", block._compiled_call_impl)
            call = torch.compile(block._call_impl, dynamic=False) if compiled else block._call_impl
            block._compiled_call_impl = partial(in_bfloat16, call) if mixed_precision else call
        yield


def in_bfloat16(block: Callable[[Tensor], Tensor], hidden: Tensor) -> Tensor:
    with torch.autocast(hidden.device.type, torch.bfloat16, cache_enabled=False):  # a CUDA graph allows no cache
        return block(hidden).to(hidden.dtype)


Step = Callable[[Tensor, float], Tensor]
"""Clips and the learning rate -> the loss and the gradient's norm (2,), which stay on the device."""

WARM_UP = 3  # plain steps before the recording. They make the optimiser's state, and whatever else is made once.
NOT_RECORDED = (Memory, StreamForm, Room, FastMoML, NeRMo)
"""The first three prepare each step on the CPU. Recording fails for NeRMo, whose batched solve Fast-MoML shares."""


@dataclass
class PlainStep:
    model: Forecaster
    optimiser: torch.optim.Optimizer
    recipe: Recipe

    def __call__(self, clips: Tensor, rate: float | Tensor) -> Tensor:
        for group in self.optimiser.param_groups:
            group["lr"] = rate * group["factor"]
        parameters = [parameter for group in self.optimiser.param_groups for parameter in group["params"]]
        loss = self.model.loss(clips, distance_named(self.recipe.loss))
        self.optimiser.zero_grad()
        loss.backward(inputs=parameters)
        norm = torch.nn.utils.clip_grad_norm_(parameters, self.recipe.clip_norm or math.inf)
        self.optimiser.step()
        return torch.stack([loss.detach().reshape(()), norm])


def can_record(model: Forecaster) -> bool:
    return model.tensor(0).is_cuda and not any(isinstance(part, NOT_RECORDED) for part in model.modules())


class RecordedStep:
    """A step of these small networks is thousands of tiny kernels, and launching them costs more than running them.

    Only what the GPU does is recorded. So every batch must have one shape, and the loss must neither read a tensor's
    value nor draw random numbers on the CPU.
    """

    def __init__(self, plain: PlainStep) -> None:
        self.plain, self.taken, self.rate = plain, 0, plain.model.tensor(0.0)
        self.graph, self.stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(self.rate.device)

    def __call__(self, clips: Tensor, rate: float) -> Tensor:
        self.rate.fill_(rate)
        self.taken += 1
        if self.taken <= WARM_UP:
            return self.plain(clips, self.rate)
        with torch.cuda.device(clips.device):
            if self.taken == WARM_UP + 1:
                self.record(clips)
            self.clips.copy_(clips)
            self.graph.replay()
        return self.result.clone()

    def record(self, clips: Tensor) -> None:
        self.clips = clips.clone()
        self.plain.optimiser.zero_grad()
        for group in self.plain.optimiser.param_groups:
            group["capturable"] = True
        with torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"):
            self.result = self.plain(self.clips, self.rate)
