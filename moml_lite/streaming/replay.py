"""Shortcuts past the stream loop, for takes with no gap and models that have one. Each is tested to equal the loop."""

from collections.abc import Iterable

import numpy as np
import torch

from moml_lite.models import Forecaster, Room, interpolate, windows
from moml_lite.models.shortcuts.replay import replay
from moml_lite.models.torch_tools import in_eval_mode
from moml_lite.motion import LiveRetargeter
from moml_lite.streaming.gaps import tracked
from moml_lite.streaming.margins import COVERAGE, Margins
from moml_lite.streaming.stream import to_numpy

Answers = tuple[np.ndarray, np.ndarray | None]
"""Predictions (S, K, joints, 3), and their margins (S, K, joints) if the model has any."""


@torch.no_grad()
def in_batches(
    model: Forecaster, poses: np.ndarray, breaks: np.ndarray, newest: np.ndarray, times: np.ndarray
) -> Answers | None:
    """What a `Stream` of `poses` answers for `times` (S, K) as each frame of `newest` (S,), in order, arrives."""
    spec, poses = model.spec, poses[: newest[-1] + 1]
    if breaks[: len(poses)].any() or not tracked(poses).all():
        return None
    model, take = in_eval_mode(model), model.tensor(poses)
    if type(model) is not Room:
        batched = replay(model, take, torch.as_tensor(newest, device=take.device), model.tensor(times))
        return None if batched is None or isinstance(model, Room) else (to_numpy(batched), None)

    calibrating = np.arange(spec.past_frames - 1, len(poses), spec.future_frames)
    frames = np.union1d(newest, calibrating)
    ends, rows = torch.as_tensor(frames, device=take.device), np.searchsorted(frames, newest)
    forecasts, margins = model.along(take, ends), Margins(model.spread, spec)
    expected, radii = margins.expected(windows(take, ends, spec.past_frames), forecasts), []
    for row, (frame, forecast) in enumerate(zip(frames, to_numpy(forecasts), strict=True)):
        if (frame + 1 - spec.past_frames) % spec.future_frames == 0:
            margins.reveal(frame, poses[max(frame + 1 - spec.future_frames, 0) : frame + 1])
            margins.file(frame, forecast, expected[row])
        radii += [
            margins.radii(expected[row], ahead, COVERAGE) for ahead in times[slice(*rows.searchsorted([row, row + 1]))]
        ]
    return to_numpy(interpolate(take[ends[rows]], forecasts[rows], model.tensor(times))), np.stack(radii)


def tracked_in_batches(
    model: Forecaster,
    tracker: LiveRetargeter,
    observed: Iterable[tuple[np.ndarray, float | None]],
    due: np.ndarray,
    at: np.ndarray,
) -> Answers | None:
    """What an `OnlinePredictor` with this `tracker` answers for `at` (K,) seconds after the raw poses `due` (S,)."""
    if not model.in_room:
        return None
    frames, asked, wanted = [], [], set(due.tolist())
    corners = np.broadcast_to(np.eye(4, 3)[:, None], (4, model.spec.joints, 3))  # the way back is affine: these fix it
    for index, (pose, t) in enumerate(observed):
        frames += tracker.push_floor(pose, t)
        if frames and not tracked(frames[-1].pose).all():
            return None
        if index in wanted:
            if len(frames) < model.spec.past_frames:
                return None
            asked.append((len(frames) - 1, tracker.lag, tracker.unit_mm, tracker.from_floor(corners)))
    newest, lag, unit_mm, back = map(np.array, zip(*asked, strict=True))
    times = np.minimum(at * model.spec.fps + lag[:, None], model.spec.reach)
    poses, breaks = np.stack([frame.pose for frame in frames]), np.array([frame.after_break for frame in frames])
    if (answers := in_batches(model, poses, breaks, newest, times)) is None:
        return None
    predicted, radii = answers
    placed = np.einsum("skja,sajc->skjc", predicted, back[:, :3] - back[:, 3:]) + back[:, 3:]
    return placed, None if radii is None else radii / unit_mm[:, None, None]
