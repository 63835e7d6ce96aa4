import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.benchmarking.memory_controls import CopyNearest, untrained_kernel
from moml_lite.models import LTD, Frozen, Memory, Spec, ZeroVelocity
from moml_lite.models.losses import mpjpe
from moml_lite.models.memory import NEIGHBOURS, Buffer, Keys, held_at
from moml_lite.streaming.person import Person

WALK = ml.generate(8, seed=3)


def shaken(model, size=0.05):
    """Layers start at zero, where they would hide faults."""
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += size * torch.randn_like(parameter)
    return model.double().eval()


def small(capacity=40, latency=0, method=Frozen, **settings):
    torch.manual_seed(0)
    base = method(LTD(Spec(max_latency=latency), width=8, depth=1))
    return shaken(Memory(base, capacity, key_size=8, **settings))


def streamed(model, poses):
    """The prediction of every horizon after every frame from the tenth on."""
    stream, predictions = Person(model), []
    for pose in poses:
        stream.observe(pose)
        if stream.ready:
            predictions.append(stream.predict(np.arange(1.0, model.spec.reach + 1)))
    return np.array(predictions), stream


@torch.no_grad()
def textbook(model, take, held):
    """The last window's prediction, with a plain search and a plain solve for each part, side and horizon."""
    forecasts, sides, ends = model.forecasts(take), model.parts.sides, [band.stop for band in model.bands]
    keys, residuals = model.entries(take, forecasts, held)
    corrections = torch.zeros_like(residuals[:, 0])
    for part, side, frame in np.ndindex(*corrections.shape[:3]):
        rows = sides * int((held + min(end for end in ends if end > frame) <= held[-1]).sum())
        stored, query = Keys.of(keys[part].flatten(0, 1)[:rows]), Keys.of(keys[part, -1, side])
        near, mix = (stored.point - query.point).norm(dim=1).argsort()[:NEIGHBOURS], model.keys.log_mix[part].sigmoid()
        points = torch.cat([stored.point[near], query.point[None]])
        squared = (points[:, None] - points).square().sum(-1)
        kernel = mix * torch.exp(-squared) + (1 - mix) * torch.exp(0.1 - (squared + 0.01).sqrt())
        weights = torch.linalg.solve(kernel[:-1, :-1] + stored.penalty[near, 0].diag(), kernel[-1, :-1])
        regression = weights @ (residuals[part].flatten(0, 1)[near, frame] / stored.size[near])
        signs = torch.stack([4 * weights @ kernel[-1, :-1] - 2, torch.log(regression.norm() + 0.05) + 1])
        gate = 2 * torch.sigmoid(model.gate(signs) + model.log_trust[part, frame, 0])
        corrections[part, side, frame] = gate * regression * query.size
    return (forecasts[held[-1]] + model.parts.join(corrections.permute(2, 0, 1, 3))).numpy()


@pytest.mark.parametrize("latency", [0, 3])
@pytest.mark.parametrize("both_sides", [True, False])
def test_a_live_prediction_is_eq_7_on_the_nearest_windows_that_are_held(latency, both_sides):
    model, poses = small(50, latency=latency, both_sides=both_sides), WALK.positions[:110]
    live, _ = streamed(model, poses)
    take, queries = model.tensor(poses), [0, 1, 2, 4, 9, 13, 30, 49, 50, 51, 68, 69, 70, 100]
    for query, held in zip(queries, held_at(queries, model.capacity, model.spec.reach), strict=True):
        np.testing.assert_allclose(live[query], textbook(model, take, held.unique()), atol=1e-5)
    assert np.abs(live - model.forecasts(take).numpy()).max() > 10


@pytest.mark.parametrize("seed", range(4))
def test_no_prediction_depends_on_a_frame_that_had_not_arrived(seed):
    random = np.random.default_rng(seed)
    model, cut = small(capacity=int(random.integers(16, 60)), latency=seed), int(random.integers(15, 80))
    take = model.tensor(WALK.positions[:100])
    changed = torch.cat([take[: cut + 1], take[cut + 1 :] + 50 * torch.randn_like(take[cut + 1 :])])
    with torch.no_grad():
        before, after = (model.solve(each, model.forecasts(each), torch.arange(91)) for each in (take, changed))
    last = cut - 9  # the window that ends at the cut
    assert torch.equal(before[: last + 1], after[: last + 1])
    assert not torch.allclose(before[last + 1], after[last + 1])


