"""Memory, this project's own method: Fast-MoML's closed form, on the mistakes of the whole stream so far.

forecast + gate * k(query, keys) (K + lambda I)^-1 R,  where R holds the mistakes of the wrapped forecaster.

`Memory.solve` is the method. A live stream files the same keys and mistakes in a `Ledger`, which gives the same answer.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import zero_linear
from moml_lite.models.forecaster import Forecaster, State, Wrapper, frame_times, interpolate, trajectory_of, windows
from moml_lite.models.losses import MAX_MISTAKE_MM, Distance
from moml_lite.models.memory.keys import KeyMaker, Keys, Parts
from moml_lite.models.memory.ledger import Ledger
from moml_lite.models.memory.solve import factorise, periods, recall, rows_of
from moml_lite.models.shortcuts.replay import predict_along
from moml_lite.models.torch_tools import in_eval_mode, to_device

MAX_CAPACITY = 4096  # time and space grow with its square; this many windows take 0.8 GB
QUERY_EVERY = 5  # in training; neighbouring windows teach much the same


class Memory(Wrapper):
    """Wraps any forecaster, whose weights it leaves as they are. A window ends at every frame.

    capacity     the most windows held. When it is reached, every second one is forgotten.
    both_sides   let the left and right limbs learn from each other
    take_frames  the longest stretch of a take that one meta-training step solves
    smooth_keys  make the keys from poses that are averaged over three frames, which jitter disturbs less
    """

    trains_along_streams = True

    def __init__(
        self,
        base: Forecaster,
        capacity: int = 384,
        key_size: int = 48,
        both_sides: bool = True,
        take_frames: int = 300,
        smooth_keys: bool = False,
    ) -> None:
        super().__init__(base)
        if any(isinstance(inner, Memory) for inner in base.modules()):
            raise ValueError(f"{base.name} has a memory already. Wrap its `.base`, or change its `.capacity`.")
        if base.in_room:
            raise ValueError(f"Memory goes inside {base.name}, not round it. Write Room(Memory(model.base)).")
        self.name, self.capacity = f"{base.name} with memory", capacity
        self.key_size, self.take_frames = key_size, take_frames
        self.parts = Parts(self.spec, both_sides)
        self.keys = KeyMaker(self.spec, self.parts, key_size, smooth=smooth_keys)
        self.gate = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), zero_linear(16, 1))
        self.log_trust = nn.Parameter(torch.zeros(len(self.parts.names), self.spec.reach, 1, 1))
        self.to(base.tensor(0))

    @property
    def capacity(self) -> int:
        return self._capacity

    @capacity.setter
    def capacity(self, windows: int) -> None:
        if not isinstance(windows, int) or not self.spec.reach + 2 <= windows <= MAX_CAPACITY:
            raise ValueError(f"capacity is a whole number of windows, from {self.spec.reach + 2} to {MAX_CAPACITY}.")
        self._capacity = windows

    def forecasts(self, take: Tensor) -> Tensor:
        """The base's forecast from every window of a take: (frames, joints, 3) -> (windows, reach, joints, 3)."""
        newest = torch.arange(self.spec.past_frames - 1, len(take), device=take.device)
        with torch.no_grad():
            return predict_along(in_eval_mode(self.base), take, newest, frame_times(take[newest], self.spec.reach))

    def mistakes(self, truth: Tensor, forecasts: Tensor) -> Tensor:
        """(..., joints, 3) each -> (..., parts, sides, size), in mm."""
        return self.parts.split((truth - forecasts).clamp(-MAX_MISTAKE_MM, MAX_MISTAKE_MM))

    def entries(self, take: Tensor, forecasts: Tensor, held: Tensor) -> tuple[Keys, Tensor]:
        """The keys of the windows `held`, and their mistakes R (parts, horizons, rows, size) in units of `sizes`."""
        newest = held + self.spec.past_frames - 1
        keys = self.keys(windows(take, newest, self.keys.history), forecasts[held], self.parts)
        ahead = newest[:, None] + torch.arange(1, self.spec.reach + 1, device=take.device)
        mistakes = self.mistakes(take[ahead.clamp(max=len(take) - 1)], forecasts[held])  # none past the end is revealed
        return keys, mistakes.permute(2, 1, 0, 3, 4).flatten(2, 3) / keys.sizes[:, None]

    def solve(self, take: Tensor, forecasts: Tensor, queries: Tensor) -> Tensor:
        """The corrected forecasts of the windows `queries`, each from the frames up to its own newest only."""
        sides, horizons = self.parts.sides, torch.arange(1, self.spec.reach + 1, device=take.device)
        queries = queries.cpu()  # which windows are held when does not depend on the poses
        corrected = forecasts[to_device(queries, take.device)]
        for first, held in periods(int(queries.max()) + 1, self.capacity, self.spec.reach):
            inside = torch.nonzero((queries >= first) & (queries <= held[-1]))[:, 0]
            if len(inside):
                rows = rows_of(torch.searchsorted(held, queries[inside]), sides).flatten()
                held, inside, rows = (to_device(indices, take.device) for indices in (held, inside, rows))
                keys, residuals = self.entries(take, forecasts, held)
                lower, whitened = factorise(self.keys.kernel(keys.points, keys.points), keys.noise, residuals)
                ends = held.repeat_interleave(sides)
                revealed = ends + horizons[:, None, None] <= ends[rows, None]
                corrected[inside] += self.corrections(*recall(lower[:, rows], whitened, revealed), keys.sizes[:, rows])
        return corrected

    def corrections(self, regression: Tensor, explained: Tensor, sizes: Tensor) -> Tensor:
        """From what `recall` returns to mm: (windows, reach, joints, 3). A learned gate says how far to trust it."""
        evidence = torch.stack([4 * explained - 2, torch.log(regression.norm(dim=-1) + 0.05) + 1], dim=-1)
        gated = regression * 2 * torch.sigmoid(self.gate(evidence) + self.log_trust) * sizes[:, None]
        return self.parts.join(gated.unflatten(2, (-1, self.parts.sides)).permute(2, 1, 0, 3, 4))

    def replay(self, take: Tensor, newest: Tensor, times: Tensor) -> Tensor:
        corrected = self.solve(take, self.forecasts(take), newest - self.spec.past_frames + 1)
        return interpolate(take[to_device(newest.cpu(), take.device)], corrected, times)

    @property
    def clip_frames(self) -> int:
        return max(self.take_frames, self.shortest_clip)

    @property
    def shortest_clip(self) -> int:
        return 2 * (self.spec.past_frames + self.spec.reach) + self.keys.history

    def loss(self, clips: Tensor, distance: Distance) -> Tensor:
        """Stream each clip from an empty memory, and score the corrected forecasts along it."""
        n, reach, losses = self.spec.past_frames, self.spec.reach, []
        queries = torch.arange(1, clips.shape[1] - n - reach + 1, QUERY_EVERY)
        last_targets = to_device(queries + n + reach - 1, clips.device)
        for take in clips:
            corrected = self.solve(take, self.forecasts(take[:-reach]), queries)
            losses.append(distance(corrected, windows(take, last_targets, reach)))
        return torch.stack(losses).mean()

    # Live: one frame at a time.

    def initial_state(self) -> State:
        like, (_, parts, sides, size), reach = self.log_trust, self.parts.select.shape, self.spec.reach
        blank = Ledger.blank(like, parts, self.capacity * sides, self.key_size, reach, size)
        return {
            **self.base.initial_state(),
            **Ledger.ready(blank, sides),
            "memory.history": like.new_zeros(self.keys.history, self.spec.joints, 3),
            "memory.forecasts": like.new_zeros(reach, reach, self.spec.joints, 3),  # the base's, newest first
            "memory.prediction": like.new_zeros(1, reach, self.spec.joints, 3),
        }

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        own, inner = divide(state)
        return own | self.base.learn(inner, past, future)

    def observe(self, state: State, past: Tensor) -> State:
        if len(past) != 1:
            raise ValueError("A memory belongs to one stream: observe takes a batch of one.")
        own, inner = divide(state)
        inner = self.base.observe(inner, past)
        forecast = trajectory_of(self.base, inner, past)(frame_times(past, self.spec.reach))
        return self.remember([own], past, forecast)[0] | inner

    @torch.inference_mode()  # most of a frame's time goes on the bookkeeping of small operations, which this spares
    def remember(self, memories: Sequence[State], past: Tensor, forecasts: Tensor) -> list[State]:
        """Each stream's memory learns from the newest pose of its `past`, then files and corrects its forecast."""
        sides, ledgers, histories = self.parts.sides, [], []
        for own, poses in zip(memories, past, strict=True):
            ledgers.append(ledger := Ledger(own, sides))
            if ledger.waiting:
                due = own["memory.forecasts"].diagonal().movedim(-1, 0)[: ledger.waiting]  # made 1, 2, ... frames ago
                ledger.reveal(self.mistakes(poses[-1], due).transpose(0, 1))
                histories.append(torch.cat([own["memory.history"][1:], poses[-1:]]))
            else:
                histories.append(poses[torch.arange(-self.keys.history, 0).clamp(min=-len(poses))])
        keys = self.keys(torch.stack(histories), forecasts, self.parts)
        each = zip(ledgers, *(part.split(sides, dim=1) for part in keys), strict=True)
        recalled = [ledger.append(Keys(*own_keys), self.keys.kernel) for ledger, *own_keys in each]
        regression, explained = (torch.cat(part, dim=2) for part in zip(*recalled, strict=True))
        predictions = forecasts + self.corrections(regression, explained, keys.sizes)
        return [
            own
            | {
                "memory.prediction": predictions[row, None],
                "memory.history": histories[row],
                "memory.forecasts": torch.cat([forecasts[row, None], own["memory.forecasts"][:-1]]),
            }
            for row, own in enumerate(memories)
        ]

    def interrupt(self, state: State) -> State:
        own, inner = divide(state)
        own = Ledger.ready(own, self.parts.sides)
        Ledger(own, self.parts.sides).interrupt()
        return own | self.base.interrupt(inner)

    def has_observed(self, state: State, past: Tensor) -> bool:
        """Whether `past` (1, N, joints, 3) is the window that this state was last shown."""
        filed = "memory.counts" in state and state["memory.counts"][1]
        return bool(filed and torch.equal(past[:, -1], state["memory.history"][-1:]))

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        """The corrected forecast of the window last observed. Any other, as in a gap, gets the base's alone."""
        if self.has_observed(state, past):
            return interpolate(past[:, -1], state["memory.prediction"], times)
        return trajectory_of(self.base, divide(state)[1], past)(times)


def divide(state: State) -> tuple[State, State]:
    """Memory's own part of a state, and the wrapped forecaster's."""
    own = {name: tensor for name, tensor in state.items() if name.startswith("memory.")}
    return own, {name: tensor for name, tensor in state.items() if name not in own}
