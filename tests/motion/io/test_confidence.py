import numpy as np
import pytest

from moml_lite.motion import BODY, read_motion
from tests.motion.io import writers


@pytest.fixture
def unseen(walker):
    return np.random.default_rng(0).random(walker.shape[:2]) < 0.03


def assert_lost(motion, unseen):
    np.testing.assert_array_equal(np.isnan(motion.positions).all(axis=2), unseen)
    assert motion.source.decisions["confidence"].startswith(f"{unseen.sum()} of ")


@pytest.mark.parametrize(
    ("heading", "lost", "seen"),
    [
        ("{joint}_confidence", 0, 0.4),
        ("{joint}.Visibility", 0.02, 0.99),
        ("score_{joint}", -1, 85),
        ("{joint}_c", 0, 0.7),
        ("v_{joint}", 0, 0.7),
        ("{joint} TrackingState", 0, 1),
        ("{joint}_state", "NotTracked", "Inferred"),
        ("{joint}_confidence_level", "NONE", "MEDIUM"),
        ("{joint}_tracked", "False", "True"),
        ("likelihood", 0, ""),
    ],
)
def test_a_column_for_each_joint(tmp_path, walker, unseen, heading, lost, seen):
    extra = np.where(unseen, str(lost), str(seen)).astype(object)
    extra[0, 0] = "1"
    assert_lost(read_motion(writers.table(tmp_path / "take.csv", walker, extra, heading)), unseen)


def test_a_column_for_the_whole_body(tmp_path, walker):
    frames = np.arange(len(walker))
    path = writers.table(tmp_path / "take.csv", walker, time=frames / 30, is_tracked=1.0 * (frames != 20))
    assert_lost(read_motion(path), np.repeat(frames[:, None] == 20, 17, axis=1))


@pytest.mark.parametrize(("word", "value"), [("presence", 0), ("speed", 1)])
def test_a_confidence_that_was_never_filled_in_and_other_quantities_lose_nothing(tmp_path, walker, unseen, word, value):
    path = writers.table(tmp_path / "take.csv", walker, value * ~unseen, word=word)
    np.testing.assert_allclose(read_motion(path).positions, walker)


@pytest.mark.parametrize("seen", [0.9, 2])
def test_in_arrays(tmp_path, walker, unseen, seen):
    np.save(tmp_path / "take.npy", np.dstack([walker, seen * ~unseen]))
    np.savez(tmp_path / "take.npz", poses3d=walker, scores=seen * ~unseen)
    for name in ("take.npy", "take.npz"):
        assert_lost(read_motion(tmp_path / name, fps=30, skeleton=BODY), unseen)


def test_in_logs(tmp_path, walker):
    unseen = np.random.default_rng(0).random((len(walker), 33)) < 0.03
    assert_lost(read_motion(writers.landmark_log(tmp_path / "log.csv", walker, 0.9 * ~unseen)), unseen)
    states = np.where(unseen[:, :25], 0, np.arange(25) % 2 + 1)
    assert_lost(read_motion(writers.kinect_log(tmp_path / "log.txt", walker, states=states)), states == 0)
    assert_lost(read_motion(writers.ntu(tmp_path / "a.skeleton", walker, states=states)), states == 0)
