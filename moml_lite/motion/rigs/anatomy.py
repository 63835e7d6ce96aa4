"""Measuring a body: its proportions, and whether it is a mirror image."""

from collections.abc import Mapping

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
    ("left_shoulder", "right_shoulder"): (0.18, 0.8),
}
ODD_RATIO = 1.3  # between two bones that should be about as long as each other


def length(vectors: np.ndarray) -> np.ndarray:
    """(..., 3) -> (..., 1)."""
    return np.linalg.norm(vectors, axis=-1, keepdims=True)


def direction(vectors: np.ndarray) -> np.ndarray:
    """(..., 3) scaled to length 1. A zero vector stays zero."""
    return vectors / np.maximum(length(vectors), 1e-12)


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(..., 3), (..., 3) -> (..., 1)."""
    return (a * b).sum(axis=-1, keepdims=True)


def typical(values: np.ndarray) -> float:
    """The median of the tracked values, or NaN if there are none."""
    values = values[np.isfinite(values)]
    return float(np.median(values)) if values.size else float("nan")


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

    @property
    def leg(self) -> float:
        """Thigh plus shin: the measure of a body's size that depends least on its rig and its pose."""
        return sum(self.distance(f"{side}_knee", f"{side}_{end}") for side in SIDES for end in ("hip", "ankle")) / 2

    def axes(self, part: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Unit vectors left, up and forward, at the hips or the shoulders."""
        left = direction(self.across(part))
        forward = direction(np.cross(left, self.torso))
        return left, np.cross(forward, left), forward


def tracked(positions: np.ndarray, joints: JointMap) -> np.ndarray:
    """(frames,) flags: trunk and legs are there."""
    core = positions[:, [joints.index[name] for name in TRUNK_AND_LEGS]]
    return np.isfinite(core).all(axis=(1, 2)) & ~_collapsed(core)


def with_gaps(positions: np.ndarray) -> np.ndarray:
    """Some trackers report an empty scene as all zeros. Make such frames NaN, like any other gap."""
    empty = _collapsed(positions)
    return np.where(empty[:, None, None], np.nan, positions) if positions.shape[1] > 1 and empty.any() else positions


def _collapsed(positions: np.ndarray) -> np.ndarray:
    return (positions == positions[:, :1]).all(axis=(1, 2))


def inhuman(body: Landmarks) -> str | None:
    """What about these proportions no person has, or None if they are a person's."""
    leg = body.leg
    if not 0 < leg < np.inf:
        return "its legs have no length"
    for (a, b), (low, high) in HUMAN_PROPORTIONS.items():
        for first, second in [(a, b)] if a in body else [(f"{side}_{a}", f"{side}_{b}") for side in SIDES]:
            ratio = body.distance(first, second) / leg
            if ratio < low or ratio > high:
                return f"{first} to {second} measures {ratio:.2f} of a leg's length, where people have {low} to {high}"
    if typical(dot(direction(body.across("hip")), direction(body.across("shoulder")))) < -0.3:
        return "its left shoulder is above its right hip"
    return None


def odd_limbs(body: Landmarks) -> str | None:
    """What suggests that a limb's joints are one place off, as when a collar bone is taken for the upper arm."""
    for a, b in (("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist")):
        left, right = (body.distance(f"{side}_{a}", f"{side}_{b}") for side in SIDES)
        if max(left, right) > ODD_RATIO * min(left, right):
            return f"{a} to {b} is {left:.0f} mm on the left and {right:.0f} mm on the right"
    for side in SIDES:
        upper, lower = (body.distance(f"{side}_elbow", f"{side}_{end}") for end in ("shoulder", "wrist"))
        if lower > ODD_RATIO * upper:
            return f"the {side} forearm is {lower:.0f} mm long and the upper arm only {upper:.0f} mm"
    return None


def knee_bend(body: Landmarks) -> np.ndarray:
    """(frames, 1): the sine of the knees' bend. Knees bend one way, so in a mirror image this is negative."""
    bend = np.zeros(3)
    for side in SIDES:
        hip, knee, ankle = (body[f"{side}_{part}"] for part in ("hip", "knee", "ankle"))
        bend = bend + np.cross(direction(knee - hip), direction(ankle - knee)) / 2
    return dot(bend, direction(body.across("hip")))


def handedness(body: Landmarks) -> float:
    """Positive if knees, toes and nose point the way that left and right say is forward; negative in a mirror image."""
    signs = [knee_bend(body)]
    left, _, forward = body.axes("hip")
    for side in SIDES:
        if f"{side}_toe" in body:
            ankle = body[f"{side}_ankle"]
            foot, shin = direction(body[f"{side}_toe"] - ankle), direction(ankle - body[f"{side}_knee"])
            signs.append(dot(np.cross(foot, shin), left) / 2)
    if {"nose", "left_ear", "right_ear"} <= body.keys():
        signs.append(dot(direction(body["nose"] - body.mid("ear")), forward))
    return float(np.nansum([typical(sign) for sign in signs]))
