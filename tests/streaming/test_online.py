import gc
import sys
from types import FunctionType, ModuleType

import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.models import FastMoML, MoML, Spec
from tests.models.tiny import SKELETON, OwnBackbone, perturbed
from tests.streaming.feeding import Spy, changed, fed, numbered


def test_predict_refuses_until_n_poses_have_arrived_and_again_after_reset(shipped, body):
    online = fed(shipped("ltd-fc"), body.positions[:9])
    with pytest.raises(ValueError, match="needs 10 poses.*9 have arrived"):
        online.predict()
    expected = fed(online, body.positions[9:30]).predict()
    online.reset()
    assert not online.ready and not online.state
    np.testing.assert_array_equal(fed(online, body.positions[:30]).predict(), expected)


def test_a_joint_that_was_never_seen_is_not_made_up(shipped, body):
    online = fed(shipped("ltd"), changed(body, np.s_[:, 4], np.nan).positions[:15])
    assert np.isnan(online.predict()).any(axis=(0, 2)).tolist() == [joint == 4 for joint in range(17)]
    assert np.isfinite(fed(online, body.positions[15:16]).predict()).all()
    assert not fed(shipped("ltd"), changed(body, np.s_[:, [1, 11]], np.nan).positions[:15]).ready


@pytest.mark.parametrize("lost", [np.nan, np.inf, 9999999.0])
def test_a_lost_joint_is_interpolated_between_sightings_and_then_slows_down(lost, body):
    spy, poses = Spy(), numbered(changed(body, np.s_[:], body.positions[0])).positions[:10]
    poses[[0, 4, 5, 8, 9], -1, 0] = lost
    fed(spy, poses).predict()
    ((past,),) = spy.shown("predict")
    assert past == pytest.approx([1, 1, 2, 3, 4, 5, 6, 7, 7.8, 8.44], abs=0.2)


def test_the_caller_may_reuse_its_arrays(shipped, body):
    online, buffer = ml.OnlinePredictor(shipped("ltd-fast")), np.empty((17, 3))
    for pose in body.positions[:30]:
        buffer[:] = pose
        online.observe(buffer)
    online.predict()[:] = buffer[:] = 0
    np.testing.assert_array_equal(online.predict(), fed(shipped("ltd-fast"), body.positions[:30]).predict())


@pytest.mark.parametrize("wrap", [lambda model: model, ml.IgnoreLatency])
def test_the_hyper_network_runs_once_for_each_observation(wrap, shipped, body):
    online, calls = fed(wrap(shipped("alien")), body.positions[:12]), []
    with shipped("alien").hyper.register_forward_hook(lambda *_: calls.append(1)):
        for frame in (12, 13):
            online.observe(body.positions[frame])
            for asked in ({}, {"at": 0.13}, {"at": np.linspace(0, 0.6, 50)}, {"latency": 5}):
                online.predict(**asked)
    assert len(calls) == 2


def test_a_model_of_whole_frames_interpolates_between_them(shipped, body):
    online = fed(shipped("ltd-fc"), body.positions[:20])
    np.testing.assert_allclose(online.predict(at=0.1), online.predict()[1:3].mean(0), atol=0.01)


@pytest.mark.parametrize(
    ("name", "asked", "message"),
    [
        ("ltd", {"at": 0.41}, "0 to 0.4 for ltd"),
        ("alien", {"at": [0.1, 0.61]}, "0 to 0.6 for alien"),
        ("alien", {"at": -0.01}, "0 to 0.6"),
        ("alien", {"at": np.nan}, "0 to 0.6"),
        ("zero-velocity", {"at": np.inf}, "at= takes seconds"),
        ("alien", {"at": []}, "at= takes seconds"),
        ("alien", {"at": 0.1, "latency": 2}, "not combined"),
        ("alien", {"latency": 6}, "0 to 5 frames"),
    ],
)
def test_nothing_is_extrapolated(name, asked, message, shipped, body):
    with pytest.raises(ValueError, match=message):
        fed(shipped(name), body.positions[:10]).predict(**asked)


@pytest.mark.parametrize("spoil", [lambda p: p[:15], lambda p: p / 1000, lambda p: p + 900, lambda p: p * [-1, 1, -1]])
def test_a_raw_pose_is_refused_and_leaves_no_trace(spoil, shipped, body):
    online = ml.OnlinePredictor(shipped("ltd"))
    with pytest.raises(ValueError, match="skeleton= and fps="):
        online.observe(spoil(body.positions[0]))
    assert not fed(online, body.positions[:9]).ready


def test_bad_arguments_are_explained(shipped):
    with pytest.raises(ValueError, match="ml.load"):
        ml.OnlinePredictor("ltd")
    with pytest.raises(ValueError, match="both skeleton= and fps="):
        ml.OnlinePredictor(shipped("ltd"), fps=30)


