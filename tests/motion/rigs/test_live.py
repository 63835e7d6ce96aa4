import pickle

import numpy as np
import pytest

from moml_lite.motion import BODY, KEYPOINT_SETS, LiveRetargeter, Motion, RetargetWarning, Skeleton, prepare, retarget
from moml_lite.motion.file_coordinates import ROTATIONS
from moml_lite.motion.rigs.live import GLIDE_MM_S
from tests.motion.trackers import LIMBS, OTHER_SIDE, as_set, changed, noisy, on_the_floor, pitched

pytestmark = pytest.mark.filterwarnings("error")


def streamed(live, positions):
    return np.array([pose for raw in positions for pose in live.push(raw)])


@pytest.mark.parametrize("fps", [10, 25, 29.97, 120])
@pytest.mark.parametrize("lost_until", [0, 0.1, 0.9])
@pytest.mark.parametrize(("name", "within_mm"), [("body", 1e-6), ("coco", 5)])
def test_live_equals_offline_but_for_the_frames_that_calibrate(person, fps, lost_until, name, within_mm):
    raw = as_set(person[:120].resample(fps).positions, name) @ ROTATIONS["-y"] / 1000
    raw[: int(lost_until * fps)] = np.nan
    raw[int(1.5 * fps)] = 0
    raw[-3:, 9] = np.nan
    live, body = LiveRetargeter(name, fps), retarget(Motion(raw, fps, KEYPOINT_SETS[name]))
    np.testing.assert_allclose(streamed(live, raw), body.positions, atol=within_mm)
    poses, ahead = body.positions[25:35], np.arange(1, 11)
    offline = body.to_source(poses, len(body) - 1, ahead)
    np.testing.assert_allclose(live.to_source(poses, ahead), offline, atol=2 * within_mm / 1000)
    assert live.report.joints == body.report.joints
    assert all(live.report.decisions[topic] == body.report.decisions[topic] for topic in ("unit", "up"))


def test_live_drops_a_t_pose_and_can_be_reset(bvh):
    live = LiveRetargeter(bvh.skeleton, 120)
    for _ in range(2):
        np.testing.assert_allclose(streamed(live, bvh.positions[:200]), retarget(bvh[:200]).positions, atol=1e-6)
        live.reset()


def test_ten_poses_are_there_in_time_for_the_first_prediction(person):
    live = LiveRetargeter(list(BODY.names), 25)
    with pytest.raises(ValueError, match="no body has been tracked"):
        live.to_source(np.zeros((17, 3)), 1)
    assert [len(live.push(pose)) for pose in person.positions[:24:2]] == [0] * 9 + [10, 1, 1]


def test_a_tracker_may_reuse_its_buffer_and_feed_another_skeleton(person):
    target = Skeleton(BODY.names[:9], BODY.parents[:9])
    live, buffer, poses = LiveRetargeter(BODY, 50, target=target, target_fps=50), np.empty((17, 3)), []
    for raw in person.positions[:40]:
        buffer[:] = raw
        poses += live.push(buffer)
    np.testing.assert_allclose(poses, prepare(person[:40], target, 50).positions, atol=1e-6)


def test_bad_input_is_refused(person):
    with pytest.raises(ValueError, match="found no left_hip"):
        LiveRetargeter(["head", "left_wrist"], 30)
    with pytest.raises(ValueError, match="shape"):
        LiveRetargeter("coco", 30).push(np.zeros((17, 2)))
    with pytest.raises(ValueError, match="unit="):
        streamed(LiveRetargeter(BODY, 50, unit="m"), person.positions)


def test_lag_is_the_time_since_the_newest_body_pose(bvh):
    live, emitted = LiveRetargeter(bvh.skeleton, 120), 0
    for frame, raw in enumerate(bvh.positions[:100], start=-1):  # the T-pose is no part of the take
        emitted += len(live.push(raw))
        assert live.lag == pytest.approx(frame / 120 * 25 - (emitted - 1) if emitted else 0, abs=1e-6)
        assert 0 <= live.lag < 1


