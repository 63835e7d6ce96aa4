"""TRC, Motive's CSV, logs of a Kinect and of MediaPipe, NTU's .skeleton and C3D."""

import numpy as np
import pytest

from moml_lite.motion import KEYPOINT_SETS, MotionFileError, read_motion, retarget
from tests.motion.io import writers
from tests.motion.io.test_read_motion import ANY_TEXT, TABLES
from tests.motion.io.writers import WRITERS, as_keypoints

LIMBS = [1, 2, 3, 5, 6, 7, 11, 12, 13, 14, 15, 16]
MARKERS = ["SACR", *(side + part for side in "LR" for part in ("ASI", "KNE", "ANK", "TOE")), "C7", "LFHD"]
MARKERS += [side + part for side in "LR" for part in ("SHO", "ELB", "WRA")]


def replaced(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    return path


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_limbs_where_they_were_with_no_option(tmp_path, walker, name):
    motion = read_motion(WRITERS[name](tmp_path / name, walker))
    body = retarget(motion, fps=30)
    found = [motion.skeleton.names.index(body.report.joints[body.skeleton.names[joint]]) for joint in LIMBS]
    np.testing.assert_allclose(motion.positions[:, found], walker[:, LIMBS], atol=1e-3)
    assert (motion.fps, motion.name) == (30, name.partition(".")[0])


@pytest.mark.parametrize(
    ("name", "change"),
    [
        pytest.param(name, change, id=f"{name}-{variant}")
        for name in ("centres.trc", "motive.csv", "kinect.txt", "landmarks.csv", "ntu.skeleton")
        for variant, change in (ANY_TEXT | TABLES).items()
        if variant in ANY_TEXT or (name != "ntu.skeleton" and variant != "spaces")
    ],
)
def test_a_file_saved_another_way_gives_the_same_motion(tmp_path, write, walker, name, change):
    path = WRITERS[name](tmp_path / name, walker[:9])
    clean, text = read_motion(path), path.read_text()
    motion = read_motion(write(name, change(text.replace("\t", ",") if change in TABLES.values() else text)))
    np.testing.assert_array_equal(motion.positions, clean.positions)
    assert motion.fps == clean.fps


@pytest.mark.parametrize("name", ["centres.trc", "centres.c3d"])
def test_surface_markers_are_refused_with_the_missing_joints_unless_they_are_named(tmp_path, walker, name):
    path = WRITERS[name](tmp_path / name, walker, MARKERS)
    with pytest.raises(MotionFileError, match=r"left_knee.*right_wrist.*surface markers.*solve a skeleton"):
        read_motion(path)
    np.testing.assert_allclose(read_motion(path, joints="body").positions, walker, atol=1e-3)


@pytest.mark.parametrize("name", ["centres.trc", "centres.c3d", "motive.csv"])
def test_a_lost_point_is_lost(tmp_path, walker, name):
    poses = walker.copy()
    poses[20, 4] = np.nan
    lost = np.isnan(read_motion(WRITERS[name](tmp_path / name, poses)).positions).all(axis=2)
    assert lost.sum() == lost[20].sum() == 1


def test_a_trc_may_skip_frames_and_end_a_row_at_its_last_tracked_point(tmp_path, walker):
    poses, kept = walker.copy(), np.delete(np.arange(len(walker)), [30, 31])
    poses[20, 15:] = poses[30:32] = np.nan
    path = writers.trc(tmp_path / "take.trc", poses[kept], frames=kept)
    np.testing.assert_allclose(read_motion(replaced(path, "\t" * 6 + "\n", "\n")).positions, poses)


def test_a_trc_whose_header_contradicts_its_rows_says_so(tmp_path, walker):
    motion = read_motion(replaced(writers.trc(tmp_path / "take.trc", walker), "30\t60\t50", "60\t60\t99"))
    assert motion.fps == 30
    assert "60 Hz is set aside" in motion.source.decisions["header"]
    assert "counts 99 frames, but it holds 50" in motion.source.decisions["length"]


def test_early_motive_joins_a_name_with_an_underscore(tmp_path, walker):
    motion = read_motion(writers.motive(tmp_path / "take.csv", walker, separator="_"))
    assert motion.skeleton.names[2:] == tuple(f"Ann Lee:{bone}" for bone in writers.BONES)
    np.testing.assert_allclose(motion.positions[:, 2:], walker)


def test_motives_local_coordinates_and_files_without_bones_are_refused(tmp_path, walker):
    with pytest.raises(MotionFileError, match="relative to its parent.*global"):
        read_motion(writers.motive(tmp_path / "take.csv", walker, space="Local"))
    path = writers.motive(tmp_path / "take.csv", walker)
    path.write_text(path.read_text().replace("Bone", "Rigid Body"))
    with pytest.raises(MotionFileError, match="only surface markers or rigid bodies"):
        read_motion(path)


@pytest.mark.parametrize("keypoints", ["kinect", "kinect-v1"])
@pytest.mark.parametrize("ticks_a_second", [1, 1e3, 1e6, 1e7])
def test_a_kinects_clock_may_be_in_any_unit(tmp_path, walker, keypoints, ticks_a_second):
    frames = np.delete(np.arange(len(walker)), 20)
    leading = [frames + 1, np.round(frames / 30 + 500, 3) * ticks_a_second]
    motion = read_motion(writers.kinect_log(tmp_path / "log.csv", walker[frames], leading, keypoints=keypoints))
    assert (motion.fps, len(motion), motion.skeleton) == (30, len(walker), KEYPOINT_SETS[keypoints])
    np.testing.assert_allclose(motion.positions[frames], as_keypoints(walker[frames], keypoints))


@pytest.mark.parametrize("leading", [[], [np.arange(50)]])
def test_a_kinects_log_with_no_clock_needs_fps(tmp_path, walker, leading):
    path = writers.kinect_log(tmp_path / "log.txt", walker, leading, delimiter=" ")
    with pytest.raises(MotionFileError, match="states no frame rate.*fps="):
        read_motion(path)
    np.testing.assert_allclose(read_motion(path, fps=30).positions, as_keypoints(walker, "kinect"))


def test_a_hundred_other_columns_are_no_kinects(tmp_path, walker):
    with pytest.raises(MotionFileError, match="100 columns are not a Kinect's"):
        read_motion(writers.kinect_log(tmp_path / "log.csv", walker, [], states=0.7), fps=30)


def test_landmark_numbers_may_have_a_point_and_comments_may_follow_the_header(tmp_path, walker):
    path = replaced(writers.landmark_log(tmp_path / "log.csv", walker), "visibility\n", "visibility\n# Ann, walking\n")
    path.write_text(path.read_text().replace(",7,", ",7.0,"))
    assert read_motion(path).skeleton == KEYPOINT_SETS["mediapipe"]


@pytest.mark.parametrize("name", ["landmarks.csv", "ntu.skeleton"])
def test_frames_with_nobody_in_view_are_lost(tmp_path, walker, name):
    poses = walker.copy()
    poses[[0, 1, 20]] = np.nan
    motion = read_motion(WRITERS[name](tmp_path / name, poses))
    np.testing.assert_allclose(motion.positions, as_keypoints(poses, "kinect" if "ntu" in name else "mediapipe"))


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("centres.trc", "\tmm", "\tfathoms", "unit 'fathoms'"),
        ("centres.trc", "LKnee", "RKnee", "two points are named 'RKnee'"),
        ("centres.trc", "LKnee", "", "names 16 points, but has 51 columns"),
        ("centres.trc", "Frame#", "", "should go on with"),
        ("motive.csv", "Frame,Time", "0,0", "not followed by rows of types"),
        ("landmarks.csv", ",0.9,32,", ",0.9,31.5,", "line 3 does not have the same landmarks"),
        ("landmarks.csv", ",visibility", "", "not 2 and then 4 for each landmark"),
        ("ntu.skeleton", "50\n", "51\n", "it ends where a frame's number of bodies should be"),
        ("ntu.skeleton", "50\n", "49\n", "past the 49 frames"),
        ("ntu.skeleton", "50\n", "9999999\n", "past the limit"),
        ("ntu.skeleton", "\n25\n", "\n20\n", "20 joints"),
    ],
)
def test_faults_are_named(tmp_path, walker, name, old, new, cause):
    with pytest.raises(MotionFileError, match=rf"{name}: .*{cause}"):
        read_motion(replaced(WRITERS[name](tmp_path / name, walker), old, new))


def test_motive_may_name_the_hip_after_its_skeleton(tmp_path, walker):
    path = writers.motive(tmp_path / "take.csv", walker)
    path.write_text(path.read_text().replace("Ann Lee:Hip", "Ann Lee:Ann Lee"))
    assert retarget(read_motion(path)).report.joints["pelvis"] == "Ann Lee:Ann Lee"
