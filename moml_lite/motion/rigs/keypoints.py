"""The standard keypoint sets, whose order of joints is fixed. Each entry is "joint" or "joint<parent"."""

import re
from collections.abc import Iterable
from itertools import accumulate

from moml_lite.motion.skeleton import BODY, Skeleton


def _skeleton(entries: str) -> Skeleton:
    """Parse a table. A joint with no "<" hangs from the one before it, and "<-" marks the root."""
    rows = [entry.partition("<") for entry in entries.split()]
    names = [name for name, _, _ in rows]
    index = {name: joint for joint, name in enumerate(names)} | {"-": -1}
    return Skeleton(names, [index[parent] if parent else joint - 1 for joint, (_, _, parent) in enumerate(rows)])


def _points(name: str, count: int, parent: str) -> str:
    """Entries for numbered points that hang from one joint."""
    return " ".join(f"{name}_{number}<{parent}" for number in range(count))


_COCO_LIMBS = """left_shoulder<left_hip right_shoulder<right_hip left_elbow<left_shoulder right_elbow<right_shoulder
    left_wrist<left_elbow right_wrist<right_elbow"""
_COCO_LEGS = """left_hip<- right_hip<left_hip left_knee<left_hip right_knee<right_hip left_ankle<left_knee
    right_ankle<right_knee"""
_COCO = f"nose<left_shoulder left_eye right_eye<nose left_ear<left_eye right_ear<right_eye {_COCO_LIMBS} {_COCO_LEGS}"
_BODY_25 = """nose<neck neck<mid_hip right_shoulder right_elbow right_wrist left_shoulder<neck left_elbow left_wrist
    mid_hip<- right_hip right_knee right_ankle left_hip<mid_hip left_knee left_ankle right_eye<nose left_eye<nose
    right_ear<right_eye left_ear<left_eye left_big_toe<left_ankle left_small_toe left_heel<left_ankle
    right_big_toe<right_ankle right_small_toe right_heel<right_ankle"""
_SMPL = """pelvis left_hip right_hip<pelvis spine1<pelvis left_knee<left_hip right_knee<right_hip spine2<spine1
    left_ankle<left_knee right_ankle<right_knee spine3<spine2 left_foot<left_ankle right_foot<right_ankle neck<spine3
    left_collar<spine3 right_collar<spine3 head<neck left_shoulder<left_collar right_shoulder<right_collar
    left_elbow<left_shoulder right_elbow<right_shoulder left_wrist<left_elbow right_wrist<right_elbow"""
_KINECT_LIMBS = """left_shoulder<{0} left_elbow left_wrist left_hand right_shoulder<{0} right_elbow right_wrist
    right_hand left_hip<{1} left_knee left_ankle left_foot right_hip<{1} right_knee right_ankle right_foot"""
_MEDIAPIPE = f"""nose<left_shoulder left_eye_inner left_eye left_eye_outer right_eye_inner<nose right_eye
    right_eye_outer left_ear<left_eye_outer right_ear<right_eye_outer mouth_left<nose mouth_right<nose {_COCO_LIMBS}
    left_pinky<left_wrist right_pinky<right_wrist left_index<left_wrist right_index<right_wrist left_thumb<left_wrist
    right_thumb<right_wrist {_COCO_LEGS} left_heel<left_ankle right_heel<right_ankle left_foot_index<left_ankle
    right_foot_index<right_ankle"""
_HANDS = " ".join(_points(f"{side}_hand_point", 21, f"{side}_wrist") for side in ("right", "left"))
_SMPL_24 = f"{_SMPL} left_hand<left_wrist right_hand<right_wrist"
_SMPL_FINGERS = " ".join(
    f"{side}_{finger}1<{side}_wrist {side}_{finger}2 {side}_{finger}3"
    for side in ("left", "right")
    for finger in ("index", "middle", "pinky", "ring", "thumb")
)
_SMPL_X = f"{_SMPL} jaw<head left_eyeball<head right_eyeball<head {_SMPL_FINGERS}"
# The 21 points of the skin that the smplx package adds to a model's joints.
_SMPL_SKIN = " ".join(
    [
        *(f"{point}<head" for point in ("nose", "right_eye", "left_eye", "right_ear", "left_ear")),
        *(f"{side}_{point}<{side}_ankle" for side in ("left", "right") for point in ("toe_tip", "little_tip", "heel")),
        *(_points(f"{side}_finger_tip", 5, f"{side}_wrist") for side in ("left", "right")),
    ]
)

