from dataclasses import replace

import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.models import FastMoML, frame_times, ridge
from tests.models.tiny import BACKBONES, SPEC, perturbed, random_clips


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
    model = perturbed(FastMoML(BACKBONES[backbone](), 0.5, centred))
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


def test_a_support_that_was_predicted_exactly_teaches_nothing_even_behind_a_latency():
    model = perturbed(FastMoML(BACKBONES["mixer"](replace(SPEC, max_latency=2)), 0.5))
    past = random_clips(model)[:, :4]
    state = model.learn({}, past, model(past)[:, :3])
    torch.testing.assert_close(model.predict(state, past, frame_times(past, 5)), model(past))


@pytest.mark.parametrize("backbone", BACKBONES)
def test_a_motionless_support_is_regular_in_float32_however_far_lambda_falls(backbone):
    model = perturbed(FastMoML(BACKBONES[backbone]())).float()
    model.log_penalty.data.fill_(-1000)
    past, future, _, _ = model.task(torch.zeros(2, 10, 4, 3))
    assert model.predict(model.learn({}, past, future), past, frame_times(past, 3)).isfinite().all()


def test_eq_7_as_printed_is_trained_to_predict_its_first_sub_task_too():
    data = ml.dataset("synthetic", takes=(4, 0, 0), seconds=6)
    model = FastMoML(ml.models.Small(), 1.0, centred=False)
    model = ml.train(model, data, steps=150, batch_size=16, lr=0.01, progress=False)
    past, future = model.tensor(ml.generate(8, seed=9).positions).unfold(0, 20, 10).movedim(-1, 1).split(10, dim=1)
    with torch.no_grad():
        ours, still = ((each - future).norm(dim=-1).mean() for each in (model.forecast({}, past), past[:, -1:]))
    assert ours < 0.9 * still
