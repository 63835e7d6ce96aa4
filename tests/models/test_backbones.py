from dataclasses import replace

import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.models import KINDS, LTD, SPGSN, FastMoML, Frozen, MoML, Spec, dct_matrix, frame_times, interpolate
from moml_lite.models.backbones.spgsn import CrossPart, ScatteringLayer
from moml_lite.models.config import build
from moml_lite.models.dct import Whiten
from tests.models.tiny import BACKBONES, SPEC, perturbed, random_clips


def test_the_dct_is_the_orthonormal_dct_ii():
    signal, matrix = np.random.default_rng(0).normal(size=7), dct_matrix(7).double()
    by_fft = (np.fft.fft(np.r_[signal, signal[::-1]])[:7] * np.exp(-1j * np.pi * np.arange(7) / 14)).real
    np.testing.assert_allclose(matrix.numpy() @ signal, by_fft / np.sqrt([28] + [14] * 6), atol=1e-6)
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(7), atol=1e-6)


def test_whitening_is_fitted_once_and_decorrelates():
    layer, coefficients = Whiten(2, 3), torch.randn(500, 2, 3) @ torch.tensor([[900.0, 0, 0], [800, 90, 0], [0, 5, 70]])
    layer.fitting = True
    white = layer(coefficients + 500)
    np.testing.assert_allclose(torch.cov(white.flatten(0, 1).T), np.eye(3), atol=0.02)
    assert torch.equal(layer(coefficients[:9] + 500), white[:9])


@pytest.mark.parametrize("method", [Frozen, MoML, FastMoML])
@pytest.mark.parametrize("backbone", ["ltd", "mixer", "spgsn"])
def test_an_untrained_model_repeats_the_last_pose(backbone, method):
    model = method(BACKBONES[backbone]()).eval()
    past = random_clips(model)[:, :4]
    torch.testing.assert_close(model.predict({}, past, frame_times(past, 3)), past[:, -1:].expand(-1, 3, -1, -1))


@pytest.mark.parametrize("make", [*BACKBONES.values(), lambda spec: LTD(spec, 6, 1, nodes="coordinates")])
def test_head_targets_is_the_inverse_of_decode(make):
    backbone = make(replace(SPEC, max_latency=2))
    past, future = 100 * torch.randn(2, 4, 4, 3), 100 * torch.randn(2, 5, 4, 3)
    torch.testing.assert_close(backbone.decode(backbone.head_targets(past, future), past), future, atol=1e-3, rtol=0)


def test_scattering_starts_as_diffusion_wavelets():
    layer = ScatteringLayer(5, 4, bands=4)
    walk = (torch.eye(5) + layer.adjacency / layer.adjacency.norm()) / 2
    one, two, four = (torch.linalg.matrix_power(walk, power) for power in (1, 2, 4))
    torch.testing.assert_close(layer.filters(), torch.stack([one, torch.eye(5) - one, one - two, two - four]))


@pytest.mark.parametrize("nodes", ["joints", "coordinates"])
def test_spgsn_parts_the_legs_from_the_rest_and_puts_them_back_in_order(nodes):
    block, per_joint = SPGSN(width=4, depth=1, nodes=nodes).blocks[0], 1 if nodes == "joints" else 3
    legs = {name for name in ml.BODY.names if name.endswith(("hip", "knee", "ankle", "toe"))}
    assert {ml.BODY.names[node // per_joint] for node in block.lower_nodes} == legs
    assert torch.cat([block.upper_nodes, block.lower_nodes])[block.body_order].tolist() == list(range(17 * per_joint))


def test_one_half_of_the_body_hears_a_weighted_mean_of_the_other():
    part, other = torch.randn(1, 3, 8), torch.randn(1, 1, 8)
    torch.testing.assert_close(CrossPart(8)(part, other.expand(1, 5, 8)), part + other)


def test_spgsn_says_why_it_cannot_part_a_body():
    with pytest.raises(ValueError, match="left and right"):
        SPGSN(Spec(ml.Skeleton(["a", "b"], [-1, 0])))


def test_interpolation_joins_the_frames_and_never_extrapolates():
    frames = torch.tensor([10.0, 30.0]).view(1, 2, 1, 1).expand(1, 2, 1, 3)
    poses = interpolate(torch.zeros(1, 1, 3), frames, torch.tensor([[0, 0.5, 1, 1.25, 2]]))
    assert poses[0, :, 0, 0].tolist() == [0, 5, 10, 15, 30]
    for time in (-0.1, 2.1, float("nan")):
        with pytest.raises(ValueError, match="from 0 to 2 frames"):
            interpolate(torch.zeros(1, 1, 3), frames, torch.tensor([[1, time]]))


def test_a_config_rebuilds_the_model_with_settings_changed_since():
    model = MoML(BACKBONES["ltd"](), "gc", 4)
    model.inner_steps = 3
    again = build(model.config(), SPEC, KINDS)
    again.load_state_dict(model.state_dict())
    assert (again.inner_steps, again.config()) == (3, model.config())


def test_a_subclass_that_changes_predict_loses_its_parents_shortcut():
    class Doubled(Frozen):
        def predict(self, state, past, times):
            return 2 * super().predict(state, past, times)

    backbone, body = perturbed(LTD(width=4, depth=1)), ml.generate(2)
    plain, doubled = (ml.evaluate(kind(backbone), body).predictions for kind in (Frozen, Doubled))
    np.testing.assert_allclose(doubled, 2 * plain, atol=1e-8)
