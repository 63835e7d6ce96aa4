"""The one interface: predict, be shown the truth, learn from it."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import torch
from torch import Tensor

from moml_lite.models.config import Configurable, Spec
from moml_lite.models.losses import Distance
from moml_lite.models.torch_tools import to_device
from moml_lite.motion import Skeleton

State = dict[str, Tensor]
"""What one stream has learned. It lives outside the model, so one model serves many streams."""

Trajectory = Callable[[Tensor], Tensor]
"""times (batch, K) -> poses (batch, K, joints, 3)."""


class Forecaster(Configurable):
    """Subclass this and write `predict`; write `learn` too if the method adapts. The rest is optional.

    Poses are in mm. Times count frames after the newest observed one, and may be fractional.
    """

    in_room = False  # whether its poses stay where they are in the room; else each is centred and faces +z
    travels = True  # False if nothing is to be carried on for it: neither the pelvis nor a lost joint
    adapts = False  # whether it learns from a stream; True by itself for a class that writes `learn` or `observe`
    trains_along_streams = False  # whether its loss follows long clips frame by frame, with the CPU choosing the work

    def __init_subclass__(cls) -> None:
        if {"learn", "observe"} & vars(cls).keys() and "adapts" not in vars(cls):
            cls.adapts = True

    def __init__(self, spec: Spec | None = None) -> None:
        super().__init__()
        self.spec = spec or Spec()
        self.name = type(self).__name__
        self.recipe: dict[str, object] = {}

    def initial_state(self) -> State:
        """The state of a stream that has learned nothing."""
        return {}

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        """past (batch, N, joints, 3) and times (batch, K) -> poses (batch, K, joints, 3)."""
        raise NotImplementedError(f"{type(self).__name__} must implement predict(state, past, times).")

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        """Called every T frames with the sub-task just revealed: (batch, N, joints, 3) and (batch, T, joints, 3)."""
        return state

    def observe(self, state: State, past: Tensor) -> State:
        """Called at every frame, after `learn`, with the newest N poses. It may update `state` in place."""
        return state

    def interrupt(self, state: State) -> State:
        """Called when the next pose will not follow on from the last one: tracking was lost, or the person left."""
        return state

    def trajectory(self, state: State, past: Tensor) -> Trajectory:
        """`predict` as a function of time alone. A model overrides this to do its work on `past` only once."""
        return partial(self.predict, state, past)

    def replay(self, take: Tensor, newest: Tensor, times: Tensor) -> Tensor | None:
        """A shortcut for `evaluate`: what a stream of `take` predicts when each of the frames `newest` has arrived.

        take (frames, joints, 3), newest (S,) and times (S, K) -> (S, K, joints, 3); or None to be fed frame by frame.
        It is used only for the class that defines it, never for a subclass. Ours are in `shortcuts/replay.py`.
        """
        return None

    @property
    def max_latency(self) -> float:
        """The longest delay, in frames, that the model accepts."""
        return self.spec.max_latency

    @property
    def clip_frames(self) -> int:
        """Length of a training clip: a support sub-task and the query after it. Controls get the same clips."""
        return self.spec.past_frames + self.spec.future_frames + self.spec.reach

    @property
    def shortest_clip(self) -> int:
        """A model that can train on less than `clip_frames` says here how little."""
        return self.clip_frames

    def task(self, clips: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Cut (batch, clip_frames, joints, 3) into the support's past and future, and the query's past and future."""
        n, t = self.spec.past_frames, self.spec.future_frames
        return clips[:, :n], clips[:, n : n + t], clips[:, t : n + t], clips[:, n + t :]

    def loss(self, clips: Tensor, distance: Distance) -> Tensor:
        """MoML's eq. 5, for any method: learn from the support as a live stream would, then be scored on the query."""
        support_past, support_future, past, future = self.task(clips)
        *_, (state, _) = states_along(self, torch.cat([support_past, support_future], dim=1))
        return distance(trajectory_of(self, state, past)(frame_times(past, future.shape[1])), future)

    def tensor(self, values: object) -> Tensor:
        """A copy of `values` with the model's device and precision."""
        like = next((t for t in chain(self.parameters(), self.buffers()) if t.is_floating_point()), torch.empty(0))
        return torch.tensor(values, dtype=like.dtype, device=like.device)


