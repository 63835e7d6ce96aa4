from dataclasses import replace

import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.models import LTD, Frozen, ZeroVelocity
from moml_lite.streaming import Scores, score
from tests.models.tiny import copy_of_weights, perturbed, same_weights
from tests.streaming.feeding import Spy, changed, live, numbered


def frames(first, stop):
    return list(range(first, stop))


@pytest.mark.parametrize("latency", [0, 3, [5, 0, 2]])
def test_a_model_is_shown_only_frames_that_have_arrived(latency, body):
    spy = Spy()
    result = ml.evaluate(spy, numbered(body[:45]), latency)
    assert [call for call in spy.calls if call[0] != "observe"] == [
        ("predict", frames(0, 10)),
        ("learn", frames(0, 10), frames(10, 20)),
        ("predict", frames(10, 20)),
        ("learn", frames(10, 20), frames(20, 30)),
        ("predict", frames(20, 30)),
    ]
    assert spy.shown("observe") == [(frames(stop - 10, stop),) for stop in range(10, 31)]
    expected = [frames(first, first + 10) for first in np.array([10, 20, 30]) + latency]
    assert result.targets[:, :, -1, 1].tolist() == result.target_frames.tolist() == expected


def test_nothing_is_learned_across_a_gap(body):
    spy = Spy()
    result = ml.evaluate(spy, changed(numbered(body[:70]), np.s_[23:26], np.nan))
    assert [past[0] for past, _ in spy.shown("learn")] == [0, 30, 40]
    assert [past[-1] for (past,) in spy.shown("observe")] == frames(9, 23) + frames(35, 60)
    assert len(spy.shown("interrupt")) == 1
    assert result.target_frames[np.isnan(result.errors)].tolist() == [23, 24, 25]


@pytest.mark.parametrize("name", ["ltd-fc", "ltd-gc", "ltd-fast"])
def test_the_first_sub_task_is_unadapted_and_the_others_are_not(name, shipped, body):
    model = shipped(name)
    past = model.tensor(body.positions[:30].reshape(3, 10, 17, 3))
    with torch.no_grad():
        change = np.abs(ml.evaluate(model, body[:40]).predictions - model(past).numpy()).max(axis=(1, 2, 3))
    assert change[0] < 0.005 < change[1:].min()


def test_a_model_in_training_mode_is_evaluated_without_dropout_and_left_as_it_was(body):
    model = perturbed(Frozen(LTD(width=4, depth=1, dropout=0.5)))
    expected, weights = ml.evaluate(model, body).predictions, copy_of_weights(model)
    np.testing.assert_array_equal(ml.evaluate(model.train(), body).predictions, expected)
    np.testing.assert_allclose(live(model, body.positions, [9], [0])[0, 0], expected[0])
    assert same_weights(model, weights) and all(layer.training for layer in model.modules())


def drifting(body, mm_a_frame, length=40):
    """Every joint but the root rises steadily."""
    positions = np.repeat(body.positions[:1], length, axis=0)
    positions[:, 1:, 1] += mm_a_frame * np.arange(length)[:, None]
    return ml.Body(positions, 25, ml.BODY)


def test_the_error_at_a_horizon_is_not_the_mean_up_to_it(body):
    result = ml.evaluate(ZeroVelocity(), drifting(body, 2))
    assert (result.mpjpe(400), result.mpjpe_up_to(400)) == pytest.approx((20, 11), abs=1e-3)
    assert ml.evaluate(ZeroVelocity(), drifting(body, 2), latency=5).mpjpe(80) == pytest.approx(14, abs=1e-3)
    with pytest.raises(ValueError, match="40, 80, .* 400 ms"):
        result.mpjpe(1000)


def test_instants_between_frames_are_scored_against_the_source(body):
    source = replace(drifting(body, 0.5, 160), fps=100)
    result = ml.evaluate(ZeroVelocity(), source, shift=0.5)
    assert (result.mpjpe(20), result.mpjpe(380)) == pytest.approx((1, 19), abs=1e-3)
    with pytest.raises(ValueError, match="50 Hz or more"):
        ml.evaluate(ZeroVelocity(), body, shift=0.5)


def test_the_same_walk_at_120_60_and_25_hz_gives_the_same_predictions(shipped):
    walks = [ml.generate(4, seed=3, fps=fps, activities="walk") for fps in (25, 60, 120)]
    motions = [ml.Motion(walk.world, walk.fps, ml.BODY) for walk in walks]
    slow, *faster = (ml.evaluate(shipped("ltd-fc"), motion).predictions[:8] for motion in motions)
    assert all(ml.mpjpe(each, slow).mean() < 2 for each in faster)


