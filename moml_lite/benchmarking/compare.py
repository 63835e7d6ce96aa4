"""`benchmark`: the same takes, the same protocol, several models."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

from moml_lite.benchmarking.provenance import describe, hardware
from moml_lite.benchmarking.same_targets import check_same_targets, late_starts, note_on_windows, starting_late
from moml_lite.benchmarking.table import Table
from moml_lite.datasets import Dataset
from moml_lite.models import Forecaster, Kalman, OneEuro, Spec, ZeroVelocity
from moml_lite.streaming import Faults, Scores, score, score_tracked
from moml_lite.streaming.latency import Jitter
from moml_lite.training import load

Model = str | os.PathLike[str] | Forecaster
FILTERS = {"one-euro": OneEuro, "kalman": Kalman}  # baselines with no weights, which can be named like models


def benchmark(
    models: Model | Iterable[Model] | Mapping[str, Model],
    data: Dataset,
    split: str = "test",
    latency: int | Jitter = 0,
    control: str | None = None,
    tracker: Faults | None = None,
) -> Table:
    """Score shipped names, checkpoints or models by `data`'s protocol. A mapping gives the rows labels of your own.

    `control` is the row against which the others' gains are shown. All rows are scored on the same targets: a
    model with a shorter window than another's starts each take that much later.

    With `tracker=Faults(...)`, each take's raw poses go through a tracker with those faults and an `OnlinePredictor`,
    and the errors are those in the room, at 0.2, 0.4 and 1 s.
    """
    if isinstance(models, str | os.PathLike | Forecaster):
        models = [models]
    labelled = models.items() if isinstance(models, Mapping) else [(None, model) for model in models]
    loaded = [(label, resolve(model, data)) for label, model in labelled]
    if not loaded:
        raise ValueError("benchmark needs at least one model.")
    named: dict[str, Forecaster] = {}
    for label, model in loaded:
        name = label or model.name
        while name in named:
            name += "'"
        named[name] = model
    if control is not None and control not in named:
        raise ValueError(f"control= names one of the models scored: {', '.join(named)}; not {control!r}.")
    if tracker is None:
        late = late_starts(named)
        scores = {name: score(named[name], starting_late(data, split, late[name]), split, latency) for name in named}
        check_same_targets(scores)
    elif latency:
        raise ValueError("tracker= scores fixed instants after the newest pose, so it is not combined with latency=.")
    else:
        scores = {name: score_tracked(model, data, split, tracker) for name, model in named.items()}
    controls = {name: control for name in named if control is not None and name != control}
    return replace(tabulate(scores, named, data, split, latency, tracker), controls=controls)


def tabulate(
    scores: dict[str, Scores],
    models: Mapping[str, Forecaster],
    data: Dataset,
    split: str,
    latency: int | Jitter,
    tracker: Faults | None = None,
) -> Table:
    """The scores, with all that is needed to tell where they came from."""
    delay = f"{latency.low} to {latency.high} (seed {latency.seed})" if isinstance(latency, Jitter) else str(latency)
    nominal = (data.time_scale, data.length_scale) != (1, 1)
    table = Table(
        data.name,
        split,
        delay,
        data.horizons_ms,
        scores,
        f"{data.notes} {note_on_windows(models)}".strip(),
        models={name: describe(model) for name, model in models.items()},
        hardware=hardware(),
        true_ms=data.true_ms(1),
        true_mm=data.true_mm(1) if nominal else 1.0,
    )
    if tracker is None:
        return table
    horizons_ms, notes = (
        next(iter(scores.values())).horizons_ms.tolist(),
        f"Tracked at 30 Hz, with {tracker}. {data.notes}",
    )
    return replace(table, measure="Error in the room", horizons_ms=horizons_ms, notes=notes.strip())


def resolve(model: Model, data: Dataset) -> Forecaster:
    if model == "zero-velocity":  # has no weights, so it fits any skeleton
        return ZeroVelocity(Spec(data.skeleton, data.fps, data.past_frames, data.future_frames))
    if isinstance(model, str) and model in FILTERS:
        return FILTERS[model](
            Spec(data.skeleton, data.fps, data.past_frames, data.future_frames, 5, round(data.fps) + 1)
        )
    return model if isinstance(model, Forecaster) else load(model)
