"""Running a model never changes it, so threads can share one."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn

import moml_lite as ml
from moml_lite.models import LTD, FastMoML, Frozen, Memory, MoML
from moml_lite.models.torch_tools import shared_copy
from tests.models.tiny import perturbed
from tests.streaming.feeding import fed, live

METHODS = {
    "adapters": lambda backbone: MoML(backbone, "gc", 4),
    "all": lambda backbone: MoML(backbone, "fc", 4, "all"),
    "head": lambda backbone: MoML(backbone, "none", adapt="head"),
    "ridge": FastMoML,
    "memory": lambda backbone: Memory(MoML(backbone, "fc", 4), 16, 4),
}
WALKS = [ml.generate(2, seed=seed) for seed in range(4)]


def small(method):
    return perturbed(method(LTD(width=4, depth=1, dropout=0.5)))


def predictions(model, walk):
    result = ml.evaluate(model, walk)
    return result.predictions, live(model, walk.positions, result.newest, [0])[:, 0]


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_threads_share_one_model_which_never_changes(method, training):
    model, seen = small(METHODS[method]), set()
    expected = [predictions(model, walk) for walk in WALKS]

    def look(*_):
        seen.add((*map(id, model.parameters()), *(layer.training for layer in model.modules())))

    look(model.train(training))
    next(layer for layer in model.modules() if isinstance(layer, nn.Dropout)).register_forward_hook(look)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(WALKS)) as threads:
            shared = list(threads.map(lambda walk: predictions(model, walk), WALKS))
    finally:
        sys.setswitchinterval(interval)
    np.testing.assert_allclose(shared, expected, atol=1e-9)
    assert len(seen) == 1


def test_a_stream_goes_on_without_dropout_when_its_model_starts_training():
    model, poses = small(Frozen), WALKS[0].positions
    expected, online = fed(model, poses[:20]).predict(), fed(model, poses[:10])
    model.train()
    np.testing.assert_array_equal(fed(online, poses[10:20]).predict(), expected)


def test_a_layer_that_is_used_twice_gets_the_other_weights_both_times():
    layer = nn.Linear(1, 1, bias=False)
    assert shared_copy(nn.Sequential(layer, layer), {"0.weight": torch.tensor([[3.0]])})(torch.ones(1)) == 9
