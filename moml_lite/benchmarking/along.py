"""Errors by time into the take: does a method gain as the stream goes on?"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from moml_lite.datasets import Dataset
from moml_lite.models import Forecaster
from moml_lite.streaming import Scores, evaluate
from moml_lite.streaming.latency import Jitter


def score_by_time(
    model: Forecaster, data: Dataset, split: str, edges: Sequence[float], latency: int | Jitter = 0, skipped: int = 0
) -> dict[str, Scores]:
    """Scores for each span between `edges`, in seconds, and after the last: {"0-5 s": ..., "from 5 s": ...}.

    A sub-task belongs to the span that holds its last frame. Takes with nothing tracked in a span are left out of it.
    The model starts each take `skipped` frames late.
    """
    longest = latency.high if isinstance(latency, Jitter) else latency
    needed = skipped + model.spec.past_frames + model.spec.future_frames + longest
    takes = [take for take in data.takes(split) if len(take.motion) >= needed]
    results = [evaluate(model, take.motion[skipped:], latency, joint_weights=data.joint_weights) for take in takes]
    spans = {}
    for start, stop in pairwise([*edges, np.inf]):
        errors, in_room = {}, []
        for take, result in zip(takes, results, strict=True):
            seconds = (skipped + result.target_frames[:, -1]) / data.fps
            inside = (start <= seconds) & (seconds < stop)
            if not np.isnan(result.errors[inside]).all(axis=0).any():  # NaN is a lost truth; a failure is infinite
                errors[take] = result.errors[inside]
                in_room += [] if take.motion.path is None else [result.room_errors[inside]]
        if errors:
            label = f"{start:g}-{stop:g} s" if np.isfinite(stop) else f"from {start:g} s"
            spans[label] = Scores.of(list(errors), list(errors.values()), results[0].horizons_ms)
            if len(in_room) == len(errors):
                spans[label].beside["room"] = Scores.of(list(errors), in_room, results[0].horizons_ms)
    return spans
