"""What trackers get wrong about a body, each with its right value: in a file, in a folder of takes, and live."""

import warnings

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.motion import (
    BODY,
    KEYPOINT_SETS,
    LiveRetargeter,
    Motion,
    Recording,
    RetargetWarning,
    read_motion,
    retarget,
    to_motion,
)
from moml_lite.motion.file_coordinates import ROTATIONS
from tests.motion.trackers import LIMBS, OTHER_SIDE, as_set, changed, noisy, on_the_floor, pitched

pytestmark = pytest.mark.filterwarnings("error")
LEGS, ARMS = [1, 2, 3, 4, 5, 6, 7, 8], [11, 12, 13, 14, 15, 16]
FRAME = np.arange(300)


@pytest.fixture(scope="module")
def clean():
    """Twelve seconds of the 17 joints at 25 Hz, in mm."""
    return retarget(ml.sample("01_01")).world[: len(FRAME)]


@pytest.fixture
def from_file(tmp_path):
    def read(raw, name="body"):
        np.save(tmp_path / "take.npy", raw)
        return retarget(read_motion(tmp_path / "take.npy", fps=25, joints=name))

    return read


@pytest.fixture(params=["file", "folder", "live"])
def through(request, tmp_path, from_file):
    """Raw poses -> poses on the floor, breaks, and the report's decisions."""

    def run(raw, name="body"):
        if request.param == "live":
            live = LiveRetargeter(name, 25)
            return *on_the_floor(live, raw), live.report.decisions
        if request.param == "file":
            body = from_file(raw, name)
        else:
            for frames, split in enumerate(["train", "validation", "test"]):
                (tmp_path / split).mkdir(exist_ok=True)
                np.save(tmp_path / split / "take.npy", raw[: len(raw) - frames])
            body = ml.dataset(tmp_path, fps=25, joints=name).takes("train")[0].motion
        return body.world, body.breaks, body.report.decisions

    return run


def distance(poses, truth):
    """In mm, around the pelvis."""
    return np.linalg.norm((poses - poses[:, :1]) - (truth - truth[:, :1]), axis=-1)


@pytest.mark.parametrize("written", [np.nan, 0, 9999999])
def test_a_lost_joint_is_lost_however_it_is_written_and_no_other_is(through, clean, written):
    lost = (np.random.default_rng(0).random(clean.shape[:2]) < 0.03) & (FRAME > 0)[:, None]
    poses, breaks, report = through(changed(clean / 1000, lost, written))
    np.testing.assert_allclose(poses, changed(clean, lost, np.nan), atol=1e-6)
    assert not breaks.any() and report["lost"].startswith(f"{lost.sum()} joint position")


@pytest.mark.parametrize("name", ["body", "kinect", "coco"])
@pytest.mark.parametrize("seed", range(3))
def test_a_wild_joint_is_lost_and_no_other_is(through, clean, name, seed):
    random, raw = np.random.default_rng(seed), as_set(clean, name)
    wild = np.zeros(raw.shape[:2], dtype=bool)
    for frame in random.choice(FRAME[3:], 40, replace=False):
        wild[frame, random.choice(np.flatnonzero(np.isfinite(raw[0, :, 0])), random.integers(1, 3))] = True
    offsets = random.normal(size=(wild.sum(), 3))
    offsets *= 10 ** random.uniform(3.3, 5.7, (wild.sum(), 1)) / np.linalg.norm(offsets, axis=1, keepdims=True)
    poses, breaks, report = through(changed(raw, wild, raw[wild] + offsets) / 1000, name)
    np.testing.assert_allclose(poses, through(changed(raw, wild, np.nan) / 1000, name)[0], atol=2)
    assert not breaks.any() and f"{wild.sum()} time(s), a joint was too far" in report["lost"]


