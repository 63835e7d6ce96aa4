import numpy as np
import pytest

from moml_lite.motion import BODY, KEYPOINT_SETS
from moml_lite.motion.io import MotionFileError, read_motion
from moml_lite.motion.io.table import read_table
from tests.motion.io import writers

POSITIONS = np.array([[[1.5 + k, 2.5, 3.5], [4.5, 5.5, -6.5 - k]] for k in range(3)])


def timed(heading, clock):
    """A table whose x is its clock."""
    return f"{heading},a_x,a_y,a_z\n" + "".join(f"{tick},{tick},0,0\n" for tick in clock)


def test_positions_names_and_rate(write, texts):
    recording = read_table(write("take.csv", texts["csv"]))
    np.testing.assert_array_equal(recording.positions, POSITIONS)
    assert (recording.names, recording.fps, recording.unit_mm) == (("base", "tip"), 50, None)


def test_a_whole_body_in_metres_needs_no_option(write, walker):
    path = write("walk.csv", "")
    header = ",".join(["time", *(f"{name}_{axis}" for name in BODY.names for axis in "xyz")])
    np.savetxt(path, np.c_[np.arange(len(walker)) / 25, walker.reshape(-1, 51) / 1000], delimiter=",", header=header)
    motion = read_motion(path)
    np.testing.assert_allclose(motion.positions, walker)
    assert (motion.fps, motion.skeleton.names) == (25, BODY.names)


@pytest.mark.parametrize(
    ("form", "unit_mm"),
    [
        ("{joint}.{axis}", None),
        ("{joint} {AXIS}", None),
        ("{joint}{AXIS}", None),
        ("{joint} ({axis})", None),
        ("{axis}_{joint}", None),
        ("{joint}.position.{axis}", None),
        ("{joint}_{AXIS}position", None),
        ("{joint}_{axis} [cm]", 10),
        ("{joint}_{axis}_mm", 1),
    ],
)
def test_headings(write, texts, form, unit_mm):
    headings = [form.format(joint=joint, axis=axis, AXIS=axis.upper()) for joint in ("base", "tip") for axis in "xyz"]
    text = ",".join(["Frame #", "Time (s)", *headings]) + "\n" + texts["csv"].partition("\n")[2]
    recording = read_table(write("take.csv", text))
    np.testing.assert_array_equal(recording.positions, POSITIONS)
    assert (recording.names, recording.fps, recording.unit_mm) == (("base", "tip"), 50, unit_mm)


def test_names_axes_and_units_in_rows_of_their_own(write):
    text = ",a,,,b,,\nTime,X,Y,Z,X,Y,Z\nms,mm,mm,mm,mm,mm,mm\n0,1,2,3,4,5,6\n10,1,2,3,4,5,7\n"
    recording = read_table(write("take.csv", text))
    assert (recording.names, recording.fps, recording.unit_mm) == (("a", "b"), 100, 1)
    assert recording.positions[1].tolist() == [[1, 2, 3], [4, 5, 7]]


def test_a_row_of_units_may_give_the_time_alone(write):
    recording = read_table(write("take.csv", "time,a_x,a_y,a_z\n[ms],-,-,-\n0,1,2,3\n10,1,2,4\n"))
    assert (recording.fps, recording.unit_mm, recording.positions[:, 0, 2].tolist()) == (100, None, [3, 4])


def test_a_title_may_speak_of_the_axes(write, texts):
    recording = read_table(write("take.csv", "Columns are x y z in metres\n" + texts["csv"]))
    np.testing.assert_array_equal(recording.positions, POSITIONS)


def test_numbers_as_a_spreadsheet_shows_them(write):
    text = "a_x;a_y;a_z\n1\u00a0008,5;\u22122,5;12\u202f000\n"
    assert read_table(write("take.csv", text)).positions.tolist() == [[[1008.5, -2.5, 12000]]]


def test_other_columns_are_left_out_and_axes_may_be_in_any_order(write):
    text = 'index,a_z,a_visibility,a_x,a_rot_x,a_rot_y,a_rot_z,a_y,note\n0,3,0.9,1,7,7,7,2,"left, then\nright"\n'
    recording = read_table(write("take.csv", text))
    assert (recording.names, recording.positions.tolist()) == (("a",), [[[1, 2, 3]]])


@pytest.mark.parametrize("lost", ["", "NaN", "NA", "#N/A", "null"])
def test_lost_tracking(write, lost):
    positions = read_table(write("take.csv", f"a_x,a_y,a_z\n1,2,3\n{lost},5,6\n")).positions
    np.testing.assert_array_equal(positions[:, 0], [[1, 2, 3], [np.nan, 5, 6]])


