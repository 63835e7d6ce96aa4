import warnings

import numpy as np
import pytest

from moml_lite.motion import BODY, FrameRateWarning, MotionFileError, read_motion
from moml_lite.motion.io.clocks import regular_frames
from tests.motion.io import writers

CLOCKS = {
    "exact": lambda seconds: seconds,
    "milliseconds": lambda seconds: np.round(seconds, 3),
    "hundredths": lambda seconds: np.round(seconds, 2),
    "windows": lambda seconds: np.floor(seconds * 64) / 64,
    "windows in ms": lambda seconds: np.floor(np.floor(seconds * 64) / 64 * 1000) / 1000,
}


def placed(frames, times, **options):
    """The frames that the rows were given, and the rate."""
    positions, fps, _ = regular_frames(np.ones((len(frames), 1, 3)), None, times, **options)
    return np.flatnonzero(np.isfinite(positions[:, 0, 0])).tolist(), fps


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("fps", [15, 24, 25, 30, 50, 60, 72, 90, 100, 120])
def test_a_coarse_clock_neither_changes_the_rate_nor_invents_gaps(clock, fps):
    random = np.random.default_rng(fps)
    for _ in range(10):
        frames = np.arange(random.integers(4 * fps, 30 * fps))
        found, rate = placed(frames, CLOCKS[clock](random.uniform(0, 1000) + frames / fps))
        assert (found, rate) == (frames.tolist(), pytest.approx(fps, rel=0.002))


@pytest.mark.parametrize(
    ("clock", "fps"),
    [(clock, fps) for clock in CLOCKS for fps in (25, 30, 50, 60, 90, 100) if fps < 64 or "windows" not in clock],
)
@pytest.mark.parametrize("missing", [0.002, 0.1])
def test_rows_that_are_really_missing_are_found_on_any_clock(clock, fps, missing):
    random = np.random.default_rng(fps)
    for _ in range(10):
        frames = np.flatnonzero(random.random(20 * fps) > missing)
        found, rate = placed(frames, CLOCKS[clock](random.uniform(0, 1000) + frames / fps))
        assert (found, rate) == ((frames - frames[0]).tolist(), fps)


@pytest.mark.parametrize("clock", ["hundredths", "windows"])
@pytest.mark.parametrize("fps", [29.8, 59.7])
def test_a_camera_that_drifts_jitters_and_pauses_on_a_coarse_clock(clock, fps):
    frames = np.delete(np.arange(900), np.s_[400:430])
    found, rate = placed(frames, CLOCKS[clock](5 + frames / fps + np.random.default_rng(0).normal(0, 1e-3, 870)))
    assert rate == pytest.approx(fps, rel=0.01)
    assert len(found) == pytest.approx(870, abs=5) and found[-1] == pytest.approx(899, abs=5)


def test_with_fps_a_coarse_clock_may_be_in_an_unstated_unit():
    frames = np.delete(np.arange(600), 77)
    assert placed(frames, 1000 * CLOCKS["windows"](frames / 60), fps=60) == (frames.tolist(), 60)


@pytest.mark.parametrize("heading", ["time", "frame", "sync_index", "n"])
@pytest.mark.parametrize("blank", [[0], [20], [20, 21, 49]])
def test_a_blank_in_the_clock_changes_nothing(tmp_path, walker, heading, blank):
    kept = np.delete(np.arange(50), 30)
    clock = np.arange(50) / (30 if heading == "time" else 1)
    clock[blank] = np.nan
    path = writers.table(tmp_path / "take.csv", walker[kept], **{heading: clock[kept]})
    motion = read_motion(path, fps=None if heading == "time" else 30)
    assert (motion.fps, len(motion)) == (30, 50)
    np.testing.assert_allclose(motion.positions[kept], walker[kept])


