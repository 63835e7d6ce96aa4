"""What holds for every shipped model, at each latency that it accepts."""

import gc

import numpy as np
import pytest

import moml_lite as ml
from tests.models.tiny import copy_of_weights, same_weights
from tests.streaming.feeding import changed, fed, live

pytestmark = pytest.mark.parametrize("name", ml.checkpoints())
ROUNDING_MM = 0.05


def latencies(model):
    return range(int(min(model.max_latency, 5)) + 1)


def test_a_later_frame_changes_no_live_prediction_even_if_another_stream_has_seen_it(name, shipped, body):
    model, poses = shipped(name), body.positions[:45]
    weights = copy_of_weights(model)
    first = live(model, poses, [9, 24, 29, 44], latencies(model))
    again = live(model, np.concatenate([poses[:30], body.positions[90:105]]), [9, 24, 29, 44], latencies(model))
    np.testing.assert_array_equal(first[:3], again[:3])
    assert np.abs(first[3] - again[3]).max() > 1
    assert same_weights(model, weights)


def test_any_instant_joins_up_with_the_whole_frames(name, shipped, body):
    online = fed(shipped(name), body.positions[:20])
    np.testing.assert_allclose(online.predict(at=np.arange(1, 11) / 25), online.predict(), atol=ROUNDING_MM)
    np.testing.assert_allclose(online.predict(at=0), body.positions[19], atol=ROUNDING_MM)
    np.testing.assert_allclose(online.predict(at=0.13), online.predict(at=[0.37, 0.13])[1], atol=ROUNDING_MM)


def test_lost_tracking_never_gives_nan_and_prediction_recovers(name, shipped, body):
    model, take = shipped(name), changed(changed(body[:80], np.s_[22:35], np.nan), np.s_[38, 3], np.nan)
    assert np.isfinite(live(model, take.positions, [21, 22, 34, 35, 38, 39, 47, 48], [0])).all()
    broken, afresh = ml.evaluate(model, take), ml.evaluate(model, body[40:80])
    assert np.isfinite(broken.predictions).all()
    assert broken.errors[4:].mean() < 1.1 * afresh.errors.mean()


def test_a_motionless_or_exactly_repeating_person_gets_a_sane_prediction(name, shipped, body):
    for frames in (np.zeros(40, int), np.arange(40) % 10):
        prediction = fed(shipped(name), body.positions[frames]).predict()
        assert ml.mpjpe(prediction, body.positions[frames[:10]]).max() < 500


def test_a_stream_leaves_nothing_for_the_garbage_collector(name, shipped, body):
    """What waits for it piles up over an hour, and a collection lands in some frame."""
    poses, online = body.positions, ml.OnlinePredictor(shipped(name))
    for pose in poses[:25]:
        online.observe(pose)
    gc.collect()
    gc.disable()
    try:
        for pose in poses[25:35]:
            online.observe(pose)
            online.predict()
        assert gc.collect() == 0
    finally:
        gc.enable()