@pytest.mark.parametrize(
    ("heading", "clock", "fps"),
    [
        ("time", np.round(np.arange(200) / 120, 3), 120),
        ("time", np.round(np.arange(200) / 60, 2), 60),
        ("time_ms", np.arange(100) * 1000 // 30, 30),
        ("timestamp", 1.7e9 + np.arange(100) / 30, 30),
    ],
)
def test_rounded_times_give_the_rate(write, heading, clock, fps):
    recording = read_table(write("take.csv", timed(heading, clock)))
    assert (recording.fps, len(recording.positions)) == (fps, len(clock))


@pytest.mark.parametrize(("heading", "step"), [("time", 0.04), ("frame", 1), ("frame", 2)])
@pytest.mark.parametrize("fps", [None, 25])
def test_a_missing_row_is_a_lost_frame(write, heading, step, fps):
    clock = np.arange(10.0) * step
    recording = read_table(write("take.csv", timed(heading, np.delete(clock, 5))), fps)
    clock[5] = np.nan
    np.testing.assert_array_equal(recording.positions[:, 0, 0], clock)
    assert "1 of 10" in recording.notes["timing"]


def test_uneven_rows_are_interpolated_but_not_across_a_gap(write):
    clock = np.cumsum([0, *np.random.default_rng(0).uniform(0.02, 0.06, 300)])
    clock[150:] += 1
    motion = read_motion(write("take.csv", timed("time", clock)), unit="mm", up="y")
    times, x = np.arange(len(motion)) / motion.fps, motion.positions[:, 0, 0]
    lost = (times > clock[149]) & (times < clock[150])
    np.testing.assert_array_equal(np.isnan(x), lost)
    np.testing.assert_allclose(x[~lost], times[~lost], atol=1e-5)
    assert "uneven" in motion.source.decisions["timing"]


@pytest.mark.parametrize(
    "text",
    [
        timed("frame", range(5)),
        timed("time", range(5)),
        timed("time", [0, 33, 67, 100]),
        timed("time", np.round(np.arange(50) / 120, 1)),
        "time,a_x,a_y,a_z\n12:00:00.00,1,2,3\n12:00:00.04,1,2,3\n",
    ],
)
@pytest.mark.filterwarnings("ignore:.*own rate is 1.. Hz")  # the times of 120 Hz contradict fps=30
def test_the_frame_rate_is_never_guessed(write, text):
    path = write("take.csv", text)
    with pytest.raises(MotionFileError, match=r"take\.csv.*fps="):
        read_motion(path)
    motion = read_motion(path, fps=30)
    assert (motion.fps, len(motion)) == (30, text.count("\n") - 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a_x,a_y,b_x,b_y\n1,2,3,4\n", "2D keypoints"),
        ("a_x,a_y,a_z,a_x,a_y,a_z\n1,2,3,4,5,6\n", "one person"),
        ("frame,joint,x,y,z\n0,hip,1,2,3\n", "Pivot"),
        ("sync_index,point_id,x_coord,y_coord,z_coord\n0,0,1,2,3\n0,1,1,2,3\n", "Pivot"),
        ("1,2,3\n4,5,6\n", "no header"),
        ("a_x,a_y,a_z\n", "no frames"),
        ("a_x,a_y,a_z,moml_lite\n1,2,3,edited\n", "delete the moml_lite column"),
        ("a_x,a_y,a_z\n1,2,3\n1,2", "line 3 has 2 cells"),
        ("a_x,a_y,a_z\n1,5,2,5,3,5\n", "line 2 has 6 cells"),
        ("a_x,a_y,a_z\n1,2,3\n#REF!,2,3\n", "line 3 has '#REF!' under 'a_x'"),
        ('a_x,a_y,a_z,note\n1,2,3,"open\n1,2,3,\n', "line 3 is not a row"),
        ("a_x;a_y;a_z\n1,234;2.5;3\n", "decimal mark"),
        ("a_x,a_y,a_z\n1,2,3\n,,\n1,2,3\n", "line 3 is a row of empty cells"),
        ("a_x (m),a_y (cm),a_z (m)\n1,2,3\n", "cm and m"),
        (timed("frame", [0, 0, 1, 1]), "frame 0 follows frame 0"),
        (timed("time", [0, 0.1, 0.05]), "time 0.05 follows time 0.1"),
        (timed("frame", [0, 1, 900_000]), "3 rows over 900,001 frames"),
    ],
)
def test_faults_are_named(write, text, cause):
    with pytest.raises(MotionFileError, match=rf"take\.csv: .*{cause}"):
        read_motion(write("take.csv", text))


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    ("position", "others"),
    [
        ("{joint}Position{axis}", ["{joint}Orientation{axis}", "{joint}Rotation{axis}", "{joint}Velocity{axis}"]),
        ("{joint}-Posi-{axis}", ["{joint}-Sensor-Acce-{axis}", "{joint}-Velo-{axis}", "{joint}-Bone-Quat-{axis}"]),
    ],
)
def test_only_positions_are_read_and_the_quantity_is_no_part_of_a_name(write, position, others, case):
    forms = [*others, position]
    header = [form.format(joint=joint, axis=axis) for joint in ("Hips", "joint7") for form in forms for axis in "XYZ"]
    recording = read_table(write("take.csv", case(",".join(header)) + "\n" + ",".join(map(str, range(24)))))
    assert recording.names == (case("Hips"), case("joint7"))
    assert recording.positions.tolist() == [[[9, 10, 11], [21, 22, 23]]]


