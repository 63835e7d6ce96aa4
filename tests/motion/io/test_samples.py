import numpy as np
import pytest

from moml_lite.motion.io import read_motion, sample


@pytest.mark.parametrize(("name", "frames"), [("01_01", 2751), ("01_03", 4510)])
def test_a_sample_has_no_t_pose(name, frames):
    motion = sample(name)
    assert (motion.name, len(motion), motion.fps) == (name, frames, 120)
    assert np.linalg.norm(motion.positions[1] - motion.positions[0], axis=-1).max() < 50


def test_the_samples_legs_are_where_the_amc_of_the_same_take_has_them(data_root):
    bvh, amc = sample("01_01"), read_motion(data_root / "cmu-stream/01/01_01.amc", fps=120)
    for ours, theirs in [("Hips", "root"), ("LeftLeg", "lfemur"), ("RightFoot", "rtibia"), ("LeftToeBase", "lfoot")]:
        np.testing.assert_allclose(
            bvh.positions[:, bvh.skeleton.names.index(ours)],
            amc.positions[:, amc.skeleton.names.index(theirs)],
            atol=0.05,
        )


def test_an_unknown_name_lists_the_samples():
    with pytest.raises(ValueError, match="01_01 or 01_03"):
        sample("../README")
