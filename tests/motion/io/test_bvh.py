import itertools

import numpy as np
import pytest

from moml_lite.motion.io import MotionFileError, bvh, read_motion
from moml_lite.motion.io.bvh import read_bvh

POSITIONS = [
    [[1.5, 2, 3], [1.5, 12.5, 3], [3.5, 12.5, 3]],
    [[1.5, 2, 3], [-9, 2, 3], [-9, 4, 3]],
    [[1.5, 2, 3], [1.5, 2, 13.5], [1.5, 2, 15.5]],
]


def matrix(axis, degrees):
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    rows = {
        "X": [[1, 0, 0], [0, c, -s], [0, s, c]],
        "Y": [[c, 0, s], [0, 1, 0], [-s, 0, c]],
        "Z": [[c, -s, 0], [s, c, 0], [0, 0, 1]],
    }
    return np.array(rows[axis])


def chain(first, second, values):
    return (
        f"HIERARCHY\nROOT a {{\nOFFSET 0 0 0\nCHANNELS {len(first)} {' '.join(first)}\n"
        f"JOINT b {{\nOFFSET 1 2 3\nCHANNELS {len(second)} {' '.join(second)}\nEnd Site {{ OFFSET 4 5 6 }}\n}}\n}}\n"
        f"MOTION\nFrames: 1\nFrame Time: 0.01\n{' '.join(map(str, values))}"
    )


def test_positions_names_and_rest_pose(write, texts):
    recording = read_bvh(write("take.bvh", texts["bvh"]))
    np.testing.assert_allclose(recording.positions, POSITIONS, atol=1e-12)
    assert recording.names == ("rig:Base", "Upper Link", "Upper Link_End")
    assert (recording.skeleton.parents, recording.fps, recording.name) == ((-1, 0, 1), 30, "take")
    np.testing.assert_array_equal(recording.rest, [[5, 5, 5], [5, 15.5, 5], [7, 15.5, 5]])


def test_every_pair_of_euler_orders(write):
    random = np.random.default_rng(0)
    for orders in itertools.product(itertools.permutations("XYZ"), repeat=2):
        angles = random.uniform(-180, 180, (2, 3))
        text = chain(*([f"{axis}rotation" for axis in order] for order in orders), angles.ravel())
        a, b = (np.linalg.multi_dot([*map(matrix, *pair)]) for pair in zip(orders, angles, strict=True))
        expected = a @ [1, 2, 3] + a @ b @ [4, 5, 6]
        np.testing.assert_allclose(read_bvh(write("take.bvh", text)).positions[0, 2], expected, atol=1e-9)


@pytest.mark.parametrize(
    ("channels", "values", "expected"),
    [
        ("Xposition Yposition Zposition", [1.1, 2.2, 3.3], [1.1, 2.2, 3.3]),
        ("Zposition Zrotation Xposition", [3.3, 40, 1.1], [1.1, 2, 3.3]),
        ("Xposition Yposition Zposition", [0, 0.1, 0], [1, 2.1, 3]),  # written as a change from the OFFSET
        ("Xscale Yscale Zscale", [1, 1, 1], [1, 2, 3]),
        ("", [], [1, 2, 3]),
    ],
)
def test_channels_below_the_root(write, channels, values, expected):
    path = write("take.bvh", chain(["Xrotation"], channels.split(), [0, *values]))
    np.testing.assert_allclose(read_bvh(path).positions[0, 1], expected)


@pytest.mark.parametrize(
    ("written", "fps"),
    [
        (".0083333", 120),
        ("0.008", 125),
        ("0.016666", 60),
        ("0.017", 60),
        ("3.333333e-002", 30),
        ("0.0333667", 30_000 / 1001),
        ("0.013889", 72),
        ("0.03", 1 / 0.03),
    ],
)
def test_a_rounded_frame_time_gives_the_rate_it_stands_for(write, texts, written, fps):
    assert read_bvh(write("take.bvh", texts["bvh"].replace("0.033333", written))).fps == fps


@pytest.mark.parametrize("written", ["0", "-1", "1", "33.3", "0.000001"])
def test_a_wrong_frame_time_needs_fps(write, texts, written):
    path = write("take.bvh", texts["bvh"].replace("0.033333", written))
    with pytest.raises(MotionFileError, match=r"take\.bvh.*fps="):
        read_motion(path)
    assert read_motion(path, fps=50).fps == 50


@pytest.mark.parametrize("count", ["0", "2"])
def test_frames_past_the_count_are_kept(write, texts, count):
    assert len(read_bvh(write("take.bvh", texts["bvh"].replace("Frames: 3", f"Frames: {count}"))).positions) == 3


def test_batches_do_not_change_the_result(write, texts, monkeypatch):
    monkeypatch.setattr(bvh, "_BATCH_CHARACTERS", 1)
    np.testing.assert_allclose(read_bvh(write("take.bvh", texts["bvh"])).positions, POSITIONS, atol=1e-12)


def test_repeated_names_are_told_apart(write, texts):
    path = write("take.bvh", texts["bvh"].replace("Upper Link", "rig:Base"))
    assert read_bvh(path).names == ("rig:Base", "rig:Base.2", "rig:Base_End")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Frames: 3", "Frames: 4", "counts 4 frames but it holds 3"),
        ("90 90 0 0 0 90", "90 90", "line 21 has 5 values, but the hierarchy has 9"),
        ("3 90 0", "3 9O 0", "line 20 has '9O'"),
        ("3 90 0", "3 inf 0", "frame 1 .* holds inf"),
        ("CHANNELS 3", "CHANNELS 4", "line 9 should count"),
        ("    OFFSET 0 10.5 0\n", "", "'Upper Link' has no OFFSET"),
        ("}\nMOTION", "MOTION", "line 15 has 'MOTION'"),
        ("MOTION", "ROOT other\nMOTION", "line 17 has 'MOTION'"),
        ("Xrotation Yrotation Zrotation", "Xscale Yscale Zscale", "is scaled"),
    ],
)
def test_faults_are_named(write, texts, old, new, cause):
    with pytest.raises(MotionFileError, match=rf"take\.bvh: .*{cause}"):
        read_motion(write("take.bvh", texts["bvh"].replace(old, new)))
