from dataclasses import replace

import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.models import MoML
from moml_lite.training import Clips, presets, recipe_for, trainer
from tests.models.tiny import SPEC, OwnBackbone, OwnForecaster, copy_of_weights, same_weights
from tests.training.distinct import DISTINCT

QUIET = {"device": "cpu", "progress": False, "validations": 1}


@pytest.mark.parametrize("name", DISTINCT)
def test_every_paper_preset_takes_a_step_on_the_cpu(name, data):
    only_training = ml.Dataset.from_bodies(data.takes("train"))
    recipe = recipe_for(name, "paper")
    wrapped = {"base_steps": 1} if recipe.base else {}
    wrapped |= dict.fromkeys({"take_frames"} & recipe.model_settings(), 1)
    batch = 4 if name.startswith("ltd") else 2  # through 25 batch norms, two samples give an infinite gradient
    model = ml.train(name, only_training, preset="paper", steps=1, batch_size=batch, **wrapped, **QUIET)
    assert np.isfinite(model.recipe["history"][-1]["loss"])
    take = data.takes("train")[0].motion[: model.spec.past_frames + 10]
    assert np.abs(ml.evaluate(model, take).predictions - take.positions[-11]).max() > 1e-3  # as it would be untrained


def test_the_paper_presets_have_the_papers_sizes_and_schedules():
    sizes = {name: recipe_for(name, "paper").model["backbone"] for name in ("ltd", "mixer", "spgsn")}
    assert [(size["depth"], size["width"]) for size in sizes.values()] == [(12, 256), (4, 50), (9, 256)]
    alien = recipe_for("alien", "paper")
    assert (recipe_for("ltd-fc", "paper").epochs, alien.epochs, alien.batch_size, alien.clip_norm) == (50, 150, 16, 1)
    assert [alien.rate(step, 0, 10) for step in (0, 19, 20, 40)] == pytest.approx([1e-4, 1e-4, 0.96e-4, 0.9216e-4])


@pytest.mark.parametrize("preset", ["lite", "paper"])
def test_a_control_has_its_methods_recipe(preset):
    pairs = [(base, f"{base}-{method}") for base in presets.BACKBONES for method in ("fc", "gc", "fast")]
    for control, method in [*pairs, ("ltd-sliced", "alien")]:
        assert replace(recipe_for(control, preset), model={}) == replace(recipe_for(method, preset), model={})


def test_a_control_sees_the_same_clips(train, monkeypatch):
    drawn, draw = [], Clips.draw
    monkeypatch.setattr(Clips, "draw", lambda *given: drawn.append(draw(*given)[0]) or (drawn[-1], None))
    train("ltd", dropout=0.2), train("ltd-gc", dropout=0.2)
    assert len(drawn) == 18 and all(map(torch.equal, drawn[:9], drawn[9:]))


def test_the_seed_decides_the_weights_and_the_users_own_seed_is_left_alone(train):
    before, first = torch.get_rng_state(), train(seed=1)
    assert torch.equal(torch.get_rng_state(), before)
    torch.rand(1)
    assert same_weights(first, train(seed=1)) and not same_weights(first, train(seed=2))


def test_the_weights_that_validated_best_are_returned_and_saved(train, monkeypatch, tmp_path):
    errors, weights, watched = iter([50.0, 40.0, 30.0, float("nan"), 35.0]), [], []
    monkeypatch.setattr(trainer, "validation_error", lambda m, _: weights.append(copy_of_weights(m)) or next(errors))
    model = train(pretrain=0.0, validations=4, out=tmp_path, watch=lambda step, loss, mm: watched.append(step))
    assert (model.recipe["selected_step"], watched) == (4, [2, 4, 6, 8])
    assert same_weights(model, weights[2]) and same_weights(ml.load(tmp_path), weights[2])
    assert not same_weights(model, weights[4])


def test_the_inputs_whitening_is_fitted_without_running_the_network(data):
    model, passes = ml.models.Frozen(ml.models.LTD(width=4, depth=1)), []
    model.backbone.stem.register_forward_hook(lambda *_: passes.append(1))
    trainer.calibrate(model, Clips(data, recipe_for("ltd"), 30, 30, torch.device("cpu")), seed=0)
    assert model.backbone.whiten.mean.any() and not passes
    assert ml.evaluate(model, data.takes("validation")[0].motion).mpjpe(400) > 0 and passes


