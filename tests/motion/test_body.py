from dataclasses import replace

import numpy as np
import pytest

from moml_lite.motion import BODY, Body, centre_and_face, read_motion, retarget
from moml_lite.motion.body import turn

POSE = np.random.default_rng(0).normal(size=(17, 3)) * 300


def body_of(world):
    poses, path, heading = centre_and_face(world)
    return Body(poses, 25, BODY, path=path, heading=heading)


@pytest.fixture
def gliding():
    return POSE + np.arange(30.0)[:, None, None] * [40, 0, -10]


def test_centre_and_face_is_undone_by_world():
    world = np.random.default_rng(1).normal(size=(40, 17, 3))
    body = body_of(world)
    across = body.positions[:, 1] - body.positions[:, 5]
    assert (body.positions[:, 0] == 0).all() and (across[:, 0] > 0).all()
    np.testing.assert_allclose(across[:, 2], 0, atol=1e-12)
    np.testing.assert_allclose(body.world, world, atol=1e-12)
    assert isinstance(body[5:9], Body)
    np.testing.assert_allclose(body[5:9].world, world[5:9], atol=1e-12)


def test_the_path_is_carried_on_at_its_last_velocity_and_across_gaps(gliding):
    seen = gliding.copy()
    seen[8:11] = np.nan
    body, newest, ahead = body_of(seen), np.arange(1, 15)[:, None], np.arange(1, 6)
    np.testing.assert_allclose(body.to_world(body.positions[0], newest, ahead), gliding[newest + ahead], atol=1e-9)


def test_to_world_uses_nothing_after_the_newest_frame(gliding):
    changed = gliding.copy()
    changed[11:] = changed[11:, ::-1] * 3
    np.testing.assert_array_equal(body_of(changed).to_world(POSE, 10, 5), body_of(gliding).to_world(POSE, 10, 5))
    with pytest.raises(ValueError, match="newest"):
        body_of(gliding).to_world(POSE, 30, 1)


def test_a_body_with_no_path_stays_in_place(gliding):
    body = Body(gliding, 25, BODY)
    np.testing.assert_array_equal(body.to_source(POSE, 10, 5), POSE)


def test_resampling_turns_the_short_way_round():
    body = Body(np.stack([POSE] * 2), 25, BODY, path=np.zeros((2, 3)), heading=np.array([3.1, -3.1]))
    assert abs(body.resample(50).heading[1]) == pytest.approx(np.pi)


def test_to_source_gives_the_files_own_joints(bvh):
    body = retarget(bvh, fps=120)
    frames = np.arange(len(body))
    in_file = bvh.positions[1:] / (25.4 / 0.45)
    back = body.to_source(body.positions, frames, 0)
    for joint, name in {"left_wrist": "LeftHand", "head": "Head", "right_toe": "RightToeBase"}.items():
        np.testing.assert_allclose(
            back[:, BODY.names.index(joint)], in_file[:, bvh.skeleton.names.index(name)], atol=1e-6
        )


@pytest.mark.parametrize("joint", [0, 1, 5])
def test_a_lost_root_or_hip_costs_only_itself(gliding, joint):
    world = turn(gliding, np.linspace(0, 4, 30))
    seen = world.copy()
    seen[5:20, joint] = np.nan
    np.testing.assert_allclose(body_of(seen).world, seen, atol=1e-9)
    np.testing.assert_allclose(body_of(seen).positions, body_of(world).positions + 0 * seen, atol=1e-9)


@pytest.mark.parametrize("jitter", [2, 10, 30])
def test_jitter_is_not_taken_for_travel(jitter):
    noise, newest = jitter * np.random.default_rng(0).normal(size=(500, 1, 3)), np.arange(25, 490)
    for speed, most in (0, 1.15), (50, 10):  # in jitters; the last step alone would give 15
        truth = POSE + np.arange(500)[:, None, None] * [speed, 0, 0]
        body = body_of(truth + noise)
        errors = np.linalg.norm(body.to_world(body.positions[0], newest, 10) - truth[newest + 10], axis=-1)
        assert errors.mean() < most * np.linalg.norm(noise, axis=-1).mean()


def test_travel_can_be_left_out_and_ends_when_the_person_is_lost(gliding):
    seen = gliding.copy()
    seen[10:] = np.nan
    body = body_of(seen)
    np.testing.assert_allclose(body.to_source(body.positions[0], 9, 10, travel=False), gliding[9], atol=1e-9)
    np.testing.assert_allclose(body.to_world(body.positions[0], [16, 29], [1, 25]), gliding[[14, 14]], atol=1e-9)


def test_a_break_survives_cutting_resampling_and_saving_and_is_no_velocity(gliding, tmp_path):
    gliding[15:] += 3000
    body = replace(body_of(gliding), breaks=np.arange(30) == 15)
    np.testing.assert_allclose(body.to_world(body.positions[0], [15, 16], 5), gliding[[15, 21]], atol=1e-9)
    assert [np.flatnonzero(b.breaks).tolist() for b in (body[10:], body[15:], body[::2])] == [[5], [], [8]]
    twice = body.resample(50)
    assert np.flatnonzero(twice.breaks) == 30 and np.flatnonzero(np.isnan(twice.world[:, 0, 0])) == 29
    for name in ("body.csv", "body.npz"):
        body.save(tmp_path / name)
        np.testing.assert_array_equal(read_motion(tmp_path / name).breaks, body.breaks)
