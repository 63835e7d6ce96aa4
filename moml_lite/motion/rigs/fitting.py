"""Putting a rig's joints where CMU's rig has them, since that is what the shipped models were trained on.

Rigs agree on knees, ankles, elbows and wrists, and differ in the trunk. Limbs keep their own lengths. All figures are
in leg lengths and come from cmu-stream's train subjects; tests/motion/rigs/test_fitting.py measures them again.
"""

from dataclasses import dataclass

import numpy as np

from moml_lite.motion.names import words
from moml_lite.motion.rigs.anatomy import Landmarks, direction, dot, length, typical
from moml_lite.motion.rigs.joint_map import SIDES, JointMap
from moml_lite.motion.skeleton import BODY

# A span within its range is the person's own and is left alone. One outside it is brought to the nearer end.
CMU_SPANS = {
    "hips": (0.16, 0.25),
    "shoulders": (0.40, 0.55),
    "torso": (0.57, 0.66),
    "head": (0.13, 0.21),
    "foot": (0.12, 0.16),
}
PELVIS_OFFSET = (0.080, -0.031, 0.045)  # from between the hips: up the torso, forward, up the thighs
PELVIS_HEIGHT = (0.11, 0.15)  # its distance from between the hips
NECK_OFFSET = -0.071  # from between the shoulders, up the torso
FOOT_OFFSET = (0.014, 0.134)  # from the ankle: down the shin, forward
NOSE_AHEAD = 0.12  # of the head's centre; about 10 cm on an adult. CMU has no nose to measure.
_ARM = ("shoulder", "elbow", "wrist")
_UPPER_BODY = ["neck", "head", *(f"{side}_{part}" for side in SIDES for part in _ARM)]


@dataclass(frozen=True)
class Fit:
    """How to build the 17 joints from one rig. It has no memory: a body frame depends on its own source frame only."""

    index: dict[str, int]  # the rig's joints that are used
    origins: dict[str, str]  # for the report
    leg: float = 0.0
    stretch: dict[str, float] | None = None  # a factor for each of CMU_SPANS; None if the rig is CMU's already
    thorax: tuple[int, int] | None = None  # a bone to repeat in place of a dropped thorax

    @property
    def adjusts(self) -> bool:
        """Whether any joint is not simply the rig's."""
        return bool(self.stretch or self.thorax)

    @property
    def summary(self) -> str:
        """For the report."""
        if self.thorax:
            return "CMU's rig, with its thorax restored"
        if not self.stretch:
            return "CMU's rig, unchanged"
        changes = [f"{span} x{factor:.2f}" for span, factor in self.stretch.items() if abs(factor - 1) > 0.005]
        return f"brought into the range of CMU's rig: {', '.join(changes)}" if changes else "the person's own"

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        """(frames, rig joints, 3) -> (frames, 17, 3), in mm."""
        body = Landmarks.of(positions, self.index)
        if self.thorax:
            _move(body, _UPPER_BODY, positions[:, self.thorax[1]] - positions[:, self.thorax[0]])
        if self.stretch:
            _derive_ends(body, self.leg)
            _stretch(body, self.stretch)
            _derive_trunk(body, self.leg)
        return np.stack([body[name] for name in BODY.names], axis=1)


def fit_rig(opening: np.ndarray, joints: JointMap) -> Fit:
    """Decide, from a take's first frames (frames, rig joints, 3) in mm, how to build the 17 joints."""
    index = dict(joints.index)
    body = Landmarks.of(opening, index)
    origins = {name: joints.name(name) for name in BODY.names if name in index}
    if joints.is_asf or (set(joints.skeleton.names) == set(BODY.names) and _has_cmu_pelvis(body)):
        return Fit(index, origins)
    if thorax := _dropped_thorax(opening, body, joints):
        restored = {name: f"{origins[name]}, raised by the thorax that the conversion dropped" for name in _UPPER_BODY}
        return Fit(index, origins | restored, thorax=thorax)

    leg = body.leg
    for side in SIDES:
        if f"{side}_toe" in index and not body.distance(f"{side}_toe", f"{side}_ankle") > 0.05 * leg:
            del index[f"{side}_toe"]  # an end site of no length, or a toe that is not tracked
    if {"nose", "left_ear", "right_ear"} <= index.keys() and np.isnan(body.mid("ear")).all():
        del index["left_ear"]  # seen from the side, a tracker loses an ear: use the nose
    if "head" in index:
        index["head"] = _best_head(opening, body, joints)
    body = Landmarks.of(opening, index)
    _derive_ends(body, leg)
    stretch = {span: _factor(size / leg, *CMU_SPANS[span]) for span, size in spans(body).items()}
    return Fit(index, _describe(index, joints), leg, stretch)


