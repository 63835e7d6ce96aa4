"""What a subclass of a forecaster inherits, and what it does not."""

import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.models import ALIEN, FastMoML, Frozen, Memory, MoML, Spec, predict_along
from tests.models.tiny import BACKBONES, SPEC, OwnForecaster, perturbed
from tests.streaming.feeding import fed, live

LTD, WALK = BACKBONES["ltd"], ml.generate(3, seed=1)
MODELS = {
    "Frozen": lambda spec: Frozen(LTD(spec)),
    "MoML": lambda spec: MoML(LTD(spec), "gc", 4),
    "FastMoML": lambda spec: FastMoML(LTD(spec), 0.5),
    "ALIEN": lambda spec: ALIEN(spec, depth=2, token_size=8, attention_depth=1),
    "Memory": lambda spec: Memory(Frozen(LTD(spec)), 16, 4),
}


def along(spec):
    take = 30 * torch.randn(30, 4, 3, dtype=torch.float64).cumsum(0)
    return take, torch.tensor([3, 5, 29, 6, 17, 17, 24]), spec.reach * torch.rand(7, 2, dtype=torch.float64)


@pytest.mark.parametrize("make", [MODELS["Frozen"], MODELS["Memory"], MODELS["MoML"], OwnForecaster])
def test_predictions_along_a_take_can_be_differentiated(make):
    model = perturbed(make(SPEC)).train()
    take, newest, times = along(SPEC)
    predict_along(model, take, newest, times).square().sum().backward()
    assert all(each.grad.any() for name, each in model.named_parameters() if not name.startswith("base."))


@pytest.mark.parametrize("wrap", [lambda model: model, ml.IgnoreLatency, lambda model: Memory(model, 16, 4)])
@pytest.mark.parametrize("method", ["trajectory", "predict"])
@pytest.mark.parametrize("name", ["Frozen", "FastMoML", "ALIEN"])
def test_whatever_a_subclass_overrides_holds_in_evaluate_and_live(name, method, wrap):
    def trajectory(self, state, past):
        return lambda times: kind.trajectory(self, state, past)(times) + 130

    def predict(self, state, past, times):
        return kind.predict(self, state, past, times) + 130

    model = perturbed(MODELS[name](Spec()))
    kind, before = type(model), ml.evaluate(model, WALK).predictions
    model.__class__ = type("Mine", (kind,), {method: {"trajectory": trajectory, "predict": predict}[method]})
    model = wrap(model)
    result = ml.evaluate(model, WALK)
    np.testing.assert_allclose(result.predictions, live(model, WALK.positions, result.newest, [0])[:, 0], atol=1e-6)
    np.testing.assert_allclose(result.predictions[0], before[0] + 130, atol=1e-6)


def test_a_users_replay_is_taken_for_its_own_class_only():
    class Batched(OwnForecaster):
        def replay(self, take, newest, times):
            return torch.zeros(*times.shape, 17, 3)

    class Child(Batched):
        pass

    assert not ml.evaluate(Batched(), WALK).predictions.any()
    np.testing.assert_array_equal(*(ml.evaluate(kind(), WALK).predictions for kind in (Child, OwnForecaster)))


@pytest.mark.parametrize("name", ["ltd-fc", "room"])
def test_a_hook_on_a_layer_is_still_called_live(name):
    model, calls = ml.load(name), []
    backbone = next(part for part in model.modules() if isinstance(part, ml.Backbone))
    next(backbone.blocks[0].children()).register_forward_hook(lambda *_: calls.append(1))
    live(model, WALK.positions, [9], [0])
    assert calls


def test_a_streams_state_can_enter_a_gradient():
    model = ml.load("ltd-fast")
    online, past = fed(model, WALK.positions[:20]), model.tensor(WALK.positions[None, 10:20])
    model.predict(dict(online.state), past, model.tensor([[10]])).sum().backward()
    assert model.backbone.stem[0].weight.grad.any()


@pytest.mark.parametrize("name", ["ltd-fc", "ltd-fast", "room", "room-memory"])
def test_a_stream_follows_weights_that_change(name):
    model = ml.load(name)
    early = ml.OnlinePredictor(model)
    with torch.no_grad():
        for key, tensor in model.state_dict().items():
            tensor *= 1.2 if "blocks.1" in key and tensor.is_floating_point() else 1
    ours, late, before = (fed(each, WALK.positions[:25]).predict() for each in (early, model, ml.load(name)))
    np.testing.assert_array_equal(ours, late)
    assert np.abs(ours - before).max() > 1


def test_a_subclass_with_a_state_of_its_own_adapts_and_is_stepped_alone_in_a_crowd():
    class Counting(Frozen):
        def observe(self, state, past):
            return {"frames": state.get("frames", torch.tensor(0)) + len(past)}

    plain, counting = Frozen(LTD(Spec())), Counting(LTD(Spec()))
    assert (plain.adapts, plain.batched, counting.adapts, counting.batched) == (False, True, True, False)
    assert [(each.adapts, each.batched) for each in map(ml.IgnoreLatency, (plain, counting))] == [
        (False, True),
        (True, False),
    ]
    crowd = ml.Crowd(counting)
    for pose in WALK.positions[:12]:
        crowd.observe({"a": pose, "b": pose})
    assert [int(person.state["frames"]) for person in crowd.values()] == [3, 3]


def test_a_forecaster_that_predicts_nothing_says_what_to_write():
    with pytest.raises(NotImplementedError, match=r"must implement predict"):
        ml.evaluate(ml.Forecaster(), WALK)
