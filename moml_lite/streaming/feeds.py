"""The two ways from the poses that a user observes to a model's frames, and from its predictions back."""

import numpy as np
from numpy.typing import ArrayLike

from moml_lite.models import Forecaster
from moml_lite.motion import BODY, LiveRetargeter
from moml_lite.motion.lost_joints import STANDING
from moml_lite.motion.resampling import Resampler
from moml_lite.motion.rigs.glitches import BoneLimits
from moml_lite.motion.rigs.live_clock import Clock
from moml_lite.streaming.evaluation import around_pelvis
from moml_lite.streaming.person import tracked

REMEDY = "Feed ml.retarget(motion).positions, or give OnlinePredictor the tracker's skeleton= and fps=."
LONG_BONES = [joint for joint, name in enumerate(BODY.names) if name.endswith(("knee", "ankle", "elbow"))]
HIPS = [BODY.names.index("left_hip"), BODY.names.index("right_hip")]
MOST_GLITCHES = 3  # first poses with a wild joint that are let through before one is examined
BONE_LIMITS = BoneLimits({name: joint for joint, name in enumerate(BODY.names)})


class TrackerPoses:
    """A tracker's raw poses, retargeted as they come."""

    def __init__(self, model: Forecaster, tracker: LiveRetargeter) -> None:
        self.model, self.tracker = model, tracker

    @property
    def lag(self) -> float:
        """How many frames the newest pose is ahead of the newest frame."""
        return self.tracker.lag

    @property
    def unit_mm(self) -> float:
        return self.tracker.unit_mm

    def reset(self) -> None:
        self.tracker.reset()

    def frames(self, pose: ArrayLike, t: float | None) -> list[tuple[np.ndarray, bool]]:
        """The model's frames that this pose completes, each with whether a break precedes it."""
        frames = self.tracker.push_floor(pose, t)
        return [(frame.pose if self.model.in_room else frame.centred, frame.after_break) for frame in frames]

    def returned(self, poses: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """Poses (..., joints, 3), predicted `ahead` (...) frames on, as the user's own are."""
        if self.model.in_room:
            return self.tracker.from_floor(poses)
        return self.tracker.to_source(poses, ahead, travel=self.model.travels)


class OwnPoses:
    """Poses that are on the model's joints already, in mm with Y up."""

    unit_mm = 1.0

    def __init__(self, model: Forecaster) -> None:
        self.model = model
        self.reset()

    @property
    def lag(self) -> float:
        return self._resampler.lag

    def reset(self) -> None:
        fps = self.model.spec.fps
        self._clock, self._resampler = Clock(fps), Resampler(fps, fps)
        self._examined = self.model.spec.skeleton != BODY
        self._in_place, self._glitches = True, 0

    def frames(self, values: ArrayLike, t: float | None) -> list[tuple[np.ndarray, bool]]:
        pose, shape = np.asarray(values, dtype=np.float64), (self.model.spec.joints, 3)
        if pose.shape != shape:
            raise ValueError(f"A pose for {self.model.name} has shape {shape}, not {pose.shape}. {REMEDY}")
        given = np.where(tracked(pose)[:, None], pose, np.nan)
        pose, wild = BONE_LIMITS(given) if self.model.spec.skeleton == BODY else (given, 0)
        # A wild joint or two are a glitch. More, or the same in pose after pose, suggest another unit or joint order.
        is_glitch = 0 < wild <= 2 and self._glitches < MOST_GLITCHES
        examined = not self._examined and not is_glitch and not np.isnan(given).any()
        if examined:
            self._examine(given)
        if self._resampler.started or t is not None:
            frames = self._resampler.push(pose, self._clock.tick(t))
        else:
            frames = [(pose, False)]
        self._examined, self._glitches = self._examined or examined, self._glitches + bool(wild)
        if self.model.in_room and self._in_place and tracked(pose[[BODY.root, *HIPS]]).all():
            self._in_place = bool(np.abs([*pose[BODY.root], np.diff(pose[HIPS, 2])[0]]).max() < 1)
        return frames

    def returned(self, poses: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """A room model that is fed poses around the pelvis answers around the pelvis, as the other models do."""
        return around_pelvis(poses) if self.model.in_room and self._in_place else poses

    def _examine(self, pose: np.ndarray) -> None:
        """A raw pose fed in by mistake would give wrong predictions in silence, so the first whole one is examined."""
        if self.model.in_room:
            both = np.stack([pose, STANDING])
            sizes = np.divide(*np.linalg.norm(both[:, LONG_BONES] - both[:, np.take(BODY.parents, LONG_BONES)], axis=2))
            if not 0.25 < sizes.min() <= sizes.max() < 2.5:
                raise ValueError(f"This pose is not in mm, on the joints of ml.BODY. {REMEDY}")
        else:
            across, size = pose[HIPS[0]] - pose[HIPS[1]], np.linalg.norm(np.ptp(pose, axis=0))
            if np.linalg.norm(pose[BODY.root]) > 100 or not 300 < size < 4000 or across[0] < abs(across[2]):
                raise ValueError(f"This pose is not in mm, centred on the pelvis and facing +z. {REMEDY}")
