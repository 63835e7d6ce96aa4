"""Putting a rig's joints where CMU's rig has them, since that is what the shipped models were trained on.

Rigs agree on knees, ankles, elbows and wrists, and differ in the trunk. Limbs keep their own lengths. All figures are
in leg lengths and come from cmu-stream's train subjects; tests/motion/rigs/test_fitting.py measures them again.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moml_lite.motion.rigs.anatomy import Landmarks, cross, direction, dot, length, typical
from moml_lite.motion.rigs.joint_map import SIDES, JointMap
from moml_lite.motion.skeleton import BODY, words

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
HEAD_OFFSET = 0.151  # from between the shoulders, up the torso
FOOT_OFFSET = (0.014, 0.134)  # from the ankle: down the shin, forward
NOSE_AHEAD = 0.12  # of the head's centre; about 10 cm on an adult. CMU has no nose to measure.
_CMU_ERROR = 0.04  # how far from its own joints CMU's rig is fitted
_ARM = ("shoulder", "elbow", "wrist")
_UPPER_BODY = ["neck", "head", *(f"{side}_{part}" for side in SIDES for part in _ARM)]
_HEAD_SOURCES = {"ears": {"left_ear", "right_ear"}, "nose": {"nose"}, "shoulders": {"left_shoulder", "right_shoulder"}}
_PELVIS, _NECK = BODY.names.index("pelvis"), BODY.names.index("neck")
_TRUNK_SOURCES = {name: joint for joint, name in enumerate(BODY.names) if name.endswith(("hip", "knee", "shoulder"))}


@dataclass(frozen=True)
class Fit:
    """How to build the 17 joints from one rig. It has no memory, and is given frames with no joint missing."""

    index: dict[str, int]  # the rig's joints that are used
    origins: dict[str, str]  # for the report
    leg: float = 0.0
    stretch: dict[str, float] | None = None  # a factor for each of CMU_SPANS; None if the rig is CMU's already

    @property
    def thorax(self) -> bool:
        """Whether the upper back is repeated in place of a dropped thorax."""
        return "upper_back" in self.index

    @property
    def adjusts(self) -> bool:
        """Whether any joint is not simply the rig's."""
        return bool(self.stretch or self.thorax)

    @cached_property
    def evidence(self) -> np.ndarray:
        """(used joints, 17) flags. One of the 17 is lost if all of the rig's joints that show it are."""
        shown_by = {name: {name} for name in BODY.names}
        if self.stretch:
            shown_by["pelvis"] |= {"left_hip", "right_hip"}
            shown_by["neck"] |= {"left_shoulder", "right_shoulder"}
        if "head" not in self.index:
            shown_by["head"] = _HEAD_SOURCES[_head_source(self.index)]
        for side in SIDES:
            if f"{side}_toe" not in self.index:
                shown_by[f"{side}_toe"] = {f"{side}_ankle"}
        return np.array([[used in shown_by[name] for name in BODY.names] for used in self.index])

    @property
    def summary(self) -> str:
        """For the report."""
        if self.thorax:
            return "CMU's rig, with its thorax restored"
        if not self.stretch:
            return "CMU's rig, unchanged"
        changes = [f"{span} x{factor:.2f}" for span, factor in self.stretch.items() if abs(factor - 1) > 0.005]
        return f"brought into the range of CMU's rig: {', '.join(changes)}" if changes else "the person's own"

    def __call__(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(frames, used joints, 3) in mm -> (frames, 17, 3), and the shifts from those to where the rig has them."""
        if self._ends:
            body = Landmarks(zip(self.index, positions.swapaxes(0, 1), strict=True))
            _derive_ends(body, self.leg)
            positions = np.concatenate([positions, *(body[name][:, None] for name in self._ends)], axis=1)
        to_fitted, to_own = self._matrices
        fitted = to_fitted @ positions
        if self.stretch:
            fitted[:, _PELVIS], fitted[:, _NECK] = _trunk(Landmarks.of(fitted, _TRUNK_SOURCES), self.leg)
        if not self.adjusts:
            return fitted, np.zeros(fitted.shape)
        return fitted, to_own @ positions - to_own.sum(axis=1, keepdims=True) * fitted

    @cached_property
    def _ends(self) -> list[str]:
        return [name for name in ("head", "left_toe", "right_toe") if name not in self.index]

    @cached_property
    def _matrices(self) -> tuple[np.ndarray, np.ndarray]:
        """Two (17, used joints and ends). One moves the joints, which is linear, and one picks those the rig has."""
        names = [*self.index, *self._ends]
        body, nothing = Landmarks(zip(names, np.eye(len(names)), strict=True)), np.zeros(len(names))
        own = np.array([body[name] if name in self.index else nothing for name in BODY.names])
        if self.thorax:
            _move(body, _UPPER_BODY, body["upper_back"] - body["middle_back"])
        if self.stretch:
            _stretch(body, self.stretch)
        return np.array([body.get(name, nothing) for name in BODY.names]), own


def fit_rig(poses: np.ndarray, joints: JointMap) -> Fit:
    """Decide, from (frames, rig joints, 3) in mm, how to build the 17 joints."""
    index = dict(joints.index)
    body = Landmarks.of(poses, index)
    origins = {name: joints.name(name) for name in BODY.names if name in index}
    if joints.is_asf or (set(joints.skeleton.names) == set(BODY.names) and _has_cmu_pelvis(body)):
        return Fit(index, origins)
    if thorax := _dropped_thorax(poses, body, joints):
        restored = {name: f"{origins[name]}, raised by the thorax that the conversion dropped" for name in _UPPER_BODY}
        return Fit(index | thorax, origins | restored)

    leg, unseen = body.leg, {name for name in index if np.isnan(body[name]).all()}
    for side in SIDES:
        if f"{side}_toe" in index and not body.distance(f"{side}_toe", f"{side}_ankle") > 0.05 * leg:
            del index[f"{side}_toe"]  # an end site of no length, or a toe that is not tracked
    dropped, ears = unseen & {"pelvis", "neck"}, {"left_ear", "right_ear"}
    if "head" in index:
        index["head"] = _best_head(poses, body, joints)
        dropped |= ears | {"nose"}
    elif not ears <= index.keys() or ("nose" in index and np.isnan(body.mid("ear")).all()):
        dropped |= ears  # seen from the side, a tracker loses an ear: use the nose
    index = {name: joint for name, joint in index.items() if name not in dropped}
    body = Landmarks.of(poses, index)
    _derive_ends(body, leg)
    stretch = {span: _factor(size / body.measured_leg, *CMU_SPANS[span]) for span, size in spans(body).items()}
    fit = Fit(index, _describe(index, joints), leg, stretch)
    if index.keys() >= set(BODY.names) and _hardly_moves(fit, poses) and _has_cmu_pelvis(body):
        return Fit(index, {name: joints.skeleton.names[index[name]] for name in BODY.names})
    return fit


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


def _head_source(joints: Collection[str]) -> str:
    """The best of _HEAD_SOURCES that a rig with no head has."""
    return next(source for source, needed in _HEAD_SOURCES.items() if all(joint in joints for joint in needed))


def _derive_ends(body: Landmarks, leg: float) -> None:
    """Where the rig has none, add a head from the face or the shoulders, and toes at a right angle to the shin."""
    if "head" not in body:
        match _head_source(body):
            case "ears":
                body["head"] = body.mid("ear")
            case "nose":
                body["head"] = body["nose"] - NOSE_AHEAD * leg * body.axes("shoulder")[2]
            case "shoulders":
                body["head"] = body.mid("shoulder") + HEAD_OFFSET * leg * body.axes("shoulder")[1]
    for side in SIDES:
        if f"{side}_toe" not in body:
            shin = direction(body[f"{side}_ankle"] - body[f"{side}_knee"])
            forward = cross(shin, direction(body.across("hip")))
            body[f"{side}_toe"] = body[f"{side}_ankle"] + leg * (FOOT_OFFSET[0] * shin + FOOT_OFFSET[1] * forward)


def _stretch(body: Landmarks, factor: dict[str, float]) -> None:
    """Scale each span. The arms move with their shoulders; knees and ankles stay where they are."""
    _move(body, ["head"], (factor["head"] - 1) * (body["head"] - body.mid("shoulder")))
    _move(body, _UPPER_BODY, (factor["torso"] - 1) * body.torso)
    hips, shoulders = body.across("hip"), body.across("shoulder")
    for side, half in zip(SIDES, (0.5, -0.5), strict=True):
        _move(body, [f"{side}_hip"], half * (factor["hips"] - 1) * hips)
        _move(body, [f"{side}_{part}" for part in _ARM], half * (factor["shoulders"] - 1) * shoulders)
        _move(body, [f"{side}_toe"], (factor["foot"] - 1) * (body[f"{side}_toe"] - body[f"{side}_ankle"]))


def _trunk(body: Landmarks, leg: float) -> tuple[np.ndarray, np.ndarray]:
    """The pelvis, above and behind the hips, and the neck, just below the shoulders' line."""
    hips, shoulders = body.mid("hip"), body.mid("shoulder")
    left, torso = direction(np.array([body.across("hip"), body.across("shoulder")])), shoulders - hips
    up = direction(torso - dot(torso, left) * left)
    thighs = direction(hips - body.mid("knee"))
    thighs -= dot(thighs, left[0]) * left[0]
    offset = PELVIS_OFFSET[0] * up[0] + PELVIS_OFFSET[1] * cross(left[0], up[0]) + PELVIS_OFFSET[2] * thighs
    return hips + leg * sum(PELVIS_HEIGHT) / 2 * direction(offset), shoulders + leg * NECK_OFFSET * up[1]


def _hardly_moves(fit: Fit, poses: np.ndarray) -> bool:
    """Whether each of the rig's joints is typically as near its fitted place as those of CMU's own rig are."""
    _, shifts = fit(poses[:, list(fit.index.values())])
    return all(typical(distances) < _CMU_ERROR * fit.leg for distances in length(shifts).swapaxes(0, 1))


def _has_cmu_pelvis(body: Landmarks) -> bool:
    """True unless the pelvis's height is outside CMU's range by more than the tracker's jitter can explain."""
    heights = length(body["pelvis"] - body.mid("hip")) / body.leg
    heights = heights[np.isfinite(heights)]
    if heights.size == 0:
        return bool(np.isnan(body.mid("hip")).all())  # with hips in view, a pelvis that is not can be derived
    height, jitter = np.median(heights), 1.25 * abs(heights - np.median(heights)).mean()
    slack = 8 * jitter / np.sqrt(heights.size) + 2 * jitter**2 / PELVIS_HEIGHT[0]  # chance, and noise adding length
    return bool(PELVIS_HEIGHT[0] - slack <= height <= PELVIS_HEIGHT[1] + slack)


def _dropped_thorax(poses: np.ndarray, body: Landmarks, joints: JointMap) -> dict[str, int] | None:
    """In Bruce Hahne's BVH conversion of CMU, the upper back, which is much like the lost thorax."""
    index = {"".join(words(name)): joint for joint, name in enumerate(joints.skeleton.names)}
    is_conversion = index.keys() >= {"lhipjoint", "lowerback", "spine", "spine1", "neck1"}
    if not is_conversion or not body.keys() >= set(BODY.names):
        return None
    thorax = typical(length(body["neck"] - poses[:, index["spine1"]]))
    return {"middle_back": index["spine"], "upper_back": index["spine1"]} if thorax < 0.01 * body.leg else None


def _best_head(poses: np.ndarray, body: Landmarks, joints: JointMap) -> int:
    """The head joint, unless the rig has it down at the shoulders, where it cannot show a nod: then the joint above."""
    head = joints.index["head"]
    above = [
        child for parent, child in joints.skeleton.bones if parent == head and joints.skeleton.sides[child] == "centre"
    ]
    too_low = typical(length(poses[:, head] - body.mid("shoulder"))) < 0.1 * body.leg
    return above[0] if too_low and above else head


def _describe(index: dict[str, int], joints: JointMap) -> dict[str, str]:
    origins = {name: joints.skeleton.names[index[name]] if name in index else "" for name in BODY.names}
    origins["pelvis"], origins["neck"] = "derived from the hips", "derived from the shoulders"
    origins["head"] = origins["head"] or f"derived from the {_head_source(index)}"
    for side in SIDES:
        origins[f"{side}_toe"] = origins[f"{side}_toe"] or "derived from the shin"
    return origins
