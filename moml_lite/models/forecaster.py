"""The one interface: predict, be shown the truth, learn from it. And the one step that takes it along a stream."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain

import torch
from torch import Tensor

from moml_lite.models.config import Configurable, Spec
from moml_lite.models.losses import Distance
from moml_lite.models.torch_tools import to_device
from moml_lite.motion.skeleton import Skeleton

State = dict[str, Tensor]
"""What one stream has learned. It lives outside the model, so one model serves many streams."""

Trajectory = Callable[[Tensor], Tensor]
"""times (batch, K) -> poses (batch, K, joints, 3)."""

WINDOWS_AT_ONCE = 2048
TASKS_AT_ONCE = 64  # each has its own copy of the adapted weights


class Forecaster(Configurable):
    """Subclass this and write `predict`; write `learn` too if the method adapts. The rest is optional.

    Poses are in mm. Times count frames after the newest observed one, and may be fractional.

    >>> class Still(ml.Forecaster):
    ...     def predict(self, state, past, times):
    ...         return past[:, -1:].expand(-1, times.shape[1], -1, -1)
    >>> ml.evaluate(Still(), ml.generate(2)).predictions.shape
    (4, 10, 17, 3)
    """

    # What a forecaster says of itself, so that no other code has to know its class.
    in_room = False  # its poses stay where they are in the room; else each is centred and faces +z
    travels = True  # False if nothing is to be carried on for it: neither the pelvis nor a lost joint
    adapts = False  # it learns from a stream. A class that writes `learn` or `observe` need not say so.
    batched = False  # each tensor of its state has a row for each stream, so several streams can step together
    has_margins = False  # it writes `log_radii`
    trains_along_streams = False  # its loss follows long clips, and the CPU chooses the work as it goes

    def __init_subclass__(cls) -> None:
        """What a parent class says of itself may not be true of a subclass that has rewritten its methods."""
        if written_last(cls, "adapts", "learn", "observe") != "adapts":
            cls.adapts = True
        if written_last(cls, "batched", "initial_state", "learn", "observe", "predict", "trajectory") != "batched":
            cls.batched = False
        if "replay" not in vars(cls):
            cls.replay = Forecaster.replay  # type: ignore[method-assign]

    def __init__(self, spec: Spec | None = None) -> None:
        super().__init__()
        self.spec = spec or Spec()
        self.name = type(self).__name__
        self.recipe: dict[str, object] = {}
        if not hasattr(type(self), "history_frames"):
            self.history_frames = self.spec.past_frames  # the newest poses that one prediction reads

    def initial_state(self) -> State:
        """The state of a stream that has learned nothing."""
        return {}

    def forecast(self, state: State, past: Tensor) -> Tensor:
        """A model of whole frames writes this in place of `predict`: every frame ahead, (batch, reach, joints, 3)."""
        raise NotImplementedError(f"{type(self).__name__} must implement predict(state, past, times).")

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        """past (batch, N, joints, 3) and times (batch, K) -> poses (batch, K, joints, 3)."""
        return interpolate(past[:, -1], self.forecast(state, past), times)

    def trajectory(self, state: State, past: Tensor) -> Trajectory:
        """`predict` as a function of time alone. A model overrides this to do its work on `past` only once."""
        return partial(self.predict, state, past)

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        """Called every T frames with the sub-task just revealed: (batch, N, joints, 3) and (batch, T, joints, 3)."""
        return state

    def observe(self, state: State, past: Tensor) -> State:
        """Called at every frame, after `learn`, with the newest N poses. It may update `state` in place."""
        return state

    def interrupt(self, state: State) -> State:
        """Called when the next pose will not follow on from the last one: tracking was lost, or the person left."""
        return state

    def log_radii(self, past: Tensor, forecast: Tensor) -> Tensor:
        """How far off `forecast` is expected to be, as log mm: (batch, coverages, reach, joints)."""
        raise NotImplementedError(f"{self.name} gives no margins.")

    def replay(self, take: Tensor, newest: Tensor, times: Tensor) -> Tensor | None:
        """For a whole take at once: what a stream of `take` predicts when each of the frames `newest` has arrived.

        take (frames, joints, 3), newest (S,) and times (S, K) -> (S, K, joints, 3); or None to be fed frame by frame.
        A subclass does not inherit the `replay` that a class writes.
        """
        return replay_frozen(self, take, newest, times) if self.batched and not self.adapts else None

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

    def training_queries(self, frames: int) -> Tensor:
        """In training along a clip of this many frames: the newest frame of each forecast that is scored, (S,)."""
        return torch.arange(self.spec.past_frames, frames, 5)  # neighbouring windows teach much the same

    def tensor(self, values: object) -> Tensor:
        """A copy of `values` with the model's device and precision."""
        like = next((t for t in chain(self.parameters(), self.buffers()) if t.is_floating_point()), torch.empty(0))
        return torch.tensor(values, dtype=like.dtype, device=like.device)


