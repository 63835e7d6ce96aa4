"""How a skeleton is drawn in stills, charts and Plotly figures. `drawSkeleton` in stage.js follows the same rules."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import PolyCollection

from moml_lite.viz.scene import Track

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


def skeleton_patches(
    shapes: Sequence[Shape], points: np.ndarray, color: Any, pale: Any, *, scale: Any = 1.0, rim: float = 0.0
) -> PolyCollection:
    """The shapes for matplotlib, each as a bar with round ends, at the first two columns of (joints, 2 or more) points.

    `scale` is the points' units per mm: one number, or one for each joint. Right limbs are filled with `pale`, inside
    an outline that is `rim` wide. Use a rim only on a figure whose unit is the point, since line widths are in points.
    """
    starts, ends = np.array([shape[:2] for shape in shapes], dtype=int).reshape(-1, 2).T
    widths = np.array([shape.width for shape in shapes]) * np.broadcast_to(scale, len(points))[ends]
    places = points[:, 0] + 1j * points[:, 1]  # complex, so that exp(i angle) goes round a circle
    angles = np.angle(places[ends] - places[starts])[:, None] + np.linspace(-np.pi / 2, np.pi / 2, 11)
    caps = np.maximum(widths - rim, 0)[:, None] / 2 * np.exp(1j * angles)
    outlines = np.concatenate([places[ends, None] + caps, places[starts, None] - caps], axis=1)
    fills = [pale if shape.hollow else color for shape in shapes]
    corners: Any = np.stack([outlines.real, outlines.imag], axis=-1)
    return PolyCollection(corners, facecolors=fills, edgecolors=[color], linewidths=rim)