class Wrapper(Forecaster):
    """A forecaster built on another, which goes on learning from the stream as it would alone."""

    adapts = False

    def __init__(self, base: Forecaster) -> None:
        super().__init__(base.spec)
        self.adapts = self.adapts or base.adapts
        self.base, self.in_room, self.travels = base, base.in_room, base.travels

    def initial_state(self) -> State:
        return self.base.initial_state()

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        return self.base.learn(state, past, future)

    def observe(self, state: State, past: Tensor) -> State:
        return self.base.observe(state, past)

    def interrupt(self, state: State) -> State:
        return self.base.interrupt(state)


def states_along(model: Forecaster, takes: Tensor) -> Iterator[tuple[State, Tensor]]:
    """Stream takes (batch, frames, joints, 3). From the Nth frame on, yield the state and the newest N poses."""
    n, t, state = model.spec.past_frames, model.spec.future_frames, model.initial_state()
    for arrived in range(n, takes.shape[1] + 1):
        recent = takes[:, max(arrived - n - t, 0) : arrived].clone()
        if arrived > n and (arrived - n) % t == 0:
            state = model.learn(state, recent[:, :n], recent[:, n:])
        past = recent[:, -n:]
        state = model.observe(state, past)
        yield state, past


def trajectory_of(model: Forecaster, state: State, past: Tensor) -> Trajectory:
    """The model's `trajectory`, unless a subclass has written another `predict` since: that one it knows nothing of."""
    latest = next(vars(kind) for kind in type(model).__mro__ if "trajectory" in vars(kind) or "predict" in vars(kind))
    return model.trajectory(state, past) if "trajectory" in latest else partial(model.predict, state, past)


def frame_times(past: Tensor, count: int) -> Tensor:
    """The times 1, 2, ..., count for each item of a batch: (batch, count)."""
    return torch.arange(1, count + 1, dtype=past.dtype, device=past.device).expand(len(past), -1)


def interpolate(now: Tensor, frames: Tensor, times: Tensor) -> Tensor:
    """Join `now` (batch, joints, 3) at time 0 and `frames` (batch, F, joints, 3) at 1..F by straight lines.

    times (batch, K) -> (batch, K, joints, 3).
    """
    if times.is_cpu and not torch.compiler.is_compiling():  # a GPU would have to wait, and a graph has no values
        earliest, latest = times.detach().aminmax()
        if not 0 <= earliest.item() <= latest.item() <= frames.shape[1] + 1e-3:
            raise ValueError(f"This model predicts from 0 to {frames.shape[1]} frames ahead, and does not extrapolate.")
    times = times.clamp(max=frames.shape[1])
    knots = torch.cat([now[:, None], frames], dim=1)
    weights = (1 - (times[..., None] - torch.arange(knots.shape[1], device=times.device)).abs()).clamp(min=0)
    return (weights @ knots.flatten(2)).unflatten(2, (-1, 3))


def windows(take: Tensor, newest: Tensor, length: int) -> Tensor:
    """The `length` poses that end at each of the frames `newest`: (frames, joints, 3) -> (S, length, joints, 3).

    A window that begins before the take repeats its first pose.
    """
    return take[(newest[:, None] + torch.arange(1 - length, 1, device=take.device)).clamp(min=0)]


def mirrored(poses: Tensor, skeleton: Skeleton) -> Tensor:
    """Swap the left and right joints, and negate x: (..., joints, 3) -> the same."""
    if skeleton.mirror is None:
        raise ValueError("This skeleton has no matching left and right joints, so it has no mirror image.")
    joints, signs = (to_device(torch.tensor(values), poses.device) for values in (skeleton.mirror, (-1, 1, 1)))
    return poses[..., joints, :] * signs
