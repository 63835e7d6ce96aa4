"""A saved model is built again as it was."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.models import Frozen, Memory, MoML, Spec, ZeroVelocity
from moml_lite.models.config import CHANGED, build
from moml_lite.models.forecaster import Wrapper
from tests.models.tiny import OwnBackbone
from tests.streaming.feeding import fed

WALK = ml.generate(2, seed=1)


class Percent(ml.Forecaster):
    def __init__(self, spec=None, share=50, **more):
        super().__init__(spec)
        self.share, self.lag = share / 100, more.get("lag", 1)

    def predict(self, state, past, times):
        return past[:, -1:] + self.share * (past[:, -1:] - past[:, -1 - self.lag, None]) * times[..., None, None]


@pytest.fixture
def reloaded(tmp_path):
    def reloaded(model, *classes):
        for _ in range(2):
            ml.save(model, tmp_path / "model.safetensors", overwrite=True)
            model = ml.load(tmp_path / "model.safetensors", classes=[Percent, OwnBackbone, *classes])
        return model

    return reloaded


@pytest.mark.parametrize("changes", [{}, {"share": 0.3}, {"lag": np.int64(3)}])
@pytest.mark.parametrize("arguments", [{}, {"share": 0}, {"share": np.float32(25), "lag": 2}])
def test_arguments_and_later_changes_are_saved_as_what_they_are(arguments, changes, reloaded):
    model = Percent(**arguments)
    vars(model).update(changes)
    np.testing.assert_array_equal(*(ml.evaluate(each, WALK).predictions for each in (model, reloaded(model))))


def test_settings_changed_at_any_depth_are_saved(reloaded):
    model = Memory(Frozen(OwnBackbone()))
    model.base = MoML(OwnBackbone(width=9))
    model.capacity, model.base.inner_steps, model.base.inner_loss = 100, 3, "mpjpe"
    again = reloaded(model)
    assert (again.capacity, again.base.inner_steps, again.base.inner_loss) == (100, 3, "mpjpe")
    assert again.base.backbone.head.in_features == 9


@pytest.mark.parametrize("name", ["predict", "spec", "__class__", "training"])
def test_a_config_can_change_nothing_but_settings(name):
    with pytest.raises(ValueError, match="not a setting"):
        build({"kind": "Percent", CHANGED: {name: 1}}, Spec(), {"Percent": Percent})


def test_a_wrapper_can_give_its_inner_model_another_spec(reloaded):
    class Longer(Wrapper):
        def __init__(self, base, spec=None):
            super().__init__(base)
            self.spec = spec

        @classmethod
        def inner_spec(cls, spec):
            return replace(spec, past_frames=20)

    again = reloaded(Longer(ZeroVelocity(Spec(past_frames=20)), Spec()), Longer)
    assert (again.spec.past_frames, again.base.spec.past_frames) == (10, 20)


def test_a_model_can_reach_further_than_its_sub_task(reloaded):
    model = reloaded(MoML(OwnBackbone(Spec(reach_frames=26))))
    assert model(torch.zeros(1, 10, 17, 3)).shape[1] == 26 and ml.evaluate(model, WALK).predictions.shape[1] == 10
    assert fed(model, WALK.positions[:20]).predict(at=1.0).shape == (17, 3)
    with pytest.raises(ValueError, match="reach_frames"):
        Spec(max_latency=5, reach_frames=12)
