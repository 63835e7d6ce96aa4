"""Live prediction: poses in one at a time, forecasts out whenever they are asked for."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from moml_lite.datasets.files import sha256
from moml_lite.models import Forecaster
from moml_lite.motion import LiveRetargeter, Skeleton
from moml_lite.streaming.evaluation import checked_latency
from moml_lite.streaming.feeds import OwnPoses, TrackerPoses
from moml_lite.streaming.margins import COVERAGE
from moml_lite.streaming.saved_state import restore_stream, save_stream
from moml_lite.streaming.stream import Stream


class OnlinePredictor:
    """One for each stream. Adapting changes this object, never the model, so streams can share a model.

    Give the tracker's `skeleton` (a Skeleton, joint names, or a keypoint set such as "coco") and `fps` to feed its raw
    poses. Predictions are then in the tracker's axes and unit, on the model's joints. Without those, poses and
    predictions are as in `ml.retarget(motion).positions`, or for a room model also as in `.world`.
    """

    def __init__(
        self,
        model: Forecaster,
        skeleton: Skeleton | Sequence[str] | str | None = None,
        fps: float | None = None,
        *,
        unit: str | float | None = None,
        up: str | None = None,
        joints: Mapping[str, str | int] | None = None,
    ) -> None:
        if not isinstance(model, Forecaster):
            raise ValueError("OnlinePredictor takes a model, as in ml.OnlinePredictor(ml.load('ltd-fc')).")
        self.model = model
        self.tracker = None
        if skeleton is not None and fps is not None:
            self.tracker = LiveRetargeter(
                skeleton, fps, target=model.spec.skeleton, target_fps=model.spec.fps, joints=joints, unit=unit, up=up
            )
        elif any(option is not None for option in (skeleton, fps, unit, up, joints)):
            raise ValueError("To feed a tracker's raw poses, give both skeleton= and fps=.")
        self._feed = TrackerPoses(model, self.tracker) if self.tracker else OwnPoses(model)
        self._restart(Stream(model))

    @property
    def ready(self) -> bool:
        """Whether enough poses have arrived for `predict`."""
        return self._stream.ready

    @property
    def reach(self) -> float:
        """How many seconds ahead the model predicts."""
        spec = self.model.spec
        return max(self.model.max_latency + spec.future_frames, spec.reach) / spec.fps

    @property
    def has_margins(self) -> bool:
        """Whether the model is of the room family, and so gives a `margin`."""
        return self._stream.margins is not None

    @property
    def state(self) -> Mapping[str, object]:
        """What this stream has learned."""
        return self._stream.state

    def observe(self, pose: ArrayLike, t: float | None = None) -> None:
        """Take the next (joints, 3) pose, with NaN for each lost joint. A pose or `t` that is refused changes nothing.

        `t` is the tracker's clock in seconds. Without it, the pose is taken to come one frame after the last.
        """
        for frame, broken in self._feed.frames(pose, t):
            self._stream.observe(frame, broken)

    def predict(self, at: ArrayLike | None = None, *, latency: int = 0) -> np.ndarray:
        """The T frames after the newest (or after `latency` more), or the instants `at`, in seconds after the newest.

        Returns (T, joints, 3), (len(at), joints, 3), or (joints, 3) when `at` is one number. `at` counts from the
        newest pose observed, while the T frames stay on the model's own clock. A joint that was never seen is NaN.
        """
        ahead, times = self._times(at, latency)
        return self._returned(self._stream.predict(times), ahead)

    def margin(self, at: ArrayLike | None = None, coverage: float = COVERAGE, *, latency: int = 0) -> np.ndarray:
        """For each joint of `predict(at)`, a radius that holds the truth this share of the time, in the poses' unit.

        Returns (T, joints), (len(at), joints), or (joints,). It grows while a joint is lost, and is infinite for one
        that was never seen. Only the room family has margins.
        """
        ahead, times = self._times(at, latency)
        return self._stream.margin(times, coverage).reshape(*ahead.shape, -1) / self._feed.unit_mm

    def reset(self) -> None:
        """Forget everything, for a new person."""
        self._restart(Stream(self.model))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write what has been learned to a file. It describes how this person moves, so treat it as their data.

        Without `overwrite`, a stream replaces only a file that it saved or restored itself.
        """
        path = Path(path).expanduser()
        is_own = path.is_file() and self._own_files.get(path.resolve()) == sha256(path)
        save_stream(self._stream, path, overwrite or is_own)
        self._own_files[path.resolve()] = sha256(path)

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Start a new stream with what `save` wrote, for a person who returns. `predict` needs N new poses."""
        path = Path(path).expanduser()
        self._restart(restore_stream(self.model, path))
        self._own_files[path.resolve()] = sha256(path)

    def _restart(self, stream: Stream) -> None:
        self._stream = stream
        self._own_files: dict[Path, str] = {}  # with their hashes, in case another stream has written there since
        self._feed.reset()

    def _returned(self, predicted: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """The stream's (K, joints, 3), shaped as `ahead` and in the user's own coordinates."""
        poses = self._feed.returned(predicted.reshape(*ahead.shape, -1, 3), ahead)
        poses[..., self._stream.unseen, :] = np.nan
        return poses

    def _times(self, at: ArrayLike | None, latency: int) -> tuple[np.ndarray, np.ndarray]:
        """In frames after the model's newest: the instants asked for, and the same as a list within its reach."""
        spec = self.model.spec
        if not self.ready:
            raise ValueError(
                f"{self.model.name} needs {spec.past_frames} poses at {spec.fps:g} Hz, with enough of a body in them, "
                f"before it can predict; {self._stream.arrived} have arrived. Check `.ready` first."
            )
        if at is None:
            ahead = checked_latency(self.model, latency) + np.arange(1.0, spec.future_frames + 1)
            return ahead, ahead
        ahead, reach = np.asarray(at, dtype=np.float64) * spec.fps, self.reach * spec.fps
        within = np.isfinite(ahead) & (ahead >= 0) & (ahead <= reach + 1e-6)
        if latency or ahead.ndim > 1 or not ahead.size or not within.all():
            raise ValueError(
                f"at= takes seconds after the newest frame, from 0 to {self.reach:g} for {self.model.name}, "
                "and is not combined with latency=."
            )
        ahead = np.asarray(ahead + self._feed.lag)
        return ahead, np.minimum(ahead, reach).reshape(-1)