@pytest.mark.parametrize("start", [0, 1.8e9])
@pytest.mark.parametrize("seed", range(3))
def test_an_uneven_clock_is_put_on_the_models_grid(person, start, seed):
    times = np.cumsum([0, *np.random.default_rng(seed).uniform(0.017, 0.067, 80)])
    pose, speed = person.positions[0], np.array([500, 0, -900])
    live = LiveRetargeter(BODY, 30)
    frames = [frame for t in times for frame in live.push_floor(pose + speed * t, start + t)]
    assert len(frames) + live.lag - 1 == pytest.approx(25 * times[-1], abs=1e-3)
    expected = pose + speed * np.arange(len(frames))[:, None, None] / 25
    np.testing.assert_allclose([frame.pose for frame in frames], expected, atol=0.01)
    assert not any(frame.after_break for frame in frames)


@pytest.mark.parametrize(
    ("gap", "lost", "broken"), [(0.2, 0, False), (0.6, 14, False), (5, 25, True), (1e15, 25, True)]
)
def test_a_gap_in_the_clock_comes_out_as_lost_frames(person, gap, lost, broken):
    live, pose = LiveRetargeter(BODY, 25), person.positions[0]
    streamed(live, [pose] * 26)
    *between, last = live.push_floor(pose, 1 + gap)
    assert sum(np.isnan(frame.pose).all() for frame in between) == lost and last.after_break == broken
    np.testing.assert_allclose(last.pose, pose)


@pytest.mark.parametrize("t", [0.5, np.nan, np.inf, "1.0", True, 10**400, [2.0]])
@pytest.mark.parametrize("at", [3, 20])
def test_a_bad_time_is_refused_and_changes_nothing(person, t, at):
    live = LiveRetargeter(BODY, 30)
    for frame in range(at):
        live.push(person.positions[frame], 1 + frame / 30)
    before = pickle.dumps(live)
    with pytest.raises(ValueError, match="The tracker: t=.*(backwards|not a number)"):
        live.push(person.positions[at], t)
    assert pickle.dumps(live) == before


@pytest.mark.parametrize("name", ["body", "kinect", "coco"])
def test_holding_the_newest_pose_gives_the_trackers_newest(person, name):
    raw = noisy(as_set(pitched(person.resample(30).positions, 20), name), 10, 0, seed=0) / 1000
    live, names, pushed = LiveRetargeter(name, 30), KEYPOINT_SETS[name].names, []
    theirs = [names.index(BODY.names[joint]) for joint in LIMBS]
    for pose in raw:
        if pushed := live.push(pose) or pushed:
            np.testing.assert_allclose(live.to_source(pushed[-1], 10, travel=False)[LIMBS], pose[theirs], atol=1e-9)
    assert live.unit_mm == 1000 and "tilt" in live.report.decisions


def test_asking_for_poses_changes_no_later_frame(person):
    raw, frames = noisy(as_set(person.resample(30).positions, "kinect"), 10, 0.1, seed=0), []
    live = LiveRetargeter("kinect", 30)
    for pose in raw:
        frames += live.push_floor(pose)
        if live.report:
            live.to_source(frames[-1].centred, 10, travel=False)
    np.testing.assert_array_equal([frame.pose for frame in frames], on_the_floor(LiveRetargeter("kinect", 30), raw)[0])


@pytest.mark.parametrize("noise", [0, 10, 30])
@pytest.mark.parametrize("seed", range(5))
def test_noise_and_dropouts_pass_through_and_invent_nothing(person, noise, seed):
    raw, live = noisy(person.positions[10 * seed :: 2], noise, 0.05, seed), LiveRetargeter(BODY, 25)
    raw[0] = noisy(person.positions[10 * seed], noise, 0, seed)
    poses, breaks = on_the_floor(live, raw)
    np.testing.assert_allclose(poses, raw, atol=1e-9)
    assert not breaks.any() and not {"start", "tilt", "repaired"} & live.report.decisions.keys()


