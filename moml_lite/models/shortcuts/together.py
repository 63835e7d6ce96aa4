"""Several streams through one model in one batch. Each has a state of its own, and a row of `past`.

A model with no shortcut here is asked for one stream after another.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from moml_lite.models.alien import ALIEN
from moml_lite.models.backbone import Frozen
from moml_lite.models.baselines.nermo import NeRMo
from moml_lite.models.baselines.simple import MirrorAverage, ZeroVelocity
from moml_lite.models.fast_moml import FastMoML
from moml_lite.models.forecaster import Forecaster, State, frame_times, interpolate, trajectory_of
from moml_lite.models.memory.method import Memory, divide
from moml_lite.models.moml import MoML
from moml_lite.models.room import method as room
from moml_lite.models.room.coordinates import apart, together
from moml_lite.models.room.method import Room

STACKED = (Frozen, MirrorAverage, ZeroVelocity, ALIEN, NeRMo, MoML, FastMoML)
"""Their states are empty, or have a row for each task of a batch."""


def observe_all(model: Forecaster, states: Sequence[State], past: Tensor) -> list[State]:
    """`model.observe` for each state, with past (streams, N, joints, 3)."""
    if type(model) is Room:
        length = model.history_frames + model.spec.future_frames
        poses = joined([model.extended(*each, length) for each in zip(states, each_of(past), strict=True)])
        frames = apart(poses[:, -model.history_frames :])
        inners = observe_all(model.base, [*map(room.inner, states)], frames)
        owns = (dict(zip(room.OWN, own, strict=True)) for own in zip(each_of(poses), each_of(frames), strict=True))
        return [inner | own for inner, own in zip(inners, owns, strict=True)]
    if type(model) is Memory:
        memories, before = zip(*map(divide, states), strict=True)
        inners = observe_all(model.base, before, past)
        forecasts = forecast_all(model.base, inners, past)
        return [own | inner for own, inner in zip(model.remember(memories, past, forecasts), inners, strict=True)]
    return [model.observe(state, own) for state, own in zip(states, each_of(past), strict=True)]


def predict_all(model: Forecaster, states: Sequence[State], past: Tensor, times: Tensor) -> Tensor:
    """`model.predict` for each state: past (streams, N, joints, 3), times (streams, K) -> (streams, K, joints, 3)."""
    if type(model) is Room or (type(model) is Memory and all(map(model.has_observed, states, each_of(past)))):
        return interpolate(past[:, -1], forecast_all(model, states, past), times)
    if type(model) not in STACKED:
        each = zip(states, each_of(past), each_of(times), strict=True)
        return joined([trajectory_of(model, state, own)(ahead) for state, own, ahead in each])
    poses = past.new_empty(*times.shape, *past.shape[2:])
    for names in {tuple(state) for state in states}:  # a newcomer's state is still empty
        rows = [row for row, state in enumerate(states) if tuple(state) == names]
        stacked = {name: joined([states[row][name] for row in rows]) for name in names}
        poses[rows] = model.predict(stacked, past[rows], times[rows])
    return poses


def forecast_all(model: Forecaster, states: Sequence[State], past: Tensor) -> Tensor:
    """`predict_all` at every whole frame within reach: (streams, reach, joints, 3)."""
    if type(model) is Frozen:
        return model.backbone(past)
    if type(model) is MirrorAverage:
        return model.averaged(partial(forecast_all, model.base, 2 * len(past) * [{}]), past)
    if type(model) is Memory and all(map(model.has_observed, states, each_of(past))):
        return joined([state["memory.prediction"] for state in states])
    if type(model) is Room:
        frames = joined([*map(model.frames, states, each_of(past))])
        return together(past[:, -1], forecast_all(model.base, [*map(room.inner, states)], frames))
    return predict_all(model, states, past, frame_times(past, model.spec.reach))


def each_of(batch: Tensor) -> Sequence[Tensor]:
    """Each stream's row, as a batch of one. Here and in `joined`, a stream that is alone costs no operation."""
    return [batch] if batch.shape[0] == 1 else batch.split(1)


def joined(rows: list[Tensor]) -> Tensor:
    return rows[0] if len(rows) == 1 else torch.cat(rows)