def spans(body: Landmarks) -> dict[str, float]:
    """The typical size of each of CMU_SPANS."""
    vectors = {
        "hips": body.across("hip"),
        "shoulders": body.across("shoulder"),
        "torso": body.torso,
        "head": body["head"] - body.mid("shoulder"),
        "foot": np.stack([body[f"{side}_toe"] - body[f"{side}_ankle"] for side in SIDES]),
    }
    return {span: typical(length(vector)) for span, vector in vectors.items()}


def _factor(size: float, low: float, high: float) -> float:
    return float(np.clip(size, low, high) / size) if size > 0.01 else 1.0


def _move(body: Landmarks, names: list[str], shift: np.ndarray) -> None:
    for name in body.keys() & names:
        body[name] = body[name] + shift


def _derive_ends(body: Landmarks, leg: float) -> None:
    """Add a head from the face, and toes at a right angle to the shin, where the rig has none."""
    if "head" not in body:
        has_ears = {"left_ear", "right_ear"} <= body.keys()
        body["head"] = body.mid("ear") if has_ears else body["nose"] - NOSE_AHEAD * leg * body.axes("shoulder")[2]
    for side in SIDES:
        if f"{side}_toe" not in body:
            shin = direction(body[f"{side}_ankle"] - body[f"{side}_knee"])
            forward = np.cross(shin, direction(body.across("hip")))
            body[f"{side}_toe"] = body[f"{side}_ankle"] + leg * (FOOT_OFFSET[0] * shin + FOOT_OFFSET[1] * forward)


def _stretch(body: Landmarks, factor: dict[str, float]) -> None:
    """Scale each span. The arms move with their shoulders; knees and ankles stay where they are."""
    _move(body, ["head"], (factor["head"] - 1) * (body["head"] - body.mid("shoulder")))
    if factor["torso"] != 1:  # so that a lost shoulder does not needlessly take the other arm with it
        _move(body, _UPPER_BODY, (factor["torso"] - 1) * body.torso)
    hips, shoulders = body.across("hip"), body.across("shoulder")
    for side, half in zip(SIDES, (0.5, -0.5), strict=True):
        _move(body, [f"{side}_hip"], half * (factor["hips"] - 1) * hips)
        _move(body, [f"{side}_{part}" for part in _ARM], half * (factor["shoulders"] - 1) * shoulders)
        _move(body, [f"{side}_toe"], (factor["foot"] - 1) * (body[f"{side}_toe"] - body[f"{side}_ankle"]))


def _derive_trunk(body: Landmarks, leg: float) -> None:
    """Place the pelvis above and behind the hips, and the neck just below the shoulders' line."""
    left, up, forward = body.axes("hip")
    thighs = direction(body.mid("hip") - body.mid("knee"))
    thighs -= dot(thighs, left) * left
    offset = PELVIS_OFFSET[0] * up + PELVIS_OFFSET[1] * forward + PELVIS_OFFSET[2] * thighs
    body["pelvis"] = body.mid("hip") + leg * np.mean(PELVIS_HEIGHT) * direction(offset)
    body["neck"] = body.mid("shoulder") + leg * NECK_OFFSET * body.axes("shoulder")[1]


def _has_cmu_pelvis(body: Landmarks) -> bool:
    height = typical(length(body["pelvis"] - body.mid("hip"))) / body.leg
    return PELVIS_HEIGHT[0] <= height <= PELVIS_HEIGHT[1]


def _dropped_thorax(opening: np.ndarray, body: Landmarks, joints: JointMap) -> tuple[int, int] | None:
    """In Bruce Hahne's BVH conversion of CMU, the upper back, which is much like the lost thorax."""
    index = {"".join(words(name)): joint for joint, name in enumerate(joints.skeleton.names)}
    is_conversion = index.keys() >= {"lhipjoint", "lowerback", "spine", "spine1", "neck1"}
    if not is_conversion or not body.keys() >= set(BODY.names):
        return None
    thorax = typical(length(body["neck"] - opening[:, index["spine1"]]))
    return (index["spine"], index["spine1"]) if thorax < 0.01 * body.leg else None


def _best_head(opening: np.ndarray, body: Landmarks, joints: JointMap) -> int:
    """The head joint, unless the rig has it down at the shoulders, where it cannot show a nod: then the joint above."""
    head = joints.index["head"]
    above = [
        child for parent, child in joints.skeleton.bones if parent == head and joints.skeleton.sides[child] == "centre"
    ]
    too_low = typical(length(opening[:, head] - body.mid("shoulder"))) < 0.1 * body.leg
    return above[0] if too_low and above else head


def _describe(index: dict[str, int], joints: JointMap) -> dict[str, str]:
    origins = {name: joints.skeleton.names[index[name]] if name in index else "" for name in BODY.names}
    origins["pelvis"], origins["neck"] = "derived from the hips", "derived from the shoulders"
    origins["head"] = origins["head"] or "derived from the face"
    for side in SIDES:
        origins[f"{side}_toe"] = origins[f"{side}_toe"] or "derived from the shin"
    return origins
