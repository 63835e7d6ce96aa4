"""The adapting room models behind a 30 Hz tracker: whether a frame fits, and whether its cost grows."""

import time
from concurrent.futures import ProcessPoolExecutor
from typing import cast

import numpy as np
import torch
from torch import Tensor

import moml_lite as ml
from moml_lite.benchmarking.speed.live import FORWARD, forward_pass
from moml_lite.benchmarking.speed.long_stream import FORWARD_EVERY, process_megabytes
from moml_lite.benchmarking.speed.timing import Row, cost, in_turns

FPS = 30
MODELS, FRAMES = ("room-moml", "room-fast", "room-memory"), 3600 * FPS
SETTLING = 2000  # frames that go first, untimed, so that every bounded store is full
TIMED = 1800  # frames, at each end


def measure(rounds: int) -> list[Row]:
    """One pass, whatever `rounds` is. Each model has a new process, or another's peak memory would hide its own."""
    with ProcessPoolExecutor(1, initializer=torch.set_num_threads, initargs=(1,), max_tasks_per_child=1) as pool:
        return [row for name in MODELS for row in pool.submit(at_both_ends, name, FRAMES).result()]


def at_both_ends(name: str, frames: int, settling: int = SETTLING, timed: int = TIMED) -> list[Row]:
    """Every frame is observed. Those that are timed are also asked for a prediction."""
    takes = [ml.sample(sample).resample(FPS) for sample in ("01_03", "01_01")]
    poses = np.concatenate([take.positions[1:] for take in takes])  # the first frame of each is a T-pose
    online = ml.OnlinePredictor(ml.load(name), takes[0].skeleton, FPS)
    forward = forward_pass(ml.load("ltd"), ml.retarget(takes[0]).positions)
    work, passes, state, process, arrived = np.zeros((2, timed)), [], [], [], 0
    for end, first in enumerate((settling, frames - timed)):
        for frame in range(arrived, first):
            online.observe(poses[frame % len(poses)])
        forwards, arrived = [], first + timed
        for index in range(timed):
            started = time.thread_time()
            online.observe(poses[(first + index) % len(poses)])
            online.predict(at=0.4)
            work[end, index] = 1000 * (time.thread_time() - started)
            if index % FORWARD_EVERY == 0:
                forwards.append(in_turns({FORWARD: forward}, 1, calls=10)[FORWARD][0])
        passes.append(work[end].mean() / np.mean(forwards))
        state.append(sum(cast(Tensor, tensor).nbytes for tensor in online.state.values()) / 1e6)
        process.append(process_megabytes())
    label, after = f"`{name}`: retarget, observe and predict, 99th percentile", f"after {frames / FPS / 60:.0f} minutes"
    return [
        cost(label, f"a {FPS} Hz frame", float(np.quantile(work, 0.99)), 1000 / FPS),
        cost(f"Its mean time {after}", "near the start", passes[1], passes[0], "passes"),
        cost(f"Its state {after}", "near the start", state[1], state[0], "MB"),
        cost(f"The process's peak memory {after}", "near the start", process[1], process[0], "MB"),
    ]
