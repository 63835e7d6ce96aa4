"""Positions as a BVH file: bones of fixed lengths, turned so that each points at its joint."""

import re
from collections.abc import Iterator

import numpy as np

from moml_lite.atomic import PathLike, atomic_path
from moml_lite.motion.body import in_the_room
from moml_lite.motion.kinematics import euler_rotation
from moml_lite.motion.lost_joints import fill_gaps, is_lost
from moml_lite.motion.motion import Motion
from moml_lite.motion.skeleton import Skeleton

UNIT_MM = 10.0  # centimetres, as animation tools expect
TURNS = "Zrotation Xrotation Yrotation"


def write_bvh(motion: Motion, path: PathLike, *, overwrite: bool = False) -> float:
    """Write a motion where it is in the room, in cm with Y up. Returns how far any joint had to move, in mm.

    Each bone has its median length, so that is nothing unless bones stretch. Where bones branch, each has a joint of
    its own, branch_N, so that it can turn alone. BVH cannot mark a lost joint, so its bone moves smoothly from where
    it was last seen to where it is next seen.

    >>> moved_mm = write_bvh(ml.sample()[:120], "jump.bvh")
    >>> len(ml.read_motion("jump.bvh"))
    120
    """
    motion = in_the_room(motion)
    skeleton, positions = motion.skeleton, motion.positions
    if skeleton.parents.count(-1) > 1:
        raise ValueError(f"{motion.label}: a BVH file is one tree, and this skeleton has several roots. Retarget it.")
    bones = positions - np.where(np.array(skeleton.parents)[:, None] < 0, 0, positions[:, skeleton.parents])
    if (unseen := is_lost(bones).all(axis=0)).any():
        name = skeleton.names[unseen.argmax()]
        raise ValueError(f"{motion.label}: {name!r} is never tracked together with its parent, and BVH has no gaps.")
    rig = _Rig(skeleton, positions, bones)
    hierarchy = "\n".join(rig.root())
    with atomic_path(path, overwrite=overwrite) as temporary:
        header = f"HIERARCHY\n{hierarchy}\nMOTION\nFrames: {len(motion)}\nFrame Time: {1 / motion.fps:.9f}"
        np.savetxt(temporary, np.hstack(rig.channels), "%.5f", header=header, comments="", encoding="utf-8")
    return float(np.nanmax(np.linalg.norm(rig.placed - positions, axis=-1)))


class _Rig:
    """Walks down the tree. It yields the hierarchy's lines, and gathers each node's `channels` in the same order."""

    def __init__(self, skeleton: Skeleton, positions: np.ndarray, bones: np.ndarray) -> None:
        self.skeleton, self.positions, self.placed = skeleton, positions, np.empty_like(positions)
        self.bones = fill_gaps(bones)
        self.offsets = _unit(self.bones[0]) * np.nanmedian(np.linalg.norm(bones, axis=-1), axis=0)[:, None]
        self.channels: list[np.ndarray] = []
        self.taken: set[str] = set()

    def root(self) -> Iterator[str]:
        root = self.skeleton.root
        self.placed[:, root], self.offsets[root] = self.bones[:, root], 0
        self.channels.append(self.placed[:, root] / UNIT_MM)
        return self.joint(root, np.eye(3), "ROOT", f"6 Xposition Yposition Zposition {TURNS}")

    def joint(self, joint: int, above: np.ndarray, kind: str = "JOINT", channels: str = f"3 {TURNS}") -> Iterator[str]:
        """`above` is the parent's overall rotation, (frames, 3, 3)."""
        children = [child for parent, child in self.skeleton.bones if parent == joint]
        own = self.aimed(children[0], above) if len(children) == 1 else self.facing(children, above)
        self.channels.append(_degrees(above.mT @ own))

        def inside() -> Iterator[str]:
            if not children:
                yield from _node("End Site", 0.2 * self.offsets[joint], iter(()))
            for child in children:
                yield from self.joint(child, own) if len(children) == 1 else self.branch(child, own)

        yield from _node(f"{kind} {self.name(self.skeleton.names[joint])}", self.offsets[joint], inside(), channels)

    def branch(self, child: int, above: np.ndarray) -> Iterator[str]:
        own = self.aimed(child, above)
        self.channels.append(_degrees(above.mT @ own))
        title = f"JOINT {self.name(f'branch_{child}')}"
        yield from _node(title, np.zeros(3), self.joint(child, own), f"3 {TURNS}")

    def aimed(self, child: int, above: np.ndarray) -> np.ndarray:
        """Turn on from `above` by the least that points the bone at its joint, from where the parent was put."""
        start, rest = self.placed[:, self.skeleton.parents[child]], self.offsets[child]
        wanted = self.positions[:, child] - start
        wanted = np.where(np.isnan(wanted), self.bones[:, child], wanted)
        own = _swing(_unit(above @ rest), _unit(wanted)) @ above
        self.placed[:, child] = start + own @ rest
        return own

    def facing(self, children: list[int], above: np.ndarray) -> np.ndarray:
        """Turn on from `above` about Y, as the branching bones have. So a body that turns does not twist its limbs."""
        rest = (above @ self.offsets[children].T).mT
        then, now = (bones[..., 0] + 1j * bones[..., 2] for bones in (rest, self.bones[:, children]))
        return euler_rotation(np.angle((then * now.conj()).sum(axis=-1))[:, None], "y") @ above

    def name(self, wanted: str) -> str:
        """One word, which no other node has."""
        name = re.sub(r"[^\w.:-]", "_", wanted) or "_"
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name


def _node(title: str, offset: np.ndarray, inside: Iterator[str], channels: str = "") -> Iterator[str]:
    yield from (title, "{", "\tOFFSET {:z.5f} {:z.5f} {:z.5f}".format(*offset / UNIT_MM))
    yield from [f"\tCHANNELS {channels}"] if channels else []
    yield from (f"\t{line}" for line in inside)
    yield "}"


def _unit(vectors: np.ndarray) -> np.ndarray:
    """One of no length points up."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.where(lengths > 1e-9, vectors / lengths.clip(min=1e-9), [0, 1, 0])


def _swing(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The least rotation from one unit vector to another: a reflection along the first, then one along their sum."""
    start, middle = np.broadcast_to(start, end.shape), start + end
    any_across = np.cross(start, np.eye(3)[np.abs(start).argmin(axis=-1)])
    middle = _unit(np.where(np.linalg.norm(middle, axis=-1, keepdims=True) > 1e-6, middle, any_across))
    first, second = (np.eye(3) - 2 * axis[..., None] * axis[..., None, :] for axis in (start, middle))
    return second @ first


def _degrees(rotations: np.ndarray) -> np.ndarray:
    """(frames, 3, 3) -> the angles (frames, 3) of Rz Rx Ry. The last takes up the rest, so gimbal lock is harmless."""
    column = rotations[:, :, 1]
    z, x = np.arctan2(-column[:, 0], column[:, 1]), np.arctan2(column[:, 2], np.hypot(column[:, 0], column[:, 1]))
    rest = euler_rotation(np.stack([z, x], axis=-1), "zx").mT @ rotations
    return np.degrees(np.unwrap(np.stack([z, x, np.arctan2(rest[:, 0, 2], rest[:, 0, 0])], axis=-1), axis=0))
