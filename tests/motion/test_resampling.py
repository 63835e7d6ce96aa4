import numpy as np
import pytest

from moml_lite.motion.resampling import Resampler, resample, resample_uneven

SPEED = np.array([[100.0, 0, -50], [0, 30, 0]])  # of two joints, in mm a second


def test_a_frame_across_a_break_is_lost_and_its_neighbours_are_not():
    frames = resample(np.arange(4)[:, None, None] * SPEED, np.arange(7) / 2, np.array([False, False, True, False]))
    np.testing.assert_allclose(frames[:, 0, 0], [0, 50, 100, np.nan, 200, 250, 300])


def test_uneven_rows_are_interpolated_but_not_across_a_gap():
    seconds = np.array([0, 0.13, 0.31, 0.6, 0.7])
    frames = resample_uneven(seconds[:, None, None] * SPEED, seconds, 10)
    np.testing.assert_allclose(frames[:, 0, 0], [0, 10, 20, 30, np.nan, np.nan, 60, 70], atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_a_stream_gives_the_frames_of_the_whole_take(seed):
    random = np.random.default_rng(seed)
    seconds, poses = np.cumsum([0, *random.uniform(0.017, 0.067, 49)]), random.normal(size=(50, 5, 3))
    poses[random.random((50, 5)) < 0.1] = np.nan
    live = Resampler(25, 25)
    frames = [frame for pose, time in zip(poses, seconds, strict=True) for frame, _ in live.push(pose, time)]
    np.testing.assert_allclose(frames, resample_uneven(poses, seconds, 25), atol=1e-3)