def test_training_never_reads_the_test_split(train, data):
    asked = set()
    train(data=ml.Dataset("watched", data.skeleton, data.fps, lambda split: asked.add(split) or data.takes(split)))
    assert asked == {"train", "validation"}


@pytest.mark.parametrize("make", [lambda: OwnForecaster(share=-0.5), lambda: MoML(OwnBackbone(), "fc", 4)])
def test_a_students_own_model_learns_and_is_saved(make, data, tmp_path):
    torch.manual_seed(0)
    model = make()
    before = copy_of_weights(model)
    trained = ml.train(model, data, steps=20, batch_size=8, lr=0.02, warmup_steps=0, out=tmp_path, **QUIET)
    first, last = (entry["validation_mm"] for entry in trained.recipe["history"])
    assert last < first and same_weights(model, before)
    with pytest.raises(ValueError, match=r"classes=\[Own"):
        ml.load(tmp_path)
    assert same_weights(ml.load(tmp_path, classes=[OwnBackbone, OwnForecaster]), trained)


@pytest.mark.parametrize("name", ["ltd-gc", "mixer-fast", "spgsn-fc", "alien"])
def test_a_users_own_15_joints_train_and_predict(name, train, tmp_path):
    kept = [joint for joint, label in enumerate(ml.BODY.names) if "toe" not in label]
    parents = [kept.index(ml.BODY.parents[joint]) if joint else -1 for joint in kept]
    skeleton = ml.Skeleton([ml.BODY.names[joint] for joint in kept], parents)
    take = ml.Body(ml.generate(3, fps=30).positions[:, kept], 30, skeleton)
    train(name, ml.Dataset.from_bodies([take]), steps=2, pretrain=0.0, out=tmp_path)
    result = ml.evaluate(ml.load(tmp_path), take)
    assert result.predictions.shape[1:] == (12, 15, 3) and np.isfinite(result.mpjpe(400))


def test_init_starts_from_another_models_weights(train):
    source = train("ltd")
    tuned = train("ltd-fc", init=source, steps=1, pretrain=0.0, lr=1e-9, seed=5)
    torch.testing.assert_close(dict(tuned.backbone.named_parameters()), dict(source.backbone.named_parameters()))
    with pytest.raises(ValueError, match="other sizes"):
        train("ltd-fc", init=source, width=5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "ldt"}, "no recipe 'ldt'.*ltd"),
        ({"preset": "huge"}, "lite, paper"),
        ({"widht": 3}, "Unknown setting 'widht'.*width"),
        ({"steps": 0}, "1 or more"),
        ({"device": "tpu"}, "no device 'tpu'.*cpu"),
        ({"name": "alien"}, "no backbone to pretrain"),
        ({"name": "alien", "pretrain": 0.0, "fixed_backbone": True}, "no backbone to keep fixed"),
        ({"fixed_backbone": True}, "fixed backbone is not pretrained.*init="),
        ({"data": "cmu-stream"}, "ml.dataset"),
        ({"data": ml.Dataset.from_bodies([ml.generate(1)])}, "30 tracked frames"),
    ],
)
def test_what_cannot_be_trained_is_explained(settings, message, train):
    with pytest.raises(ValueError, match=message):
        train(**settings)


def test_a_bare_backbone_trains_frozen(data, tmp_path):
    trained = ml.train(OwnBackbone(), data, steps=2, out=tmp_path, **QUIET)
    assert (type(trained), trained.name) == (ml.models.Frozen, "OwnBackbone")
    assert same_weights(ml.load(tmp_path, classes=[OwnBackbone]), trained)


def test_training_exercises_what_a_forecaster_learns_in_observe(data):
    class Smoothing(ml.Forecaster):
        def __init__(self):
            super().__init__()
            self.rate = torch.nn.Parameter(torch.tensor(0.1))

        def observe(self, state, past):
            velocity = state.get("velocity", 0)
            return {"velocity": velocity + self.rate * (past[:, -1:] - past[:, -2:-1] - velocity)}

        def predict(self, state, past, times):
            return past[:, -1:] + state.get("velocity", 0) * times[..., None, None]

    model, take, scored = Smoothing(), ml.generate(2)[:30], []
    model.loss(model.tensor(take.positions[None]), lambda prediction, _: scored.append(prediction.detach()))
    np.testing.assert_allclose(scored[0][0], ml.evaluate(model, take).predictions[1], atol=1e-3)
    assert ml.train(model, ml.Dataset.from_bodies(data.takes("train")), steps=2, **QUIET).rate != model.rate


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "paper"}, "preset= is for a named recipe"),
        ({"base": "ltd"}, "base= is for a named recipe"),
        ({"max_latency": 3}, r"Spec\(max_latency=3\)"),
        ({"past_frames": 20}, r"Spec\(past_frames=20\)"),
        ({"reach_frames": 20}, r"Spec\(reach_frames=20\)"),
    ],
)
def test_a_model_that_is_built_refuses_settings_that_would_build_it(settings, message, data):
    with pytest.raises(ValueError, match=message):
        ml.train(OwnForecaster(), data, steps=1, **settings, **QUIET)


