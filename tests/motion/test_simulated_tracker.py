import numpy as np
import pytest

import moml_lite as ml

WALK = ml.generate(20, activities="walk", fps=120)


def test_with_no_faults_it_gives_the_take_in_the_room():
    times, poses = zip(*ml.simulate_tracker(WALK), strict=True)
    np.testing.assert_allclose(times, np.arange(600) / 30)
    np.testing.assert_array_equal(poses, WALK.world[::4])


def test_noise_and_dropouts_have_the_size_asked_for():
    tracker = ml.simulate_tracker(WALK, noise_mm=10, dropout=0.05)
    error = tracker.positions - tracker.truth.positions
    assert np.nanstd(error) == pytest.approx(10, rel=0.02) and abs(np.nanmean(error)) < 0.2
    assert np.isnan(error).all(axis=2).mean() == np.isnan(error).any(axis=2).mean() == pytest.approx(0.05, abs=0.01)
    assert np.isfinite(tracker.truth.positions).all()


def test_a_seed_fixes_each_fault_whatever_the_others_are():
    first = ml.simulate_tracker(WALK, noise_mm=10, dropout=0.1, interval_ms=(17, 67))
    clean = ml.simulate_tracker(WALK, dropout=0.1, interval_ms=(17, 67))
    np.testing.assert_array_equal(first.times, clean.times)
    np.testing.assert_array_equal(np.isnan(first.poses), np.isnan(clean.poses))
    assert not np.array_equal(ml.simulate_tracker(WALK, interval_ms=(17, 67), seed=1).times[:9], first.times[:9])


@pytest.mark.parametrize("seed", range(3))
def test_an_uneven_clock_gives_each_pose_its_true_time(seed):
    steady = ml.Motion(np.arange(1200.0)[:, None, None] / 120 * np.ones((17, 3)), 120, ml.BODY)  # 1 mm a second
    tracker = ml.simulate_tracker(steady, interval_ms=(17, 67), seed=seed)
    steps = 1000 * np.diff(tracker.times)
    assert 17 <= steps.min() < 20 and 64 < steps.max() <= 67
    assert all(pose == pytest.approx(t) for t, pose in tracker)
    np.testing.assert_allclose(tracker.positions, tracker.truth.positions, atol=1e-9)


def test_it_is_a_motion_that_can_be_cut_and_scored():
    tracker = ml.simulate_tracker(WALK, noise_mm=20)
    part = tracker[30:90]
    np.testing.assert_array_equal([pose for _, pose in part], tracker.positions[30:90])
    np.testing.assert_array_equal(part.truth.positions, tracker.truth.positions[30:90])
    model = ml.load("zero-velocity")
    assert ml.evaluate(model, tracker).mpjpe(80) > ml.evaluate(model, tracker.truth).mpjpe(80) + 10


@pytest.mark.parametrize(
    "option",
    [
        {"noise_mm": -1},
        {"noise_mm": np.nan},
        {"dropout": 5},
        {"interval_ms": 30},
        {"interval_ms": (67, 17)},
        {"fps": 0},
    ],
)
def test_an_unusable_option_is_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))}="):
        ml.simulate_tracker(WALK, **option)
