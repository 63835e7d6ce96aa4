import pickle

import numpy as np
import pytest

from moml_lite.motion import BODY
from moml_lite.motion.io import MotionFileError, read_motion


class RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(
    "arrange",
    [
        lambda a: a,
        lambda a: a[None],
        lambda a: a.reshape(len(a), -1),
        lambda a: np.asfortranarray(a.reshape(len(a), -1)),
        lambda a: a.astype(">f4"),
        lambda a: a / 1000,
        lambda a: np.dstack([a, np.full(a.shape[:2], 0.9)]),
    ],
)
def test_npy_layouts(tmp_path, walker, arrange):
    np.save(tmp_path / "take.npy", arrange(walker))
    motion = read_motion(tmp_path / "take.npy", fps=25, skeleton=BODY)
    np.testing.assert_allclose(motion.positions, walker, atol=1e-2)


def test_an_array_needs_fps(tmp_path, walker):
    np.save(tmp_path / "take.npy", walker)
    with pytest.raises(MotionFileError, match=r"take\.npy.*fps="):
        read_motion(tmp_path / "take.npy", skeleton=BODY)


def test_names_must_fit_the_array(tmp_path, walker):
    np.save(tmp_path / "take.npy", walker)
    assert read_motion(tmp_path / "take.npy", fps=25, skeleton=list(BODY.names)).skeleton.names == BODY.names
    with pytest.raises(MotionFileError, match="17 joints, but 2 are named"):
        read_motion(tmp_path / "take.npy", fps=25, skeleton=["a", "b"])


@pytest.mark.parametrize("key", ["positions", "Keypoints3D", "arr_0"])
def test_an_archive_says_what_it_can(tmp_path, walker, key):
    z_up = walker[..., [0, 2, 1]] * [0.1, -0.1, 0.1]
    details = {"joint_names": np.array(BODY.names, "S"), "parents": BODY.parents, "fps": 50, "unit": "cm", "up": "z"}
    np.savez_compressed(tmp_path / "take.npz", **{key: z_up}, **details)
    motion = read_motion(tmp_path / "take.npz")
    np.testing.assert_allclose(motion.positions, walker)
    assert (motion.skeleton, motion.fps) == (BODY, 50)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"a": np.zeros((9, 17, 3)), "b": np.zeros((9, 17, 3))}, "not evident which"),
        ({"poses": np.zeros((9, 156)), "trans": np.zeros((9, 3))}, "SMPL angles"),
        ({"positions": np.zeros((9, 17, 2))}, r"shape \(9, 17, 2\)"),
        ({"positions": np.zeros((2, 9, 17, 3))}, "2 people"),
        ({"positions": np.zeros((0, 17, 3))}, r"shape \(0, 17, 3\)"),
        ({"positions": np.full((9, 17, 4), -0.5)}, "fourth value"),
        ({"positions": np.zeros((9, 17, 3), complex)}, "complex128"),
        ({"positions": np.full((9, 17, 3), np.inf)}, "holds inf"),
        ({"positions": np.zeros((9, 17, 3)), "names": ["a"]}, "should have 17 values"),
    ],
)
def test_faults_are_named(tmp_path, arrays, cause):
    np.savez(tmp_path / "take.npz", **arrays)
    with pytest.raises(MotionFileError, match=rf"take\.npz: .*{cause}"):
        read_motion(tmp_path / "take.npz", fps=25)


def test_no_pickle_is_run(tmp_path, walker):
    payload = np.array([RunsCode(tmp_path / "ran")] * 17)
    np.save(tmp_path / "object.npy", payload)
    np.savez(tmp_path / "positions.npz", positions=payload)
    np.savez(tmp_path / "names.npz", positions=walker, names=payload)
    np.savez(tmp_path / "saved.npz", moml_lite=payload[:1])
    for name in ("bare.npy", "bare.npz", "bare.pkl"):
        (tmp_path / name).write_bytes(pickle.dumps(payload))
    for path in sorted(tmp_path.iterdir()):
        with pytest.raises(MotionFileError, match=r"pickle|not the NumPy file"):
            read_motion(path, fps=25)
    assert not (tmp_path / "ran").exists()
    np.load(tmp_path / "object.npy", allow_pickle=True)
    assert (tmp_path / "ran").exists()
