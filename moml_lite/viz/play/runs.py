"""One model along one stream: fed through a noisy tracker, timed, and scored against the clean take."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np
from torch import Tensor

from moml_lite.models import Forecaster, State
from moml_lite.models.forecaster import Wrapper, trajectory_of
from moml_lite.models.torch_tools import in_eval_mode
from moml_lite.motion import Body, centre_and_face, simulate_tracker
from moml_lite.streaming import Result, evaluate
from moml_lite.streaming.result import tracked_errors
from moml_lite.viz.inputs import lost_if_infinite

Progress = Callable[[float], None]
"""Is told the share of the work that is done. It stops the work by raising."""


@dataclass(frozen=True)
class Run:
    """`frame_ms` (frames,) is the model's own time for each frame: to learn, to observe, and to predict once."""

    result: Result
    frame_ms: np.ndarray


def run(model: Forecaster, clean: Body, noise_mm: float, latency: int, progress: Progress) -> Run:
    """Every model gets the same noise, and more noise is the same draw scaled up."""
    seen = clean
    if noise_mm:
        poses, path, heading = centre_and_face(simulate_tracker(clean, clean.fps, noise_mm=noise_mm).positions)
        seen = replace(clean, positions=poses, path=path, heading=heading)
    timed = _Timed(model, lambda frames: progress(frames / len(clean)))
    with np.errstate(all="ignore"):  # a model may diverge, and its errors then say so
        result = evaluate(timed, seen, latency)
        targets = np.where(np.isnan(result.targets), np.nan, clean.positions[result.target_frames])
        errors = tracked_errors(result.predictions, targets, clean.skeleton.joint_weights)
    # `evaluate` asks for a prediction every T frames, and a live stream at each.
    frame_ms = 1000 * (np.array(timed.observing or [0.0]) + np.mean(timed.predicting))
    placed = lost_if_infinite(result.room_predictions)
    return Run(replace(result, motion=clean, targets=targets, errors=errors, placed=placed), frame_ms)


class _Timed(Wrapper):
    """Has no batched shortcut, so `evaluate` feeds it frame by frame, as a camera would."""

    def __init__(self, base: Forecaster, after_frame: Callable[[int], None]) -> None:
        super().__init__(in_eval_mode(base))
        self.name, self.training, self._after_frame, self._learning = base.name, False, after_frame, 0.0
        self.observing: list[float] = []  # seconds, with any learning that the frame set off
        self.predicting: list[float] = []

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        start = perf_counter()
        state = super().learn(state, past, future)
        self._learning = perf_counter() - start
        return state

    def observe(self, state: State, past: Tensor) -> State:
        start = perf_counter()
        state = super().observe(state, past)
        self.observing.append(perf_counter() - start + self._learning)
        self._learning = 0.0
        self._after_frame(len(self.observing))
        return state

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        start = perf_counter()
        poses = trajectory_of(self.base, state, past)(times)
        self.predicting.append(perf_counter() - start)
        return poses
