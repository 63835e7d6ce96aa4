"""Training steps: MoML's, beside libraries that loop over its tasks, and the faster steps on an NVIDIA GPU."""

import copy
import time
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

import moml_lite as ml
from moml_lite.models import MoML, windows
from moml_lite.models.losses import squared
from scripts.speed.timing import Row, beside_peers, compared

TASKS = 32
Task = tuple[Tensor, ...]


class Theta(nn.Module):
    """The FC adapters' W1 and W2 as a module of their own, so that a peer copies and patches nothing else."""

    def __init__(self, model: MoML) -> None:
        super().__init__()
        for name in model.adaptive:
            self.register_parameter(name.replace(".", "_"), model.get_parameter(name))

    def forward(self, block: int, normed: Tensor) -> Tensor:
        w1, w2 = (getattr(self, f"adapters_{block}_{name}") for name in ("w1", "w2"))
        return nn.functional.gelu(normed @ w1) @ w2


def loss_with(model: MoML, theta: Callable[[int, Tensor], Tensor], past: Tensor, future: Tensor) -> Tensor:
    def adapter(block: int, hidden: Tensor) -> Tensor:
        return theta(block, model.adapters[block].get_submodule("norm")(hidden)) + hidden

    return squared(model.backbone(past, [partial(adapter, block) for block in range(len(model.adapters))]), future)


def with_plain_loop(model: MoML, theta: Theta, tasks: Iterable[Task]) -> None:
    for task in tasks:
        start = dict(theta.named_parameters())
        gradients = torch.autograd.grad(loss_with(model, theta, *task[:2]), [*start.values()], create_graph=True)
        adapted = {name: start[name] - model.inner_lr * grad for name, grad in zip(start, gradients, strict=True)}
        learner = partial(torch.func.functional_call, theta, adapted)
        (loss_with(model, lambda *given, call=learner: call(given), *task[2:]) / TASKS).backward()


def with_higher(model: MoML, theta: Theta, tasks: Iterable[Task]) -> None:
    higher, inner = import_module("higher"), torch.optim.SGD(theta.parameters(), model.inner_lr)
    for task in tasks:
        with higher.innerloop_ctx(theta, inner, copy_initial_weights=False) as (learner, optimiser):
            optimiser.step(loss_with(model, learner, *task[:2]))
            (loss_with(model, learner, *task[2:]) / TASKS).backward()


def with_torchopt(model: MoML, theta: Theta, tasks: Iterable[Task]) -> None:
    torchopt = import_module("torchopt")
    inner = torchopt.MetaSGD(theta, lr=model.inner_lr)
    start, inner_start = (torchopt.extract_state_dict(each, by="reference") for each in (theta, inner))
    for task in tasks:
        inner.step(loss_with(model, theta, *task[:2]))
        (loss_with(model, theta, *task[2:]) / TASKS).backward()
        torchopt.recover_state_dict(theta, start)
        torchopt.recover_state_dict(inner, inner_start)


PEERS = {"higher": with_higher, "torchopt": with_torchopt}


def measure_meta_step(rounds: int) -> list[Row]:
    """Both sides use one inner rate, and batch norm's running statistics: a loop has no batch to take others from."""
    shipped = cast(MoML, ml.load("ltd-fc"))
    shipped.log_rates.requires_grad_(False).zero_()
    take = shipped.tensor(ml.retarget(ml.sample("01_01")).positions)
    clips = windows(take, shipped.clip_frames + 15 * torch.arange(TASKS), shipped.clip_frames)
    tasks = [shipped.task(clip[None]) for clip in clips]

    def gradient_by(step: Callable[[MoML, Theta, Iterable[Task]], object]) -> Callable[[], Tensor]:
        model = copy.deepcopy(shipped)
        theta, trained = Theta(model), [parameter for parameter in model.parameters() if parameter.requires_grad]

        def gradient() -> Tensor:
            model.zero_grad()
            step(model, theta, tasks)
            return torch.cat([cast(Tensor, parameter.grad).flatten() for parameter in trained])

        return gradient

    ours = gradient_by(lambda model, *_: model.loss(clips, squared).backward())
    peers = {name: gradient_by(step) for name, step in (PEERS | {"a plain loop": with_plain_loop}).items()}
    return beside_peers(f"Second-order step of `ltd-fc`, {TASKS} tasks", ours, peers, rounds)


PLAIN, GRAPH = "plain steps", "the CUDA graph alone"
WAYS: dict[str, dict[str, bool]] = {
    PLAIN: {},
    GRAPH: {"cuda_graph": True},
    "compile=True": {"cuda_graph": True, "compile": True},
    "mixed_precision=True": {"cuda_graph": True, "mixed_precision": True},
}
CASES = (("ltd", "lite", 64, 2), ("ltd-gc", "paper", 16, 2), ("ltd", "paper", 16, 4), ("ltd", "paper", 1024, 4))
"""A recipe, its preset, the clips in a batch, and how many of the ways are tried."""
STEPS = 20  # from one call of `ml.train`'s watcher to the next


def measure_gpu(rounds: int) -> list[Row]:
    """What a CUDA graph, `torch.compile` and mixed precision each save. Without such a GPU there are no rows."""
    rows = []
    for name, preset, clips, tried in CASES if torch.cuda.is_available() else ():
        options = {"preset": preset, "batch_size": clips, "device": "cuda"}
        times = {way: step_times(name, rounds, **options, **WAYS[way]) for way in [*WAYS][:tried]}
        step = f"A step of `{name}`, `{preset}` size, {clips:,} clips, as a CUDA graph"
        rows.append(compared(step, PLAIN, times[GRAPH], times[PLAIN], faster=True))
        rows += [compared(f"With `{way}`", GRAPH, times[way], times[GRAPH], faster=True) for way in [*WAYS][2:tried]]
    return rows


def step_times(name: str, rounds: int, **options: Any) -> np.ndarray:
    """The ms that a step of `ml.train` takes by the clock, in each round: (rounds,).

    Two more rounds are left out: the first compiles and records, and the last saves the run.
    """
    clock, data = {}, ml.Dataset.from_bodies([ml.generate(30)])

    def watch(step: int, *_: object) -> None:
        clock[step] = time.perf_counter()  # the losses have just been read back, so the GPU has finished

    ml.train(
        name, data, steps=STEPS * (rounds + 2), pretrain=0.0, validations=1, progress=False, watch=watch, **options
    )
    return 1000 * np.diff([clock[STEPS * done] for done in range(1, rounds + 2)]) / STEPS
