"""Streams, and the one step that advances any number of them. A live predictor is a batch of one; a crowd, of many.

A model is handed poses only from `Stream.recent`, which holds frames that have arrived. So it cannot see ahead.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from moml_lite.models.forecaster import Forecaster, State, Trajectory, stream_step, trajectory_of
from moml_lite.models.torch_tools import in_eval_mode, without_gradients


class Prediction(NamedTuple):
    """The trajectory that a batch of streams shares until their next frame, and one stream's row of it."""

    trajectory: Trajectory
    rows: int
    row: int


class Stream:
    """One person's newest poses, in the model's own coordinates, and what the model has learned from them."""

    def __init__(self, model: Forecaster) -> None:
        self.model, self.state = model, model.initial_state()
        self.tensor, self.running = model.tensor(0).new_tensor, without_gradients(model)
        self._evaluating, self._was_training = in_eval_mode(model), model.training
        self.recent = np.empty(0)  # the newest N + T poses, (N + T, joints, 3)
        self.arrived = 0  # frames so far
        self.unbroken = 0  # frames since the person was last lost
        self.prediction: Prediction | None = None

    @property
    def evaluating(self) -> Forecaster:
        """The model with no dropout and no batch statistics, whichever mode its owner has put it in."""
        if self.model.training != self._was_training:
            self._evaluating, self._was_training = in_eval_mode(self.model), self.model.training
        return self._evaluating

    @property
    def past(self) -> np.ndarray:
        """The newest N poses, (N, joints, 3)."""
        return self.recent[-self.model.spec.past_frames :]

    @property
    def ends_subtask(self) -> bool:
        """Whether the newest frame completes a sub-task, all of whose frames were seen."""
        return self.model.spec.starts_subtask(self.arrived) and self.unbroken >= len(self.recent)

    def receive(self, recent: np.ndarray, present: bool, broken: bool) -> None:
        """A frame arrived, and `recent` ends with it. If it is `broken`, it does not continue the one before."""
        self.recent, self.prediction = recent, None
        self.arrived += 1
        if self.unbroken and (broken or not present):
            self.interrupt()
        self.unbroken += present

    @torch.no_grad()
    def interrupt(self) -> None:
        """The next pose will not follow on from the last. What has been learned is kept."""
        self.state, self.unbroken = self.evaluating.interrupt(self.state), 0


def step(streams: Sequence[Stream]) -> None:
    """Let the model learn from the frame that each stream has just received."""
    for batch in batches([stream for stream in streams if stream.unbroken >= stream.model.spec.past_frames]):
        first = batch[0]
        recent = first.tensor(np.stack([stream.recent for stream in batch]))
        past, subtask = recent[:, -first.model.spec.past_frames :], recent if first.ends_subtask else None
        with first.running():
            state = stream_step(first.evaluating, joined(batch), past, subtask)
        for row, stream in enumerate(batch):
            stream.state = state if len(batch) == 1 else {name: rows[row][None] for name, rows in state.items()}


def predict(streams: Sequence[Stream], times: np.ndarray) -> list[Tensor]:
    """Each stream's poses (K, joints, 3) at its row of `times` (streams, K), in frames after its newest."""
    if not streams:
        return []
    for batch in batches([stream for stream in streams if stream.prediction is None]):
        past = batch[0].tensor(np.stack([stream.past for stream in batch]))
        with batch[0].running():
            trajectory = trajectory_of(batch[0].evaluating, joined(batch), past)
        for row, stream in enumerate(batch):
            stream.prediction = Prediction(trajectory, len(batch), row)
    predictions = [stream.prediction for stream in streams if stream.prediction]
    asked = {each.trajectory: np.zeros((each.rows, times.shape[1])) for each in predictions}
    for each, own in zip(predictions, times, strict=True):
        asked[each.trajectory][each.row] = own
    with streams[0].running():
        poses = {trajectory: trajectory(streams[0].tensor(rows)) for trajectory, rows in asked.items()}
    return [poses[each.trajectory][each.row] for each in predictions]


def batches(streams: list[Stream]) -> Iterator[list[Stream]]:
    """Streams go through the model together if it allows that, and they have the same work and kind of state."""
    if len(streams) < 2 or not streams[0].model.batched:
        return ([stream] for stream in streams)
    groups: dict[tuple, list[Stream]] = {}
    for stream in streams:
        shapes = frozenset((name, tensor.shape) for name, tensor in stream.state.items())
        groups.setdefault((stream.ends_subtask, shapes), []).append(stream)
    return iter(groups.values())


def joined(batch: list[Stream]) -> State:
    """One state with a row for each stream. A buffer is too large to copy at every frame, so its rows stay a list."""
    if len(batch) == 1:
        return batch[0].state
    rows: dict[str, Any] = {name: [stream.state[name][0] for stream in batch] for name in batch[0].state}
    return {name: each if ".buffer." in name else torch.stack(each) for name, each in rows.items()}


def to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().astype(np.float64)
