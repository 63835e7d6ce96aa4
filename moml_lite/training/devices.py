"""Where the steps of training run, and three ways to make them faster on a GPU.

Mixed precision and `torch.compile` apply only to the blocks of a backbone. The rest stays in float32, because bfloat16
would round a pose to 4 mm, which is as far as a slow joint moves in a frame. A CUDA graph covers the whole step.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from moml_lite.models import Backbone, Forecaster
from moml_lite.models.losses import Distance
from moml_lite.training.loop import Loop

WARM_UP = 3  # plain steps before a recording. They make the optimiser's state, and whatever else is made once.


def choose_device(name: str = "auto") -> torch.device:
    """CUDA, else Apple's MPS, else the CPU; or the one named, if this machine has it."""
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda", *present] if present else []
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if name != "auto" and str(name) not in present:
        raise ValueError(f"This machine has no device {name!r}. Choose from: auto, {', '.join(present)}.")
    return torch.device(present[0] if name == "auto" else name)


def blocks_of(model: Forecaster) -> list[nn.Module]:
    """The blocks of the model's backbones that have weights."""
    blocks = [block for part in model.modules() if isinstance(part, Backbone) for block in part.blocks]
    return [block for block in blocks if [*block.parameters()]]


@contextmanager
def faster_blocks(model: Forecaster, mixed_precision: bool, compiled: bool) -> Iterator[None]:
    """Make the blocks faster for a while. A weight-sharing copy of the model still runs its blocks plainly."""
    with ExitStack() as undo:
        for block in blocks_of(model) if mixed_precision or compiled else ():
            undo.callback(setattr, block, "_compiled_call_impl", block._compiled_call_impl)
            call = torch.compile(block._call_impl, dynamic=False) if compiled else block._call_impl
            block._compiled_call_impl = partial(in_bfloat16, call) if mixed_precision else call
        yield


def in_bfloat16(block: Callable[[Tensor], Tensor], hidden: Tensor) -> Tensor:
    with torch.autocast(hidden.device.type, torch.bfloat16, cache_enabled=False):  # a CUDA graph allows no cache
        return block(hidden).to(hidden.dtype)


def can_record(model: Forecaster) -> bool:
    """A loss along a stream is steered by Python, and one in the room draws its camera's faults on the CPU."""
    return not (model.trains_along_streams or model.in_room)


class FindsSolves(TorchFunctionMode):
    """Notices whether the code inside it solves a linear system. Recording a batched solve fails."""

    found = False

    def __torch_function__(self, function: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.found |= "solve" in getattr(function, "__name__", "")
        return function(*args, **(kwargs or {}))


class RecordedStep:
    """A step that is recorded once as a CUDA graph, which the GPU then replays with no Python.

    A step of these small networks is thousands of tiny kernels, and launching them costs more than running them.
    Only what the GPU does is recorded. So every batch must have one shape and one distance, and the loss must neither
    read a tensor's value nor draw random numbers on the CPU.
    """

    def __init__(self, plain: Callable[..., Tensor], optimiser: torch.optim.Optimizer, rate: Tensor) -> None:
        self.plain, self.optimiser, self.rate = plain, optimiser, rate
        self.taken, self.solves = 0, FindsSolves()

    def __call__(self, clips: Tensor, distance: Distance, rate: float | Tensor) -> Tensor:
        self.rate.fill_(rate)
        self.taken += 1
        if self.taken == 1:
            with self.solves:
                return self.plain(clips, distance, self.rate)
        if self.taken <= WARM_UP or self.solves.found:
            return self.plain(clips, distance, self.rate)
        with torch.cuda.device(clips.device):
            if self.taken == WARM_UP + 1:
                self.record(clips, distance)
            self.clips.copy_(clips)
            self.graph.replay()
        return self.result.clone()

    def record(self, clips: Tensor, distance: Distance) -> None:
        self.clips, self.graph = clips.clone(), torch.cuda.CUDAGraph()
        self.optimiser.zero_grad()
        for group in self.optimiser.param_groups:
            group["capturable"] = True
        with torch.cuda.graph(self.graph, stream=torch.cuda.Stream(clips.device), capture_error_mode="thread_local"):
            self.result = self.plain(self.clips, distance, self.rate)


@dataclass
class FasterLoop(Loop):
    """The same loop, with those of the three ways that are switched on."""

    mixed_precision: bool = False
    compiled: bool = False
    cuda_graph: bool = False

    def __post_init__(self) -> None:
        self.recorded = RecordedStep(super().step, self.optimiser, self.model.tensor(0.0)) if self.cuda_graph else None

    def stretch(self, steps: range) -> float:
        with faster_blocks(self.model, self.mixed_precision, self.compiled):
            return super().stretch(steps)

    def step(self, clips: Tensor, distance: Distance, rate: float | Tensor) -> Tensor:
        return (self.recorded or super().step)(clips, distance, rate)
