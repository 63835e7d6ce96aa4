import pytest

from moml_lite.motion import Skeleton
from moml_lite.motion.rigs.joint_map import MissingJoints, map_joints, skeleton_from_names

# The spine, the leg and the arm as chains; * marks the joints to be found (head; hip, knee, ankle, toe; shoulder,
# elbow, wrist), + a helper that hangs off the chain, ^ where the arms leave the spine, and # the side.
RIGS = {
    "mixamo": (
        "Left Right",
        "Hips Spine Spine1 ^Spine2 Neck *Head HeadTop_End",
        "*#UpLeg *#Leg *#Foot *#ToeBase #Toe_End",
        "#Shoulder *#Arm *#ForeArm *#Hand #HandIndex1",
    ),
    "rokoko": (
        "Left Right",
        "Root Hips Spine1 Spine2 ^Spine4 Neck *Head",
        "*#Thigh *#Shin *#Foot *#Toe #ToeTip",
        "#Shoulder *#Arm *#ForeArm *#Hand #Finger1Metacarpal",
    ),
    "axis neuron": (
        "Left Right",
        "Hips Spine ^Spine3 Neck *Head",
        "*#UpLeg *#Leg *#Foot *#Foot_end",
        "#Shoulder *#Arm *#ForeArm *#Hand #InHandIndex",
    ),
    "motionbuilder": (
        "Left Right",
        "Reference Hips Spine ^Spine1 Neck *Head",
        "*#UpLeg #UpLegRoll *#Leg #LegRoll *#Foot *#ToeBase",
        "#Shoulder *#Arm #ArmRoll *#ForeArm #ForeArmRoll *#Hand",
    ),
    "xsens": (
        "Left Right",
        "Hips Chest ^Chest4 Neck *Head",
        "*#Hip *#Knee *#Ankle *#Toe",
        "#Collar *#Shoulder *#Elbow *#Wrist",
    ),
    "rigify metarig": (
        "L R",
        "spine spine.001 ^spine.003 spine.004 spine.005 *spine.006 face",
        "+pelvis.# *thigh.# *shin.# *foot.# +heel.02.# *toe.#",
        "shoulder.# *upper_arm.# *forearm.# *hand.# palm.01.#",
    ),
    "rigify": (
        "L R",
        "root DEF-spine ^DEF-spine.003 DEF-spine.004 DEF-spine.005 *DEF-spine.006",
        "+ORG-thigh.# +foot_ik.# *DEF-thigh.# DEF-thigh.#.001 *DEF-shin.# DEF-shin.#.001 *DEF-foot.# *DEF-toe.#",
        "DEF-shoulder.# *DEF-upper_arm.# DEF-upper_arm.#.001 *DEF-forearm.# DEF-forearm.#.001 +MCH-hand.# *DEF-hand.#",
    ),
    "kinect": (
        "Left Right",
        "SpineBase SpineMid ^SpineShoulder Neck *Head",
        "*Hip# *Knee# *Ankle# *Foot#",
        "*Shoulder# *Elbow# *Wrist# Hand# HandTip#",
    ),
    "poser": (
        "l r",
        "hip abdomen ^chest neck *head",
        "#Buttock *#Thigh *#Shin *#Foot *#Toe",
        "#Collar *#Shldr *#ForeArm *#Hand #Thumb1",
    ),
    "daz genesis": (
        "l r",
        "hip abdomenLower ^chestUpper neckLower neckUpper *head",
        "*#ThighBend #ThighTwist *#Shin *#Foot +#Metatarsals *#Toe #BigToe",
        "#Collar *#ShldrBend #ShldrTwist *#ForearmBend #ForearmTwist *#Hand",
    ),
    "unreal": (
        "l r",
        "root pelvis spine_01 ^spine_03 neck_01 *head",
        "+ik_foot_# *thigh_# +thigh_twist_01_# *calf_# +calf_knee_# *foot_# +ankle_fwd_# *ball_#",
        "+ik_hand_# clavicle_# *upperarm_# +upperarm_twist_01_# *lowerarm_# *hand_# wrist_inner_#",
    ),
    "3ds max": (
        "L R",
        "Bip01 Bip01_Pelvis Bip01_Spine ^Bip01_Neck *Bip01_Head",
        "*Bip01_#_Thigh *Bip01_#_Calf *Bip01_#_Foot *Bip01_#_Toe0",
        "Bip01_#_Clavicle *Bip01_#_UpperArm *Bip01_#_Forearm *Bip01_#_Hand",
    ),
    "motive": (
        "L R",
        "Hip Ab ^Chest Neck *Head",
        "*#Thigh *#Shin *#Foot *#Toe",
        "#Shoulder *#UArm *#FArm *#Hand",
    ),
    "pose2sim and opencap": (
        "L R",
        "CHip ^Neck *Head Nose",
        "*#Hip *#Knee *#Ankle +#SmallToe +#Heel *#BigToe",
        "*#Shoulder *#Elbow *#Wrist",
    ),
    "a BVH made from an ASF": (
        "l r",
        "root lowerback ^thorax lowerneck upperneck *head head_end",
        "#hipjoint *#femur *#tibia *#foot *#toes",
        "#clavicle *#humerus *#radius *#wrist #hand",
    ),
}
FOUND = [
    "head",
    *(
        f"{side}_{part}"
        for side in ("left", "right")
        for part in ("hip", "knee", "ankle", "toe", "shoulder", "elbow", "wrist")
    ),
]