@cache
def written_last(kind: type, *names: str) -> str:
    """Which of `names` the latest class in the line of inheritance wrote. If it wrote several, the first of them."""
    return next(name for each in kind.__mro__ for name in names if name in vars(each))


class Wrapper(Forecaster):
    """A forecaster built on another, which goes on learning from the stream as it would alone."""

    adapts, batched = False, True  # of the wrapper's own part

    def __init__(self, base: Forecaster) -> None:
        super().__init__(base.spec)
        self.base, self.in_room, self.travels = base, base.in_room, base.travels
        self.adapts, self.batched = self.adapts or base.adapts, self.batched and base.batched
        self.history_frames = base.history_frames

    def initial_state(self) -> State:
        return self.base.initial_state()

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        return self.base.learn(state, past, future)

    def observe(self, state: State, past: Tensor) -> State:
        return self.base.observe(state, past)

    def interrupt(self, state: State) -> State:
        return self.base.interrupt(state)


def split_state(state: State, prefix: str) -> tuple[State, State]:
    """A wrapper's own part of a state, whose names start with `prefix`, and the part of the model inside it."""
    own = {name: value for name, value in state.items() if name.startswith(prefix)}
    return own, {name: value for name, value in state.items() if name not in own}


# Asking for a prediction. A model may have written any of three methods, and the one that it wrote last counts.


def trajectory_of(model: Forecaster, state: State, past: Tensor) -> Trajectory:
    """The model's prediction as a function of time."""
    match written_last(type(model), "trajectory", "predict", "forecast"):
        case "trajectory":
            return model.trajectory(state, past)
        case "predict":
            return partial(model.predict, state, past)
    return partial(interpolate, past[:, -1], model.forecast(state, past))


def forecast_of(model: Forecaster, state: State, past: Tensor) -> Tensor:
    """The model's prediction of every whole frame within its reach: (batch, reach, joints, 3)."""
    if written_last(type(model), "trajectory", "predict", "forecast") == "forecast":
        return model.forecast(state, past)
    return trajectory_of(model, state, past)(frame_times(past, model.spec.reach))


# Along a stream.


def stream_step(model: Forecaster, state: State, past: Tensor, subtask: Tensor | None) -> State:
    """What happens when a frame arrives: in training, in scoring and live.

    `past` (batch, N, joints, 3) ends with that frame. So does `subtask` (batch, N + T, joints, 3), if it completes one.
    """
    if subtask is not None:
        state = model.learn(state, *subtask.split([past.shape[1], model.spec.future_frames], dim=1))
    return model.observe(state, past)


def states_along(model: Forecaster, takes: Tensor) -> Iterator[tuple[State, Tensor]]:
    """Stream takes (batch, frames, joints, 3). From the Nth frame on, yield the state and the newest N poses."""
    n, t, state = model.spec.past_frames, model.spec.future_frames, model.initial_state()
    for arrived in range(n, takes.shape[1] + 1):
        recent = takes[:, max(arrived - n - t, 0) : arrived].clone()
        past, subtask = recent[:, -n:], recent if arrived > n and model.spec.starts_subtask(arrived) else None
        state = stream_step(model, state, past, subtask)
        yield state, past


def predict_along(model: Forecaster, take: Tensor, newest: Tensor, times: Tensor) -> Tensor:
    """What a stream of `take` predicts for `times` when each of the frames `newest` is the last to have arrived.

    take (frames, joints, 3) with no gap, newest (S,) from N - 1 on, and times (S, K) -> (S, K, joints, 3).
    It works for any forecaster, in the mode that it is in, and can be differentiated. Around a `Memory`, keep
    `newest` on the CPU, or a training step waits for it.

    >>> model = ml.load("ltd-fast")
    >>> take, newest = model.tensor(ml.generate(2).positions), torch.tensor([9, 30])
    >>> predict_along(model, take, newest, frame_times(take[newest], 10)).shape
    torch.Size([2, 10, 17, 3])
    """
    at_once = model.replay(take, newest, times)
    return frame_by_frame(model, take, newest, times) if at_once is None else at_once


