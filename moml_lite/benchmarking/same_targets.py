"""Rows of one table must be scored on the same target frames, whatever window each model reads."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from moml_lite.benchmarking.training_sets import with_takes
from moml_lite.datasets import Dataset
from moml_lite.models import Forecaster
from moml_lite.streaming import Scores


def late_starts(models: Mapping[str, Forecaster]) -> dict[str, int]:
    """The frames that each model skips at the start of a take, so that all first windows end at the same frame."""
    horizons = {model.spec.future_frames: label for label, model in models.items()}
    if len(horizons) > 1:
        listed = " and ".join(f"{label!r} predicts {frames}" for frames, label in horizons.items())
        raise ValueError(
            f"These models cannot be scored on the same targets: {listed} frames in each sub-task. "
            "Train them for one future_frames, or give each horizon a table of its own."
        )
    longest = max(model.spec.past_frames for model in models.values())
    return {label: longest - model.spec.past_frames for label, model in models.items()}


def starting_late(data: Dataset, split: str, frames: int) -> Dataset:
    """The split without the first `frames` of each take."""
    takes = [take for take in data.takes(split) if len(take.motion) > frames]
    if not frames or not takes:
        return data
    return with_takes(
        data, data.name, **{split: [replace(take, motion=take.motion[frames:], source=None) for take in takes]}
    )


def check_same_targets(scores: Mapping[str, Scores]) -> None:
    """Tracking that is lost in a take's first frames can still cost one model a sub-task that another has."""
    (first, expected), *others = scores.items()
    for label, each in others:
        if each.takes != expected.takes or not np.array_equal(each.counts, expected.counts):
            raise ValueError(
                f"{first!r} and {label!r} could not be scored on the same targets. "
                "Cut off the untracked opening of each take, or give each model a table of its own."
            )


def note_on_windows(models: Mapping[str, Forecaster]) -> str:
    """What the caption has to say when a row's score depends on the rows beside it."""
    windows = {model.spec.past_frames for model in models.values()}
    return f"Every row is scored after the longest window, {max(windows)} frames." if len(windows) > 1 else ""
