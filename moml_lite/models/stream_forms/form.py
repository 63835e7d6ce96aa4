"""What both stream forms share. Whenever a sub-task ends, they do three things in this order:

1. The `Guard` compares the `Candidates` that were forecast when the sub-task began with what then happened.
2. The sub-task joins the `History`.
3. The form learns from that history, in its own way (`absorb`).

A prediction is the frozen backbone's, plus as much of the learned correction as the guard allows.
"""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from moml_lite.models.backbone import Backbone
from moml_lite.models.config import Spec
from moml_lite.models.forecaster import Forecaster, State, frame_by_frame, frame_times, mirrored, split_state, windows
from moml_lite.models.losses import Distance
from moml_lite.models.torch_tools import solve, to_device


@dataclass(frozen=True)
class Record:
    """One part of a stream's state. A state is a flat dict, so that it can be saved: `History.poses` is stored as
    "history.poses", and a field that is itself a dict of tensors gets one more dot.
    """

    @classmethod
    def of(cls, state: State) -> Self:
        fields: dict[str, Any] = {}
        for name, tensor in split_state(state, cls.prefix())[0].items():
            field, _, key = name.removeprefix(cls.prefix()).partition(".")
            fields[field] = fields.get(field, {}) | {key: tensor} if key else tensor
        return cls(**fields)

    @classmethod
    def find(cls, state: State) -> Self | None:
        """None if the state has no such part yet."""
        return cls.of(state) if any(name.startswith(cls.prefix()) for name in state) else None

    @classmethod
    def removed(cls, state: State) -> State:
        return split_state(state, cls.prefix())[1]

    @classmethod
    def prefix(cls) -> str:
        return f"{cls.__name__.lower()}."

    def as_state(self) -> State:
        state: State = {}
        for field, value in vars(self).items():
            tensors = (
                {f"{field}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {field: value}
            )
            state |= {self.prefix() + name: tensor for name, tensor in tensors.items()}
        return state


@dataclass(frozen=True)
class History(Record):
    """The poses that a stream has revealed. A window is named by its newest frame, and none spans a break."""

    poses: Tensor  # (frames, joints, 3), oldest first
    before: Tensor  # (frames,), on the CPU: how many frames lead up to each without a break
    unbroken: Tensor  # (), on the CPU: whether the next frame will follow on from the last

    @classmethod
    def extended(cls, earlier: Self | None, past: Tensor, future: Tensor, capacity: int) -> Self:
        """The newest `capacity` frames, with one more sub-task: (N, joints, 3) and (T, joints, 3)."""
        poses, before = (earlier.poses, earlier.before.cpu()) if earlier else (past[:0], torch.arange(0))
        new, first = (future, before[-1] + 1) if earlier and earlier.unbroken else (torch.cat([past, future]), 0)
        poses, before = torch.cat([poses, new]), torch.cat([before, first + torch.arange(len(new))])
        return cls(poses[-capacity:], before[-capacity:], torch.tensor(True))

    def revealed(self, frames: Tensor) -> Tensor:
        """How many frames follow each of `frames` (S,) without a break."""
        last = torch.nonzero(torch.cat([self.before[1:] == 0, torch.tensor([True])]))[:, 0]
        return last[torch.searchsorted(last, frames)] - frames

    def ends(self, past_frames: int, least: int) -> Tensor:
        """The windows that have a whole past, and `least` frames of their future or more."""
        frames = torch.arange(past_frames - 1, len(self.before) - least)
        return frames[self.before[frames + least] >= past_frames - 1 + least]

    def cut(self, ends: Tensor, spec: Spec, in_mirror: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """The windows `ends` (S,): pasts (S, N, joints, 3), futures (S, reach, joints, 3), and how much has arrived.

        That is a count of frames, (S,); the rest of a future is filler. Those `in_mirror` (S,) are mirrored.
        """
        device, n = self.poses.device, spec.past_frames
        frames = (ends[:, None] + torch.arange(1 - n, spec.reach + 1)).clamp(max=len(self.poses) - 1)
        clips = self.poses.index_select(0, to_device(frames.flatten(), device)).unflatten(0, frames.shape)
        if in_mirror is not None and spec.skeleton.mirror is not None:
            chosen = to_device(in_mirror.nonzero()[:, 0], device)
            clips = clips.index_copy(0, chosen, mirrored(clips.index_select(0, chosen), spec.skeleton))
        return clips[:, :n], clips[:, n:], to_device(self.revealed(ends), device)


@dataclass(frozen=True)
class Candidates(Record):
    """The forecasts of one window, of which a prediction is blended."""

    past: Tensor  # (batch, N, joints, 3)
    frozen: Tensor  # (batch, reach, joints, 3): the backbone's own
    adapted: Tensor  # (K, batch, reach, joints, 3)

    def corrections(self) -> Tensor:
        """d = adapted - frozen. Always finite."""
        return (self.adapted - self.frozen).nan_to_num(LIMIT_MM).clamp(-LIMIT_MM, LIMIT_MM)


FORGETTING = 0.97  # each sub-task
FIRST_SHARE, FIRST_WEIGHT = 0.9, 700.0  # sum(a) before any evidence, and how much evidence that counts for, in mm
USUAL_MM, SMALL_MM = 60.0, 10.0  # a sub-task counts by 1 / (its error + SMALL_MM), so one fall does not rule the rest
SURPRISING, CALMING = 2.3, 0.85  # an error of this many times its running mean begins an alarm, which then fades
LIMIT_MM = 1e4


@dataclass(frozen=True)
class Guard(Record):
    """Follow what has been learned as far as it has helped, on frames that it had not yet learned from.

    prediction = frozen + sum_k a_k d_k. For each joint, the blending weights a are the least-squares fit of earlier
    corrections d to the frozen forecast's residuals r, with a >= 0 and sum(a) <= 1. When every forecast misses by far
    more than usual, the person or the activity has changed, and a shrinks for a while.
    """

    gram: Tensor  # (1, joints, K, K): the fading sum of d'd
    fit: Tensor  # (1, joints, K, 1): that of d'r
    usual: Tensor  # (): the running mean of the best forecast's error, in mm
    alarm: Tensor  # (): from 0 to 1, which switches all corrections off


def judged(guard: Guard | None, candidates: Candidates, truth: Tensor) -> Guard:
    """The guard, after these forecasts have met their `truth` (1, T, joints, 3)."""
    frames = truth.shape[1]
    moves, residuals = candidates.corrections()[:, :, :frames], (truth - candidates.frozen[:, :frames]).detach()
    weights = 1 / (residuals.norm(dim=-1, keepdim=True).mean(1, keepdim=True) + SMALL_MM)
    gram, fit = products(moves, moves, weights), products(moves, residuals[None], weights)
    error = torch.cat([residuals[None], residuals - moves.detach()]).norm(dim=-1).flatten(1).mean(1).min() + SMALL_MM
    if guard is None:
        return Guard(gram, fit, usual=error, alarm=0 * error)
    alarm = (error / guard.usual - SURPRISING).clamp(0, 1).maximum(CALMING * guard.alarm)
    return Guard(gram + FORGETTING * guard.gram, fit + FORGETTING * guard.fit, guard.usual.lerp(error, 0.1), alarm)


def blended(guard: Guard | None, candidates: Candidates, frames: int) -> Tensor:
    """The prediction: (batch, reach, joints, 3).

    The first `frames` of the corrections at hand count as evidence too, as if they had fitted nothing (Vovk 2001;
    Azoury and Warmuth 2001). So one far larger than any that has helped gets almost no weight, and can do no harm.
    """
    moves = candidates.corrections()
    gram = products(moves[:, :, :frames], moves[:, :, :frames], 1 / USUAL_MM) + (guard.gram if guard else 0)
    fit = FIRST_WEIGHT * FIRST_SHARE / len(moves) + (guard.fit if guard else torch.zeros_like(gram[..., :1]))
    regular = torch.diag_embed(FIRST_WEIGHT + 1e-3 * gram.diagonal(dim1=-2, dim2=-1))  # candidates may be all alike
    shares = solve(gram + regular, fit.expand(*gram.shape[:-1], 1))[..., 0].clamp(min=0)
    shares = shares / shares.sum(-1, keepdim=True).clamp(min=1) * (1 - guard.alarm if guard else 1)
    return candidates.frozen + torch.einsum("bjk,kbfjc->bfjc", shares, moves)


def products(first: Tensor, second: Tensor, weights: Tensor | float) -> Tensor:
    """(K, batch, F, joints, 3) and (L, ...) -> (batch, joints, K, L). A joint has its own evidence, and the body's."""
    own = torch.einsum("kbfjc,lbfjc->bjkl", first.detach() * weights, second.detach())
    return own + own.mean(1, keepdim=True)


class StreamForm(Forecaster):
    """A subclass writes `absorb` and `candidates`. The state is one stream's, and has a bounded size."""

    trains_along_streams = True
    SUPPORTS: tuple[str, ...]
    backbone: Backbone
    capacity: int  # the frames of history that are kept
    guarded: bool  # blend by the `Guard`; else predict with the first candidate
    take_frames: int

    @property
    def support(self) -> str:
        """What the stream may learn from."""
        return self._support

    @support.setter
    def support(self, name: str) -> None:
        if name not in self.SUPPORTS:
            raise ValueError(f"Unknown support {name!r}: choose from {', '.join(self.SUPPORTS)}.")
        self._support = name

    def absorb(self, state: State, history: History) -> State:
        """Learn from `history`, which has grown by one sub-task. Returns the form's own part of the new state."""
        raise NotImplementedError

    def candidates(self, state: State, past: Tensor) -> Candidates:
        """The frozen forecast of `past`, and one or more with what has been learned."""
        raise NotImplementedError

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        if len(past) != 1:
            raise ValueError(f"{self.name} learns along one stream: learn takes a batch of one.")
        if candidates := Candidates.find(state):
            state = Candidates.removed(state) | judged(Guard.find(state), candidates, future).as_state()
        history = History.extended(History.find(state), past[0], future[0], self.capacity)
        return state | self.absorb(state, history) | history.as_state()

    def observe(self, state: State, past: Tensor) -> State:
        """As a sub-task begins, keep its forecasts. They are judged when it ends, so on frames that they never saw."""
        history = History.find(state)
        if history and history.unbroken and not Candidates.find(state):
            return state | self.candidates(state, past).as_state()
        return state

    def interrupt(self, state: State) -> State:
        if history := History.find(state):
            state = state | History(history.poses, history.before.cpu(), torch.tensor(False)).as_state()
        return Candidates.removed(state)

    def forecast(self, state: State, past: Tensor) -> Tensor:
        if not state:
            return self.backbone(past)
        candidates = Candidates.find(state)
        if candidates is None or candidates.past is not past:  # or else this is the frame in which they were made
            candidates = self.candidates(state, past)
        return (
            blended(Guard.find(state), candidates, self.spec.future_frames) if self.guarded else candidates.adapted[0]
        )

    # Meta-training. A task is a stretch of a stream, and the inner loop is the one that runs live.

    def train(self, mode: bool = True) -> Self:
        """The layers stay as they are live: one stream is too few for batch statistics."""
        super().train(False)
        self.training = mode
        return self

    @property
    def clip_frames(self) -> int:
        return max(self.take_frames, self.shortest_clip)

    @property
    def shortest_clip(self) -> int:
        return self.spec.past_frames + 4 * self.spec.future_frames + self.spec.reach

    def training_queries(self, frames: int) -> Tensor:
        """The start of each sub-task, whose forecast is made anyway. Any other would cost as much again."""
        return torch.arange(self.spec.past_frames - 1, frames, self.spec.future_frames)

    def loss(self, clips: Tensor, distance: Distance) -> Tensor:
        """Eq. 5 along each clip: every sub-task is a query, and all that came before it is its support."""
        reach, losses = self.spec.reach, []
        newest = self.training_queries(clips.shape[1] - reach)
        for take in clips:
            truth = windows(take, to_device(newest, take.device) + reach, reach)
            losses.append(distance(frame_by_frame(self, take, newest, frame_times(truth, reach)), truth))
        return torch.stack(losses).mean()
