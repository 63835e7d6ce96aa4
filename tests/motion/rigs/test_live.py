import numpy as np
import pytest

from moml_lite.motion import BODY, KEYPOINT_SETS, LiveRetargeter, Motion, Skeleton, prepare, retarget
from moml_lite.motion.file_coordinates import ROTATIONS

COCO = KEYPOINT_SETS["coco"]


def streamed(live, positions):
    return np.array([pose for raw in positions for pose in live.push(raw)])


def as_coco(person):
    """In metres with Y down, as a camera sees it."""
    order = [BODY.names.index(name if name in BODY.names else "head") for name in COCO.names]
    return Motion(person.positions[:, order] @ ROTATIONS["-y"] / 1000, person.fps, COCO)


@pytest.mark.parametrize("fps", [10, 25, 29.97, 120])
@pytest.mark.parametrize("lost_until", [0, 0.1, 0.9])
def test_live_equals_offline(person, fps, lost_until):
    motion = as_coco(person)[:120].resample(fps)
    motion.positions[: int(lost_until * fps)] = np.nan
    motion.positions[int(1.5 * fps)] = 0
    motion.positions[-3:, 9] = np.nan
    live, body = LiveRetargeter("coco", fps), retarget(motion)
    np.testing.assert_allclose(streamed(live, motion.positions), body.positions, atol=1e-6)
    poses, ahead = body.positions[25:35], np.arange(1, 11)
    np.testing.assert_allclose(live.to_source(poses, ahead), body.to_source(poses, len(body) - 1, ahead), atol=1e-9)
    assert live.report == body.report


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
