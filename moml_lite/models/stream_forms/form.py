"""What both stream forms share: judge the last forecast, then learn from it; and meta-training along a stream."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from moml_lite.models.backbone import Backbone
from moml_lite.models.config import Spec
from moml_lite.models.forecaster import Forecaster, State, frame_times, interpolate, mirrored, windows
from moml_lite.models.losses import Distance
from moml_lite.models.shortcuts.replay import frame_by_frame
from moml_lite.models.torch_tools import solve, to_device

# SECTION: The poses that a stream has revealed, from which support windows are cut.


class History(NamedTuple):
    """A window is named by its newest frame. None spans a break."""

    poses: Tensor  # (frames, joints, 3), oldest first
    before: Tensor  # (frames,), on the CPU: how many frames lead up to each without a break

    @classmethod
    def of(cls, state: State) -> Self:
        return cls(state["history.poses"], state["history.before"].cpu())

    @classmethod
    def extended(cls, state: State, past: Tensor, future: Tensor, capacity: int) -> Self:
        """The newest `capacity` frames, with one more sub-task: (N, joints, 3) and (T, joints, 3)."""
        poses, before = cls.of(state) if "history.poses" in state else (past[:0], torch.arange(0))
        new, first = (future, before[-1] + 1) if "history.unbroken" in state else (torch.cat([past, future]), 0)
        return cls(torch.cat([poses, new])[-capacity:], torch.cat([before, first + torch.arange(len(new))])[-capacity:])

    def as_state(self) -> State:
        return {"history.poses": self.poses, "history.before": self.before, "history.unbroken": torch.tensor(True)}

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

        That is a count of frames, (S,); the rest of a future is filler. Those `in_mirror` (S,) are mirror images.
        """
        device, n = self.poses.device, spec.past_frames
        frames = (ends[:, None] + torch.arange(1 - n, spec.reach + 1)).clamp(max=len(self.poses) - 1)
        clips = self.poses[to_device(frames, device)]
        if in_mirror is not None and spec.skeleton.mirror is not None:
            clips = torch.where(
                to_device(in_mirror, device)[:, None, None, None], mirrored(clips, spec.skeleton), clips
            )
        return clips[:, :n], clips[:, n:], to_device(self.revealed(ends), device)


# How far to follow what a stream has learned: as far as it has helped on frames that it had not yet learned from.
#
# prediction = frozen + sum_k a_k d_k, where d_k is candidate k's correction to the frozen forecast. For each joint, a
# is
# the least-squares fit of past corrections to the frozen forecast's past mistakes, with a >= 0 and sum(a) <= 1.
# When every forecast misses by far more than usual, the person or the activity has changed, and a shrinks for a while.

FORGETTING = 0.97  # each sub-task
FIRST_TRUST, FIRST_WEIGHT = 0.9, 700.0  # sum(a) before any evidence, and how much evidence that counts for, in mm
USUAL_MM, SMALL_MM = 60.0, 10.0  # a sub-task counts by 1 / (its mistake + SMALL_MM), so one fall does not rule the rest
SURPRISING, CALMING = 2.3, 0.85  # a mistake of this many times the usual begins an alarm, which then fades
LIMIT_MM = 1e4


def corrections(frozen: Tensor, candidates: Tensor) -> Tensor:
    """d: (batch, F, joints, 3) and (K, batch, F, joints, 3) -> the latter's shape. Always finite."""
    return (candidates - frozen).nan_to_num(LIMIT_MM).clamp(-LIMIT_MM, LIMIT_MM)


def products(first: Tensor, second: Tensor, weights: Tensor | float) -> Tensor:
    """(K, batch, F, joints, 3) and (L, ...) -> (batch, joints, K, L). A joint has its own evidence, and the body's."""
    own = torch.einsum("kbfjc,lbfjc->bjkl", first.detach() * weights, second.detach())
    return own + own.mean(1, keepdim=True)


