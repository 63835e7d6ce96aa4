"""A model's errors on a split of a dataset, averaged by the dataset's protocol."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from moml_lite.datasets import Dataset, Take
from moml_lite.models import Forecaster
from moml_lite.streaming.evaluation import evaluate
from moml_lite.streaming.latency import Latency, checked_latency
from moml_lite.streaming.metrics import horizon_index
from moml_lite.streaming.result import Result

IN_ROOM = {"room": "room_errors", "hold": "hold_room_errors"}  # where a Result has these measures


@dataclass(frozen=True, eq=False)
class Scores:
    """Errors summed over each take's sub-tasks, from which every mean and interval follows.

    `beside` has other measures of the same predictions, such as the error in the "room", and that of a "hold".
    """

    takes: list[str]
    groups: list[str]  # the subject or action of each take
    horizons_ms: np.ndarray  # (T,)
    sums: np.ndarray  # (takes, T), mm
    counts: np.ndarray  # (takes, T)
    beside: dict[str, "Scores"] = field(default_factory=dict)

    @classmethod
    def of(cls, takes: Sequence[Take], errors: Sequence[np.ndarray], horizons_ms: np.ndarray) -> Self:
        """From each take's errors, (sub-tasks, T). NaN marks a truth that was not tracked, and is left out."""
        sums = np.array([np.nansum(each, axis=0) for each in errors])
        counts = np.array([np.count_nonzero(~np.isnan(each), axis=0) for each in errors])
        return cls([take.name for take in takes], [take.group for take in takes], horizons_ms, sums, counts)

    @classmethod
    def in_stretches(cls, result: Result, seconds: float = 3.0) -> Self:
        """One stream's errors, with each stretch in the place of a take, so that a gain on it has an interval.

        That is the block bootstrap. It says how steady the gain is along this take, and nothing of other takes.
        """
        stretches = (result.newest - result.newest[0]) // (seconds * result.motion.fps)
        errors = np.split(result.errors, np.flatnonzero(np.diff(stretches)) + 1)
        name = result.motion.name
        takes = [Take(f"{name}, stretch {number}", name, result.motion) for number in range(1, len(errors) + 1)]
        return cls.of(takes, errors, result.horizons_ms)

    def by_group(self, ms: float) -> dict[str, float]:
        """The mean error of each subject or action that has any at this horizon."""
        column, groups = horizon_index(self.horizons_ms, ms), np.array(self.groups)
        sums, counts = self.sums[:, column], self.counts[:, column]
        scored = [group for group in dict.fromkeys(self.groups) if counts[groups == group].any()]
        return {group: float(sums[groups == group].sum() / counts[groups == group].sum()) for group in scored}

    def mpjpe(self, ms: float) -> float:
        """The error AT this horizon: the mean over each group's sub-tasks, then over groups. NaN if there are none."""
        return float(np.mean(list(self.by_group(ms).values()) or np.nan))

    def gain(self, control: "Scores", ms: float, draws: int = 2000) -> tuple[float, float, float]:
        """Per cent less error than `control`, and a 95% interval from redrawing each group's takes, in pairs.

        With one take in each group there is nothing to redraw, and the interval's ends are NaN. See `in_stretches`.
        """
        if self.takes != control.takes:
            raise ValueError("A gain compares two models on the same takes.")
        gain = 100 * (1 - self.mpjpe(ms) / control.mpjpe(ms))
        if len(set(self.groups)) == len(self.groups):
            return gain, np.nan, np.nan
        random, groups = np.random.default_rng(0), np.array(self.groups)
        totals = np.zeros((2, draws))
        for group in dict.fromkeys(self.groups):
            members = np.flatnonzero(groups == group)
            drawn = random.choice(members, (draws, len(members)))
            for total, scores in zip(totals, (self, control), strict=True):
                column = horizon_index(scores.horizons_ms, ms)
                total += scores.sums[drawn, column].sum(1) / scores.counts[drawn, column].sum(1)
        low, high = np.nanpercentile(100 * (1 - totals[0] / totals[1]), [2.5, 97.5])
        return gain, float(low), float(high)


def score(model: Forecaster, data: Dataset, split: str, latency: Latency = 0, shift: float = 0.0) -> Scores:
    """Evaluate every take of a split that holds a sub-task, adapting afresh in each.

    `shift` scores between frames, as in `evaluate`. Takes that know their place in the room are scored there too.
    """
    if (model.spec.skeleton, model.spec.fps) != (data.skeleton, data.fps):
        raise ValueError(
            f"{model.name} is for another skeleton or frame rate than {data.name}. Train it on that data first."
        )
    longest = checked_latency(model, getattr(latency, "high", 0) if isinstance(latency, Iterable) else latency)
    needed = model.spec.past_frames + model.spec.future_frames + longest
    takes = [take for take in data.takes(split) if len(take.motion) >= needed]
    if not takes:
        raise ValueError(f"The {split} split of {data.name} has no take of {needed} frames or more to score.")
    in_room = all(take.motion.path is not None for take in takes)
    errors: dict[str, list[np.ndarray]] = {name: [] for name in ("errors", *(IN_ROOM.values() if in_room else ()))}
    for take in takes:
        results = take_results(model, data, take, latency, shift, needed)
        for name, by_take in errors.items():
            by_take.append(np.concatenate([getattr(result, name) for result in results]))
    scores = {name: Scores.of(takes, by_take, results[0].horizons_ms) for name, by_take in errors.items()}
    return replace(scores["errors"], beside={label: scores[name] for label, name in IN_ROOM.items() if in_room})


def take_results(
    model: Forecaster, data: Dataset, take: Take, latency: Latency, shift: float, needed: int
) -> list[Result]:
    """One stream; or, where the protocol scores every window, T streams that start a frame apart."""
    if shift:
        if take.source is None or data.every_window:
            raise ValueError(f"{data.name} has no recordings at a higher frame rate to score between frames against.")
        return [evaluate(model, take.source(), latency, shift=shift, joint_weights=data.joint_weights)]
    starts = range(min(model.spec.future_frames, len(take.motion) - needed + 1) if data.every_window else 1)
    return [evaluate(model, take.motion[start:], latency, joint_weights=data.joint_weights) for start in starts]
