"""The field's baselines: shapes, causality, and what makes each one itself."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.benchmarking.memory_controls import mirror_averaged
from moml_lite.models import KINDS, MotionAttention, SiMLPe, Spec, frame_times
from moml_lite.models.config import build
from moml_lite.models.losses import mpjpe
from moml_lite.training import recipe_for

NAMES = ["linear", "res-sup", "simlpe", "motion-attention", "ltd-history"]
BODY = ml.generate(5, seed=3)


def untrained(name, preset="lite", spec=None):
    torch.manual_seed(0)
    return build(recipe_for(name, preset).model, spec or Spec(), KINDS).eval()


def scrambled(name):
    model = untrained(name)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
    return model


@pytest.mark.parametrize("name", NAMES)
def test_starts_as_zero_velocity_on_the_same_subtasks(name):
    ours, still = ml.evaluate(untrained(name), BODY), ml.evaluate(ml.load("zero-velocity"), BODY)
    assert np.array_equal(ours.target_frames, still.target_frames)
    np.testing.assert_allclose(ours.predictions, still.predictions, atol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_sees_no_future(name):
    model = scrambled(name)
    result = ml.evaluate(model, BODY)
    changed = BODY.positions.copy()
    changed[70:, 1:] += 50
    other = ml.evaluate(model, replace(BODY, positions=changed)).predictions
    np.testing.assert_allclose(other[:7], result.predictions[:7], atol=1e-3)
    assert np.abs(other[7] - result.predictions[7]).max() > 1


@pytest.mark.parametrize("name", ["simlpe", "motion-attention", "ltd-history"])
def test_reads_fifty_frames_and_nothing_before_a_gap(name):
    model, positions = scrambled(name), BODY.positions[:70]

    def after(poses):
        online = ml.OnlinePredictor(model)
        for pose in poses:
            online.observe(pose)
        return online.predict()

    np.testing.assert_allclose(after(positions), after(positions[-50:]), atol=1e-3)
    assert np.abs(after(positions) - after(positions[-30:])).max() > 0.1
    gap = positions.copy()
    gap[39] = np.nan
    np.testing.assert_allclose(after(gap), after(positions[-30:]), atol=1e-3)


@pytest.mark.parametrize("preset", ["lite", "paper"])
@pytest.mark.parametrize("name", NAMES)
def test_takes_a_step_on_another_skeleton_and_window(name, preset):
    spec = Spec(ml.Skeleton(["a", "b", "c"], [-1, 0, 1]), 30, past_frames=7, future_frames=4, max_latency=2)
    model = untrained(name, preset, spec).train()
    clips = 100 * torch.randn(2, model.clip_frames, 3, 3)
    model.loss(clips, mpjpe).backward()
    assert all(parameter.grad is not None and parameter.grad.isfinite().all() for parameter in model.parameters())
    assert model.predict({}, clips[:, :7], frame_times(clips, 6)).shape == (2, 6, 3, 3)


def test_simlpe_has_its_published_size():
    skeleton = ml.Skeleton([str(joint) for joint in range(22)], range(-1, 21))
    model = untrained("simlpe", "paper", Spec(skeleton))
    assert round(sum(parameter.numel() for parameter in model.parameters()) / 1e6, 2) == 0.14


def test_attention_weighs_only_windows_whose_future_was_seen():
    torch.manual_seed(0)
    model, history = MotionAttention(), 300 * torch.randn(3, 50, 17, 3)
    weights = model.attention(history)
    assert weights.shape == (3, 31) and (weights >= 0).all() and torch.allclose(weights.sum(1), torch.ones(3))


@pytest.mark.parametrize("kind", [SiMLPe, MotionAttention])
def test_too_short_a_history_is_refused(kind):
    with pytest.raises(ValueError, match="history_frames="):
        kind(Spec(future_frames=25), history_frames=10)


@pytest.mark.parametrize("name", ["motion-attention", "ltd-history"])
def test_trains_saves_and_loads(name, tmp_path):
    model = ml.train(name, ml.Dataset.from_bodies([BODY]), steps=2, batch_size=4, out=tmp_path, progress=False)
    assert np.array_equal(ml.evaluate(ml.load(tmp_path), BODY).predictions, ml.evaluate(model, BODY).predictions)


@pytest.mark.parametrize("name", ["ltd", "ltd-memory"])
def test_a_mirror_averaged_model_treats_left_and_right_alike(name):
    shipped = ml.load(name)
    model, body = mirror_averaged(shipped), BODY[:60]
    frozen = model.base if name == "ltd-memory" else model
    past = model.tensor(body.positions[None, :10])
    times = frame_times(past, 10)
    ours, reflected = frozen.predict({}, past, times), frozen.predict({}, ml.models.mirrored(past, ml.BODY), times)
    torch.testing.assert_close(ml.models.mirrored(reflected, ml.BODY), ours)
    assert "Mirror" not in repr(shipped)