def test_a_joint_that_drifts_away_slowly_is_lost_too(through, clean):
    drifting = changed(clean, np.s_[200:, 13, 1], clean[200:, 13, 1] + 30 * np.arange(100))
    lost = np.isnan(through(drifting)[0]).any(axis=2)
    assert lost[240:, 13].all() and lost.sum() == lost[200:, 13].sum()


@pytest.mark.parametrize("size", [0.75, 1, 1.2])
def test_jitter_loses_no_joint(through, clean, size):
    assert "lost" not in through(noisy(size * clean, 30, 0, seed=0))[2]


@pytest.mark.parametrize("model", ["room", "ltd"])
@pytest.mark.parametrize("joint", [0, 1, 13])
@pytest.mark.parametrize("frame", [0, 14])
def test_with_no_skeleton_a_wild_joint_is_lost_too(clean, model, joint, frame):
    model, answers = ml.load(model), []
    poses = clean[:16] if model.in_room else ml.motion.centre_and_face(clean[:16])[0]
    for value in 3000, np.nan:
        online = ml.OnlinePredictor(model)
        for pose in changed(poses, (frame, joint), poses[frame, joint] + value):
            online.observe(pose)
        answers.append(online.predict())
    np.testing.assert_array_equal(*answers)


def test_with_no_skeleton_a_joint_that_is_always_wild_is_refused_before_any_prediction(clean):
    online = ml.OnlinePredictor(ml.load("room"))
    with pytest.raises(ValueError, match="on the joints of ml.BODY"):
        for pose in changed(clean, np.s_[:, 3], clean[:, 10]):
            online.observe(pose)
    assert not online.ready


@pytest.mark.parametrize("name", ["body", "coco", "kinect"])
@pytest.mark.parametrize("lifted", [False, True], ids=["at the origin", "above it"])
def test_poses_centred_on_the_hips_have_no_path(through, from_file, tmp_path_factory, name, lifted):
    walk = ml.generate(6, activities="walk").world
    centred = walk - walk[:, [1, 5] if name == "coco" else [0]].mean(axis=1, keepdims=True)
    centred[..., 1] -= lifted * centred[..., 1].min(axis=1, keepdims=True)
    assert through(as_set(centred, name), name)[2]["path"].startswith("none: the poses are centred")
    assert "path" not in through(as_set(walk, name), name)[2]
    from_file(as_set(centred, name), name).save(saved := tmp_path_factory.mktemp("saved") / "body.npz")
    assert not read_motion(saved)[10:].has_path and from_file(as_set(walk, name), name).has_path


def test_someone_who_stands_above_the_origin_has_a_path():
    waving = ml.generate(5, activities="wave")
    assert waving.has_path and not waving.path[:, ::2].any()
    assert not ml.motion.Body(waving.positions, 25, BODY).has_path


def test_a_pelvis_that_stays_at_the_origin_is_a_pelvis(through, clean):
    centred = changed(clean - clean[:, :1], np.s_[50:60, [1, 5]], 0)
    np.testing.assert_allclose(through(centred)[0], changed(centred, np.s_[50:60, [1, 5]], np.nan), atol=1e-6)


@pytest.mark.parametrize("joint", ["left_hip", "right_shoulder", "left_knee", "left_wrist"])
@pytest.mark.parametrize("name", ["kinect", "coco"])
def test_on_a_rig_that_is_fitted_too_a_lost_joint_costs_only_itself(through, clean, name, joint):
    raw, sometimes = as_set(clean, name), (FRAME % 20 > 16)
    whole = through(raw, name)[0]
    poses = through(changed(raw, (sometimes, KEYPOINT_SETS[name].names.index(joint)), np.nan), name)[0]
    expected = changed(whole, (sometimes, BODY.names.index(joint)), np.nan)
    np.testing.assert_array_equal(np.isnan(poses), np.isnan(expected))
    assert np.nanmean(np.linalg.norm(poses - whole, axis=-1)[sometimes]) < 5


