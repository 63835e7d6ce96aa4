"""What memory is measured beside: itself without meta-training or without regression, and mirror averaging."""

import copy

import torch
from torch import Tensor

from moml_lite.models import Forecaster, Memory, MirrorAverage, Room, State, interpolate
from moml_lite.models.memory.solve import rows_of


def untrained_kernel(memory: Memory, seed: int = 0) -> Memory:
    """The same base and capacity, with the length scales, lambda and gate that meta-training starts from."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return Memory(memory.base, memory.capacity, memory.key_size, memory.parts.sides > 1).eval()


def mirror_averaged(model: Forecaster) -> Forecaster:
    """A frozen model, mirror-averaged; or a copy of a memory or a room, around its mirror-averaged base."""
    if not isinstance(model, Memory | Room):
        return MirrorAverage(model).eval()
    model = copy.deepcopy(model)
    model.base = MirrorAverage(model.base)
    return model.eval()


class CopyNearest(Forecaster):
    """Add the mistake of the one most similar past window, by a trained memory's keys. It forgets nothing."""

    def __init__(self, memory: Memory) -> None:
        super().__init__(memory.spec)
        self.memory, self.name = memory, "nearest window"

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        raise ValueError("CopyNearest is a control for `evaluate` on whole takes without gaps; it does not run live.")

    def replay(self, take: Tensor, newest: Tensor, times: Tensor) -> Tensor:
        memory, sides = self.memory, self.memory.parts.sides
        forecasts = memory.forecasts(take)
        every, queries = torch.arange(len(forecasts)), newest - self.spec.past_frames + 1
        keys, residuals = memory.entries(take, forecasts, every)
        rows, ends = rows_of(queries, sides).flatten(), every.repeat_interleave(sides)
        similar, copies = memory.keys.kernel(keys.points[:, rows], keys.points), []
        for horizon, mistakes in enumerate((residuals * keys.sizes[:, None]).unbind(1), start=1):
            best = (similar * (ends + horizon <= ends[rows, None])).max(-1, keepdim=True)
            copies.append(mistakes.take_along_dim(best.indices, dim=1) * (best.values > 0))
        corrections = memory.parts.join(torch.stack(copies).unflatten(2, (-1, sides)).permute(2, 0, 1, 3, 4))
        return interpolate(take[newest], forecasts[queries] + corrections, times)