def judged(state: State, frozen: Tensor, candidates: Tensor, truth: Tensor) -> State:
    """The evidence, after forecasts of one window have met their `truth` (1, T, joints, 3)."""
    frames = truth.shape[1]
    moves, mistakes = corrections(frozen, candidates)[:, :, :frames], (truth - frozen[:, :frames]).detach()
    weights = 1 / (mistakes.norm(dim=-1, keepdim=True).mean(1, keepdim=True) + SMALL_MM)
    news = {"trust.gram": products(moves, moves, weights), "trust.fit": products(moves, mistakes[None], weights)}
    missed = torch.cat([mistakes[None], mistakes - moves.detach()]).norm(dim=-1).flatten(1).mean(1).min() + SMALL_MM
    usual = state.get("trust.usual", missed)
    alarm = (missed / usual - SURPRISING).clamp(0, 1).maximum(CALMING * state.get("trust.alarm", 0 * missed))
    sums = {name: value + FORGETTING * state.get(name, 0) for name, value in news.items()}
    return sums | {"trust.usual": usual.lerp(missed, 0.1), "trust.alarm": alarm}


def blended(state: State, frozen: Tensor, candidates: Tensor, frames: int) -> Tensor:
    """The prediction, shaped as `frozen`.

    The corrections at hand count as evidence too, as if they had fitted nothing (Vovk 2001; Azoury and Warmuth 2001).
    So one far larger than any that has been seen to help is all but dropped, before it can do harm.
    """
    moves, count = corrections(frozen, candidates), len(candidates)
    gram = products(moves[:, :, :frames], moves[:, :, :frames], 1 / USUAL_MM) + state.get("trust.gram", 0)
    fit = FIRST_WEIGHT * FIRST_TRUST / count + state.get("trust.fit", torch.zeros_like(gram[..., :1]))
    regular = torch.diag_embed(FIRST_WEIGHT + 1e-3 * gram.diagonal(dim1=-2, dim2=-1))  # candidates may be all alike
    shares = solve(gram + regular, fit.expand(*gram.shape[:-1], 1))[..., 0].clamp(min=0)
    shares = shares / shares.sum(-1, keepdim=True).clamp(min=1) * (1 - state.get("trust.alarm", 0))
    return frozen + torch.einsum("bjk,kbfjc->bfjc", shares, moves)


class StreamForm(Forecaster):
    """A subclass writes `absorb` and `candidates`. The state is one stream's, and has a bounded size."""

    trains_along_streams = True
    SUPPORTS: tuple[str, ...]
    backbone: Backbone
    capacity: int  # the frames of history that are kept
    guarded: bool  # blend by `trust`; else predict with the first candidate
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
        """Learn from `history`, which has grown by one sub-task."""
        raise NotImplementedError

    def candidates(self, state: State, past: Tensor) -> tuple[Tensor, Tensor]:
        """The backbone's own forecast (batch, reach, joints, 3), and K adapted ones (K, batch, reach, joints, 3)."""
        raise NotImplementedError

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        if len(past) != 1:
            raise ValueError(f"{self.name} learns along one stream: learn takes a batch of one.")
        if "filed.frozen" in state:
            state = without(state, "filed.") | judged(state, state["filed.frozen"], state["filed.adapted"], future)
        history = History.extended(state, past[0], future[0], self.capacity)
        return self.absorb(state, history) | history.as_state()

    def observe(self, state: State, past: Tensor) -> State:
        """As a sub-task begins, file its forecasts. They are judged when it ends, so on frames that they never saw."""
        if "history.unbroken" not in state or "filed.frozen" in state:
            return without(state, "filed.past")
        frozen, adapted = self.candidates(state, past)
        return state | {"filed.past": past, "filed.frozen": frozen, "filed.adapted": adapted}

    def interrupt(self, state: State) -> State:
        return without(state, "history.unbroken", "filed.")

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        if not state:
            return interpolate(past[:, -1], self.backbone(past), times)
        is_filed = state.get("filed.past") is past
        frozen, adapted = (state["filed.frozen"], state["filed.adapted"]) if is_filed else self.candidates(state, past)
        frames = blended(state, frozen, adapted, self.spec.future_frames) if self.guarded else adapted[0]
        return interpolate(past[:, -1], frames, times)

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

    def loss(self, clips: Tensor, distance: Distance) -> Tensor:
        """Eq. 5 along each clip: every sub-task is a query, and all that came before it is its support."""
        spec, losses = self.spec, []
        newest = torch.arange(spec.past_frames - 1, clips.shape[1] - spec.reach, spec.future_frames)
        for take in clips:
            truth = windows(take, newest.to(take.device) + spec.reach, spec.reach)
            losses.append(distance(frame_by_frame(self, take, newest, frame_times(truth, spec.reach)), truth))
        return torch.stack(losses).mean()


def without(state: State, *prefixes: str) -> State:
    return {name: value for name, value in state.items() if not name.startswith(prefixes)}