@pytest.mark.parametrize("settings", [{"max_latency": 5}, {"past_frames": 12}])
def test_init_with_another_horizon_or_window_is_refused(settings, train):
    with pytest.raises(ValueError, match="predicts 10 frames from 10, and ltd 1. from 1."):
        train("ltd", init=ml.models.Frozen(ml.models.LTD(width=4, depth=1)), **settings)


def test_init_with_another_skeleton_says_what_starts_afresh(train):
    with pytest.warns(UserWarning, match="another skeleton, so .* tensors start afresh"):
        train("ltd", init=ml.models.Frozen(ml.models.LTD(SPEC, width=4, depth=1)), steps=1, pretrain=0.0)


def test_a_short_run_of_a_wrapper_has_a_short_base_unless_that_has_begun(data, tmp_path):
    tiny = {"width": 4, "depth": 1, **QUIET}
    assert ml.train("ltd-memory", data, steps=2, **tiny).recipe["base_model"]["recipe"]["steps"] == 2
    ml.train("ltd", data, steps=3, out=tmp_path / "base", **tiny | {"validations": 10})
    assert ml.train("ltd-memory", data, steps=2, out=tmp_path, **tiny).recipe["base_model"]["recipe"]["steps"] == 3


@pytest.mark.parametrize("version", [1, 2])
def test_a_base_from_other_data_of_the_same_name_is_fine_tuned(version, train, data):
    base, other = train("ltd"), ml.Dataset.from_bodies([ml.generate(5, seed=7)])
    if version == 1:
        del base.recipe["dataset"]
    wrapped = [train("ltd-memory", each, init=base, steps=1, pretrain=0.0, batch_size=1) for each in (data, other)]
    assert data.name == other.name and [same_weights(model.base, base) for model in wrapped] == [True, False]


def test_the_shipped_base_is_known_to_be_finished_on_its_dataset(data_root):
    assert trainer.finished_on(ml.load("ltd"), ml.dataset("cmu-stream"))


def test_keep_last_returns_the_last_weights_even_if_the_first_were_better(data):
    chosen, last = (
        ml.train("ltd", data, steps=3, pretrain=0.0, lr=50.0, keep_last=keep, **QUIET) for keep in (False, True)
    )
    assert (chosen.recipe["selected_step"], last.recipe["selected_step"]) == (0, 3)


def test_a_fixed_backbone_keeps_its_weights(data):
    given = ml.models.Enlarged(OwnBackbone(), 4)
    model = ml.train(given, data, steps=2, fixed_backbone=True, keep_last=True, **QUIET)
    assert same_weights(model.backbone, given.backbone) and not same_weights(model.adapters, given.adapters)


def backbone_of(model):
    return next(part for part in model.modules() if isinstance(part, ml.Backbone))


@pytest.mark.parametrize(
    "name", ["ltd-fc", "ltd-gc", "ltd-fast", "mixer-gc", "spgsn-fc", "ltd-memory", "room-moml", "room-enlarged"]
)
def test_a_fixed_backbone_keeps_its_buffers_too(name, data):
    start = ml.load(name.partition("-")[0])
    options = {"steps": 2, "batch_size": 2, "warmup_steps": 0, "keep_last": True} | QUIET
    model = ml.train(name, data, init=start, fixed_backbone=True, **options)
    assert same_weights(backbone_of(model), backbone_of(start))


def test_so_does_one_that_was_never_calibrated_while_the_adapters_batch_norms_learn(data):
    given = MoML(ml.models.LTD(width=4, depth=1), "gc", 4, learn_start=False)
    model = ml.train(given, data, steps=2, fixed_backbone=True, keep_last=True, **QUIET)
    assert same_weights(model.backbone, given.backbone)
    assert not all(map(torch.equal, model.adapters.buffers(), given.adapters.buffers()))
