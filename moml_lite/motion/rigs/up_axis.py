"""Which of a file's axes points up."""

import numpy as np

from moml_lite.motion.file_coordinates import ROTATIONS
from moml_lite.motion.rigs.anatomy import TRUNK_AND_LEGS, Landmarks, direction, length, typical

_UPRIGHT = np.cos(np.radians(40))
_FLOOR = (-0.1, 0.25)  # the height of the lowest joint of a body on the floor, in leg lengths


def evident_up(body: Landmarks, rest: Landmarks | None = None) -> str:
    """The up axis, from a take's first frames.

    A person's weight is above their feet, or their torso is upright, and usually both. That fails for someone who
    starts lying down, and the two differ in a bow or on the floor, so the floor at height 0 and the rig's rest pose
    are heard too. If they do not settle it, refuse.
    """
    balance, torso = _nearest(_balance(body)), _nearest(body.torso)
    candidates = {axis for axis in (balance, torso) if axis}
    usual = (rest and _nearest(_balance(rest))) or "y"
    floored = {axis for axis in candidates if on_floor(body, axis)}
    if len(floored) == 1:
        return floored.pop()
    if balance == usual and not floored - {usual}:
        return usual
    may_be_lying = any(on_floor(body, axis) for axis in {"y", "z"} - candidates) or (rest and usual != balance)
    if balance and len(candidates) == 1 and not may_be_lying:
        return balance
    raise ValueError(
        "its first frames do not show which way is up: the body may be lying, bent over or tilted. "
        "Name the axis, as in up='y' or up='z'."
    )


def stands_along(body: Landmarks) -> str | None:
    """The axis along which the body stands straight with its feet at height 0, if it does."""
    axis = _nearest(_balance(body))
    return axis if axis and axis == _nearest(body.torso) and on_floor(body, axis) else None


def on_floor(body: Landmarks, axis: str) -> bool:
    """Whether, taking that axis as up, the lowest joint of trunk and legs is just above height 0."""
    if typical(length(body.mid("hip"))) < 0.25 * body.leg:
        return False  # the coordinates are centred on the pelvis, so 0 is no floor
    heights = np.stack([body[name] @ ROTATIONS[axis][1] for name in TRUNK_AND_LEGS]) / body.leg
    lowest = np.median(heights.min(axis=0))
    straddles = lowest < 0 and np.median(heights.max(axis=0)) < 0.4  # someone standing at the origin, from the side
    return bool(_FLOOR[0] < lowest < _FLOOR[1] and not straddles)


def upright(body: Landmarks) -> np.ndarray:
    """(frames,) flags, for Y up: the torso, or the line from the feet to it, is within 60 degrees of vertical."""
    return np.maximum(direction(_balance(body))[:, 1], direction(body.torso)[:, 1]) > 0.5


def _balance(body: Landmarks) -> np.ndarray:
    return (body.mid("hip") + body.mid("shoulder")) / 2 - body.mid("ankle")


def _nearest(vectors: np.ndarray) -> str | None:
    along = direction(np.median(direction(vectors), axis=0))
    return next((axis for axis, rotation in ROTATIONS.items() if along @ rotation[1] > _UPRIGHT), None)
