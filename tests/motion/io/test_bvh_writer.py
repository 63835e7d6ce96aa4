import bvhio
import numpy as np
import pytest

import moml_lite as ml
from moml_lite.motion import write_bvh
from moml_lite.motion.kinematics import euler_rotation, forward_kinematics


def by_bvhio(path, names, frames):
    """(frames, joints, 3) in mm, by a reader that is not ours."""
    root = bvhio.readAsHierarchy(str(path))
    joints = {joint.Name: joint for joint, _, _ in root.layout()}
    return 10 * np.array([[[*joints[name].PositionWorld] for name in names] for _ in map(root.loadPose, range(frames))])


@pytest.mark.parametrize("seed", range(6))
def test_any_tree_of_rigid_bones_opens_elsewhere_with_the_same_positions(seed, tmp_path):
    dice = np.random.default_rng(seed)
    parents = [-1, *(int(dice.integers(joint)) for joint in range(1, 9))]
    offsets = dice.integers(-1, 2, (9, 3)) * 200.0  # along the axes, and some of no length
    angles = dice.integers(-2, 3, (12, 9, 3)) * np.pi / 2 if seed % 2 else dice.uniform(-4, 4, (12, 9, 3))
    positions = forward_kinematics(parents, euler_rotation(angles, "xyz"), lambda j, rows: (rows[:, j], offsets[j]))
    motion = ml.Motion(positions + dice.normal(0, 900, (12, 1, 3)), 30, ml.Skeleton("abcdefghi", parents))
    assert write_bvh(motion, tmp_path / "tree.bvh") < 0.01
    np.testing.assert_allclose(by_bvhio(tmp_path / "tree.bvh", "abcdefghi", 12), motion.positions, atol=0.1)


def test_a_prediction_moves_by_what_is_returned_and_reads_back_here_too(tmp_path):
    result = ml.evaluate(ml.load("ltd"), ml.sample("01_01")[:480])
    predicted, path = result.as_motion(), tmp_path / "predicted.bvh"
    np.testing.assert_array_equal(predicted.positions[result.target_frames], result.room_predictions)
    assert len(predicted) == len(result.motion) and np.isnan(predicted.positions[:10]).all()
    moved, theirs = write_bvh(predicted, path), by_bvhio(path, ml.BODY.names, len(predicted))
    assert np.nanmax(np.linalg.norm(theirs - predicted.positions, axis=-1)) == pytest.approx(moved, abs=0.1)
    np.testing.assert_allclose(theirs[0], theirs[9], atol=0.1)  # held
    ours = ml.read_motion(path)
    assert ours.fps == 25 and ours.source.unit_mm == 10
    np.testing.assert_allclose(ours.positions[:, [*map(ours.skeleton.names.index, ml.BODY.names)]], theirs, atol=0.1)
    assert ml.retarget(ours).report.joints["left_knee"].startswith("left_knee")
    with pytest.raises(ValueError, match="already exists"):
        write_bvh(predicted, path)


def test_a_name_cannot_break_the_file(tmp_path):
    skeleton = ml.Skeleton(["my root", "a}\nMOTION", "a__MOTION"], [-1, 0, 1])
    poses = np.eye(3)[None] * 100
    write_bvh(ml.Motion(poses, 30, skeleton), tmp_path / "names.bvh")
    np.testing.assert_allclose(
        by_bvhio(tmp_path / "names.bvh", ["my_root", "a__MOTION", "a__MOTION_"], 1), poses, atol=0.1
    )


@pytest.mark.parametrize(
    ("parents", "lost", "cause"), [([-1, -1], 0, "several roots"), ([-1, 0], np.nan, "never tracked")]
)
def test_what_bvh_cannot_hold_is_refused(parents, lost, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        write_bvh(ml.Motion([[[0, 0, 0], [1, lost, 0]]], 30, ml.Skeleton("ab", parents)), tmp_path / "no.bvh")
    assert list(tmp_path.iterdir()) == []