KEYPOINT_SETS = {
    "body": BODY,
    "h36m": _skeleton(
        """pelvis right_hip right_knee right_ankle left_hip<pelvis left_knee left_ankle spine<pelvis neck nose head
        left_shoulder<neck left_elbow left_wrist right_shoulder<neck right_elbow right_wrist"""
    ),
    "h36m-32": _skeleton(
        """Hips RightUpLeg RightLeg RightFoot RightToeBase RightToeBase_End LeftUpLeg<Hips LeftLeg LeftFoot LeftToeBase
        LeftToeBase_End Spine<Hips Spine1 Neck Head Head_End LeftShoulder<Spine1 LeftArm LeftForeArm LeftHand
        LeftHandThumb LeftHandThumb_End LeftHand_End<LeftHand LeftHand_Tip RightShoulder<Spine1 RightArm RightForeArm
        RightHand RightHandThumb RightHandThumb_End RightHand_End<RightHand RightHand_Tip"""
    ),
    "smpl": _skeleton(_SMPL_24),
    "smpl-22": _skeleton(_SMPL),
    "smpl-45": _skeleton(f"{_SMPL_24} {_SMPL_SKIN}"),
    "smpl-h": _skeleton(f"{_SMPL} {_SMPL_FINGERS}"),
    "smpl-x": _skeleton(_SMPL_X),
    "smpl-x-127": _skeleton(f"{_SMPL_X} {_SMPL_SKIN} {_points('face', 51, 'head')}"),
    "coco": _skeleton(_COCO),
    "wham": _skeleton(f"{_COCO} {_points('extra', 14, 'nose')}"),  # the others repeat joints, in LSP's order
    "mediapipe": _skeleton(_MEDIAPIPE),
    "freemocap": _skeleton(f"{_MEDIAPIPE} {_HANDS} {_points('face', 468, 'nose')}"),
    "freemocap-553": _skeleton(f"{_MEDIAPIPE} {_HANDS} {_points('face', 478, 'nose')}"),  # with the irises
    "body-25": _skeleton(_BODY_25),
    "vibe": _skeleton(f"{_BODY_25} {_points('extra', 24, 'mid_hip')}"),  # the others repeat joints, for other datasets
    "zed-18": _skeleton(
        """nose<neck neck<- right_shoulder right_elbow right_wrist left_shoulder<neck left_elbow left_wrist
        right_hip<neck right_knee right_ankle left_hip<neck left_knee left_ankle right_eye<nose left_eye<nose
        right_ear<right_eye left_ear<left_eye"""
    ),
    "kinect": _skeleton(
        f"""spine_base spine_mid neck<spine_shoulder head {_KINECT_LIMBS.format("spine_shoulder", "spine_base")}
        spine_shoulder<spine_mid left_hand_tip<left_hand left_thumb<left_wrist right_hand_tip<right_hand
        right_thumb<right_wrist"""
    ),
    "kinect-v1": _skeleton(
        f"hip_center spine shoulder_center head {_KINECT_LIMBS.format('shoulder_center', 'hip_center')}"
    ),
    "azure-kinect": _skeleton(
        """pelvis spine_navel spine_chest neck left_clavicle<spine_chest left_shoulder left_elbow left_wrist left_hand
        left_hand_tip left_thumb<left_wrist right_clavicle<spine_chest right_shoulder right_elbow right_wrist right_hand
        right_hand_tip right_thumb<right_wrist left_hip<pelvis left_knee left_ankle left_foot right_hip<pelvis
        right_knee right_ankle right_foot head<neck nose left_eye<head left_ear<head right_eye<head right_ear<head"""
    ),
}
# What a tracker's own software gives: millimetres in its unit, and its up axis. All of these are right-handed.
CONVENTIONS = {
    KEYPOINT_SETS["kinect"]: (1000.0, "y"),
    KEYPOINT_SETS["kinect-v1"]: (1000.0, "y"),
    KEYPOINT_SETS["azure-kinect"]: (1.0, "-y"),
    KEYPOINT_SETS["mediapipe"]: (1000.0, "-y"),
}
_OTHER_NAMES = {
    "human36m": "h36m",
    "h36m17": "h36m",
    "kinectv2": "kinect",
    "blazepose": "mediapipe",
    "openpose": "body25",
    "motionbert": "h36m",
    "body18": "zed18",
    "spin": "vibe",
}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def keypoint_set(name: str, count: int | None = None) -> Skeleton:
    """The set of that name. Given a joint `count`, a family's name, such as "smpl", picks its variant of that size."""
    wanted = _OTHER_NAMES.get(_plain(name), _plain(name))
    family = [skeleton for key, skeleton in KEYPOINT_SETS.items() if wanted in map(_plain, accumulate(key.split("-")))]
    if not family:
        raise ValueError(f"{name!r} is no known keypoint set. Choose from {_listed(KEYPOINT_SETS)}.")
    for skeleton in family:
        if count in (None, len(skeleton)):
            return skeleton
    raise ValueError(f"{name!r} has {len(family[0])} joints, not {count}. Choose from {_listed(KEYPOINT_SETS)}.")


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"{name} ({len(KEYPOINT_SETS[name])} joints)" for name in names)