def test_an_empty_memory_is_the_base_and_so_is_a_window_that_was_not_observed():
    model = small()
    live, stream = streamed(model, WALK.positions[:40])
    past, times = model.tensor(WALK.positions[None, :10]), model.tensor(np.arange(1.0, 11)[None])
    with torch.no_grad():
        plain = model.base.predict({}, past, times)
        np.testing.assert_allclose(live[0], plain[0], atol=1e-9)
        assert torch.equal(model.predict(stream.state, past, times), plain)


def buffer_of(stream):
    return Buffer.each(stream.state, 1)[0]


def test_forgetting_keeps_within_capacity_and_keeps_what_is_still_waiting():
    for window, held in enumerate(held_at(range(2000), 64, 10).tolist()):
        assert len(set(held)) == min(window + 1, 64) and set(range(max(window - 10, 0), window + 1)) <= set(held)
    assert held[0] < 1999 - 64  # it reaches further back than a sliding window would


@pytest.mark.parametrize("seed", range(4))
def test_a_live_buffer_holds_the_windows_that_training_assumes(seed):
    capacity, frames = np.random.default_rng(seed).integers((12, 30), (60, 200)).tolist()
    buffer = buffer_of(streamed(small(capacity), WALK.positions[:frames])[1])
    ages = buffer.age[: min(frames - 9, capacity)]
    assert sorted((frames - 10 - ages).tolist()) == held_at([frames - 10], capacity, 10).unique().tolist()
    assert torch.equal(buffer.arrived[: len(ages)], ages.clamp(max=10))


def test_the_default_models_state_is_at_most_6_mb(tmp_path):
    online = ml.OnlinePredictor(ml.load())
    for pose in WALK.world[:20]:
        online.observe(pose)
    assert sum(tensor.nbytes for tensor in online.state.values()) < 6e6


def test_the_state_does_not_grow():
    model = small(capacity=20)
    sizes = [
        {name: each.shape for name, each in streamed(model, WALK.positions[:n])[1].state.items()} for n in (10, 99)
    ]
    assert sizes[0] == sizes[1]


def test_nothing_is_learned_across_a_gap():
    model, poses = small(capacity=100), WALK.positions[:60].copy()
    poses[40] = np.nan
    elsewhere = np.concatenate([poses[:41], poses[41:] + 300])
    (live, stream), (_, other) = streamed(model, poses), streamed(model, elsewhere)
    assert np.isfinite(live).all()
    ours, theirs = buffer_of(stream), buffer_of(other)
    assert ours.arrived[:41].tolist() == 21 * [10] + 2 * [*range(9, -1, -1)]  # 31 windows before the gap, and 10 after
    assert torch.equal(ours.residuals[:, :31], theirs.residuals[:, :31])


@pytest.mark.parametrize("motion", ["still", "repeating", "glitch"])
def test_the_shipped_model_is_stable(motion):
    model = ml.load("ltd-memory")
    poses = WALK.positions[np.arange(450) % (1 if motion == "still" else 25)]
    if motion == "glitch":
        poses[200, 5] += 50_000
    live, _ = streamed(model, poses)
    assert np.isfinite(live).all()
    truth, frozen = poses[-10:], streamed(model.base, poses[-20:-10])[0][0]
    assert ml.mpjpe(live[-11], truth).mean() < 0.5 * ml.mpjpe(frozen, truth).mean()


def test_a_returning_person_starts_warm_and_reset_forgets(tmp_path):
    model, walk = ml.load("ltd-memory"), ml.generate(10, seed=5, activities="walk", segment_seconds=(60, 60)).positions

    def error(online):
        for pose in walk[200:230]:
            online.observe(pose)
        return ml.mpjpe(online.predict(), walk[230:240]).mean()

    first, returning = ml.OnlinePredictor(model), ml.OnlinePredictor(model)
    for pose in walk[:150]:
        first.observe(pose)
    first.save(tmp_path / "person.safetensors")
    returning.restore(tmp_path / "person.safetensors")
    first.reset()
    cold = error(ml.OnlinePredictor(model))
    assert error(first) == cold
    assert error(returning) < 0.7 * cold


