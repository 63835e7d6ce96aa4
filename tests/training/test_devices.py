"""Training and streaming away from the CPU. `-k "cuda or mps"` picks the tests that need a GPU."""

import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.training import loop
from moml_lite.training.devices import RecordedStep, can_record, choose_device
from tests.models.tiny import same_weights
from tests.streaming.feeding import changed, live
from tests.training.distinct import DISTINCT, loop_for

CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU"))
MPS = pytest.param("mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs an Apple GPU"))
WALK = ml.generate(3)


@pytest.mark.parametrize(("nvidia", "apple"), [(1, True), (0, True), (0, False)])
def test_auto_picks_the_best_device(nvidia, apple, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: nvidia)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: apple)
    assert choose_device().type == ("cuda" if nvidia else "mps" if apple else "cpu")


@pytest.mark.parametrize(
    ("name", "device"), [("ltd-gc", "meta"), *(pytest.param(name, "cuda", marks=CUDA.marks) for name in ml.recipes())]
)
def test_a_step_never_waits_for_the_host(name, device, data, monkeypatch):
    """A tensor on "meta" has no values to read, and PyTorch can be told to refuse any wait for CUDA.

    test_mps_kernels.py takes a step of the other recipes on "meta".
    """
    steps, reports = loop_for(name, data, device), []
    refuse_waits = torch.cuda.set_sync_debug_mode if device == "cuda" else str
    monkeypatch.setattr(loop, "read_back", lambda unread, *_: reports.append(len(unread)) or [0.0])
    refuse_waits("error")
    try:
        steps.stretch(range(2))
    finally:
        refuse_waits("default")
    assert reports == [2]


@pytest.mark.parametrize("name", DISTINCT)
def test_only_a_loss_that_stays_on_the_gpu_and_solves_nothing_is_recorded(name, data):
    steps = loop_for(name, data, "cpu")
    recorded = RecordedStep(steps.step, steps.optimiser, torch.tensor(0.0))
    if can_record(steps.model):
        assert recorded(*steps.sample(torch.Generator()), 1e-3).isfinite().all()
    plain = name.startswith("room") or name.endswith(("-memory", "-fast")) or name == "nermo"
    assert (not can_record(steps.model) or recorded.solves.found) == plain


def assert_predicts_as_on_the_cpu(model, device):
    """In batches, live, and across a gap."""
    takes = WALK, changed(WALK, np.s_[33], np.nan)
    expected = [ml.evaluate(model, take) for take in takes]
    model = model.to(device)
    for take, result in zip(takes, expected, strict=True):
        np.testing.assert_allclose(ml.evaluate(model, take).predictions, result.predictions, atol=1)
        poses, wanted = (take.world, result.room_predictions) if model.in_room else (take.positions, result.predictions)
        np.testing.assert_allclose(live(model, poses, result.newest, [0])[:, 0], wanted, atol=1)


@pytest.mark.parametrize("device", [CUDA, MPS])
@pytest.mark.parametrize("name", ml.recipes())
def test_every_recipe_trains_resumes_and_streams_on_a_gpu(name, device, data, tmp_path):
    settings = {"steps": 10, "batch_size": 4, "validations": 2, "device": device, "progress": False, "out": tmp_path}
    settings["cuda_graph"] = True

    def stop(*_):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        ml.train(name, data, watch=stop, **settings)
    model = ml.train(name, data, **settings)
    assert model.tensor(0).device.type == "cpu" and same_weights(model, ml.load(tmp_path))
    assert np.isfinite(model.recipe["history"][-1]["loss"])
    assert_predicts_as_on_the_cpu(model, device)


@pytest.mark.parametrize("device", [CUDA])
@pytest.mark.parametrize("name", ["ltd", "ltd-gc", "dmgnn", "ses-gcn"])
def test_a_cuda_graph_takes_the_steps_that_python_would(name, device, data):
    settings = {"steps": 12, "pretrain": 0.0, "warmup_steps": 6, "validations": 2, "device": device, "progress": False}
    recorded, plain = (ml.train(name, data, cuda_graph=flag, **settings).recipe["history"] for flag in (True, False))
    left = 0.999 if name == "dmgnn" else 0.995  # DMGNN gains only 0.3% in so few steps
    assert plain[-1]["validation_mm"] < left * plain[0]["validation_mm"]
    for key in ("loss", "validation_mm"):
        assert [entry[key] for entry in recorded] == pytest.approx([entry[key] for entry in plain], rel=1e-3)


@pytest.mark.parametrize(
    ("device", "option"),
    [
        ("cpu", "mixed_precision"),
        *(pytest.param("cuda", each, marks=CUDA.marks) for each in ("mixed_precision", "compile")),
    ],
)
def test_faster_blocks_learn_nearly_the_same_and_are_plain_afterwards(device, option, data):
    settings = {"steps": 12, "batch_size": 8, "depth": 1, "pretrain": 0.5, "warmup_steps": 0, "validations": 1}
    settings |= {"device": device, "progress": False}
    fast, plain = (ml.train("ltd-gc", data, **{option: flag}, **settings) for flag in (True, False))
    errors = [model.recipe["history"][-1]["validation_mm"] for model in (fast, plain)]
    assert errors[0] == pytest.approx(errors[1], rel=0.01) and not same_weights(fast, plain)
    plain.load_state_dict(fast.state_dict())
    assert np.array_equal(ml.evaluate(fast, WALK).predictions, ml.evaluate(plain, WALK).predictions)
    with pytest.raises(ValueError, match="alien has none"):
        ml.train("alien", data, **{option: True})


@pytest.mark.parametrize("device", [CUDA, MPS])
@pytest.mark.parametrize("name", ml.checkpoints())
def test_a_gpu_predicts_what_the_cpu_does(name, device):
    assert_predicts_as_on_the_cpu(ml.load(name), device)
