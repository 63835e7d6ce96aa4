"""How a skeleton is drawn, whatever draws it: stills, matplotlib and Plotly. `drawSkeleton` in stage.js is its twin."""

from typing import NamedTuple

import numpy as np

from moml_lite.viz.scene.tracks import Track

LIMB = 0.052  # the width of a true limb, as a share of the scene's reach
THIN = 0.66  # the width of a predicted limb, as a share of a true one
HEAD, LONE_JOINT = 2.9, 1.2  # the widths of balls, in limbs


class Shape(NamedTuple):
    """A bone between two joints, or a ball where both are one joint. Right limbs are `hollow`, or paler."""

    start: int
    end: int
    width: float  # in mm
    hollow: bool = False

    @property
    def is_ball(self) -> bool:
        return self.start == self.end


def skeleton_shapes(track: Track, points: np.ndarray, reach: float, *, alone: bool = False) -> list[Shape]:
    """What to paint, back to front, for (joints, 3 or more) points whose third column grows towards the eye.

    A bone needs both of its joints. The head, and a joint left with no bone, are balls. The truth is thick, and so is
    a skeleton that stands `alone`.
    """
    seen, skeleton, head = np.isfinite(points).all(axis=1), track.skeleton, track.head
    limb = LIMB * reach * (1 if track.truth or alone else THIN)
    shapes = [
        Shape(parent, child, limb * girth, skeleton.sides[child] == "right")
        for (parent, child), girth in zip(skeleton.bones, track.girths(reach), strict=True)
        if seen[parent] and seen[child]
    ]
    joined = {joint for shape in shapes for joint in shape[:2]} - {head}
    balls = [joint for joint in np.flatnonzero(seen).tolist() if joint not in joined]
    shapes += [Shape(joint, joint, limb * (HEAD if joint == head else LONE_JOINT)) for joint in balls]
    return sorted(shapes, key=lambda shape: points[shape.start, 2] + points[shape.end, 2])