def test_the_naive_baseline_passes_off_the_next_frames_as_the_delayed_ones(shipped, body):
    naive, prompt = ml.evaluate(ml.IgnoreLatency(shipped("ltd")), body, 7), ml.evaluate(shipped("ltd"), body)
    np.testing.assert_allclose(naive.predictions, prompt.predictions[:-1], atol=0.01)


def test_jitter_is_seeded_and_covers_its_range(body):
    jitter, take = ml.jitter(1, 3, seed=4), drifting(body, 1, 400)
    first, again, other = (ml.evaluate(ZeroVelocity(), take, j).latency for j in (jitter, jitter, ml.jitter(1, 3)))
    assert first.tolist() == again.tolist() != other.tolist()
    assert set(first) == {1, 2, 3}
    for limits in ((3, 1), (-1, 2), (0, 2.5)):
        with pytest.raises(ValueError, match="low <= high"):
            ml.jitter(*limits)


@pytest.mark.parametrize(
    ("name", "length", "latency", "message"),
    [
        ("ltd", 60, 1, "0 to 0 frames.*IgnoreLatency"),
        ("alien", 60, 6, "0 to 5 frames"),
        ("alien", 60, 0.2, "whole number of frames"),
        ("alien", 60, -1, "whole number of frames"),
        ("alien", 60, [1, 2], "5 sub-tasks"),
        ("alien", 60, [0] * 9, "5 sub-tasks"),
        ("ltd", 19, 0, "01_01.*19 frames.*needs 20"),
        ("alien", 22, 5, "needs 25"),
    ],
)
def test_what_cannot_be_evaluated_is_explained(name, length, latency, message, shipped, body):
    with pytest.raises(ValueError, match=message):
        ml.evaluate(shipped(name), body[:length], latency)


def test_a_take_with_no_tracking_and_swapped_arguments_are_explained(body):
    with pytest.raises(ValueError, match="tracking is lost"):
        ml.evaluate(ZeroVelocity(), changed(body, np.s_[10:], np.nan))
    with pytest.raises(ValueError, match="a model and a motion"):
        ml.evaluate(body, ZeroVelocity())


def test_a_model_gains_nothing_by_predicting_nan(body):
    class Shirker(ZeroVelocity):
        def predict(self, state, past, times):
            return super().predict(state, past, times) * (1 if past[0, -1, -1, 1] == 9 else torch.nan)

    take = numbered(body[:40])
    assert ml.evaluate(Shirker(), take).mpjpe(400) == np.inf
    assert score(Shirker(), ml.Dataset.from_bodies(test=[take]), "test").mpjpe(400) == np.inf


def test_scores_average_over_each_groups_sub_tasks_and_then_over_groups(body):
    speeds = [("a", 1, 20), ("a", 5, 40), ("b", 10, 30), ("b", 99, 19)]  # the last is too short to score
    takes = [ml.datasets.Take(f"{mm}", group, drifting(body, mm, length)) for group, mm, length in speeds]
    scores = score(ZeroVelocity(), ml.Dataset.from_bodies(test=takes), "test", np.int64(0))
    assert scores.by_group(400) == pytest.approx({"a": (10 + 3 * 50) / 4, "b": 100}, abs=1e-3)
    assert scores.mpjpe(400) == pytest.approx(70, abs=1e-3)


def test_a_protocol_can_score_every_window(body):
    data = ml.Dataset.from_bodies(test=[body[:45]], every_window=True)
    assert score(ZeroVelocity(), data, "test").counts.tolist() == [[45 - 19] * 10]


def test_a_gain_is_resampled_in_pairs():
    def scores(*errors):
        return Scores(list("wxyz"), list("aabb"), np.array([400.0]), np.array(errors)[:, None], np.ones((4, 1)))

    control = scores(10.0, 200, 30, 400)
    assert scores(9.0, 180, 27, 360).gain(control, 400) == pytest.approx((10, 10, 10))
    gain, low, high = scores(10.0, 100, 30, 400).gain(control, 400)
    assert low == 0 < gain < high


def test_one_take_has_no_interval_until_it_is_cut_into_stretches():
    person = ml.generate(20)
    ours, still = (ml.evaluate(ml.load(name), person) for name in ("ltd", "zero-velocity"))
    gain, low, high = Scores.in_stretches(ours).gain(Scores.in_stretches(still), 400)
    assert low < gain == pytest.approx(100 * (1 - ours.mpjpe(400) / still.mpjpe(400))) and gain < high
    whole = Scores.in_stretches(ours, 99).gain(Scores.in_stretches(still, 99), 400)
    assert whole[0] == pytest.approx(gain) and np.isnan(whole[1:]).all()
