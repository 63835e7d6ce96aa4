from dataclasses import replace

import numpy as np
import pytest

from moml_lite.motion import BODY, Body, generate, read_motion, retarget, splice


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
