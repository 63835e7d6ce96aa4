import numpy as np
import pytest

from moml_lite.motion import BODY, KEYPOINT_SETS, Recording, retarget, to_motion
from moml_lite.motion.rigs.joint_map import map_joints

# Each set's published indices of the left and right hip, knee, ankle, shoulder, elbow and wrist; then its head points.
INDICES = {
    "h36m": ([4, 1, 5, 2, 6, 3, 11, 14, 12, 15, 13, 16], [10]),
    "h36m-32": ([6, 1, 7, 2, 8, 3, 17, 25, 18, 26, 19, 27], [14]),
    "smpl": ([1, 2, 4, 5, 7, 8, 16, 17, 18, 19, 20, 21], [15]),
    "smpl-22": ([1, 2, 4, 5, 7, 8, 16, 17, 18, 19, 20, 21], [15]),
    **dict.fromkeys(["smpl-45", "smpl-h", "smpl-x", "smpl-x-127"], ([1, 2, 4, 5, 7, 8, 16, 17, 18, 19, 20, 21], [15])),
    **dict.fromkeys(["freemocap", "freemocap-553"], ([23, 24, 25, 26, 27, 28, 11, 12, 13, 14, 15, 16], [7, 8])),
    "zed-18": ([11, 8, 12, 9, 13, 10, 5, 2, 6, 3, 7, 4], [16, 17]),
    "wham": ([11, 12, 13, 14, 15, 16, 5, 6, 7, 8, 9, 10], [3, 4]),
    "vibe": ([12, 9, 13, 10, 14, 11, 5, 2, 6, 3, 7, 4], [17, 18]),
    "body-25": ([12, 9, 13, 10, 14, 11, 5, 2, 6, 3, 7, 4], [17, 18]),
    "coco": ([11, 12, 13, 14, 15, 16, 5, 6, 7, 8, 9, 10], [3, 4]),
    "mediapipe": ([23, 24, 25, 26, 27, 28, 11, 12, 13, 14, 15, 16], [7, 8]),
    "kinect": ([12, 16, 13, 17, 14, 18, 4, 8, 5, 9, 6, 10], [3]),
    "kinect-v1": ([12, 16, 13, 17, 14, 18, 4, 8, 5, 9, 6, 10], [3]),
    "azure-kinect": ([18, 22, 19, 23, 20, 24, 5, 12, 6, 13, 7, 14], [26]),
}
LIMBS = [1, 5, 2, 6, 3, 7, 11, 14, 12, 15, 13, 16]


def as_keypoints(person, name):
    """The person in a set's order, in metres. Points that the test does not place are untracked."""
    limbs, head = INDICES[name]
    points = np.full((len(person), len(KEYPOINT_SETS[name]), 3), np.nan)
    points[:, limbs], points[:, head] = person.positions[:, LIMBS], person.positions[:, [10]]
    return points / 1000


@pytest.mark.parametrize("name", INDICES)
@pytest.mark.parametrize("told", [True, False])
def test_a_keypoint_set_gives_the_person_back(person, name, told):
    body = retarget(to_motion(Recording(as_keypoints(person, name)), fps=50, joints=name if told else None))
    errors = np.linalg.norm(body.world - retarget(person).world, axis=-1).mean(axis=0)
    assert errors[[2, 3, 6, 7]].max() < 1e-6  # knees and ankles are never moved
    assert errors[LIMBS].max() < 15
    assert errors[[0, 9, 10]].max() < 35  # pelvis, neck, head
    assert errors[[4, 8]].max() < 70  # toes
    assert body.skeleton == BODY and "derived" in body.report.joints["pelvis"]


@pytest.mark.parametrize(
    ("joints", "cause"), [(None, "no names"), ("coco", "17 joints, not 19"), ("cocoa", "no known")]
)
def test_an_array_that_fits_no_set_is_refused(joints, cause):
    with pytest.raises(ValueError, match=f"take: .*{cause}"):
        to_motion(Recording(np.ones((9, 19, 3)), name="take"), fps=30, joints=joints)


def test_the_nose_stands_in_for_ears_that_are_not_tracked(person):
    points = as_keypoints(person, "coco")
    truth = retarget(person)
    forward = np.cross(points[:, 5] - points[:, 6], points[:, [5, 6]].mean(axis=1) - points[:, [11, 12]].mean(axis=1))
    points[:, 0] = points[:, 3] + 0.1 * forward / np.linalg.norm(forward, axis=1, keepdims=True)
    points[:, 3] = np.nan
    body = retarget(to_motion(Recording(points), fps=50, joints="coco"))
    assert np.linalg.norm(body.world - truth.world, axis=-1)[:, 10].max() < 10


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::moml_lite.motion.RetargetWarning")
@pytest.mark.parametrize("seed", range(40))
def test_damaged_numbers_give_a_body_or_a_message(person, seed):
    rng = np.random.default_rng(seed)
    points = as_keypoints(person, "coco")[: rng.integers(1, 40)]
    damaged = rng.random(points.shape[: rng.integers(1, 4)]) < rng.choice([0.02, 0.3, 1])
    points[damaged] = rng.choice([0, np.nan, 1e9, -1e-9, 1])
    try:
        body = retarget(to_motion(Recording(points, name="take"), fps=rng.choice([5.0, 30.0]), joints="coco"))
    except ValueError as error:
        assert str(error).startswith("take: ") and str(error).endswith(".")
    else:
        assert body.skeleton == BODY and np.nanmax(abs(body.positions[:, 0]), initial=0) == 0


@pytest.mark.parametrize(
    ("name", "count", "toes"),
    [
        *(("SMPL", count, [10, 11]) for count in (22, 24, 45, 52, 55, 127)),
        *(("SMPL-X", 127, [10, 11]), ("smplh", 52, [10, 11]), ("BODY_25", 25, [19, 22]), ("OpenPose", 25, [19, 22])),
        *(("FreeMoCap", count, [31, 32]) for count in (543, 553)),
    ],
)
def test_a_familys_name_picks_the_set_of_that_size(name, count, toes):
    skeleton = to_motion(Recording(np.ones((1, count, 3))), fps=30, joints=name).skeleton
    assert len(skeleton) == count and [map_joints(skeleton).index[f"{side}_toe"] for side in ("left", "right")] == toes