@pytest.mark.parametrize("hidden", [[2, 3, 4, 6, 7, 8], [0, *LEGS]], ids=["legs", "hips too"])
@pytest.mark.parametrize(("name", "up"), [("body", "z"), ("kinect", "y"), ("mediapipe", "-y"), ("coco", "y")])
def test_a_person_at_a_desk_gives_the_upper_body(through, clean, hidden, name, up):
    desk = changed(noisy(clean[:60], 2, 0, seed=0), np.s_[:, hidden], np.nan)
    poses, breaks, report = through(as_set(desk, name) @ ROTATIONS[up] / 1000, name)
    np.testing.assert_array_equal(np.isnan(poses), np.isnan(desk))
    np.testing.assert_allclose(poses[:, ARMS], desk[:, ARMS], atol=1)
    assert "never seen" in report["lost"] and not breaks.any()


def test_with_no_hips_in_view_the_place_and_heading_come_from_the_shoulders(from_file, clean):
    body, whole = from_file(changed(clean, np.s_[:, :9], np.nan)), from_file(clean)
    assert np.median(np.linalg.norm(body.path - whole.path, axis=1)) < 100
    assert np.median(abs(np.angle(np.exp(1j * (body.heading - whole.heading))))) < 0.1


def test_a_jump_to_someone_else_is_a_break(through, clean):
    raw = changed(clean, FRAME >= 150, clean[::-1][150:] * 0.92 + np.array([1500, 0, 0]))
    poses, breaks, report = through(raw / 1000)
    assert np.flatnonzero(breaks).tolist() == [150] and report["breaks"].startswith("1, at 6.0 s")
    np.testing.assert_allclose(poses, raw, atol=1e-6)


@pytest.mark.parametrize("joints", [LEGS, [2, 3, 4, 6, 7, 8], ARMS, LEGS + ARMS], ids=["legs", "knees", "arms", "all"])
@pytest.mark.parametrize("noise", [0, 10])
def test_exchanged_sides_are_put_back(through, clean, joints, noise):
    truth, crossed = noisy(clean, noise, 0, seed=0), np.flatnonzero((FRAME % 60 < 3) & (FRAME > 30))
    poses, breaks, report = through(changed(truth, np.ix_(crossed, joints), truth[crossed][:, OTHER_SIDE][:, joints]))
    np.testing.assert_allclose(poses, truth, atol=1e-6)
    assert not breaks.any() and f"in {len(crossed)} frame" in report["repaired"]


def test_a_backwards_start_does_not_mirror_the_take(through, clean):
    poses, _, report = through(changed(clean, FRAME < 12, clean[:12, OTHER_SIDE]))
    np.testing.assert_allclose(poses[40:], clean[40:], atol=1e-6)  # live, most frames must have come out right first
    assert report["sides"] == "left is on the left"


def test_in_a_file_the_backwards_frames_are_put_right_too(from_file, clean):
    np.testing.assert_allclose(from_file(changed(clean, FRAME < 12, clean[:12, OTHER_SIDE])).world, clean, atol=1e-6)


@pytest.mark.parametrize("degrees", [-25, 25])
def test_a_tilted_camera_is_levelled(through, clean, degrees):
    there_and_back = np.concatenate([clean, clean[::-1]])
    poses, breaks, report = through(pitched(there_and_back, degrees) / 1000)
    assert distance(poses, there_and_back)[-100:].mean() < 35 and not breaks.any()  # 170 mm if left tilted
    assert int(report["tilt"].split()[2]) == pytest.approx(25, abs=4)


@pytest.mark.parametrize("noise", [0, 10])
@pytest.mark.parametrize(
    "step", [(0, 0, 0), (0, 0, 10), (10, 0, 0), (0, 10, 3)], ids=["rests", "pushes", "sidles", "climbs"]
)
def test_someone_who_leans_is_not_levelled(through, clean, step, noise):
    leaning = pitched(clean[:1] - clean[0, 3], 28) + FRAME[:, None, None] * step + (900, 80, 2000)
    raw = noisy(leaning, noise, 0, seed=0)
    poses, _, report = through(raw)
    np.testing.assert_allclose(poses, raw, atol=1e-6)
    assert "tilt" not in report


