"""Named joints in a tree, and the 17-joint skeleton that the shipped models use.

Left and right are read from the joints' names, whatever their prefix, case or separator.
"""

import operator
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

SIDES = {"l": "left", "left": "left", "lf": "left", "r": "right", "right": "right", "rt": "right"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
# Names written as one run of letters: "lfemur", "LEFTUPLEG", "kneeright". A lone l or r counts only before a body
# part, so that "lowerback" and "root" have no side.
_PARTS = (
    "hip|femur|tibia|foot|toe|clav|humerus|radius|wrist|hand|finger|thumb|index|mid|ring|pinky|sho|shld|elb|knee|"
    "ank|thigh|shin|calf|leg|arm|fore|up|low|collar|eye|ear|heel|butt|ball|big|small|torso"
)
_GLUED_SIDE = re.compile(rf"(left|(?<![bw])(?<!up)right|^[lr](?={_PARTS}))")
_MOTIVE_ARM = re.compile("(?<![a-z])([lr])([uf])arm", re.IGNORECASE)  # "LUArm" and "RFArm"


def words(name: str) -> list[str]:
    """Split a name into lower-case words, less its namespace: "rig:LeftUpLeg" -> ["left", "up", "leg"]."""
    name = _MOTIVE_ARM.sub(lambda arm: f"{arm[1]}_{'upper' if arm[2] in 'uU' else 'fore'}arm", name)
    runs = _WORD.findall(re.split("[:|]", name)[-1])
    return [word for run in runs for word in _GLUED_SIDE.split(run.lower()) if word]


def side_and_part(name: str) -> tuple[str, tuple[str, ...]]:
    """Return "left", "right" or "centre", and the name's other words: "thigh.L" -> ("left", ("thigh",))."""
    found = words(name)
    for index in reversed(range(len(found))):
        if found[index] in SIDES:
            return SIDES[found[index]], (*found[:index], *found[index + 1 :])
    return "centre", tuple(found)


@dataclass(frozen=True, init=False)
class Skeleton:
    """Joint names, and for each joint the index of its parent (-1 for a root).

    >>> hips = Skeleton(["pelvis", "LeftHip", "RightHip"], [-1, 0, 0])
    >>> hips.bones, hips.mirror
    ([(0, 1), (0, 2)], [0, 2, 1])
    """

    names: tuple[str, ...]
    parents: tuple[int, ...]

    def __init__(self, names: Iterable[str], parents: Iterable[int]) -> None:
        object.__setattr__(self, "names", tuple(str(name) for name in names))
        try:
            object.__setattr__(self, "parents", tuple(operator.index(parent) for parent in parents))
        except TypeError:
            raise ValueError("A skeleton's parents are whole numbers: a joint's index, or -1 for a root.") from None
        self._check_names()
        self._check_tree()

    def __len__(self) -> int:
        return len(self.names)

    @property
    def bones(self) -> list[tuple[int, int]]:
        """(parent, child) index pairs."""
        return [(parent, child) for child, parent in enumerate(self.parents) if parent >= 0]

    @property
    def root(self) -> int:
        """Index of the first joint that has no parent."""
        return self.parents.index(-1)

    @property
    def joint_weights(self) -> np.ndarray:
        """Each joint's share of a pose's error, (joints,): equal, but none for the root, which stays at the origin."""
        moving = np.array(self.parents) >= 0
        if (~moving).sum() != 1 or not moving.any():  # with several roots, none of them is the origin
            moving[:] = True
        return moving / moving.sum()

    @cached_property
    def sides(self) -> tuple[str, ...]:
        """For each joint "left", "right" or "centre", going by its name."""
        return tuple(side_and_part(name)[0] for name in self.names)

    @cached_property
    def mirror(self) -> list[int] | None:
        """The permutation that swaps left and right joints, or None if the names do not pair up."""
        keys = [side_and_part(name) for name in self.names]
        sided = {key: joint for joint, key in enumerate(keys) if key[0] != "centre"}
        other = {"left": "right", "right": "left"}
        order = [
            joint if side == "centre" else sided.get((other[side], part), -1) for joint, (side, part) in enumerate(keys)
        ]
        return order if sided and sorted(order) == list(range(len(self))) else None

    def ancestors(self, joint: int) -> list[int]:
        """The joint's parent, that one's parent, and so on to the root."""
        chain = []
        while (joint := self.parents[joint]) >= 0:
            chain.append(joint)
        return chain

    def _check_names(self) -> None:
        if not self.names or len(self.names) != len(self.parents):
            raise ValueError(
                f"A skeleton needs at least one joint and one parent for each name, but got {len(self.names)} names "
                f"and {len(self.parents)} parents."
            )
        repeated = [name for name, count in Counter(self.names).items() if count > 1]
        if repeated:
            raise ValueError(f"Joint names must differ, but {repeated[0]!r} is used more than once. Rename one.")

    def _check_tree(self) -> None:
        for name, parent in zip(self.names, self.parents, strict=True):
            if not -1 <= parent < len(self):
                raise ValueError(f"The parent of {name!r} is {parent}. Give 0 to {len(self) - 1}, or -1 for a root.")
        rooted = {-1}
        for joint in range(len(self)):
            chain = set()
            while joint not in rooted:
                if joint in chain:
                    raise ValueError(f"Joint {self.names[joint]!r} is its own ancestor. Give the root the parent -1.")
                chain.add(joint)
                joint = self.parents[joint]
            rooted |= chain


BODY = Skeleton(
    names=(
        "pelvis",
        *("left_hip", "left_knee", "left_ankle", "left_toe"),
        *("right_hip", "right_knee", "right_ankle", "right_toe"),
        *("neck", "head"),
        *("left_shoulder", "left_elbow", "left_wrist"),
        *("right_shoulder", "right_elbow", "right_wrist"),
    ),
    parents=(-1, 0, 1, 2, 3, 0, 5, 6, 7, 0, 9, 9, 11, 12, 9, 14, 15),
)