def frame_by_frame(model: Forecaster, take: Tensor, newest: Tensor, times: Tensor) -> Tensor:
    """`predict_along` by the stream step. Every `replay` must equal this."""
    rows: dict[int, list[int]] = {}
    for row, frame in enumerate(newest.tolist()):
        rows.setdefault(frame, []).append(row)
    predictions = {}
    for frame, (state, past) in enumerate(states_along(model, take[None, : max(rows) + 1]), model.spec.past_frames - 1):
        for row in rows.get(frame, ()):
            predictions[row] = trajectory_of(model, state, past)(times[row, None])
    return torch.cat([predictions[row] for row in range(len(newest))])


def replay_frozen(
    model: Forecaster, take: Tensor, newest: Tensor, times: Tensor, at_once: int = WINDOWS_AT_ONCE
) -> Tensor:
    """The `replay` of a model that learns nothing: each prediction needs only its own past."""
    batches = zip(to_device(newest, take.device).split(at_once), times.split(at_once), strict=True)
    return torch.cat([model.predict({}, windows(take, ends, model.history_frames), ahead) for ends, ahead in batches])


def replay_one_support(model: Forecaster, take: Tensor, newest: Tensor, times: Tensor) -> Tensor:
    """The `replay` of a model that starts afresh at each sub-task: a prediction needs only the last one revealed."""
    n, t = model.spec.past_frames, model.spec.future_frames
    newest = to_device(newest, take.device)
    revealed = (newest - (n - 1)) // t
    predictions = take.new_empty(*times.shape, *take.shape[1:])
    if (first := revealed == 0).any():
        predictions[first] = replay_frozen(model, take, newest[first], times[first])
    rest = torch.nonzero(~first)[:, 0]
    for later in (rest[start : start + TASKS_AT_ONCE] for start in range(0, len(rest), TASKS_AT_ONCE)):
        support = windows(take, n - 1 + revealed[later] * t, n + t)
        state = model.learn({}, support[:, :n], support[:, n:])
        predictions[later] = model.predict(state, windows(take, newest[later], n), times[later])
    return predictions


# Frames and windows.


def frame_times(past: Tensor, count: int) -> Tensor:
    """The times 1, 2, ..., count for each item of a batch: (batch, count).

    >>> frame_times(torch.zeros(1, 10, 17, 3), 3)
    tensor([[1., 2., 3.]])
    """
    return torch.arange(1, count + 1, dtype=past.dtype, device=past.device).expand(len(past), -1)


def interpolate(now: Tensor, frames: Tensor, times: Tensor) -> Tensor:
    """Join `now` (batch, joints, 3) at time 0 and `frames` (batch, F, joints, 3) at 1..F by straight lines.

    times (batch, K) -> (batch, K, joints, 3).

    >>> interpolate(torch.zeros(1, 1, 3), torch.ones(1, 1, 1, 3), torch.tensor([[0.25]]))
    tensor([[[[0.2500, 0.2500, 0.2500]]]])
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

    >>> windows(torch.arange(9), torch.tensor([1, 6]), 3)
    tensor([[0, 0, 1],
            [4, 5, 6]])
    """
    return take[(newest[:, None] + torch.arange(1 - length, 1, device=take.device)).clamp(min=0)]


def last_frames(poses: Tensor, length: int) -> Tensor:
    """The newest `length` of (batch, frames, joints, 3). If there are fewer, the oldest is repeated."""
    missing = length - poses.shape[1]
    return torch.cat([poses[:, :1].expand(-1, missing, -1, -1), poses], dim=1) if missing > 0 else poses[:, -length:]


def mirrored(poses: Tensor, skeleton: Skeleton) -> Tensor:
    """Swap the left and right joints, and negate x: (..., joints, 3) -> the same.

    >>> pose = torch.randn(17, 3)
    >>> torch.equal(mirrored(mirrored(pose, ml.BODY), ml.BODY), pose)
    True
    """
    if skeleton.mirror is None:
        raise ValueError("This skeleton has no matching left and right joints, so it has no mirror image.")
    columns = [3 * joint + axis for joint in skeleton.mirror for axis in range(3)]
    sources, signs = (to_device(torch.tensor(each), poses.device) for each in (columns, [-1, 1, 1] * len(skeleton)))
    flat = poses.flatten(-2)
    return (flat.gather(-1, sources.expand_as(flat)) * signs).view(poses.shape)
