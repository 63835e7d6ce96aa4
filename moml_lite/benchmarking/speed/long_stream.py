"""`ltd-memory` over an hour at 25 Hz: the cost of a frame, the slowest frames, and whether either grows."""

import sys
import time
from typing import cast

import numpy as np
from torch import Tensor

import moml_lite as ml
from moml_lite.benchmarking.speed.live import FORWARD, forward_pass, frame_by_frame
from moml_lite.benchmarking.speed.timing import Row, agreement, compared, cost, in_turns

FRAMES = 90_000
BLOCKS = 10
FORWARD_EVERY = 100  # frames


def process_megabytes() -> float:
    """The most memory that this process has used."""
    import resource  # Unix only

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure(rounds: int, frames: int = FRAMES) -> list[Row]:
    """One pass, whatever `rounds` is. Memory is filled first, and the frames at which it forgets are counted in."""
    model, sample = ml.load("ltd-memory"), ml.retarget(ml.sample("01_03"))
    capacity, online = cast(int, model.capacity), ml.OnlinePredictor(model)
    note = agreement(frame_by_frame(model, sample.positions), ml.evaluate(model, sample).predictions, tolerance=1e-3)
    poses = np.concatenate([sample.positions, ml.retarget(ml.sample("01_01")).positions])  # longer than its memory
    forward, filling = forward_pass(ml.load("ltd"), poses), capacity + model.spec.past_frames
    for frame in range(filling):
        online.observe(poses[frame % len(poses)])

    clock, work = np.zeros((2, BLOCKS, frames // BLOCKS))
    forwards, state, process = np.zeros((3, BLOCKS))
    for block, index in np.ndindex(work.shape):
        pose = poses[(filling + block * work.shape[1] + index) % len(poses)]
        started, working = time.perf_counter(), time.thread_time()
        online.observe(pose)
        online.predict()
        clock[block, index], work[block, index] = time.perf_counter() - started, time.thread_time() - working
        if index % FORWARD_EVERY == 0:
            forwards[block] += in_turns({FORWARD: forward}, 1, calls=10)[FORWARD][0]
            state[block] = sum(cast(Tensor, tensor).nbytes for tensor in online.state.values()) / 1e6
            process[block] = process_megabytes()
    per_frame, forwards = 1000 * work.mean(1), forwards / len(range(0, work.shape[1], FORWARD_EVERY))

    label, note = f"`ltd-memory`, capacity {capacity}: observe and predict", f"{note}, beside `evaluate`"
    last, first = f"in the last {work.shape[1]:,} of {frames:,} frames", f"the first {work.shape[1]:,}"
    passes, between = per_frame / forwards, 1000 / model.spec.fps
    return [
        compared(label, FORWARD, per_frame, forwards, faster=False, note=note),
        cost("Its 99th percentile, by the clock", "the time between frames", 1000 * np.quantile(clock, 0.99), between),
        cost("The mean of its slowest 1%", "the time between frames", 1000 * slowest(clock).mean(), between),
        cost("Its slowest frame", "the time between frames", 1000 * clock.max(), between),
        cost(f"Its time {last}", first, passes[-1], passes[0], "passes"),
        cost(f"Its state {last}", first, state[-1], state[0], "MB"),
        cost(f"The process's peak memory {last}", first, process[-1], process[0], "MB"),
    ]


def slowest(times: np.ndarray) -> np.ndarray:
    return times[times >= np.quantile(times, 0.99)]
