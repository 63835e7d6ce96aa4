from dataclasses import replace

import numpy as np
import pytest
import torch

from moml_lite.models import FastMoML, frame_times, ridge
from moml_lite.models.shortcuts.live import live_form
from tests.models.tiny import BACKBONES, SPEC, random_clips, stirred


def least_squares(features, targets, penalty, centre=None):
    """argmin |H W - Y|^2 + lambda |W - centre|^2, as an ordinary problem with extra rows."""
    centre = torch.zeros(features.shape[1], targets.shape[1]) if centre is None else centre
    rows = np.vstack([features.numpy(), penalty**0.5 * np.eye(features.shape[1])])
    return torch.tensor(np.linalg.lstsq(rows, np.vstack([targets.numpy(), penalty**0.5 * centre.numpy()]))[0])


@pytest.mark.parametrize("dual", [None, False, True])
def test_primal_and_dual_agree_with_least_squares(dual):
    random = np.random.default_rng(0)
    for _ in range(20):
        (rows, width, outputs), penalty = random.integers(1, 12, 3), 10 ** random.uniform(-3, 3)
        features, targets = (torch.tensor(random.normal(size=(2, rows, size))) for size in (width, outputs))
        expected = torch.stack([least_squares(*task, penalty) for task in zip(features, targets, strict=True)])
        torch.testing.assert_close(ridge(features, targets, penalty, dual), expected)


@pytest.mark.parametrize("dual", [False, True])
def test_the_solve_can_be_differentiated(dual):
    inputs = [torch.rand(shape, dtype=torch.float64, requires_grad=True) for shape in ((3, 4), (3, 2), ())]
    assert torch.autograd.gradcheck(lambda *given: ridge(*given, dual), inputs)


@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize("backbone", BACKBONES)
@torch.no_grad()
def test_each_task_gets_eq_7_with_a_bias_column(backbone, centred):
    model = stirred(FastMoML(BACKBONES[backbone](), 0.5, centred))
    network, expected = model.backbone, []
    support_past, support_future, past, _ = model.task(random_clips(model))
    centre = torch.cat([network.head.weight.T, network.head.bias[None]]) if centred else None
    for task in ([0], [1], [2]):
        features = network.features(support_past[task])[0]
        rows = torch.cat([features, torch.ones(len(features), 1)], dim=1)
        targets = network.head_targets(support_past[task], support_future[task])[0]
        head = least_squares(rows, targets, model.penalty.item(), centre)
        expected.append(network.decode(network.features(past[task]) @ head[:-1] + head[-1], past[task]))
    state = model.learn({}, support_past, support_future)
    torch.testing.assert_close(model.predict(state, past, frame_times(past, 3)), torch.cat(expected))


@torch.no_grad()
def test_a_live_sub_task_runs_the_backbone_once_and_predicts_the_same():
    model, calls = stirred(FastMoML(BACKBONES["ltd"](), 0.5)), []
    model.backbone.stem.register_forward_hook(lambda *_: calls.append(1))
    take, state, counts = 30 * torch.randn(1, 22, 4, 3, dtype=torch.float64), {}, []
    live = live_form(model)
    for start in range(0, 15, 3):
        support_past, support_future, past, _ = model.task(take[:, start:])
        times = frame_times(past, 3)
        calls.clear()
        state = live.learn(state, support_past, support_future)
        prediction = live.predict(state, past, times)
        counts.append(len(calls))
        another = live.predict(state, past + 5, times)
        fresh = model.learn({}, support_past, support_future)
        torch.testing.assert_close(prediction, model.predict(fresh, past, times))
        torch.testing.assert_close(another, model.predict(fresh, past + 5, times))
    assert counts == [2, 1, 1, 1, 1]


def test_a_support_that_was_predicted_exactly_teaches_nothing_even_behind_a_latency():
    model = stirred(FastMoML(BACKBONES["mixer"](replace(SPEC, max_latency=2)), 0.5))
    past = random_clips(model)[:, :4]
    state = model.learn({}, past, model(past)[:, :3])
    torch.testing.assert_close(model.predict(state, past, frame_times(past, 5)), model(past))


@pytest.mark.parametrize("backbone", BACKBONES)
def test_a_motionless_support_is_regular_in_float32_however_far_lambda_falls(backbone):
    model = stirred(FastMoML(BACKBONES[backbone]())).float()
    model.log_penalty.data.fill_(-1000)
    past, future, _, _ = model.task(torch.zeros(2, 10, 4, 3))
    assert model.predict(model.learn({}, past, future), past, frame_times(past, 3)).isfinite().all()
