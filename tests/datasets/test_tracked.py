"""`Take.tracked`: the poses on which the error in the room is measured."""

import numpy as np
import pytest

import moml_lite as ml

SCORED = [
    f"{side}_{part}" for side in ("left", "right") for part in ("hip", "knee", "ankle", "shoulder", "elbow", "wrist")
]


def holding(takes, ahead):
    """The number of predictions, and the mean over people of the error of holding the pose for `ahead` frames."""
    errors = {}
    for take in takes:
        motion = take.tracked()
        poses = motion.positions[:, [motion.skeleton.names.index(name) for name in SCORED]]
        newest = np.arange(30, len(poses) - ahead, 12)
        errors.setdefault(take.group, []).extend(np.linalg.norm(poses[newest + ahead] - poses[newest], axis=2).mean(1))
    return sum(map(len, errors.values())), np.mean([np.mean(own) for own in errors.values()])


@pytest.mark.parametrize(
    ("name", "split", "predictions", "errors"),
    [
        ("cmu-stream", "test", 1701, (114.30, 203.04, 383.70)),
        ("ui-prmd", "validation", 1255, (44.80, 80.41, 152.69)),
        ("ui-prmd", "test", 1640, (46.87, 85.98, 159.41)),
    ],
)
def test_holding_the_pose_gives_the_known_answers(data_root, name, split, predictions, errors):
    takes = ml.dataset(name).takes(split)
    assert holding(takes, 12)[0] == predictions
    assert [holding(takes, ahead)[1] for ahead in (6, 12, 30)] == pytest.approx(errors, abs=0.05)


@pytest.mark.parametrize(("group", "step"), [("01", 4), ("61", 2)])
def test_cmu_is_tracked_in_every_few_frames_of_its_full_rate(data_root, group, step):
    take = next(take for take in ml.dataset("cmu-stream").takes("test") if take.group == group)
    full = take.tracked(None)
    assert (full.fps, full.skeleton) == (30 * step, ml.BODY)
    np.testing.assert_array_equal(take.tracked().positions, full.positions[::step])
    np.testing.assert_allclose(full.resample(25).positions, take.motion.world, atol=1e-6)


def test_any_other_take_is_put_back_in_the_room():
    body = ml.generate(3, activities="walk")
    (take,) = ml.Dataset.from_bodies(test=[body]).takes("test")
    assert type(take.tracked()) is ml.Motion and take.tracked().fps == 30
    np.testing.assert_allclose(take.tracked().positions[::6], body.world[::5])
