import numpy as np
import pytest

import moml_lite as ml
from moml_lite.streaming.person import RecentPoses
from tests.streaming.feeding import Spy, changed, numbered

LEGS = [2, 3, 4, 6, 7, 8]


def pushed(poses):
    recent = RecentPoses(ml.BODY, 20)
    for pose in poses:
        recent.push(pose)
    return recent


@pytest.mark.parametrize("seed", range(5))
def test_joints_that_were_seen_stay_as_they_were_and_guesses_are_near(seed):
    world = ml.generate(4, seed=seed, activities="walk").world
    lost = np.random.default_rng(seed).random(world.shape[:2]) < 0.1
    filled = pushed(np.where(lost[..., None], np.nan, world)).poses
    missed = np.linalg.norm(filled - world[-20:], axis=-1)
    step = np.linalg.norm(np.diff(world, axis=0), axis=-1).mean()  # by which holding a joint would miss
    assert missed[~lost[-20:]].max() < 1e-9 and missed[lost[-20:]].mean() < step / 2


@pytest.mark.parametrize("hidden", [LEGS, [0, 1, 5, *LEGS]])
def test_hidden_legs_stay_under_a_jittery_person_for_minutes(hidden, body):
    random = np.random.default_rng(0)
    poses = body.world[0] + random.normal(0, 10, (3000, 17, 3))
    poses[random.random((3000, 17)) < 0.05] = poses[:, hidden] = np.nan
    assert np.linalg.norm(pushed(poses).poses[-1] - pushed(poses[:20]).poses[-1], axis=-1).max() < 80


def test_a_person_who_is_lost_comes_to_rest():
    world = ml.generate(2, activities="walk").world
    recent = pushed([*world, *np.full((100, 17, 3), np.nan)])
    np.testing.assert_allclose(recent.poses - world[-1], np.tile(4 * (world[-1] - world[-2]), (20, 1, 1)), atol=0.01)


def test_a_lost_joint_stops_neither_learning_nor_the_scoring_of_the_others(body):
    spy, take = Spy(), numbered(body[:70])
    result, whole = ml.evaluate(spy, changed(take, np.s_[23:26, 4], np.nan)), ml.evaluate(Spy(), take)
    assert [past[0] for past, _ in spy.shown("learn")] == [0, 10, 20, 30, 40] and not spy.shown("interrupt")
    others = np.linalg.norm(np.delete(take.positions[23:26], [0, 4], axis=1), axis=-1).mean(1)
    np.testing.assert_allclose(result.errors[1, 3:6], others)
    np.testing.assert_allclose(result.errors[2:], whole.errors[2:])


def test_no_window_and_no_error_spans_a_break(body):
    spy, take = Spy(), numbered(body[:80])
    take.breaks[35] = True
    result = ml.evaluate(spy, take)
    assert result.target_frames[np.isnan(result.errors)].tolist() == [35, 36, 37, 38, 39]
    shown = [np.concatenate(windows) for _, *windows in spy.calls if windows]
    assert all(frames.max() < 35 or frames.min() >= 35 for frames in shown) and len(spy.shown("interrupt")) == 1
