"""Measuring a body: its proportions, and whether it is a mirror image."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from moml_lite.motion.rigs.joint_map import SIDES, JointMap

TRUNK_AND_LEGS = [f"{side}_{part}" for side in SIDES for part in ("hip", "knee", "ankle", "shoulder")]
# What a person's bones can measure, in leg lengths (thigh plus shin). Wide enough for stylised characters and noisy
# trackers; what they catch is a wrong joint.
HUMAN_PROPORTIONS = {
    ("hip", "knee"): (0.33, 0.7),
    ("knee", "ankle"): (0.3, 0.7),
    ("shoulder", "elbow"): (0.18, 0.55),
    ("elbow", "wrist"): (0.14, 0.5),
    ("hip", "shoulder"): (0.33, 1.1),
    ("left_hip", "right_hip"): (0.06, 0.55),
    ("left_shoulder", "right_shoulder"): (0.18, 1.0),
}
_LIMB_BONES = (("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist"))
_RIGID = 0.001  # in leg lengths, so under a millimetre: no tracker is this steady
ODD_RATIO = 1.3  # between two bones that should be about as long as each other
CLEARLY_HANDED = 0.3  # see `handedness`
_CLEAR_BEND = 0.35  # the sine of 20 degrees, beyond what a tracker makes of a straight knee
_ARM_SHARE, _SHOULDERS_SHARE = 0.35, 0.44  # an upper arm, and the shoulders' width, in leg lengths


def length(vectors: np.ndarray) -> np.ndarray:
    """(..., 3) -> (..., 1)."""
    return np.sqrt(dot(vectors, vectors))


def direction(vectors: np.ndarray) -> np.ndarray:
    """(..., 3) scaled to length 1. A zero vector stays zero."""
    return vectors / np.maximum(length(vectors), 1e-12)


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(..., 3), (..., 3) -> (..., 1)."""
    return np.vecdot(a, b)[..., None]


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(..., 3), (..., 3) -> (..., 3). On a single frame `np.cross` is several times slower."""
    return a.take([1, 2, 0], -1) * b.take([2, 0, 1], -1) - a.take([2, 0, 1], -1) * b.take([1, 2, 0], -1)


def typical(values: np.ndarray) -> float:
    """The median of the tracked values, or NaN if there are none."""
    values = np.sort(values[np.isfinite(values)])  # on a live stream's few frames, `np.median` is much slower
    return float(values[(values.size - 1) // 2] + values[values.size // 2]) / 2 if values.size else float("nan")


class Landmarks(dict[str, np.ndarray]):
    """A body's joints by name, each (frames, 3)."""

    @classmethod
    def of(cls, positions: np.ndarray, index: Mapping[str, int]) -> "Landmarks":
        """Pick them from (frames, joints, 3)."""
        return cls({name: positions[:, joint] for name, joint in index.items()})

    def mid(self, part: str) -> np.ndarray:
        """Halfway between the left and the right one."""
        return (self[f"left_{part}"] + self[f"right_{part}"]) / 2

    def across(self, part: str) -> np.ndarray:
        """From the right one to the left one."""
        return self[f"left_{part}"] - self[f"right_{part}"]

    def distance(self, a: str, b: str) -> float:
        """The typical distance between two joints."""
        return typical(length(self[a] - self[b]))

    @property
    def torso(self) -> np.ndarray:
        """From between the hips to between the shoulders."""
        return self.mid("shoulder") - self.mid("hip")

    def bone(self, a: str, b: str) -> float:
        """The typical distance between two joints of a limb, averaged over the sides that are seen."""
        return typical(np.array([self.distance(f"{side}_{a}", f"{side}_{b}") for side in SIDES]))

    @cached_property
    def measured_leg(self) -> float:
        """Thigh plus shin: the measure of a body's size that depends least on its rig and its pose. NaN if unseen."""
        return self.bone("hip", "knee") + self.bone("knee", "ankle")

    @cached_property
    def leg(self) -> float:
        """`measured_leg`, or with no legs in view what the arms and shoulders suggest."""
        if not np.isnan(self.measured_leg):
            return self.measured_leg
        shoulders = self.distance("left_shoulder", "right_shoulder")
        return typical(np.array([self.bone("shoulder", "elbow") / _ARM_SHARE, shoulders / _SHOULDERS_SHARE]))

    def axes(self, part: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Unit vectors left, up and forward, at the hips or the shoulders."""
        left = direction(self.across(part))
        forward = direction(cross(left, self.torso))
        return left, cross(forward, left), forward


def tracked(positions: np.ndarray, joints: JointMap) -> np.ndarray:
    """(..., joints, 3), as `marked_lost` gives them -> (...) flags: both shoulders are there to measure a body by."""
    left, right = joints.index["left_shoulder"], joints.index["right_shoulder"]
    return np.isfinite(positions[..., left, 0] + positions[..., right, 0])


def inhuman(body: Landmarks, slack: float = 1.0) -> str | None:
    """What about these proportions no person has, even by a factor of `slack`, or None if they are a person's."""
    leg = body.leg
    if not 0 < leg < np.inf:
        return "its legs have no length"
    for (a, b), (low, high) in HUMAN_PROPORTIONS.items():
        for first, second in [(a, b)] if a in body else [(f"{side}_{a}", f"{side}_{b}") for side in SIDES]:
            ratio = body.distance(first, second) / leg
            if ratio < low / slack or ratio > high * slack:
                return f"{first} to {second} measures {ratio:.2f} of a leg's length, where people have {low} to {high}"
    if typical(dot(direction(body.across("hip")), direction(body.across("shoulder")))) < -0.3:
        return "its left shoulder is above its right hip"
    return None


def odd_limbs(body: Landmarks, joints: JointMap) -> str | None:
    """What suggests that a limb's joints are one place off, as when a collar bone is taken for the upper arm.

    Sides that the rig names alike are not compared: a camera can be 50% off on a limb that it hardly sees.
    """
    for a, b in _LIMB_BONES:
        left, right = (body.distance(f"{side}_{a}", f"{side}_{b}") for side in SIDES)
        if max(left, right) > ODD_RATIO * min(left, right) and not (joints.is_paired(a) and joints.is_paired(b)):
            return f"{a} to {b} is {left:.0f} mm on the left and {right:.0f} mm on the right"
    upper, lower = body.bone("shoulder", "elbow"), body.bone("elbow", "wrist")
    if lower > ODD_RATIO * upper:
        return f"a forearm is {lower:.0f} mm long and an upper arm only {upper:.0f} mm"
    return None


def is_rigid(body: Landmarks) -> bool:
    """Whether the limbs keep their lengths, as those of a figure posed by angles do. Seen in a picture, they do not."""
    lengths = np.hstack([length(body[f"{side}_{a}"] - body[f"{side}_{b}"]) for side in SIDES for a, b in _LIMB_BONES])
    return not (np.fmax.reduce(lengths) - np.fmin.reduce(lengths) > _RIGID * body.leg).any()


def knee_bend(body: Landmarks) -> np.ndarray:
    """(frames, 1): the sine of the knees' bend. Knees bend one way, so in a mirror image this is negative."""
    bend = np.zeros(3)
    for side in SIDES:
        hip, knee, ankle = (body[f"{side}_{part}"] for part in ("hip", "knee", "ankle"))
        bend = bend + cross(direction(knee - hip), direction(ankle - knee)) / 2
    return dot(bend, direction(body.across("hip")))


def handedness(body: Landmarks) -> float:
    """Positive if knees, toes and nose point the way that left and right say is forward; negative in a mirror image."""
    bends = knee_bend(body)
    bends = bends[np.isfinite(bends)]
    knees, signs = 2 * bends[abs(bends) > _CLEAR_BEND].sum() / max(len(bends), 1), []
    left, _, forward = body.axes("hip")
    for side in SIDES:
        if f"{side}_toe" in body:
            ankle = body[f"{side}_ankle"]
            foot, shin = direction(body[f"{side}_toe"] - ankle), direction(ankle - body[f"{side}_knee"])
            signs.append(dot(cross(foot, shin), left) / 2)
    if {"nose", "left_ear", "right_ear"} <= body.keys():
        signs.append(dot(direction(body["nose"] - body.mid("ear")), forward))
    return float(knees + np.nansum([typical(sign) for sign in signs]))