def test_a_tilt_a_mirror_and_the_report_survive_saving_and_lead_back_to_the_file(from_file, clean, tmp_path):
    raw = changed(pitched(clean, 25) / (-1000, 1000, 1000), np.s_[100:130], np.nan)
    with pytest.warns(RetargetWarning, match="mirrored"):
        body = from_file(raw)
    body.save(tmp_path / "body.csv")
    again = read_motion(tmp_path / "body.csv")
    assert again.report == body.report and {"rate", "unit", "up", "tilt", "lost", "breaks"} < {*body.report.decisions}
    np.testing.assert_allclose(again.to_source(again.positions, FRAME, 0), raw, atol=1e-9)


def test_a_person_who_starts_lying_is_not_stood_on_end(through, clean):
    lying = pitched(clean - clean[:, :1], np.clip(90 - 45 * (FRAME / 25 - 1), 0, 90)) + clean[:, :1] - (0, 1300, 0)
    poses, _, report = through(lying)
    assert report["up"].startswith("y") and distance(poses, lying)[160:].max() < 1e-6


def test_a_child_in_cm_is_not_silently_an_adult_in_inches(through, clean):
    with pytest.warns(RetargetWarning, match="unit is unclear: taken as inches.*unit='cm'"):
        through(clean * 0.042)
    with pytest.warns(RetargetWarning, match="not an adult's"):
        np.testing.assert_allclose(retarget(Motion(clean * 0.042, 25, BODY), unit="cm").world, clean * 0.42, atol=1e-6)


@pytest.mark.parametrize("name", ["body", "mediapipe"])
def test_picture_coordinates_are_refused_and_world_landmarks_are_not(through, clean, name):
    seen = (clean - clean[:, 0].mean(axis=0)) / 1000 - (0, 0, 4)
    around_hips = (clean - clean[:, [0] if name == "body" else [1, 5]].mean(axis=1, keepdims=True)) / 1000
    picture = np.concatenate([0.5 + seen[..., :2] / seen[..., 2:] * (0.56, 1), -0.14 * around_hips[..., 2:]], axis=-1)
    with pytest.raises(ValueError, match="fractions of a picture.*world landmarks"):
        through(as_set(picture, name), name)
    assert through(as_set(around_hips, name) @ ROTATIONS["-y"], name)[2]["up"].startswith("-y")


@pytest.mark.parametrize("centred", [False, True])
def test_motionberts_output_is_scaled_and_said_to_be(through, clean, centred):
    raw = as_set(clean - clean[:, :1] if centred else clean - (0, 900, clean[0, 0, 2]), "h36m") @ ROTATIONS["-y"]
    with pytest.warns(RetargetWarning, match="no common unit, so it is scaled to legs of 840 mm"):
        poses, _, report = through(raw / (1700 if centred else 1200), "h36m")
    assert np.linalg.norm(poses[:, 2] - poses[:, 3], axis=1).mean() == pytest.approx(
        np.linalg.norm(clean[0, 2] - clean[0, 3]), rel=0.02
    )
    assert "assumed" in report["unit"] and through((raw + 7) / 1000, "h36m")[2]["unit"].startswith("m, evident")


def damaged(clean, seed):
    """A short take in some keypoint set, with a few of every fault."""
    random = np.random.default_rng(seed)
    name = random.choice(["body", "kinect", "coco", "smpl", "body-25"])
    poses = noisy(pitched(clean[random.integers(200) :][:80], random.uniform(-30, 30)), random.uniform(0, 30), 0, seed)
    for start in random.integers(15, 80, 4):
        part = poses[start : start + random.integers(1, 20)]
        part[:] = [part[:, OTHER_SIDE], part + 2000, part * np.nan, part * 0][random.integers(4)]
    raw = as_set(poses, name) / 1000
    return changed(
        raw, (random.random(raw.shape[:2]) < 0.05) & (FRAME[:80] > 0)[:, None], random.choice([0, np.nan])
    ), name