def test_a_short_quantity_must_stand_apart_from_the_name(write):
    header = [f"{name}{axis}" for name in ("HipPos", "HipRot", "Carrot", "Level") for axis in "XYZ"]
    assert read_table(write("take.csv", ",".join(header) + "\n" + "1," * 12)).names == ("Hip", "Carrot", "Level")


@pytest.mark.parametrize("header", [[], [range(51)], [list("xyz") * 17], [["Walk", 2], []]])
@pytest.mark.parametrize("delimiter", [",", " ", "\t"])
def test_plain_numbers_are_read_as_an_array_is(tmp_path, walker, header, delimiter):
    path = writers.write_rows(tmp_path / "take.txt", [*header, *walker.reshape(50, -1)], delimiter)
    for options in ({}, {"joints": "body"}, {"joints": BODY.names}):
        motion = read_motion(path, fps=25, **options)
        np.testing.assert_allclose(motion.positions, walker)
        assert motion.skeleton == BODY


def test_plain_numbers_may_start_with_lost_joints_and_may_not_have_other_columns(tmp_path, walker):
    poses = walker.copy()
    poses[:40, 14:] = np.nan
    path = writers.write_rows(tmp_path / "take.csv", poses.reshape(50, -1))
    np.testing.assert_allclose(read_motion(path, fps=25, joints="body").positions, poses)
    writers.write_rows(path, np.c_[np.arange(50), walker.reshape(50, -1)])
    with pytest.raises(MotionFileError, match="no header, and its 52 columns"):
        read_motion(path, fps=25, joints="body")


def test_a_first_frame_with_faulty_cells_is_not_taken_for_a_title(tmp_path, walker):
    rows = walker.reshape(50, -1).tolist()
    rows[0][3:33] = ["#DIV/0!"] * 30
    with pytest.raises(MotionFileError, match="line 1 has '#DIV/0!'"):
        read_motion(writers.write_rows(tmp_path / "take.csv", rows), fps=25, joints="body")


def test_a_row_of_numbers_may_name_the_joints_above_a_row_of_axes(tmp_path, walker):
    rows = [np.arange(17).repeat(3), list("xyz") * 17, *walker.reshape(50, -1)]
    np.testing.assert_allclose(read_motion(writers.write_rows(tmp_path / "take.csv", rows), fps=25).positions, walker)


def test_a_spare_point_may_be_2d_but_a_joint_may_not(tmp_path, walker):
    path = writers.table(tmp_path / "take.csv", walker, time=np.arange(50) / 30, box_x=[4] * 50, box_y=[5] * 50)
    motion = read_motion(path)
    np.testing.assert_allclose(motion.positions, walker)
    assert "'box'" in motion.source.decisions["columns"]
    path.write_text(path.read_text().replace("box_x", "a").replace("left_knee_z", "b"))
    with pytest.raises(MotionFileError, match="'left_knee' has the columns x, y"):
        read_motion(path)


@pytest.mark.parametrize(("form", "first"), [("landmark_{number}_{axis}", 0), ("{axis}{number}", 1)])
@pytest.mark.parametrize("arrange", [list, sorted])
def test_33_numbered_joints_are_mediapipes(tmp_path, walker, form, first, arrange):
    def saved(points):
        columns = {
            form.format(number=joint + first, axis=axis): points[:, joint, at]
            for joint in range(33)
            for at, axis in enumerate("xyz")
        }
        headings = arrange(columns)
        return writers.write_rows(tmp_path / "take.csv", [headings, *np.transpose([*map(columns.get, headings)])])

    points = writers.as_keypoints(walker - walker[:, :1], "mediapipe")
    motion = read_motion(saved(points / [1000, -1000, -1000]), fps=25)
    assert motion.skeleton == KEYPOINT_SETS["mediapipe"]
    np.testing.assert_allclose(motion.positions, points, atol=1e-6)
    points[..., 2] -= points[:, 23:25, 2].mean(axis=1, keepdims=True)
    with pytest.raises(MotionFileError, match="fractions of a picture"):
        read_motion(saved(points / [3000, -2200, -3000] + [0.5, 0.5, 0]), fps=25)


def test_numbered_joints_keep_their_names_for_joints_to_choose_by(tmp_path, walker):
    path = writers.table(tmp_path / "take.csv", walker, names=[f"p{joint}" for joint in range(17)])
    motion = read_motion(path, joints={name: f"p{joint}" for joint, name in enumerate(BODY.names)})
    np.testing.assert_allclose(motion.positions, walker)


def test_joints_picked_from_a_larger_set_keep_the_order_of_their_columns(tmp_path, walker):
    path = writers.table(tmp_path / "take.csv", walker, names=[f"p{40 - 2 * joint}" for joint in range(17)])
    np.testing.assert_allclose(read_motion(path, joints="body").positions, walker)
