"""A stream as a tracker gives it: joints get lost and are guessed, and a prediction comes with a margin."""

from collections import deque
from collections.abc import Sequence

import numpy as np
import torch

from moml_lite.models import Forecaster, State
from moml_lite.motion import BODY, Skeleton
from moml_lite.motion.body import heading_of, turn
from moml_lite.motion.lost_joints import FARTHEST, STANDING
from moml_lite.streaming.margins import Margins
from moml_lite.streaming.stream import Stream, predict, step, to_numpy

FADE = 0.8  # the share of its speed that a lost joint keeps from one frame to the next: in all, it goes four frames on
PRESENT = 0.2  # a frame with a smaller share of its joints has lost the person

_SIDES = np.array([[BODY.names.index(f"{side}_{part}") for part in ("hip", "shoulder")] for side in ("left", "right")])


def tracked(poses: np.ndarray) -> np.ndarray:
    """Which joints were seen: (..., joints, 3) -> (..., joints)."""
    return (np.abs(poses) < FARTHEST).all(axis=-1)


def is_enough(seen: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    """Whether the rest can be guessed from the joints `seen` (..., joints). BODY needs both hips or both shoulders."""
    return np.asarray(seen[..., _SIDES].all(axis=-2).any(axis=-1) if skeleton == BODY else seen.all(axis=-1))


class RecentPoses:
    """The newest `frames` poses, oldest first, with every gap filled.

    A lost joint is carried along by its parent, while its own motion fades. When it is seen again, the guesses in
    between are bent to meet it. A joint that has never been seen is where it would be in someone standing.
    """

    def __init__(self, skeleton: Skeleton, frames: int, fade: float = FADE) -> None:
        self.skeleton, self.fade = skeleton, fade
        self.poses = np.full((frames, len(skeleton), 3), np.nan)
        self.lost_for = np.full(len(skeleton), np.inf)  # frames since each joint was seen
        self.started = self._whole = self._broken = False
        self._parents_first = sorted(range(len(skeleton)), key=lambda joint: len(skeleton.ancestors(joint)))
        self._guides = [  # a root has no parent to go by, so it goes by its children
            [parent] if parent >= 0 else [child for above, child in skeleton.bones if above == joint]
            for joint, parent in enumerate(skeleton.parents)
        ]

    def push(self, pose: np.ndarray, broken: bool = False) -> bool:
        """Take the next (joints, 3) pose, and say whether it shows the person. One that is `broken` has no past."""
        self.poses[:-1] = self.poses[1:]
        if self._whole and not broken and np.abs(pose - self.poses[-1]).max() < FARTHEST:
            self.poses[-1] = pose
            return True
        seen = tracked(pose - self.poses[-1] if self.started else pose)
        if self.started:
            self._fill(pose, seen)
        self.poses[-1, seen] = pose[seen]
        self.lost_for, self._whole = np.where(seen, 0, self.lost_for + 1), bool(seen.all())
        self._broken = (self._broken or broken) and self.started
        if not self.started and is_enough(np.isfinite(self.lost_for), self.skeleton):
            self.poses[:], self.started = self._completed(self.poses[-1]), True
        present = self.started and bool(seen.mean() >= PRESENT)
        if self._broken and present:
            self.poses[:], self._broken = self.poses[-1].copy(), False
        return present

    def _fill(self, pose: np.ndarray, seen: np.ndarray) -> None:
        """Guess the newest row, which still holds the pose before, and bend the earlier guesses."""
        coasting = self.poses[-1] + self.fade * (self.poses[-1] - self.poses[-3])
        surprise, gap = np.where(seen[:, None], pose - coasting, 0), np.where(seen, self.lost_for, 0)
        for joint in self._parents_first:
            if not seen[joint]:
                guides = [guide for guide in self._guides[joint] if seen[guide] or self.skeleton.parents[joint] >= 0]
                if guides := guides or np.flatnonzero(seen).tolist():
                    surprise[joint], gap[joint] = surprise[guides].mean(0), min(*gap[guides], self.lost_for[joint])
        ages = np.arange(len(self.poses) - 1, 0, -1)[:, None]
        self.poses[:-1] += (1 - ages / (gap + 1)).clip(min=0)[..., None] * surprise
        self.poses[-1] = coasting + surprise

    def _completed(self, pose: np.ndarray) -> np.ndarray:
        """The first pose, with the joints that have not been seen yet."""
        missing, pose = ~np.isfinite(self.lost_for), pose.copy()
        if not missing.any():
            return pose
        across = np.nansum(pose[_SIDES[0]] - pose[_SIDES[1]], axis=0)
        standing = turn(STANDING, heading_of(across))
        if missing[BODY.root]:
            pose[BODY.root] = np.nanmean((pose - standing)[_SIDES.ravel()], axis=0)
        for parent, joint in BODY.bones:
            if missing[joint]:
                pose[joint] = pose[parent] + standing[joint] - standing[parent]
        return pose


KEPT_SECONDS = 120  # of a room model's poses, from which other weights can learn the same again
WALKING_MM_S = 1500.0  # a joint whose movement has not been seen may be going this fast
BRIEF_FRAMES = 2  # a joint that is lost for no longer than this is guessed well enough

Frames = Sequence[tuple[np.ndarray, bool]]
"""The (joints, 3) poses that have come for one person, each with whether it is `broken`."""


class Person(Stream):
    """Lost joints are guessed from earlier frames. Learning stops only where the whole person is lost."""

    def __init__(self, model: Forecaster, state: State | None = None) -> None:
        """With a `state`, the person returns, and the stream begins with what an earlier one had learned."""
        super().__init__(model)
        spec = model.spec
        self.guesses = RecentPoses(spec.skeleton, spec.past_frames + spec.future_frames, FADE * model.travels)
        self.seen_for = np.zeros(spec.joints)  # frames since each joint came into view
        self.margins = Margins(spec) if model.has_margins else None
        self.kept: deque[np.ndarray] = deque(maxlen=round(KEPT_SECONDS * spec.fps) if self.margins else 0)
        if state is not None:
            self.state = state
            super().interrupt()

    @property
    def ready(self) -> bool:
        """Whether N frames have arrived, with enough of a body in them."""
        return self.arrived >= self.model.spec.past_frames and self.guesses.started

    @property
    def unseen(self) -> np.ndarray:
        """(joints,) flags for the joints that have never been seen."""
        return np.isinf(self.guesses.lost_for)

    def observe(self, pose: np.ndarray, broken: bool = False) -> None:
        """Take the next frame. Every T frames it completes a sub-task, which the model then learns from."""
        observe([self], [[(pose, broken)]])

    def take(self, pose: np.ndarray, broken: bool) -> None:
        """File a frame. The model has yet to see it."""
        present = self.guesses.push(pose, broken)
        self.receive(self.guesses.poses, present, broken)
        if self.margins and present:
            self.seen_for = np.where(self.guesses.lost_for > BRIEF_FRAMES, 0, self.seen_for + 1)
            self.kept.append(np.where(self.guesses.lost_for[:, None] > 0, np.nan, pose))

    def interrupt(self) -> None:
        super().interrupt()
        self.seen_for[:] = 0
        self.kept.append(np.full((self.model.spec.joints, 3), np.nan))
        if self.margins:
            self.margins.interrupt()

    def predict(self, times: np.ndarray) -> np.ndarray:
        """Poses at `times` (K,), in frames after the newest: (K, joints, 3), with guesses for any `unseen` joints."""
        return to_numpy(predict([self], times[None])[0])

    def margin(self, times: np.ndarray, coverage: float) -> np.ndarray:
        """The radii round `predict(times)`, in mm: (K, joints). That of a joint that was never seen is infinite.

        A guessed past looks like a joint at rest, so the model's own radius is too small for it. A joint may have
        moved for as long as it has been lost. And until N of its frames have been seen, it may be moving now.
        """
        if self.margins is None:
            raise ValueError(f"{self.model.name} gives no margins. Use one of the room family, such as ml.load().")
        spec, (_, log_radii) = self.model.spec, forecasts([self])
        guessed = (1 - self.seen_for / spec.past_frames).clip(min=0)
        frames = (self.guesses.lost_for - BRIEF_FRAMES).clip(min=0) + np.sqrt(guessed) * times[:, None]
        return self.margins.radii(log_radii[0], times, coverage) + WALKING_MM_S * frames / spec.fps


def observe(people: Sequence[Person], arrivals: Sequence[Frames]) -> None:
    """Take the frames that have come for each person. The model steps through them in batches, a frame at a time."""
    for index in range(max(map(len, arrivals), default=0)):
        moved = []
        for person, frames in zip(people, arrivals, strict=True):
            if index < len(frames):
                person.take(*frames[index])
                moved.append(person)
        step(moved)
        calibrate(moved)


def calibrate(people: Sequence[Person]) -> None:
    """Once a sub-task, each person's margins learn from the errors that have arrived, and keep a new forecast."""
    spec = people[0].model.spec
    due = [
        (person, person.margins)
        for person in people
        if person.margins and spec.starts_subtask(person.arrived) and person.unbroken >= spec.past_frames
    ]
    if due:
        for (person, margins), *forecast in zip(due, *forecasts([person for person, _ in due]), strict=True):
            newest = range(min(spec.future_frames, person.unbroken), 0, -1)
            margins.reveal(person.arrived, np.array([person.kept[-age] for age in newest]))
            margins.file(person.arrived, *forecast)


@torch.no_grad()
def forecasts(people: Sequence[Person]) -> tuple[np.ndarray, np.ndarray]:
    """Every frame within reach (people, reach, joints, 3), and the log radii that the model expects for them."""
    first = people[0]
    poses = torch.stack(predict(people, np.tile(np.arange(1, first.model.spec.reach + 1), (len(people), 1))))
    past = first.tensor(np.stack([person.past for person in people]))
    return to_numpy(poses), to_numpy(first.evaluating.log_radii(past, poses))
