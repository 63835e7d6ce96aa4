import numpy as np

from moml_lite.motion.body import turn
from moml_lite.motion.lost_joints import STANDING, Carrier, fill_gaps, last_seen, place_weights

NAN = np.nan
TRACK = np.array([NAN, 1, NAN, 3, NAN, NAN, NAN, 7, NAN])[:, None, None] * [[1, 1, 1], [NAN, NAN, NAN]]


def test_only_short_gaps_are_filled():
    np.testing.assert_array_equal(fill_gaps(TRACK, longest=2)[:, 0, 0], [NAN, 1, 2, 3, NAN, NAN, NAN, 7, NAN])


def test_with_no_limit_only_a_joint_that_is_never_seen_stays_lost():
    np.testing.assert_array_equal(fill_gaps(TRACK)[:, 0, 0], [1, 1, 2, 3, 4, 5, 6, 7, 7])
    assert np.isnan(fill_gaps(TRACK)[:, 1]).all()


def test_last_seen_uses_no_later_frame():
    np.testing.assert_array_equal(last_seen(TRACK)[:, 0, 0], [NAN, 1, 1, 3, 3, 3, 3, 7, 7])


def test_a_lost_joint_moves_and_turns_with_the_body():
    truth = turn(STANDING, np.linspace(0, 3, 20)) + np.linspace(0, 900, 20)[:, None, None]
    poses = truth.copy()
    poses[5:, 13] = poses[:, 4] = NAN
    np.testing.assert_allclose(Carrier(place_weights(17, 0, (1, 5)), STANDING)(poses), truth, atol=1e-6)
