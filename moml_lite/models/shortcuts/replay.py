"""What a stream would predict along a whole take, computed in batches."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from moml_lite.models.alien import ALIEN
from moml_lite.models.backbone import Frozen
from moml_lite.models.baselines.nermo import NeRMo
from moml_lite.models.baselines.networks import MotionAttention, ResSup, SiMLPe
from moml_lite.models.baselines.simple import (
    Enlarged,
    FromHistory,
    IgnoreLatency,
    Kalman,
    LinearForecaster,
    LongHistory,
    MirrorAverage,
    OneEuro,
    ZeroVelocity,
)
from moml_lite.models.fast_moml import FastMoML
from moml_lite.models.forecaster import Forecaster, states_along, trajectory_of, windows
from moml_lite.models.moml import MoML

WINDOWS_AT_ONCE = 2048
TASKS_AT_ONCE = 64  # each has its own copy of the adapted weights
WEIGHTS_AT_ONCE = 2**24  # in ALIEN, every window has networks of its own


def predict_along(model: Forecaster, take: Tensor, newest: Tensor, times: Tensor) -> Tensor:
    """What a stream of `take` predicts for `times` when each of the frames `newest` is the last to have arrived.

    take (frames, joints, 3) with no gap, newest (S,) from N - 1 on, and times (S, K) -> (S, K, joints, 3).
    It works for any forecaster, in the mode that it is in, and can be differentiated. Around a `Memory`, keep
    `newest` on the CPU, or a training step waits for it.
    """
    batched = replay(model, take, newest, times)
    return frame_by_frame(model, take, newest, times) if batched is None else batched


def replay(model: Forecaster, take: Tensor, newest: Tensor, times: Tensor) -> Tensor | None:
    """`predict_along` by the shortcut of the model's exact class: its own `replay`, or one below. Else None."""
    shortcut = vars(type(model)).get("replay", SHORTCUTS.get(type(model)))
    return None if shortcut is None else shortcut(model, take, newest, times)


def frame_by_frame(model: Forecaster, take: Tensor, newest: Tensor, times: Tensor) -> Tensor:
    """The plain form of `predict_along`, which every shortcut must equal."""
    rows: dict[int, list[int]] = {}
    for row, frame in enumerate(newest.tolist()):
        rows.setdefault(frame, []).append(row)
    predictions = {}
    for frame, (state, past) in enumerate(states_along(model, take[None, : max(rows) + 1]), model.spec.past_frames - 1):
        for row in rows.get(frame, ()):
            predictions[row] = trajectory_of(model, state, past)(times[row, None])
    return torch.cat([predictions[row] for row in range(len(newest))])


def unadapted(
    model: Forecaster, take: Tensor, newest: Tensor, times: Tensor, frames: int = 0, count: int = WINDOWS_AT_ONCE
) -> Tensor:
    """A model that learns nothing needs only each prediction's own past: N `frames`, unless it reads more."""
    batches = zip(newest.split(count), times.split(count), strict=True)
    length = frames or model.spec.past_frames
    return torch.cat([model.predict({}, windows(take, ends, length), ahead) for ends, ahead in batches])


def from_history(model: FromHistory, take: Tensor, newest: Tensor, times: Tensor) -> Tensor:
    return unadapted(model, take, newest, times, frames=model.history_frames)


def generated(model: ALIEN, take: Tensor, newest: Tensor, times: Tensor) -> Tensor:
    weights = model.spec.joints * sum(layer.get_parameter("shared").numel() for layer in model.layers)
    return unadapted(model, take, newest, times, count=max(WEIGHTS_AT_ONCE // weights, 1))


def one_support(model: Forecaster, take: Tensor, newest: Tensor, times: Tensor) -> Tensor:
    """MoML and Fast-MoML start afresh at each sub-task, so a prediction needs only the latest one revealed in full."""
    n, t = model.spec.past_frames, model.spec.future_frames
    revealed = (newest - (n - 1)) // t
    predictions = take.new_empty(*times.shape, *take.shape[1:])
    if (first := revealed == 0).any():
        predictions[first] = unadapted(model, take, newest[first], times[first])
    rest = torch.nonzero(~first)[:, 0]
    for later in (rest[start : start + TASKS_AT_ONCE] for start in range(0, len(rest), TASKS_AT_ONCE)):
        support = windows(take, n - 1 + revealed[later] * t, n + t)
        state = model.learn({}, support[:, :n], support[:, n:])
        predictions[later] = model.predict(state, windows(take, newest[later], n), times[later])
    return predictions


SHORTCUTS: dict[type, Callable[[Any, Tensor, Tensor, Tensor], Tensor | None]] = {
    **dict.fromkeys((Frozen, Enlarged, MirrorAverage, NeRMo, ZeroVelocity), unadapted),
    **dict.fromkeys((LinearForecaster, ResSup, SiMLPe, MotionAttention, LongHistory, OneEuro, Kalman), from_history),
    **dict.fromkeys((MoML, FastMoML), one_support),
    ALIEN: generated,
    IgnoreLatency: lambda model, take, newest, times: replay(model.base, take, newest, model.undelayed(times)),
}