def test_meta_gradients_equal_finite_differences_and_spare_the_base():
    model, clips = small(), torch.tensor(WALK.positions[None, :80])
    model.loss(clips, mpjpe).backward()
    assert all(parameter.grad is None for parameter in model.base.parameters())
    for name, parameter in model.named_parameters():
        if not name.startswith("base."):
            direction, losses = torch.randn_like(parameter), []
            with torch.no_grad():
                for step in (1e-6, -2e-6, 1e-6):
                    parameter += step * direction
                    losses.append(model.loss(clips, mpjpe))
            slope = (losses[0] - losses[1]).item() / 2e-6
            assert (parameter.grad * direction).sum().item() == pytest.approx(slope, rel=1e-3), name


def test_the_parts_cover_any_skeleton_once():
    for skeleton in (ml.BODY, ml.Skeleton(["a", "b", "left_c"], [-1, 0, 0])):
        parts, poses = Memory(ZeroVelocity(Spec(skeleton))).parts, torch.randn(4, len(skeleton), 3)
        torch.testing.assert_close(parts.join(parts.split(poses)), poses)


def test_it_wraps_a_forecaster_that_can_only_be_streamed():
    class Lagging(ml.Forecaster):
        def predict(self, state, past, times):
            return past[:, -2:-1].expand(-1, times.shape[1], -1, -1)

    data = ml.dataset("synthetic", takes=(1, 0, 0), seconds=4)
    model = ml.train(Memory(Lagging()), data, steps=1, batch_size=1, progress=False)
    assert ml.evaluate(model, WALK).mpjpe(400) < 0.9 * ml.evaluate(Lagging(), WALK).mpjpe(400)


def test_the_recipe_trains_its_base_first_and_then_leaves_it_alone(tmp_path):
    data = ml.dataset("synthetic", takes=(1, 0, 0), seconds=4)
    model = ml.train("ltd-memory", data, steps=2, base_steps=2, width=8, out=tmp_path, progress=False)
    base = ml.load(tmp_path / "base")
    assert base.backbone.head.weight.any() and model.log_trust.any()
    assert all(torch.equal(tensor, base.state_dict()[name]) for name, tensor in model.base.state_dict().items())


def test_fine_tuning_reaches_the_base_too():
    data, shipped = ml.dataset("synthetic", takes=(1, 0, 0), seconds=4), ml.load("ltd-memory")
    model = ml.train("ltd-memory", data, init=shipped, steps=1, base_steps=1, progress=False)
    for name in ("keys.projection", "base.backbone.head.weight"):
        assert 0 < (model.get_parameter(name) - shipped.get_parameter(name)).abs().max() < 0.01


def test_a_solve_that_overflows_stops_training_with_a_message(tmp_path):
    data = ml.dataset("synthetic", takes=(1, 1, 0), seconds=4)
    with pytest.raises(ml.training.DivergedError, match="last good checkpoint"):
        ml.train(small().float(), data, steps=4, batch_size=1, lr=1e4, validations=1, out=tmp_path, progress=False)
    with pytest.warns(UserWarning, match="unfinished"):
        assert np.isfinite(ml.evaluate(ml.load(tmp_path), WALK).errors).all()


def test_a_memory_is_not_wrapped_in_another():
    with pytest.raises(ValueError, match="has a memory already"):
        Memory(ml.IgnoreLatency(small()))


@pytest.mark.parametrize("capacity", [0, 11, 10**6, 50.5])
def test_an_unusable_capacity_is_refused(capacity):
    with pytest.raises(ValueError, match="from 12 to 4096"):
        small().capacity = capacity


def test_the_controls_share_the_base_and_copying_is_exact_on_a_loop():
    model = ml.load("ltd-memory")
    assert untrained_kernel(model).base is model.base and not untrained_kernel(model).log_trust.any()
    loop = ml.Body(WALK.positions[np.arange(150) % 25], 25, ml.BODY)
    result = ml.evaluate(CopyNearest(model), loop)
    assert result.errors[-5:].max() < 0.1 < result.errors[1].max()
    np.testing.assert_allclose(result.predictions[0], ml.evaluate(model.base, loop).predictions[0], atol=1e-2)
