"""What a live sub-task costs in frozen forward passes, and how much `evaluate` saves over a live stream."""

from functools import partial
from itertools import cycle
from typing import cast

import numpy as np
import torch

import moml_lite as ml
from moml_lite.benchmarking.speed.timing import Job, Row, agreement, compared, in_turns
from moml_lite.models import KINDS, Forecaster, Spec, frame_times
from moml_lite.models.config import build
from moml_lite.training import recipe_for

FORWARD = "one frozen forward pass"


def forward_pass(frozen: Forecaster, poses: np.ndarray) -> Job:
    """`predict` on one window that is a tensor already, with nothing of the stream around it."""
    past = frozen.tensor(poses[None, : frozen.spec.past_frames])
    return torch.no_grad()(partial(frozen.predict, {}, past, frame_times(past, frozen.spec.future_frames)))


def frame_by_frame(model: Forecaster, poses: np.ndarray, every_frame: bool = False) -> np.ndarray:
    """The predictions that `evaluate` makes, from an OnlinePredictor; which may be asked at the other frames too."""
    online, n, t, predictions = ml.OnlinePredictor(model), model.spec.past_frames, model.spec.future_frames, []
    for arrived, pose in enumerate(poses[:-t], start=1):
        online.observe(pose)
        if arrived >= n and (arrived - n) % t == 0:
            predictions.append(online.predict())
        elif arrived >= n and every_frame:
            online.predict()
    return np.array(predictions)


def live_sub_task(model: Forecaster, poses: np.ndarray) -> Job:
    """Observe T frames, which includes adapting once, and predict."""
    online, endless = ml.OnlinePredictor(model), cycle(poses)

    def sub_task() -> np.ndarray:
        for _ in range(model.spec.future_frames):
            online.observe(next(endless))
        return online.predict()

    for _ in range(2):
        sub_task()
    return sub_task


def at_paper_size(name: str) -> Forecaster:
    """With random weights, which take as long as trained ones. None is left at zero, or nothing would adapt."""
    model = cast(Forecaster, build(recipe_for(name, "paper").model, Spec(), KINDS)).eval()
    for parameter in model.parameters():
        if not parameter.any():
            torch.nn.init.normal_(parameter, std=0.01)
    return model


def measure_sub_task(rounds: int) -> list[Row]:
    body, rows = ml.retarget(ml.sample("01_01")), []
    for size, make, calls in (("`lite`", ml.load, 20), ("`paper`", at_paper_size, 3)):
        models = {name: make(name) for name in ("ltd", "ltd-fast", "ltd-fc")}
        notes = {
            name: agreement(frame_by_frame(model, body.positions[:50]), ml.evaluate(model, body[:50]).predictions)
            for name, model in models.items()
        }
        jobs = {name: live_sub_task(model, body.positions) for name, model in models.items()}
        times = in_turns(jobs | {FORWARD: forward_pass(models["ltd"], body.positions)}, rounds, calls)
        for name, label in (("ltd-fast", "Fast-MoML"), ("ltd-fc", "MoML"), ("ltd", "frozen")):
            work, note = f"Live {label} sub-task, {size} size", f"{notes[name]}, beside `evaluate`"
            rows.append(compared(work, FORWARD, times[name], times[FORWARD], faster=False, note=note))
    return rows


def measure_evaluate(rounds: int) -> list[Row]:
    body, rows = ml.retarget(ml.sample("01_03")), []
    for name in ("ltd", "ltd-fc"):
        model = ml.load(name)
        same, every = (partial(frame_by_frame, model, body.positions, flag) for flag in (False, True))
        note = agreement(ml.evaluate(model, body).predictions, same())
        times = in_turns({"ours": partial(ml.evaluate, model, body), "same": same, "every": every}, rounds)
        row = partial(compared, f"`evaluate` of `{name}`, {len(body)} frames", faster=True, note=note)
        rows.append(row("`OnlinePredictor`, asked once a sub-task", times["ours"], times["same"]))
        rows.append(row("`OnlinePredictor`, asked at every frame", times["ours"], times["every"]))
    return rows
