"""A stream as a tracker gives it: joints get lost and are guessed, and a prediction comes with a margin."""

from collections import deque
from collections.abc import Sequence

import numpy as np
import torch

from moml_lite.models import Forecaster, State
from moml_lite.streaming.gaps import FADE, RecentPoses
from moml_lite.streaming.margins import Margins
from moml_lite.streaming.stream import Stream, predict, step, to_numpy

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
    for turn in range(max(map(len, arrivals), default=0)):
        moved = []
        for person, frames in zip(people, arrivals, strict=True):
            if turn < len(frames):
                person.take(*frames[turn])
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
