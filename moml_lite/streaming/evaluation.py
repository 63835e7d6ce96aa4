"""Run a model along a whole take."""

import numpy as np
import torch

from moml_lite.models import Forecaster
from moml_lite.models.shortcuts.replay import replay
from moml_lite.models.twins import in_eval_mode
from moml_lite.motion import Body, Motion, prepare
from moml_lite.streaming.latency import Latency, subtasks
from moml_lite.streaming.metrics import mpjpe
from moml_lite.streaming.result import Result
from moml_lite.streaming.stream import Stream, to_numpy, tracked


def evaluate(
    model: Forecaster,
    motion: Motion,
    latency: Latency = 0,
    *,
    shift: float = 0.0,
    joint_weights: np.ndarray | None = None,
) -> Result:
    """Predict every sub-task of `motion` in order, adapting as its frames arrive. It is retargeted if need be.

    With latency L, a sub-task that has seen frames up to n is scored on n+L+1 to n+L+T. `latency` is one number of
    frames, or one for each sub-task. `shift=0.5` scores the instants half a frame earlier, against `motion` at its
    own, higher frame rate.
    """
    if not isinstance(model, Forecaster) or not isinstance(motion, Motion):
        raise ValueError("evaluate takes a model and a motion, as in ml.evaluate(ml.load('ltd'), ml.sample('01_01')).")
    spec = model.spec
    body = prepare(motion, spec.skeleton, spec.fps)
    try:
        truth = shifted_truth(motion, body, shift)
        newest, delays = subtasks(model, len(body), latency)
        # Nothing can be predicted until each joint has been seen once.
        ready = np.maximum.accumulate(tracked(body.positions))[newest].all(axis=1)
        newest, delays = newest[ready], delays[ready]
        ahead = delays[:, None] + np.arange(1, spec.future_frames + 1)
        targets = truth[newest[:, None] + ahead]
        targets[~tracked(targets)] = np.nan
        scored = ~np.isnan(targets).any(axis=(2, 3))
        if not scored.any():
            raise ValueError("tracking is lost (NaN) in every frame that could be scored. Use a better-tracked take.")
    except ValueError as error:
        raise ValueError(f"Cannot evaluate {motion.name or 'this motion'}: {error}") from None
    predictions = stream_along(model, body.positions, newest, ahead - shift)
    errors = mpjpe(predictions, targets, spec.skeleton.joint_weights if joint_weights is None else joint_weights)
    errors[scored & np.isnan(errors)] = np.inf  # a model gains nothing by failing to predict
    return Result(model.name, body, spec.past_frames, newest, delays, predictions, targets, errors, shift)


def shifted_truth(motion: Motion, body: Body, shift: float) -> np.ndarray:
    """Row k is the true pose at frame k - shift: (frames, joints, 3)."""
    if not shift:
        return body.positions
    if not 0 < shift < 1 or motion.fps < 2 * body.fps:
        raise ValueError(f"shift= is a fraction of a frame, and needs a recording at {2 * body.fps:g} Hz or more.")
    between = prepare(motion, body.skeleton, body.fps, start=(1 - shift) / body.fps).positions
    return np.concatenate([np.full_like(between[:1], np.nan), between])


def stream_along(model: Forecaster, poses: np.ndarray, newest: np.ndarray, times: np.ndarray) -> np.ndarray:
    """What a stream of `poses` predicts for `times` (S, K) when each frame of `newest` (S,) is the last to arrive."""
    arrived = poses[: newest[-1] + 1]
    if tracked(arrived).all():
        with torch.no_grad():
            take, frames = model.tensor(arrived), torch.as_tensor(newest, device=model.tensor(0).device)
            batched = replay(in_eval_mode(model), take, frames, model.tensor(times))
        if batched is not None:
            return to_numpy(batched)
    stream, predictions = Stream(model), []
    for frame, ahead in zip(newest, times, strict=True):
        for pose in arrived[stream.arrived : frame + 1]:
            stream.observe(pose)
        predictions.append(stream.predict(ahead))
    return np.stack(predictions)