def build(rig, style=str):
    """The skeleton, and the names expected for FOUND."""
    sides, spine, leg, arm = RIGS[rig]
    names, parents, expected, marks = [], [], [], {}

    def add(chain, parent):
        for entry in chain.split():
            names.append(style(entry.lstrip("*+^")))
            parents.append(parent)
            marks[entry[0]] = len(names) - 1
            if entry[0] == "*":
                expected.append(names[-1])
            if entry[0] != "+":
                parent = len(names) - 1

    add(spine, -1)
    for side in sides.split():
        add(leg.replace("#", side), 0)
        add(arm.replace("#", side), marks["^"])
    return Skeleton(names, parents), expected


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("style", [str, str.upper, str.lower, "mixamorig:{}".format, "Character1_{}".format])
def test_rigs_are_mapped_whatever_the_prefix_or_case(rig, style):
    skeleton, expected = build(rig, style)
    joints = map_joints(skeleton)
    assert [joints.name(joint) for joint in FOUND] == expected


def test_an_unfamiliar_name_is_found_by_its_place_in_the_limb():
    skeleton, _ = build("xsens", lambda name: name.replace("Knee", "Genou"))
    assert map_joints(skeleton).name("left_knee") == "LeftGenou"


def test_two_people_in_one_file_are_ambiguous():
    a, b = (build("mixamo", f"{actor}:{{}}".format)[0] for actor in "AB")
    both = Skeleton(a.names + b.names, a.parents + tuple(p + len(a) if p >= 0 else p for p in b.parents))
    with pytest.raises(ValueError, match="'A:LeftFoot' and 'B:LeftFoot' could both"):
        map_joints(both)


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"left_paw": "Head"}, "'left_paw'"),
        ({"head": "Kopf"}, "'Kopf'"),
        ({"head": 99}, "99"),
        ({"head": "Neck", "neck": "Neck"}, "both the head and the neck"),
    ],
)
def test_bad_choices_are_refused(choices, cause):
    with pytest.raises(ValueError, match=cause):
        map_joints(build("mixamo")[0], choices)


@pytest.mark.parametrize("rig", ["motive", "pose2sim and opencap"])
def test_names_with_no_hierarchy_are_enough(rig):
    skeleton, expected = build(rig)
    joints = map_joints(skeleton_from_names(skeleton.names))
    assert [joints.name(joint) for joint in FOUND] == expected and joints.index["pelvis"] == 0


def test_surface_markers_are_no_joints():
    names = "FHD SHO ELB WRA FIN ASI PSI THI KNE ANK HEE TOE"
    markers = tuple(side + name for side in "LR" for name in names.split())
    with pytest.raises(MissingJoints, match="left_hip"):
        map_joints(skeleton_from_names(markers))