@pytest.mark.parametrize("heading", ["sync_index", "Frame Nr.", "Bild", "seq", "id", ""])
def test_a_frame_counter_may_have_any_name(tmp_path, walker, heading):
    kept = np.delete(np.arange(50), [20, 21, 40])
    columns = {"row": range(47), "label": kept // 20, heading: kept + 100, "steps": kept**2}
    motion = read_motion(writers.table(tmp_path / "take.csv", walker[kept], **columns), fps=30)
    np.testing.assert_allclose(motion.positions[kept], walker[kept])
    assert motion.source.decisions["timing"].startswith("3 of 50 frames")


@pytest.mark.parametrize(("heading", "ticks"), [("timestamp_us", 1e6), ("Elapsed time (ms)", 1e3), ("t_ns", 1e9)])
def test_a_heading_may_give_the_unit_of_time(tmp_path, walker, heading, ticks):
    path = writers.table(tmp_path / "take.csv", walker, **{heading: np.round(np.arange(50) / 30 * ticks)})
    assert read_motion(path).fps == 30


@pytest.mark.parametrize("clock", ["timestamps", "frame_ids"])
def test_an_archives_clock(tmp_path, walker, clock):
    kept = np.delete(np.arange(50), 20)
    details = {"timestamps": kept / 30} if clock == "timestamps" else {"frame_ids": kept, "fps": 30}
    np.savez(tmp_path / "take.npz", positions=walker[kept], names=BODY.names, **details)
    motion = read_motion(tmp_path / "take.npz")
    assert (motion.fps, len(motion)) == (30, 50)


def clocked(folder, kind, poses, times, name="timestamp"):
    if kind == "csv":
        return writers.table(folder / "take.csv", poses, **{name: [str(time) for time in times]})
    np.savez(folder / "take.npz", positions=poses, names=BODY.names, **{name: times})
    return folder / "take.npz"


@pytest.mark.parametrize("kind", ["csv", "npz"])
@pytest.mark.parametrize("ticks", [10**3, 10**6, 10**7, 10**9])
@pytest.mark.parametrize("own", [10, 15, 25, 60])
def test_a_clock_with_no_unit_is_not_stretched_to_fit_fps(tmp_path, walker, kind, ticks, own):
    path = clocked(tmp_path, kind, walker, 500 * ticks + np.arange(50) * ticks // own)
    with pytest.warns(FrameRateWarning, match=f"own rate is {own} Hz"):
        read_motion(path, fps=30)
    with warnings.catch_warnings(action="error"):
        assert len(read_motion(path, fps=own)) == 50
    with pytest.raises(MotionFileError, match="time_ms, time_us or time_ns.*fps="):
        read_motion(path)


def test_no_rate_far_from_fps_passes_in_silence(tmp_path, walker):
    """Whatever the unit, and whether the rows are even or not."""
    random = np.random.default_rng(0)
    for _ in range(40):
        own, ticks = random.choice([2, 4, 7.5, 12, 20, 45, 90, 200]), random.choice([1, 1e3, 1e6, 1e9])
        steps = ticks / own * random.uniform(1 - (spread := random.choice([0, 0.4])), 1 + spread, 50)
        with pytest.warns(FrameRateWarning):
            read_motion(clocked(tmp_path, "npz", walker, steps.cumsum()), fps=30)


@pytest.mark.parametrize("kind", ["csv", "npz"])
@pytest.mark.parametrize(("ticks", "unit"), [(10**3, "ms"), (10**6, "us"), (10**9, "ns")])
def test_unix_time_or_a_name_shows_the_unit(tmp_path, walker, kind, ticks, unit):
    times = np.arange(50) * ticks // 15
    assert read_motion(clocked(tmp_path, kind, walker, 1_750_000_000 * ticks + times)).fps == 15
    assert read_motion(clocked(tmp_path, kind, walker, times, f"time_{unit}")).fps == 15


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("fps", [25, 120])
def test_times_that_count_frames_contradict_no_rate(tmp_path, walker, step, fps):
    with warnings.catch_warnings(action="error"):
        assert len(read_motion(clocked(tmp_path, "csv", walker, step * np.arange(50)), fps=fps)) == 50


def test_whole_seconds_still_show_a_wrong_fps(tmp_path, walker):
    path = clocked(tmp_path, "csv", np.tile(walker, (2, 1, 1)), 1_750_000_000 + (np.arange(100) + 4) // 15)
    with pytest.warns(FrameRateWarning, match="own rate is 15 Hz"):
        read_motion(path, fps=30)
    with warnings.catch_warnings(action="error"):
        assert len(read_motion(path, fps=15)) == 100
