"""The outer loop's gradient is the true derivative of the query's loss, through the inner loop."""

import pytest
import torch
from torch import nn

from moml_lite.models import FastMoML, Forecaster, MoML, frame_times
from moml_lite.models.forecaster import frame_by_frame
from moml_lite.models.losses import mpjpe, squared
from tests.models.tiny import BACKBONES, perturbed, random_clips


class Uncentred(FastMoML):
    loss = Forecaster.loss  # eq. 5 alone: the first sub-task's head is fitted to features that count as constants


METHODS = {
    "fc": lambda backbone, **more: MoML(backbone, "fc", 4, inner_steps=2, inner_lr=0.05, **more),
    "gc": lambda backbone, **more: MoML(backbone, "gc", 4, inner_steps=2, inner_lr=0.05, **more),
    "ridge": lambda backbone: FastMoML(backbone, 0.5),
    "eq. 7 as printed": lambda backbone: Uncentred(backbone, 0.5, centred=False),
    "MAML": lambda backbone: MoML(backbone, "fc", 4, "all", inner_steps=2, inner_lr=0.05),
    "shortened step": lambda backbone: MoML(backbone, "fc", 4, inner_lr=5.0, max_step=0.05, inner_loss="mpjpe"),
}


def slopes(model, parameters, distance=squared):
    """The loss's slope along one random direction: by backpropagation, and by central differences."""
    clips, step = random_clips(model), 1e-6
    direction = [torch.randn_like(parameter) for parameter in parameters]
    gradients = torch.autograd.grad(model.loss(clips, distance), parameters, materialize_grads=True)
    losses = []
    with torch.no_grad():
        for move in (step, -2 * step, step):
            for parameter, along in zip(parameters, direction, strict=True):
                parameter += move * along
            losses.append(model.loss(clips, distance).item())
    exact = sum((gradient * along).sum().item() for gradient, along in zip(gradients, direction, strict=True))
    return exact, (losses[0] - losses[1]) / (2 * step)


@pytest.mark.parametrize("method", METHODS)
def test_each_group_of_parameters_gets_the_finite_difference_gradient(method):
    model = perturbed(METHODS[method](BACKBONES["ltd"]()))
    groups = {}
    for name, parameter in model.named_parameters():
        groups.setdefault(name.partition(".")[0], []).append(parameter)
    assert len(groups) >= 2  # the backbone, and the inner rates or lambda
    for name, parameters in groups.items():
        exact, numeric = slopes(model, parameters)
        assert abs(exact) > 1e-7, name
        assert exact == pytest.approx(numeric, rel=1e-5, abs=1e-8), name


@pytest.mark.parametrize("backbone", ["mixer", "spgsn", "own"])
@pytest.mark.parametrize("method", ["fc", "gc", "ridge"])
def test_so_does_every_other_backbone(method, backbone):
    model = perturbed(METHODS[method](BACKBONES[backbone]()))
    exact, numeric = slopes(model, list(model.parameters()), mpjpe)
    assert exact == pytest.approx(numeric, rel=1e-5)


def test_first_order_is_not_the_true_gradient():
    model = perturbed(METHODS["fc"](BACKBONES["ltd"](), second_order=False))
    exact, numeric = slopes(model, list(model.backbone.parameters()))
    assert exact != pytest.approx(numeric, rel=1e-3)


def test_algorithm_1_as_printed_holds_theta_fixed_and_trains_only_phi():
    model = perturbed(METHODS["fc"](BACKBONES["ltd"](), second_order=False, learn_start=False, learn_rates=False))
    clips = random_clips(model)
    support_past, support_future, past, future = model.task(clips)
    with torch.no_grad():
        fixed = model.learn({}, support_past, support_future)
    phi = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    expected = torch.autograd.grad(squared(model.predict(fixed, past, frame_times(past, 3)), future), [*phi.values()])
    assert {name for name, _ in model.named_parameters()} - phi.keys() == {*model.theta(), "log_rates"}
    torch.testing.assert_close(torch.autograd.grad(model.loss(clips, squared), [*phi.values()]), expected)


def test_fast_moml_gets_the_exact_gradient_while_batch_norm_updates_its_statistics():
    model = perturbed(METHODS["ridge"](BACKBONES["ltd"]())).train()
    statistics, loss = {name: buffer.clone() for name, buffer in model.named_buffers()}, model.loss

    def from_the_same_statistics(*given):
        for name, buffer in model.named_buffers():
            buffer.copy_(statistics[name])
        return loss(*given)

    model.loss = from_the_same_statistics
    exact, numeric = slopes(model, list(model.parameters()))
    assert exact == pytest.approx(numeric, rel=1e-6)


class SelfAttention(nn.Module):
    def forward(self, hidden):
        return nn.functional.scaled_dot_product_attention(*[hidden[:, None]] * 3)[:, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("adapt", ["adapters", "all"])
@pytest.mark.parametrize("block", [lambda: nn.TransformerEncoderLayer(6, 2, 8, 0.0, batch_first=True), SelfAttention])
def test_attention_is_differentiated_twice_and_adapts_live(block, adapt):
    backbone = BACKBONES["own"]()
    backbone.blocks = nn.ModuleList([block(), block()])
    model = perturbed(METHODS["fc"](backbone, adapt=adapt)).train()
    exact, numeric = slopes(model, list(model.parameters()))
    assert exact == pytest.approx(numeric, rel=1e-5)
    with torch.no_grad():
        given = random_clips(model.eval())[0], torch.tensor([6, 9]), frame_times(torch.zeros(2).double(), 3)
        torch.testing.assert_close(model.replay(*given), frame_by_frame(model, *given))
