"""People come and go in a crowd. test_contract.py holds each one's predictions to those of a predictor alone."""

import numpy as np
import pytest

import moml_lite as ml
from tests.streaming.feeding import fed


def test_the_network_runs_once_for_all():
    model, batches = ml.load(), []
    next(part for part in model.modules() if isinstance(part, ml.Backbone)).head.register_forward_hook(
        lambda _, inputs, __: batches.append(len(inputs[0]))
    )
    crowd = ml.Crowd(model)
    for pose in ml.generate(1).world[:12]:
        crowd.observe({name: pose + 500 * name for name in range(3)})
        crowd.predict()
    assert batches == [6, 6, 6]  # three people and their mirror images, from the tenth frame on


def test_people_leave_when_asked_or_when_long_unseen():
    pose, crowd = ml.generate(1).positions[0], ml.Crowd(ml.load("ltd"), patience=0.19)
    patient = ml.Crowd(crowd.model, patience=None)
    for frame in range(6):
        assert frame == 0 or list(crowd) == ["a", "b"]
        for each in (crowd, patient):
            each.observe({"a": pose, "b": pose} if frame == 0 else {"a": pose})
    assert (list(crowd), list(patient), crowd.predict()) == (["a"], ["a", "b"], {})
    assert isinstance(crowd.leave("a"), ml.OnlinePredictor) and not crowd


def test_someone_who_returns_is_restored_before_their_first_frame(tmp_path):
    crowd, poses = ml.Crowd(ml.load("ltd-fast")), ml.generate(2).positions
    for pose in poses[:25]:
        crowd.observe({"a": pose})
    before = crowd.leave("a")
    before.save(tmp_path / "a")
    crowd.join("a").restore(tmp_path / "a")
    before.restore(tmp_path / "a")
    for pose in poses[30:42]:
        crowd.observe({"a": pose, "b": pose})
        before.observe(pose)
    predicted = crowd.predict()
    np.testing.assert_allclose(predicted["a"], before.predict(), atol=0.01)
    assert np.abs(predicted["a"] - predicted["b"]).max() > 0.05


def test_a_refused_pose_costs_the_others_nothing_and_a_refused_time_nobody():
    crowd, alone, poses = ml.Crowd(ml.load("ltd")), ml.OnlinePredictor(ml.load("ltd")), ml.generate(1).positions
    for frame, pose in enumerate(poses[:12]):
        crowd.observe({"bad": pose, "good": pose}, t=frame / 25)
        alone.observe(pose)
    with pytest.raises(ValueError, match="backwards"):
        crowd.observe({"new": poses[12]}, t=0)
    with pytest.raises(ValueError, match=r"'bad'.*\(5, 3\)"):
        crowd.observe({"bad": poses[12, :5], "good": poses[12]}, t=12 / 25)
    alone.observe(poses[12])
    assert list(crowd) == ["bad", "good"]
    np.testing.assert_allclose(crowd.predict()["good"], alone.predict(), atol=0.01)


def test_wrong_arguments_are_refused_at_once():
    model = ml.load("ltd")
    with pytest.raises(ValueError, match="both skeleton= and fps="):
        ml.Crowd(model, "coco")
    with pytest.raises(ValueError, match="patience="):
        ml.Crowd(model, patience=-1)
    with pytest.raises(ValueError, match="dict of poses"):
        ml.Crowd(model).observe(np.zeros((2, 17, 3)))


def test_a_crowd_goes_on_after_the_trackers_clock_restarts():
    crowd, poses = ml.Crowd(ml.load("ltd")), ml.generate(1).positions
    crowd.observe({"a": poses[0]}, t=100.0)
    with pytest.raises(ValueError, match=r"reset\(\)"):
        crowd.observe({"a": poses[0]}, t=0.0)
    crowd.reset()
    for frame, pose in enumerate(poses[:10]):
        crowd.observe({"a": pose}, t=frame / 25)
    np.testing.assert_allclose(crowd.predict()["a"], fed(crowd.model, poses[:10]).predict())