def test_a_named_trackers_convention_settles_what_the_body_cannot(person):
    leaning = pitched(person.positions[:20], 50) + np.array([0, -800, 3000])
    for name, axes, unit in ("kinect", "y", 1000), ("mediapipe", "-y", 1000), ("azure-kinect", "-y", 1):
        live = LiveRetargeter(name, 50)
        poses, _ = on_the_floor(live, as_set(leaning, name) @ ROTATIONS[axes] / unit)
        np.testing.assert_allclose(poses[:, 2], leaning[::2, 2], atol=1e-6)
        assert "convention" in live.report.decisions["up"]


def test_a_tilted_camera_is_levelled_too_slowly_to_look_like_motion(person):
    path = np.minimum(np.arange(500), 50)[:, None, None] * [0, 0, 20]  # a metre along the floor, which shows its slope
    still = person.positions[0] + path
    poses, breaks = on_the_floor(LiveRetargeter("kinect", 25), as_set(pitched(still, 25), "kinect") / 1000)
    level, _ = on_the_floor(LiveRetargeter("kinect", 25), as_set(still, "kinect") / 1000)
    gliding = np.linalg.norm(np.diff(poses - poses[:, :1], axis=0), axis=-1)
    assert not breaks.any() and gliding.max() < GLIDE_MM_S / 25 + 1e-6
    np.testing.assert_allclose(np.linalg.norm(np.diff(poses[:51, 0], axis=0), axis=-1), 20, atol=1e-6)
    np.testing.assert_allclose(poses[50:, 0], poses[[50] * 450, 0], atol=1e-6)
    off = np.linalg.norm((poses - poses[:, :1]) - (level - level[:, :1]), axis=-1).max(axis=1)
    assert off[0] > 300 and off[-1] < 80


def test_a_camera_stays_levelled_however_long_the_person_then_stands(person):
    standing = person.positions[0] + np.minimum(np.arange(3000), 10)[:, None, None] * [0, 0, 100]
    live = LiveRetargeter(BODY, 25)
    assert not on_the_floor(live, pitched(standing, 25))[1].any() and "tilt" in live.report.decisions


@pytest.mark.parametrize(("name", "by"), [("kinect", 0), ("body", 45)])
def test_a_tracker_that_locks_on_backwards_ends_the_right_way_round(person, name, by):
    clean = person.resample(30).positions
    raw = changed(clean, np.s_[:12], clean[:12, OTHER_SIDE])
    poses, breaks = on_the_floor(LiveRetargeter(name, 30), as_set(raw, name) / 1000)
    expected, _ = on_the_floor(LiveRetargeter(name, 30), as_set(clean, name) / 1000)
    np.testing.assert_allclose(poses[by:, LIMBS], expected[by:, LIMBS], atol=25)
    assert breaks.sum() == breaks[:by].sum() == (by > 0)


def test_a_person_who_is_lost_comes_to_rest(person):
    live, pose = LiveRetargeter(BODY, 25), person.positions[0]
    centred = streamed(live, pose + np.arange(30)[:, None, None] * [40, 0, 0])[-1]
    assert live.to_source(centred, 10)[0, 0] - pose[0, 0] == pytest.approx(39 * 40)
    for _ in range(2):
        streamed(live, [pose * np.nan] * 10)
        np.testing.assert_allclose(live.to_source(centred, [0, 25])[:, 0, 0] - pose[0, 0], 34 * 40)


def test_memory_does_not_grow(person):
    live, sizes = LiveRetargeter(BODY, 25), []
    for _ in range(3):
        streamed(live, [person.positions[0]] * 512)
        sizes.append(len(pickle.dumps(live)))
    assert max(sizes) < 1.1 * sizes[0]


def test_a_wrong_joint_that_the_first_frames_let_pass_is_warned_of_once(person):
    short_arm = changed(person.positions, np.s_[:, 13], (person.positions[:, 12] + person.positions[:, 13]) / 2)
    with pytest.warns(RetargetWarning, match="left_elbow to left_wrist") as caught:
        assert np.isfinite(streamed(LiveRetargeter(BODY, 25), short_arm)).all()
    assert len(caught) == 1
