"""What a stream costs: a live frame after an hour, a crowd beside separate streams, and `evaluate`."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count

import numpy as np
import psutil
import torch

import moml_lite as ml
from scripts.speed.timing import FPS, FRAME_MS, Job, Row, Stream, agreement, compared, in_turns

MINUTE = 60 * FPS  # frames
TURNS = 12  # into which the timed minute is cut
PEOPLE = 16
FILLING = 500  # frames that a crowd sees before it is timed, so that each person's memory is full


def raw_poses() -> tuple[np.ndarray, ml.Skeleton]:
    """Both samples end to end, as a tracker gives them: (frames, joints, 3)."""
    takes = [ml.sample(sample).resample(FPS) for sample in ("01_03", "01_01")]
    return np.concatenate([take.positions[1:] for take in takes]), takes[0].skeleton  # each begins with a T-pose


def measure_live(name: str, minutes: int) -> Stream:
    """`old_beside_new` in a new process, or the memory that another model has freed would hide this one's growth."""
    with ProcessPoolExecutor(1, initializer=torch.set_num_threads, initargs=(1,), max_tasks_per_child=1) as pool:
        return pool.submit(old_beside_new, name, minutes).result()


def old_beside_new(name: str, minutes: int, minute: int = MINUTE) -> Stream:
    """Time the last minute of a long stream, in turns with the second minute of a new one, on the same poses.

    The machine's speed drifts, so the two ends of one stream could not be compared. Until the timed minute, both
    streams only observe: that is where a model learns, and where its state could grow.
    """
    (poses, skeleton), model, last = raw_poses(), ml.load(name), (minutes - 1) * minute
    new, old = (ml.OnlinePredictor(model, skeleton, FPS) for _ in range(2))

    def observe(online: ml.OnlinePredictor, frames: range) -> None:
        for frame in frames:
            online.observe(poses[frame % len(poses)])

    def timed(online: ml.OnlinePredictor, frame: int) -> float:
        started = time.thread_time()
        online.observe(poses[frame % len(poses)])
        online.predict(at=0.4)
        return 1000 * (time.thread_time() - started)

    observe(new, range(last - minute, last))
    observe(old, range(minute))
    new.predict(at=0.4)  # the first call sets up PyTorch's kernels
    before_mb = process_mb()
    observe(old, range(minute, last))
    growth_mb = process_mb() - before_mb

    new_ms, old_ms = [], []
    for turn in np.array_split(np.arange(last, last + minute), TURNS):
        new_ms += [timed(new, frame) for frame in turn]
        old_ms += [timed(old, frame) for frame in turn]
    return Stream(
        name,
        minutes,
        mean_ms=(float(np.mean(new_ms)), float(np.mean(old_ms))),
        p99_ms=float(np.quantile(new_ms + old_ms, 0.99)),
        state_mb=(state_mb(new), state_mb(old)),
        process_growth_mb=growth_mb,
    )


def state_mb(online: ml.OnlinePredictor) -> float:
    return sum(tensor.nbytes for tensor in online.state.values()) / 1e6


def process_mb() -> float:
    """What this process holds now. Its peak would not do, as Linux hands that down from the parent."""
    return psutil.Process().memory_info().rss / 1e6


def measure_crowd(rounds: int, people: int = PEOPLE, filling: int = FILLING, calls: int = 23) -> list[Row]:
    """A frame of raw poses through the default model, with each person at another place in the samples."""
    (poses, skeleton), model = raw_poses(), ml.load()
    crowd, crowd_frames, crowd_ms = ml.Crowd(model, skeleton, FPS), count(), []
    streams, stream_frames = [ml.OnlinePredictor(model, skeleton, FPS) for _ in range(people)], count()

    def everyone(frame: int) -> np.ndarray:
        return poses[(frame + 50 * np.arange(people)) % len(poses)]

    def batched() -> list[np.ndarray]:
        started = time.thread_time()
        crowd.observe(dict(enumerate(everyone(next(crowd_frames)))))
        predictions = [*crowd.predict(at=0.4).values()]
        crowd_ms.append(1000 * (time.thread_time() - started))
        return predictions

    def separate() -> list[np.ndarray]:
        for online, pose in zip(streams, everyone(next(stream_frames)), strict=True):
            online.observe(pose)
        return [online.predict(at=0.4) for online in streams if online.ready]

    jobs: dict[str, Job] = {"ours": batched, "theirs": separate}
    in_turns(jobs, 1, filling)
    note, times = agreement(batched(), separate(), tolerance=1e-3), in_turns(jobs, rounds, calls)
    work, p99_ms = f"A `Crowd` of {people} through `{model.name}`", float(np.quantile(crowd_ms[filling:], 0.99))
    return [
        compared(work, f"{people} separate streams", times["ours"], times["theirs"], faster=False, note=note),
        Row("Its 99th percentile", f"a {FPS} Hz frame", p99_ms, FRAME_MS, p99_ms / FRAME_MS, faster=False),
    ]


def frame_by_frame(model: ml.Forecaster, poses: np.ndarray) -> np.ndarray:
    """The predictions that `evaluate` makes, from an `OnlinePredictor`: (sub-tasks, T, joints, 3)."""
    online, n, t, predictions = ml.OnlinePredictor(model), model.spec.past_frames, model.spec.future_frames, []
    for arrived, pose in enumerate(poses[:-t], start=1):
        online.observe(pose)
        if arrived >= n and (arrived - n) % t == 0:
            predictions.append(online.predict())
    return np.array(predictions)


def measure_evaluate(rounds: int, frames: int | None = None) -> list[Row]:
    """A frozen model, MoML and the default, each on one whole take."""
    body, rows = ml.retarget(ml.sample("01_03"))[:frames], []
    for model in (ml.load("ltd"), ml.load("ltd-fc"), ml.load()):
        live = partial(frame_by_frame, model, body.world if model.in_room else body.positions)
        result = ml.evaluate(model, body)
        if model.in_room:
            note = agreement(result.room_predictions, live(), tolerance=1e-3)
        else:
            note = agreement(result.predictions, live())
        times = in_turns({"ours": partial(ml.evaluate, model, body), "theirs": live}, rounds)
        work, peer = f"`evaluate` of `{model.name}`, {len(body)} frames", "`OnlinePredictor`, asked once a sub-task"
        rows.append(compared(work, peer, times["ours"], times["theirs"], faster=True, note=note))
    return rows
