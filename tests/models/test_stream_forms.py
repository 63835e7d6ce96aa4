"""MoML and Fast-MoML along a stream: they reduce to the paper, see no future, stay bounded, and cannot diverge."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.models import (
    FastMoML,
    Frozen,
    MoML,
    Spec,
    StreamFastMoML,
    StreamMoML,
    frame_times,
    mirrored,
    predict_along,
    ridge,
    windows,
)
from moml_lite.models.forecaster import states_along
from moml_lite.models.losses import mpjpe
from moml_lite.models.stream_forms.form import Candidates, History, blended, judged
from tests.models.tiny import BACKBONES, SPEC, copy_of_weights, perturbed, random_clips, same_weights

FURTHER = replace(SPEC, max_latency=2, reach_frames=8)
FORMS = {
    "moml": lambda backbone, **settings: StreamMoML(backbone, adapter_width=4, batch=4, **settings),
    "fast": lambda backbone, **settings: StreamFastMoML(backbone, 2.0, **settings),
}
forms = pytest.mark.parametrize("form", FORMS)


def walk(frames, seed=0):
    return 30 * torch.randn(frames, 4, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(seed)).cumsum(0)


def cycle(frames):
    """A motion that repeats every 7 frames, so that one sub-task of 3 is no guide to the next."""
    return walk(7).repeat(frames // 7 + 1, 1, 1)[:frames]


@torch.no_grad()
def forecasts(model, take):
    newest = torch.arange(model.spec.past_frames - 1, len(take))
    return predict_along(model, take, newest, frame_times(take[newest], model.spec.reach))


def errors(model, take):
    n, t = model.spec.past_frames, model.spec.future_frames
    return (forecasts(model, take)[:-t, t - 1] - take[n + t - 1 :]).norm(dim=-1).mean(1)


def last_state(model, take):
    with torch.no_grad():
        *_, (state, _) = states_along(model, take[None])
    return state


@pytest.mark.parametrize("adapter", ["fc", "gc", "node"])
@pytest.mark.parametrize("spec", [SPEC, FURTHER], ids=["T", "further"])
def test_the_papers_moml_is_a_setting(adapter, spec):
    settings = {"adapter": adapter, "adapter_width": 4, "inner_steps": 3, "inner_lr": 0.05, "inner_loss": "squared"}
    paper = perturbed(MoML(BACKBONES["ltd"](spec), **settings))
    stream = StreamMoML(BACKBONES["ltd"](spec), support="window", normalised=False, guarded=False, **settings)
    stream.double().eval().load_state_dict(paper.state_dict())
    ours, theirs = (forecasts(model, walk(20))[3:] for model in (stream, paper))
    torch.testing.assert_close(ours, theirs)
    assert not torch.allclose(ours, forecasts(Frozen(paper.backbone), walk(20))[3:], atol=1)


@pytest.mark.parametrize("spec", [SPEC, FURTHER], ids=["T", "further"])
def test_the_papers_fast_moml_is_a_setting(spec):
    backbone = perturbed(BACKBONES["ltd"](spec))
    stream = StreamFastMoML(backbone, 0.5, "window", each_joint=False, robust=False, guarded=False).double().eval()
    ours, theirs = (forecasts(model, walk(20)) for model in (stream, FastMoML(backbone, 0.5).double().eval()))
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)
    assert not torch.allclose(ours, forecasts(Frozen(backbone), walk(20)), atol=1)


@pytest.mark.parametrize("spec", [SPEC, FURTHER], ids=["T", "further"])
@torch.no_grad()
def test_the_recursion_is_a_ridge_regression_on_all_windows_and_their_mirror_images(spec):
    model = perturbed(StreamFastMoML(BACKBONES["ltd"](spec), 2.0, robust=False, guarded=False))
    model.log_odds.fill_(50)  # forget nothing
    take, n, t = walk(34), spec.past_frames, spec.future_frames
    ends, rows, targets = torch.arange(n - 1, len(take) - t), [], []
    arrived = (ends[:, None] + torch.arange(1, spec.reach + 1) < len(take))[..., None, None]
    for side in (take, mirrored(take, spec.skeleton)):
        forecast, h, units = model.entries(windows(side, ends, n))
        truth = windows(torch.cat([side, 0 * side]), ends + spec.reach, spec.reach)
        rows.append(h)
        targets.append(((truth - forecast).clamp(-1000, 1000) * arrived).transpose(1, 2).flatten(2) / units)
    heads = ridge(torch.cat(rows).transpose(0, 1), torch.cat(targets).transpose(0, 1), model.penalty)
    forecast, h, units = model.entries(take[None, -n:])
    expected = forecast[0] + ((h.transpose(0, 1) @ heads)[:, 0] * units[0]).unflatten(1, (-1, 3)).transpose(0, 1)
    torch.testing.assert_close(forecasts(model, take)[-1], expected)


@forms
@pytest.mark.parametrize("backbone", BACKBONES)
def test_it_learns_a_repeated_motion_on_any_backbone_and_leaves_the_weights(form, backbone):
    torch.manual_seed(0)
    network = perturbed(BACKBONES[backbone]())
    model = StreamMoML(network, inner_lr=0.05, batch=7) if form == "moml" else StreamFastMoML(network, 0.2)
    before, take = copy_of_weights(model.eval()), cycle(210)
    left = 0.995 if backbone == "mixer" else 0.95  # this tiny mixer can hardly move its forecast
    assert errors(model, take)[-42:].mean() < left * errors(Frozen(network), take)[-42:].mean()
    assert same_weights(model, before)


def test_each_rung_of_the_ladder_learns_from_what_it_says():
    model = perturbed(StreamMoML(BACKBONES["ltd"](), batch=64))
    history = History.of(last_state(model, walk(31)))
    newest = {}
    for support in model.SUPPORTS:
        model.support = support
        past, _, arrived = model.supports(history, step=0)
        newest[model.support] = sorted(set(arrived.tolist()))
    assert newest["window"] == newest["carried"] == [3] and newest["recent"] == [3, 4, 5]
    assert newest["stream"][0] == 2 and newest["stream"][-1] > 24
    assert {bool((history.poses == window[-1]).all(-1).all(-1).any()) for window in past} == {True, False}  # mirrored
    with pytest.raises(ValueError, match="choose from window, carried"):
        model.support = "everything"


@forms
@pytest.mark.parametrize("seed", range(3))
def test_no_forecast_depends_on_a_frame_that_has_not_arrived(form, seed):
    model, take = perturbed(FORMS[form](BACKBONES["ltd"](FURTHER))), walk(40, seed)
    cut = int(np.random.default_rng(seed).integers(15, 35))
    ours, other = forecasts(model, take), forecasts(model, torch.cat([take[:cut], walk(40 - cut, 9)]))
    assert torch.equal(ours[: cut - 3], other[: cut - 3]) and not torch.allclose(ours[cut - 3], other[cut - 3])


@forms
def test_the_state_stops_growing(form):
    model = perturbed(FORMS[form](BACKBONES["ltd"](FURTHER), **({"capacity": 20} if form == "moml" else {})))
    short, long = (last_state(model, walk(frames)) for frames in (40, 130))
    assert {name: value.shape for name, value in short.items()} == {name: value.shape for name, value in long.items()}
    assert not any(value.requires_grad for value in long.values())


@pytest.mark.parametrize(
    "make",
    [
        lambda backbone: StreamMoML(backbone, inner_lr=1e6, averaging=0.0),
        lambda backbone: StreamMoML(backbone, inner_lr=1e9, normalised=False, inner_loss="squared", inner_steps=5),
        lambda backbone: StreamFastMoML(backbone, 0.011, spread=1000.0),
    ],
)
def test_an_absurd_setting_falls_back_to_the_frozen_forecast(make):
    torch.manual_seed(0)
    backbone, take = perturbed(BACKBONES["ltd"]()).float(), walk(150).float()
    ours, frozen = errors(make(backbone).eval(), take), errors(Frozen(backbone), take)
    assert ours.isfinite().all() and ours.mean() < 1.1 * frozen.mean() and (ours - frozen).max() < 0.5 * frozen.max()


def judged_often(correction, times=60):
    """The state after a candidate has made this share of the right correction, time after time."""
    frozen, truth, state = torch.zeros(1, 3, 4, 3), torch.full((1, 3, 4, 3), 40.0), None
    for _ in range(times):
        state = judged(state, Candidates(None, frozen, correction * truth[None]), truth)
    return state, frozen, truth


@pytest.mark.parametrize(("correction", "left"), [(1.0, 0.0), (2.0, 0.0), (0.5, 0.5), (-1.0, 1.0)])
def test_the_guard_follows_a_correction_as_far_as_it_has_helped(correction, left):
    state, frozen, truth = judged_often(correction)
    predicted = blended(state, Candidates(None, frozen, correction * truth[None]), 3)
    assert float((truth - predicted).mean() / truth.mean()) == pytest.approx(left, abs=0.05)


def test_the_guard_drops_what_is_not_finite_and_pauses_after_a_surprise():
    state, frozen, truth = judged_often(1.0)
    assert blended(state, Candidates(None, frozen, torch.nan * truth[None]), 3).abs().max() < 5
    surprised = judged(state, Candidates(None, frozen, truth[None]), -10 * truth)
    assert torch.equal(blended(surprised, Candidates(None, frozen, truth[None]), 3), frozen)


def test_no_window_spans_a_break():
    first, second = walk(7), walk(7, 1)
    state = History.extended(None, first[:4], first[4:], 99).as_state()
    state = StreamMoML(BACKBONES["ltd"]()).interrupt(state)
    history = History.extended(History.of(state), second[:4], second[4:], 99)
    assert history.ends(4, 3).tolist() == [3, 10] and history.ends(4, 1).tolist() == [3, 4, 5, 10, 11, 12]
    assert history.cut(torch.tensor([5, 10]), SPEC)[2].tolist() == [1, 3]


@pytest.mark.parametrize("form", [lambda net: StreamMoML(net, "fc", 2, batch=2, second_order=True), FORMS["fast"]])
def test_the_meta_gradient_is_that_of_the_loop_that_runs_live(form):
    model = perturbed(form(BACKBONES["own"]()))
    model.guarded, model.take_frames = False, 0  # the guard is a constant to the gradient
    clips = random_clips(model, 1)
    model.train().loss(clips, mpjpe).backward()
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            direction, losses = torch.randn_like(parameter), []
            for step in (1e-6, -2e-6, 1e-6):
                parameter.data += step * direction
                with torch.no_grad():
                    losses.append(model.loss(clips, mpjpe))
            slope = (losses[0] - losses[1]) / 2e-6
            assert float((parameter.grad * direction).sum()) == pytest.approx(float(slope), rel=1e-3, abs=1e-6), name


@pytest.mark.parametrize("form", [StreamMoML, StreamFastMoML])
def test_a_students_backbone_is_trained_saved_and_streamed_with_lost_joints(form, tmp_path):
    data, backbone = ml.dataset("synthetic", takes=(2, 1, 1), seconds=4), BACKBONES["own"](Spec(max_latency=2))
    model = ml.train(form(backbone, take_frames=0), data, steps=2, batch_size=1, keep_last=True, progress=False)
    assert not same_weights(model.backbone, backbone)
    ml.save(model, tmp_path / "mine.safetensors")
    loaded, body = ml.load(tmp_path / "mine.safetensors", classes=[type(backbone)]), ml.generate(6, seed=5)
    positions = body.positions.copy()
    positions[30:34, 13], positions[70:75] = np.nan, np.nan
    body = ml.Body(positions, body.fps, body.skeleton)
    ours, theirs = (ml.evaluate(each, body, latency=2).predictions for each in (model, loaded))
    assert np.isfinite(ours).all() and np.array_equal(ours, theirs)


@forms
def test_a_batch_of_streams_is_refused(form):
    model, clips = FORMS[form](BACKBONES["ltd"]()), torch.zeros(2, 7, 4, 3)
    with pytest.raises(ValueError, match="batch of one"):
        model.learn({}, clips[:, :4], clips[:, 4:])