class Straight(ml.Forecaster):
    def predict(self, state, past, times):
        return ml.models.interpolate(past[:, -1], 11 * past[:, -1:] - 10 * past[:, -2:-1], times / 10)


@pytest.mark.parametrize("count", [61, 62, 63, 64])
def test_with_raw_poses_at_counts_from_the_newest_raw_one(count, body):
    def raw(frame):  # at 100 Hz, the body moves 10 mm a frame and a wrist 1 mm more
        pose = body.positions[0] + [0, 1000, 10 * frame]
        pose[-1, 1] += frame
        return pose

    online = fed(ml.OnlinePredictor(Straight(), ml.BODY, 100, unit="mm", up="y"), map(raw, range(count)))
    np.testing.assert_allclose(online.predict(at=[0, 0.13]), [raw(count - 1), raw(count + 12)], atol=0.05)
    np.testing.assert_allclose(online.predict()[0], raw(64), atol=0.05)
    np.testing.assert_allclose(
        online.predict(at=0.4)[0], raw(count + 39)[0], atol=0.05
    )  # the pose is held at its reach


def held_bytes(online):
    """The size of all that a predictor can reach, its model included."""
    seen, waiting, total = set(), [online], 0
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not isinstance(item, type | ModuleType | FunctionType | int):
            seen.add(id(item))
            total += item.untyped_storage().nbytes() if isinstance(item, torch.Tensor) else sys.getsizeof(item)
            waiting += gc.get_referents(item)
    return total


@pytest.mark.parametrize(("method", "updates"), [(FastMoML, 10_000), (lambda net: MoML(net, "last"), 1000)])
def test_memory_and_work_stay_flat_over_many_updates(method, updates):
    model = method(OwnBackbone(Spec(SKELETON, past_frames=2, future_frames=1), width=2)).eval()
    poses, online = np.random.default_rng(0).normal(0, 100, (updates, 4, 3)), ml.OnlinePredictor(model)

    def cost_of_the_next_ten(first):
        shapes = []
        with model.backbone.stem.register_forward_hook(lambda _, given, out: shapes.append(out.shape)):
            assert np.isfinite(fed(online, poses[first : first + 10]).predict()).all()
        return held_bytes(online), shapes

    fed(online, poses[:10]), cost_of_the_next_ten(10)
    early = cost_of_the_next_ten(20)
    fed(online, poses[30:-10])
    late = cost_of_the_next_ten(updates - 10)
    assert late[0] < early[0] + 1000 and late[1] == early[1]
    assert all(tensor.grad_fn is None for tensor in online.state.values())


@pytest.mark.parametrize("name", ["ltd-gc", "ltd-fast"])
def test_a_returning_person_starts_with_what_was_learned(name, shipped, body, tmp_path):
    online, returned = fed(shipped(name), body.positions[:20]), ml.OnlinePredictor(ml.load(name))
    for _ in range(2):
        online.save(tmp_path / "person.safetensors")
    returned.restore(tmp_path / "person.safetensors")
    assert not returned.ready
    warm, cold = (fed(each, body.positions[10:20]).predict() for each in (returned, shipped(name)))
    np.testing.assert_allclose(warm, online.predict(), atol=1e-3)
    assert np.abs(warm - cold).max() > 0.005


def test_a_state_that_does_not_fit_is_refused_and_the_stream_goes_on(body, tmp_path):
    model, path = perturbed(FastMoML(OwnBackbone())), tmp_path / "person.safetensors"
    online = fed(model, body.positions[:20])
    expected = online.predict()
    fed(FastMoML(OwnBackbone()), body.positions[:20]).save(tmp_path / "other")
    ml.save(model, tmp_path / "checkpoint")
    online.save(path)
    (tmp_path / "short").write_bytes(path.read_bytes()[:-9])
    (tmp_path / "flipped").write_bytes(path.read_bytes()[:-8] + b"\x01\x02\x03\x04\x05\x06\x07\x40")
    messages = {"other": "other weights", "checkpoint": "not a stream state", "short": "cut short"}
    for name, message in (messages | {"flipped": "damaged or changed", "absent": "not a file"}).items():
        with pytest.raises(ValueError, match=f"{name}.*{message}"):
            online.restore(tmp_path / name)
    np.testing.assert_array_equal(online.predict(), expected)


def test_saving_a_state_never_replaces_another_kind_of_file(tmp_path):
    model, path = FastMoML(OwnBackbone()), tmp_path / "model.safetensors"
    ml.save(model, path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="already exists"):
        ml.OnlinePredictor(model).save(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["ltd-gc", "room-moml", "room-memory"])
def test_a_model_adapts_alike_inside_the_callers_inference_mode(name):
    walk = ml.generate(2)

    def predictions():
        model = ml.load(name)
        return ml.evaluate(model, walk).predictions[-1], fed(model, walk.positions).predict()

    with torch.inference_mode():
        inside = predictions()
    np.testing.assert_allclose(inside, predictions(), atol=0.01)