@pytest.mark.filterwarnings("ignore::moml_lite.motion.RetargetWarning")
@pytest.mark.parametrize("seed", range(20))
def test_live_nothing_depends_on_a_frame_that_has_not_arrived_and_seen_joints_stay_seen(clean, seed):
    raw, name = damaged(clean, seed)
    poses, breaks = on_the_floor(LiveRetargeter(name, 25), raw)
    cut = np.random.default_rng(seed).integers(10, 79)
    early, early_breaks = on_the_floor(LiveRetargeter(name, 25), changed(raw, np.s_[cut:], raw[cut:, ::-1] * 3))
    np.testing.assert_array_equal(early[:cut], poses[:cut])
    np.testing.assert_array_equal(early_breaks[:cut], breaks[:cut])
    theirs = [KEYPOINT_SETS[name].names.index(BODY.names[joint]) for joint in LIMBS]
    seen = (np.nan_to_num(raw[:, theirs]) != 0).any(axis=2)
    np.testing.assert_array_equal(np.isfinite(poses[:, LIMBS]).all(axis=2).sum(axis=1), seen.sum(axis=1))


@pytest.mark.filterwarnings("ignore::moml_lite.motion.RetargetWarning")
@pytest.mark.parametrize("seed", range(20))
def test_in_a_file_later_frames_reach_earlier_ones_only_through_the_calibration(clean, seed):
    raw, name = damaged(clean, seed)
    cut = np.random.default_rng(seed).integers(10, 70)
    shuffled = changed(raw, np.s_[cut:], np.random.default_rng(seed).permutation(raw[cut:]))
    body, other = (retarget(Motion(each, 25, KEYPOINT_SETS[name])) for each in (raw, shuffled))
    np.testing.assert_allclose(other.world[:cut], body.world[:cut], atol=1e-6)
    np.testing.assert_array_equal(other.breaks[:cut], body.breaks[:cut])


@pytest.mark.parametrize("split", ["train", "validation", "test"])
def test_real_kinect_takes_draw_no_refusal_warning_or_repair(data_root, split):
    with warnings.catch_warnings(action="error"):
        for take in ml.dataset("ui-prmd", root=data_root / "ui-prmd").takes(split):
            raw = take.source()
            live = LiveRetargeter(raw.skeleton, raw.fps)
            assert np.isfinite(on_the_floor(live, raw.positions[:180])[0]).all(), take.name
            for report in take.motion.report, live.report:
                assert not {"start", "tilt", "repaired", "breaks", "lost"} & report.decisions.keys(), take.name


@pytest.mark.parametrize("take", ["Male1_A9_LieDown", "Male1_A11_CrawlForward", "Male2_A12_CrawlBackward"])
def test_real_takes_on_the_floor_have_y_up_and_draw_no_warning(data_root, take):
    if not (path := data_root / "labs" / "accad" / f"{take}.bvh").exists():
        pytest.skip("ACCAD's takes are not in the data folder")
    assert retarget(read_motion(path)).report.decisions["up"].startswith("y,")


@pytest.mark.parametrize("depths", [np.zeros(17), np.linspace(-150, 150, 17)])
def test_2d_points_with_a_constant_third_coordinate_are_refused_without_a_file_too(clean, depths):
    flat = clean.copy()
    flat[..., 2] = depths
    flat[3, 3], flat[5, 12] = np.nan, 0
    for use in (
        lambda: on_the_floor(LiveRetargeter("body", 25), flat[:10]),
        lambda: retarget(Motion(flat, 25, BODY)),
        lambda: retarget(Motion(flat, 25, BODY), unit="mm", up="y"),
        lambda: to_motion(Recording(flat, BODY, fps=25)),
    ):
        with pytest.raises(ValueError, match="2D points with a constant third coordinate"):
            use()
