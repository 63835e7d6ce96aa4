import re

import numpy as np
import pytest

from moml_lite.motion import centre_and_face
from moml_lite.motion.io import MotionFileError, read_motion
from moml_lite.motion.io.acclaim import read_amc

# The tip's x axis is the world's y; the root turns about x first, then z.
POSITIONS = [
    [[1.5, 2, 3], [1.5, 12.5, 3], [1.5, 12.5, 5]],
    [[1.5, 2, 3], [1.5, 12.5, 3], [3.5, 12.5, 3]],
    [[1.5, 2, 3], [1.5, 2, 13.5], [3.5, 2, 13.5]],
]


def test_positions_names_and_unit(write, texts):
    recording = read_amc(write("take.amc", texts["amc"]))
    np.testing.assert_allclose(recording.positions, POSITIONS, atol=1e-12)
    assert (recording.names, recording.unit_mm, recording.fps) == (("root", "stem", "tip"), 50.8, None)
    np.testing.assert_allclose(recording.rest, [[0, 0, 0], [0, 10.5, 0], [0, 10.5, 2]], atol=1e-12)


def test_known_joint_positions_of_a_cmu_take(data_root):
    motion = read_motion(data_root / "cmu-stream/86/86_01.amc", fps=120)
    joints = [motion.skeleton.names.index(name) for name in ("root", "lhipjoint", "rhipjoint", "rtibia", "lradius")]
    pose = centre_and_face(motion.positions[480:481, joints], hips=(1, 2))[0][0]
    np.testing.assert_allclose(pose[3:], [[-216.1, -919.9, -183.7], [260.5, -74.7, -50.4]], atol=0.1)


def test_radians(write, texts):
    text = texts["amc"].replace("DEGREES", "RADIANS").replace("90", str(np.pi / 2))
    np.testing.assert_allclose(read_amc(write("take.amc", text)).positions, POSITIONS, atol=1e-12)


def test_bones_may_come_in_any_order(write, texts):
    write("take.asf", texts["asf"].replace("root stem\n    stem tip", "stem tip\n    root stem"))
    text = texts["amc"].replace("root 1.5 2 3 0 0 0\ntip 90", "tip 90\nroot 1.5 2 3 0 0 0")
    np.testing.assert_allclose(read_amc(write("take.amc", text)).positions, POSITIONS, atol=1e-12)


def test_the_frame_rate_is_never_guessed(write, texts):
    with pytest.raises(MotionFileError, match=r"take\.amc.*fps="):
        read_motion(write("take.amc", texts["amc"]))


def test_a_stated_frame_rate_is_used(write, texts):
    assert read_motion(write("take.amc", ":SAMPLES-PER-SECOND 60\n" + texts["amc"])).fps == 60


def test_frames_that_the_numbers_skip_are_lost(write, texts):
    positions = read_amc(write("take.amc", texts["amc"].replace("\n3\n", "\n4\n"))).positions
    np.testing.assert_allclose(positions[[0, 1, 3]], POSITIONS, atol=1e-12)
    assert np.isnan(positions[2]).all()


@pytest.mark.parametrize("form", ["{}, {}, {}", "{},{},{}", "({} {} {})", "( {} , {} , {} )", "({},{},{})"])
def test_commas_and_parentheses_between_a_skeletons_numbers(write, texts, form):
    text = re.sub(r"(\d+) (\d+) (\d+)", lambda match: form.format(*match.groups()), texts["asf"])
    write("take.asf", text.replace("TX TY TZ", "TX, TY,TZ,").replace("length 2", "length (2)"))
    np.testing.assert_allclose(read_amc(write("take.amc", texts["amc"])).positions, POSITIONS, atol=1e-12)


def test_the_skeleton_with_the_longest_matching_name_is_used(write, texts):
    write("TAKE_b.ASF", texts["asf"].replace("length 0.5", "length 1"))
    assert read_amc(write("take_b_01.amc", texts["amc"])).unit_mm == 25.4
    assert read_amc(write("take_bb_01.amc", texts["amc"])).unit_mm == 50.8


def test_another_takes_skeleton_is_used_only_when_named(write, texts):
    path = write("86_01.amc", texts["amc"])
    with pytest.raises(MotionFileError, match=r"86_01\.amc.*no 86\.asf beside it.*skeleton="):
        read_amc(path)
    assert len(read_motion(path, fps=120, skeleton=str(path.with_name("take.asf")))) == 3
    assert read_amc(write("86_01.amc", "#!OML:ASF C:\\My takes\\Take.ASF\n" + texts["amc"])).unit_mm == 50.8


@pytest.mark.parametrize(
    ("kind", "old", "new", "cause"),
    [
        ("amc", "tip 90\n", "", "frame 2 has no values for 'tip'"),
        ("amc", "tip 90", "tip 90 1", "line 8.*should have 1 values"),
        ("amc", "tip 90", "tail 90", "line 8.*names no bone"),
        ("amc", "tip 90", "tip x", "line 8.*no number"),
        ("amc", "\n2\n", "\n", "repeats a bone"),
        ("amc", "\n3\n", "\n1\n", "frame 1 follows frame 2"),
        ("asf", "    stem tip\n", "", "does not join 'tip'"),
        ("asf", "root stem", "tip stem", "does not join"),
        ("asf", "length 0.5", "length 0", "length unit is 0"),
        ("asf", "dof rx", "dof rx l", "line 24 lists the channels"),
        ("asf", "name tip", "name stem", "two bones"),
        ("asf", "orientation 0 0 0", "orientation 0 90 0", "orientation"),
    ],
)
def test_faults_are_named(write, texts, kind, old, new, cause):
    path = write("take.amc", texts["amc"])
    write(f"take.{kind}", texts[kind].replace(old, new))
    with pytest.raises(MotionFileError, match=rf"take\.{kind}: .*{cause}"):
        read_amc(path)
