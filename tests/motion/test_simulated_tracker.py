from dataclasses import replace

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.motion import BODY, Body, generate, read_motion, retarget, splice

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


def distances(world):
    """Between every two joints of any of the frames: a rigid move keeps them, and so does nothing else but a mirror."""
    points = world[::7].reshape(-1, 3)
    return np.linalg.norm(points[:, None] - points, axis=-1)


@pytest.mark.parametrize("seed", range(5))
def test_the_second_take_is_moved_rigidly_to_where_the_first_ended(seed):
    first, second = generate(2, seed=seed), generate(3, seed=seed + 10)
    second = replace(second, path=second.path + np.random.default_rng(seed).normal(size=3) * 2000)
    both, join = splice(first, second), len(first)
    assert len(both) == 125 and not both.breaks.any() and both.name == f"{first.name} + {second.name}"
    np.testing.assert_array_equal(both.world[:join], first.world)
    np.testing.assert_array_equal(both.positions[join:], second.positions)
    np.testing.assert_allclose(distances(both.world[join:]), distances(second.world), atol=1e-6)
    np.testing.assert_allclose(both.path[join, ::2], first.path[-1, ::2])
    assert both.heading[join] == pytest.approx(first.heading[-1])
    assert both.world[join, :, 1].min() == pytest.approx(first.world[-1, :, 1].min())


def test_other_rigs_and_frame_rates_are_brought_to_the_first_take(bvh):
    both = splice(bvh, generate(2, fps=50))
    assert (both.skeleton, both.fps, len(both)) == (BODY, 25, len(retarget(bvh)) + 50)
    assert len(splice(generate(1, fps=50), bvh)) == 50 + len(retarget(bvh, fps=50))


def test_breaks_stay_within_each_take_and_none_is_at_the_join():
    body = replace(generate(1), breaks=np.isin(np.arange(25), [0, 9]))
    assert np.flatnonzero(splice(body, body).breaks).tolist() == [0, 9, 34]


def test_the_join_is_between_the_nearest_frames_that_were_tracked_and_by_the_joints_of_both():
    body = generate(2, activities="walk")
    poses, path = body.positions.copy(), body.path.copy()
    poses[[0, 1, -1]], path[[0, 1, -1]] = np.nan, np.nan
    poses[2, 1:9] = np.nan  # no legs
    both = splice(*[replace(body, positions=poses, path=path)] * 2)
    np.testing.assert_allclose(both.path[52], path[-2], atol=80)
    np.testing.assert_allclose(both.path[52, ::2], path[-2, ::2])
    with pytest.raises(ValueError, match="lost .* in every frame"):
        splice(body, replace(body, positions=poses * np.nan))


def test_a_body_that_stays_in_place_can_be_joined_and_the_result_is_saved_whole(tmp_path):
    walking = generate(1)
    both = splice(walking, Body(walking.positions, 25, BODY))
    assert not np.ptp(both.path[25:], axis=0).any()
    both.save(tmp_path / "both.npz")
    np.testing.assert_array_equal(read_motion(tmp_path / "both.npz").world, both.world)
