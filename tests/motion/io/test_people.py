import numpy as np
import pytest

import moml_lite as ml
from moml_lite.motion import BODY, MotionFileError, read_motion
from tests.motion.io import writers


@pytest.fixture
def pair(walker):
    return walker, walker[::-1] + np.array([1500, 0, 0])


def in_turn(pair):
    return np.stack(pair, axis=1).reshape(-1, 17, 3)


def side_by_side(write, names):
    return lambda path, pair: write(path, np.hstack(pair), names=names)


def by_id(heading, ids):
    times = (np.arange(50) / 30).repeat(2)
    return lambda path, pair: writers.table(path, in_turn(pair), time=times, **{heading: np.tile(ids, 50)})


def archive(axis):
    return lambda path, pair: np.savez(path, positions=np.stack(pair, axis), names=BODY.names, fps=30)


def kinect(path, pair):
    writers.kinect_log(path, in_turn(pair), [(np.arange(50) / 30).repeat(2), np.tile([4, 5], 50)])


PREFIXED = [f"{who}:{name}" for who in ("Ann", "Ben") for name in writers.TRC]
LAYOUTS = {
    "ids.csv": (by_id("body_id", [1, 2]), 2),
    "from-zero.csv": (by_id("Person", ["0.0", "1.0"]), "1"),
    "bare.csv": (by_id("id", [7, 3]), 3),
    "names.csv": (by_id("subject", ["Ann", "Ben"]), "ben"),
    "long.csv": (by_id("TrackingId", ["72057594037931101", "72057594037931102"]), 72057594037931102),
    "wide.csv": (side_by_side(writers.table, [f"person{who}_{name}" for who in (1, 2) for name in BODY.names]), 2),
    "take.trc": (side_by_side(writers.trc, PREFIXED), "Ben"),
    "take.c3d": (side_by_side(writers.c3d, PREFIXED), 2),
    "motive.csv": (lambda path, pair: writers.motive(path, *pair), "Ben"),
    "take.skeleton": (lambda path, pair: writers.ntu(path, *pair), 2),
    "kinect.txt": (kinect, 5),
    "first.npz": (archive(0), 2),
    "second.npz": (archive(1), 2),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_two_people_are_listed_and_one_can_be_chosen(tmp_path, pair, name):
    write, second = LAYOUTS[name]
    write(tmp_path / name, pair)
    for options in ({}, {"fps": 30}):
        with pytest.raises(MotionFileError, match=r"2 people. Choose one: person=\d.*, person=\d"):
            read_motion(tmp_path / name, **options)
    with pytest.raises(MotionFileError, match="no person '9'. Choose from person="):
        read_motion(tmp_path / name, person=9)
    motion = read_motion(tmp_path / name, person=second)
    assert (motion.fps, motion.source.decisions["people"][-4:]) == (30, "of 2")
    pelvis = 2 if name == "motive.csv" else 0
    np.testing.assert_allclose(motion.positions[:, pelvis], pair[1][:, 0], atol=1e-3)


def test_a_bodys_id_comes_before_a_subjects_and_no_number_means_two_people(tmp_path, pair):
    columns = {"subject": ["s01"] * 100, "body_id": ["guest", "1"] * 50, "time": (np.arange(50) / 30).repeat(2)}
    path = writers.table(tmp_path / "take.csv", in_turn(pair), **columns)
    with pytest.raises(MotionFileError, match=r"person='guest' \(50 frames\), person=1 "):
        read_motion(path)
    np.testing.assert_allclose(read_motion(path, person=1).positions, pair[1])


def test_a_bvh_with_two_skeletons(write, texts):
    other = "ROOT b\n{\nOFFSET 0 0 0\nCHANNELS 1 Xposition\nEnd Site { OFFSET 0 4 0 }\n}\nMOTION"
    head, frames = texts["bvh"].replace("MOTION", other).split("0.033333\n")
    path = write("two.bvh", head + "0.033333\n" + frames.replace("\n", " 7\n"))
    with pytest.raises(MotionFileError, match="2 people"):
        read_motion(path)
    alone = read_motion(write("one.bvh", texts["bvh"]))
    np.testing.assert_array_equal(read_motion(path, person=1).positions, alone.positions)
    assert read_motion(path, person=2).positions.tolist() == [[[7, 0, 0], [7, 4, 0]]] * 3


@pytest.mark.parametrize("clock", [{"time": (np.arange(50) / 30).repeat(2)}, {"note": ["a"] * 100}])
def test_people_in_turn_with_no_id_are_never_merged(tmp_path, pair, clock):
    with pytest.raises(MotionFileError, match="take turns between 2 people.*person_id"):
        read_motion(writers.table(tmp_path / "take.csv", in_turn(pair), **clock), fps=30)


def test_empty_places_and_row_numbers_are_no_people(tmp_path, walker):
    by_id("body_id", [0, 3])(tmp_path / "places.csv", (0 * walker, walker))
    writers.table(tmp_path / "rows.csv", walker, id=range(50), time=np.arange(50) / 30)
    for name in ("places.csv", "rows.csv"):
        np.testing.assert_allclose(read_motion(tmp_path / name).positions, walker)


def test_a_file_of_one_person_has_no_second(tmp_path, walker):
    ml.Motion(walker, 30, BODY).save(tmp_path / "saved.npz")
    for path in (writers.table(tmp_path / "take.csv", walker), tmp_path / "saved.npz"):
        assert len(read_motion(path, person=1)) == 50
        with pytest.raises(MotionFileError, match="no person '2'"):
            read_motion(path, person=2)


def test_in_a_folder_of_takes(tmp_path, pair):
    for name in ("ids.csv", "take.trc", "kinect.txt"):
        LAYOUTS[name][0](tmp_path / name, pair)
    (tmp_path / "notes.txt").write_text("Ann and Ben, walking.")
    writers.trc(tmp_path / "markers.trc", pair[0], [f"M{point}" for point in range(17)])
    with pytest.raises(ValueError, match=r"(?s)3 of 4 files.*ids.csv: it holds 2 people"):
        ml.dataset(tmp_path)
    data = ml.dataset(tmp_path, person={"kinect.*": 5, "*": 2})
    takes = [take for split in ("train", "validation", "test") for take in data.takes(split)]
    assert len(takes) == 3 and "markers.trc, notes.txt" in data.notes
    for take in takes:
        np.testing.assert_allclose(take.tracked().positions[:, 0], pair[1][:, 0])
