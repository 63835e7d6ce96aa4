"""Levelling a camera that is not level, by the frames in which the person stands straight."""

import numpy as np

from moml_lite.motion.rigs.anatomy import Landmarks, direction, dot, length
from moml_lite.motion.rigs.joint_map import SIDES
from moml_lite.motion.rigs.up_axis import balance

LEAST_DEGREES, MOST_DEGREES = 12.0, 45.0  # less may be the person's own lean, and more is no one standing
LEAST_SECONDS = 1.0
_STRAIGHT = 0.9  # hip to ankle, in leg lengths
_IN_LINE = np.cos(np.radians(25))  # of each leg with the torso, and of the legs with each other


def levelling(body: Landmarks, seconds: float, was_tilted: bool = False) -> tuple[np.ndarray, float]:
    """The (3, 3) rotation that levels a body with Y roughly up, seen for `seconds`, and its angle in degrees.

    Someone who stands on two straight legs has their weight above their feet. With no such frames, or too small a
    tilt, the angle is 0. A live camera that `was_tilted` stays so down to half of that limit.
    """
    left, right = (body[f"{side}_hip"] - body[f"{side}_ankle"] for side in SIDES)
    straight = np.minimum(length(left), length(right)) > _STRAIGHT * body.leg
    left, right, torso = direction(left), direction(right), direction(body.torso)
    in_line = np.minimum.reduce([dot(left, torso), dot(right, torso), dot(left, right)]) > _IN_LINE
    up = direction(balance(body))
    standing = (straight & in_line)[:, 0] & (up[:, 1] > np.cos(np.radians(MOST_DEGREES)))
    if standing.mean() * seconds < LEAST_SECONDS:
        return np.eye(3), 0.0
    x, y, z = middle = direction(np.median(up[standing], axis=0))
    degrees = float(np.degrees(np.arccos(min(y, 1))))
    lean = np.degrees(np.median(length(up[standing] - middle)))  # how much they sway
    if degrees < LEAST_DEGREES / (1 + was_tilted) or degrees < 2 * lean:
        return np.eye(3), 0.0
    cross = np.array([[0, -x, 0], [x, 0, z], [0, -z, 0]])  # of the axis up × Y, as in Rodrigues' formula
    return np.eye(3) + cross + cross @ cross / (1 + y), degrees
