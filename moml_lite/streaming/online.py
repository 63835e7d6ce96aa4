"""Live prediction: poses in one at a time, forecasts out whenever they are asked for."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike

from moml_lite import motion
from moml_lite.models import Forecaster
from moml_lite.models.twins import in_eval_mode
from moml_lite.motion import BODY, Skeleton
from moml_lite.streaming.latency import checked_latency
from moml_lite.streaming.saved_state import load_state, save_state
from moml_lite.streaming.stream import Stream, tracked


class OnlinePredictor:
    """One for each stream. Adapting changes this object, never the model, so streams can share a model.

    By default poses are in the model's own frame, as in `ml.retarget(motion).positions`. Give the tracker's `skeleton`
    (a Skeleton, joint names, or a keypoint set such as "coco") and `fps` to feed its raw poses instead. Predictions
    are then in the tracker's axes and unit, on the model's joints, with the root carried on at its last velocity.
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
            self.tracker = motion.LiveRetargeter(
                skeleton, fps, target=model.spec.skeleton, target_fps=model.spec.fps, joints=joints, unit=unit, up=up
            )
        elif any(option is not None for option in (skeleton, fps, unit, up, joints)):
            raise ValueError("To feed a tracker's raw poses, give both skeleton= and fps=.")
        self._stream = Stream(model)

    @property
    def ready(self) -> bool:
        """Whether enough poses have arrived for `predict`."""
        return self._stream.ready

    @property
    def state(self) -> Mapping[str, object]:
        """What this stream has learned."""
        return self._stream.state

    def observe(self, pose: ArrayLike) -> None:
        """Take the next (joints, 3) pose. NaN marks lost tracking: nothing is learned across it."""
        for body_pose in self.tracker.push(pose) if self.tracker else [self._checked(pose)]:
            self._stream.observe(body_pose)

    def predict(self, at: ArrayLike | None = None, *, latency: int = 0) -> np.ndarray:
        """The T frames after the newest (or after `latency` more), or the instants `at`, in seconds after the newest.

        Returns (T, joints, 3), (len(at), joints, 3), or (joints, 3) when `at` is one number. With a tracker's raw
        poses, `at` counts from the newest raw one, while the T frames stay on the model's own clock.
        """
        spec = self.model.spec
        if not self.ready:
            raise ValueError(
                f"{self.model.name} needs {spec.past_frames} poses at {spec.fps:g} Hz, with every joint seen at least "
                f"once, before it can predict; {self._stream.arrived} have arrived. Check `.ready` first."
            )
        if at is None:
            times = ahead = checked_latency(self.model, latency) + np.arange(1.0, spec.future_frames + 1)
        else:
            times = np.asarray(at, dtype=np.float64) * spec.fps
            reach = max(self.model.max_latency + spec.future_frames, spec.reach)
            within = np.isfinite(times) & (times >= 0) & (times <= reach + 1e-6)
            if latency or times.ndim > 1 or not times.size or not within.all():
                raise ValueError(
                    f"at= takes seconds after the newest frame, from 0 to {reach / spec.fps:g} for {self.model.name}, "
                    "and is not combined with latency=."
                )
            ahead = times + (self.tracker.lag if self.tracker else 0.0)
            times = np.minimum(ahead, reach)
        poses = self._stream.predict(times.reshape(-1)).reshape(*times.shape, -1, 3)
        return self.tracker.to_source(poses, ahead) if self.tracker else poses

    def reset(self) -> None:
        """Forget everything, for a new person."""
        self._restart(Stream(self.model))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what has been learned to a file. It describes how this person moves, so treat it as their data."""
        save_state(self.model, self._stream.state, path)

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Start a new stream with what `save` wrote, for a person who returns. `predict` needs N new poses."""
        with torch.no_grad():
            self._restart(Stream(self.model, in_eval_mode(self.model).interrupt(load_state(self.model, path))))

    def _restart(self, stream: Stream) -> None:
        self._stream = stream
        if self.tracker:
            self.tracker.reset()

    def _checked(self, values: ArrayLike) -> np.ndarray:
        """A raw pose fed in by mistake would give wrong predictions in silence, so the first whole one is examined."""
        pose, joints = np.asarray(values, dtype=np.float64), self.model.spec.joints
        remedy = "Feed ml.retarget(motion).positions, or give OnlinePredictor the tracker's skeleton= and fps=."
        if pose.shape != (joints, 3):
            raise ValueError(f"A pose for {self.model.name} has shape ({joints}, 3), not {pose.shape}. {remedy}")
        if not self._stream.unbroken and self.model.spec.skeleton == BODY and tracked(pose).all():
            across = pose[BODY.names.index("left_hip")] - pose[BODY.names.index("right_hip")]
            size = np.linalg.norm(np.ptp(pose, axis=0))
            if np.linalg.norm(pose[BODY.root]) > 100 or not 300 < size < 4000 or across[0] < abs(across[2]):
                raise ValueError(f"This pose is not in mm, centred on the pelvis and facing +z. {remedy}")
        return pose
