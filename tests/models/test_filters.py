import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.models import Kalman, OneEuro


def test_the_kalman_filter_equals_the_textbooks_matrices():
    model, seen = Kalman(acceleration=900, noise_mm=7), np.random.default_rng(0).normal(0, 30, 20).cumsum()
    step, push = np.array([[1, 0.04], [0, 1]]), 900 * np.array([0.04**2 / 2, 0.04])
    state, doubt = np.array([seen[0], 0]), np.diag([49, 1e6])
    for value in seen[1:]:
        state, doubt = step @ state, step @ doubt @ step.T + np.outer(push, push)
        gain = doubt[:, 0] / (doubt[0, 0] + 49)
        state, doubt = state + gain * (value - state[0]), doubt - np.outer(gain, doubt[0])
    assert [each.item() for each in model.filtered(torch.tensor(seen).view(1, 20, 1, 1))] == pytest.approx(state)


def test_the_one_euro_filter_lags_less_the_faster_a_joint_moves():
    ramps = torch.arange(20.0)[None, :, None, None] * torch.tensor([0.1, 50.0])[:, None]
    slow, fast = ((ramps[:, -1] - OneEuro().filtered(ramps)[0]) / ramps[:, 1]).flatten()
    assert 0 < fast < slow / 3


@pytest.mark.parametrize("kind", [OneEuro, Kalman])
def test_a_filter_beats_holding_on_a_jittery_walk(kind):
    result = ml.evaluate(kind(), ml.simulate_tracker(ml.generate(6, activities="walk"), noise_mm=10))
    assert result.room_mpjpe(400) < 0.9 * result.hold_room_mpjpe(400)
