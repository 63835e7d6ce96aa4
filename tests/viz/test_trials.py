from dataclasses import replace

import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.viz import trials
from moml_lite.viz.trials import MAX_SECONDS, Settings, Trials, offered, stream_of

PLAIN = Settings("own", None, 4, "room-memory", "similar", 0.01, 1, 0, 0)


def tried(motion, **settings):
    return Trials(offered({"own": motion}))(replace(PLAIN, **settings), lambda _: None)


class Holding(ml.Forecaster):
    """Predicts the newest pose plus an offset."""

    in_room = True

    def __init__(self, offset=0.0):
        super().__init__()
        self.offset = offset

    def predict(self, state, past, times):
        return past[:, -1:].expand(-1, times.shape[1], -1, -1) + self.offset


@pytest.mark.parametrize("name", trials.METHODS)
def test_a_run_scores_what_evaluate_does(name, body):
    shares, model = [], ml.load(name)
    ours, theirs = trials.run(model, body[:60], 0, 2, shares.append).result, ml.evaluate(model, body[:60], 2)
    np.testing.assert_allclose(ours.errors, theirs.errors, atol=0.1)
    np.testing.assert_allclose(ours.room_errors, theirs.room_errors, atol=0.1)
    assert len(shares) > 25 and shares == sorted(shares) and shares[-1] <= 1


def test_the_model_sees_the_noise_and_is_scored_against_the_clean_take(body):
    still = ml.Body(np.repeat(body.positions[:1], 500, axis=0), 25, ml.BODY)
    result = trials.run(Holding(), still, 10, 0, lambda _: None).result
    assert result.motion is still and np.array_equal(result.targets, still.positions[result.target_frames])
    # The mean length of one noise vector. Against the noisy take it would be that of a difference of two: 22.6 mm.
    assert result.room_mpjpe(400) == pytest.approx(10 * np.sqrt(8 / np.pi), rel=0.06)


def test_a_frame_costs_its_learning_its_observing_and_one_prediction(body, monkeypatch):
    clock = [0.0]

    class Slow(Holding):
        def learn(self, state, past, future):
            clock[0] += 0.020
            return state

        def observe(self, state, past):
            clock[0] += 0.001
            return state

        def predict(self, state, past, times):
            clock[0] += 0.002
            return super().predict(state, past, times)

    monkeypatch.setattr(trials, "perf_counter", lambda: clock[0])
    run = trials.run(Slow(), body[:40], 0, 0, lambda _: None)
    np.testing.assert_allclose(run.frame_ms, [3] + ([3] * 9 + [23]) * 2)
    assert "slow 4.9 ms (23.0)" in trials.cost(trials.Trial(PLAIN, {"slow": run}, None, True))


@pytest.mark.parametrize("name", [name for name, method in trials.METHODS.items() if method.settings])
def test_every_setting_of_a_method_changes_its_predictions_and_not_the_shipped_model(name, body):
    method, base = trials.METHODS[name], trials.shipped(name).base
    trained = {setting: getattr(base, setting) for setting in method.settings}
    assert trained["support"] == method.supports[-1]
    changes = [{"support": support} for support in method.supports]
    if method.takes_steps:
        changes += [{"inner_lr": base.inner_lr / 10}, {"inner_steps": base.inner_steps + 1}]
    results = [tried(body, method=name, **trained | change).runs[method.label].result for change in changes]
    assert len({result.predictions.tobytes() for result in results}) == len(changes)
    assert trained == {setting: getattr(base, setting) for setting in method.settings}


def test_runs_are_kept_up_to_a_limit_and_a_cancelled_one_is_not(body, monkeypatch):
    monkeypatch.setattr(trials, "KEPT_RUNS", 2)
    run, frozen = Trials(offered({"own": body[:25]})), replace(PLAIN, method="room")

    def computed(**settings):
        shares = []
        run(replace(frozen, **settings), shares.append)
        return bool(shares)

    with pytest.raises(ZeroDivisionError):
        run(frozen, lambda _: 1 / 0)
    assert [computed(), computed(inner_steps=5), computed(latency=1), computed()] == [True, False, True, False]
    assert [computed(noise_mm=5), computed(), computed(latency=1)] == [True, False, True]


def test_a_splice_changes_half_way_and_no_stream_passes_the_limit(body):
    takes = offered({"long": ml.generate(MAX_SECONDS + 30, fps=10), "short": body[:30]})
    assert stream_of(takes, "long", None, MAX_SECONDS)[0].duration == MAX_SECONDS
    for then, half in (("long", 50), ("short", 30)):
        stream, join = stream_of(takes, "long", then, 4)
        assert (len(stream), join) == (2 * half, half)
        np.testing.assert_array_equal(stream.positions[join:], takes[then]().positions[:half])


def test_the_findings_give_the_errors_either_side_of_a_splice(body):
    trial = tried(body, then="punching (synthetic)", seconds=8, noise_mm=5, latency=3)
    frozen, ours = (run.result for run in trial.runs.values())
    heading, whole, before, just_after, later = trials.findings(trial).splitlines()
    assert "memory at 400 ms, after a latency of 120 ms, against the take without its noise" in heading
    assert whole.startswith(f"All 8 s: {ours.mpjpe(400):.0f} mm around the pelvis")
    assert whole.endswith(f"frozen ({frozen.room_mpjpe(400):.0f}).")
    for line, rows in ((before, slice(8)), (just_after, slice(8, 13)), (later, slice(13, None))):
        assert f": {ours.errors[rows, -1].mean():.0f} mm around" in line


@pytest.mark.parametrize(("take", "then"), [("own", None), ("walking (synthetic)", "own")])
def test_a_take_centred_on_the_hips_has_no_errors_in_the_room(body, take, then):
    trial = tried(replace(body, path=np.zeros_like(body.path)), take=take, then=then, method="room")
    _, *errors, why = trials.findings(trial).splitlines()
    assert errors and all(line.endswith(" mm around the pelvis.") for line in errors) and "centred on the hips" in why


@pytest.mark.parametrize(
    ("ours", "text"),
    [(75, "25% less than"), (110, "10% more than"), (100.2, "the same as"), (400, "400 mm here (frozen 100)")],
)
def test_a_gain_and_a_loss_are_told_apart(ours, text):
    assert text in trials._compared(np.array([100, ours]), "here")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("offset", [torch.nan, torch.inf, 1e30, 5000])
def test_a_divergence_is_said_and_can_be_drawn(offset, body, monkeypatch):
    monkeypatch.setattr(trials, "configured", lambda name, _: Holding(0 if name == "room" else offset))
    playground = ml.viz.playground(body, seconds=2)
    text = playground.children[3].children[0].value
    assert "MoML diverged: " in text and "Lower the inner rate" in text
    assert "nan" not in text and "inf" not in text and playground.image().width


@pytest.mark.filterwarnings("error")
def test_lost_joints_and_breaks_are_left_out_of_the_means(body):
    poses = body.positions.copy()
    poses[30:45], poses[60:70, 13] = np.nan, np.nan
    patchy = replace(body, positions=poses, breaks=np.arange(len(body)) == 75)
    trial = tried(patchy, noise_mm=10)
    result = trial.runs["memory"].result
    assert np.isnan(result.errors).any() and f"All 4 s: {result.mpjpe(400):.0f} mm" in trials.findings(trial)
    assert "never unbroken" in trials.findings(tried(replace(body, breaks=np.arange(len(body)) % 7 == 0)))


def test_a_sample_that_the_user_gives_is_not_offered_twice():
    assert list(offered(ml.sample("01_01")))[:2] == ["01_01", "climbing (real)"]
