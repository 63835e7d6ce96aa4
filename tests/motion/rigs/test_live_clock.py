"""Clocks that cannot be seconds are refused, and real ones are not: with a tracker's skeleton, and without one."""

import pickle

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.motion.rigs.live_clock import Clock

FRAME = np.arange(150)
JITTERED = np.random.default_rng(0).uniform(0.017, 0.067, len(FRAME)).cumsum()
WRONG = {  # the times at 30 Hz, the cause, and the pose by which it must be named
    "whole seconds": (FRAME // 30, "Whole seconds", 16),
    "whole seconds from mid-second": ((FRAME + 20) // 30, "Whole seconds", 16),
    "tenths": (FRAME // 3 / 10, "too coarse", 17),
    "float32 Unix time": ((1.8e9 + FRAME / 30).astype("f4"), "float32", 16),
    "a clock that stops": (np.minimum(FRAME, 80) / 30, "repeats", 111),
    "frame numbers": (FRAME, "frame numbers", 5),
    "milliseconds": (np.round(1.8e12 + 1000 * JITTERED), "milliseconds", 5),
    "nanoseconds": (FRAME * 33_333_333, "in seconds", 5),
    "hours": (FRAME / 30 / 3600, "far faster", 62),
}


@pytest.fixture(params=["tracker", "own poses"])
def online(request):
    return ml.OnlinePredictor(ml.load("zero-velocity"), *(["body", 30] if request.param == "tracker" else []))


@pytest.fixture(scope="module")
def pose():
    return ml.generate(1).positions[0]


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_clock_is_soon_refused_for_its_cause(online, pose, name):
    times, cause, by = WRONG[name]
    with pytest.raises(ValueError, match=f"t=.*{cause}"):
        for t in times[: by + 1]:
            online.observe(pose, t=t)


@pytest.mark.parametrize("name", WRONG)
def test_a_refused_time_changes_nothing(name):
    clock, refused = Clock(30), 0
    for t in WRONG[name][0]:
        before = pickle.dumps(clock)
        try:
            clock.tick(t)
        except ValueError:
            refused += 1
            assert pickle.dumps(clock) == before
    assert refused > 30


def test_a_replay_that_is_stamped_with_the_wall_clock_is_refused(pose):
    live = ml.motion.LiveRetargeter("body", 30)
    with pytest.raises(ValueError, match="far faster than 30 Hz.*captured"):
        for frame in range(70):
            live.push(pose, t=1.8e9 + frame / 600)


def real_clock(seed, fps):
    """Jitter, dropped frames, pauses, glimpses of a person, and stalls after which frames come in a burst."""
    random = np.random.default_rng(seed)
    times = (np.arange(30 * fps) + random.uniform(-0.45, 0.45, 30 * fps)) / fps
    for start in random.uniform(0, 30, 2):
        held = (start < times) & (times < start + 3)
        times[held] = start + 3 - 0.003 * np.arange(held.sum())[::-1] * 30 / fps
    kept = random.random(len(times)) > random.choice([0, 0.1, 0.4])
    kept[20 * fps : 26 * fps] &= np.arange(6 * fps) % (fps // 2) == 0
    times = (times + 60 * (random.random(len(times)) < 0.005).cumsum())[kept]
    tick = random.choice([1e-6, 1e-3, 1 / 64])
    return random.choice([0, 1.8e9]) + np.round(np.sort(times) / tick) * tick


@pytest.mark.parametrize("fps", [10, 30, 60, 120])
@pytest.mark.parametrize("seed", range(10))
def test_a_real_clock_is_never_refused(fps, seed):
    times = real_clock(seed, fps).tolist()
    for clock in Clock(fps, leeway=10), Clock(25):
        assert [clock.tick(t) for t in times] == times


def test_a_stream_that_starts_with_glimpses_recovers():
    clock = Clock(30)
    for t in range(5):
        clock.tick(t)
    with pytest.raises(ValueError, match="frame numbers"):
        clock.tick(5)
    assert [clock.tick(t) for t in 10 + FRAME / 30] == pytest.approx(10 + FRAME / 30)
