"""A stream's newest poses, with lost joints guessed from earlier frames, so that a model always gets whole poses.

A model reads speeds from these poses. So, unlike in `motion.lost_joints`, a guess keeps the joint's speed for a while,
and earlier guesses are revised when the joint is seen again.
"""

import numpy as np

from moml_lite.motion import BODY, Skeleton
from moml_lite.motion.body import heading_of, turn
from moml_lite.motion.lost_joints import FARTHEST, STANDING

FADE = 0.8  # the share of its speed that a lost joint keeps from one frame to the next: in all, it goes four frames on
PRESENT = 0.2  # a frame with a smaller share of its joints has lost the person

_SIDES = np.array([[BODY.names.index(f"{side}_{part}") for part in ("hip", "shoulder")] for side in ("left", "right")])


def tracked(poses: np.ndarray) -> np.ndarray:
    """Which joints were seen: (..., joints, 3) -> (..., joints)."""
    return (np.abs(poses) < FARTHEST).all(axis=-1)


def is_enough(seen: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    """Whether the rest can be guessed from the joints `seen` (..., joints). BODY needs both hips or both shoulders."""
    return np.asarray(seen[..., _SIDES].all(axis=-2).any(axis=-1) if skeleton == BODY else seen.all(axis=-1))


class RecentPoses:
    """The newest `frames` poses, oldest first, with every gap filled.

    A lost joint is carried along by its parent, while its own motion fades. When it is seen again, the guesses in
    between are bent to meet it. A joint that has never been seen is where it would be in someone standing.
    """

    def __init__(self, skeleton: Skeleton, frames: int, fade: float = FADE) -> None:
        self.skeleton, self.fade = skeleton, fade
        self.poses = np.full((frames, len(skeleton), 3), np.nan)
        self.lost_for = np.full(len(skeleton), np.inf)  # frames since each joint was seen
        self.started = self._whole = self._broken = False
        self._parents_first = sorted(range(len(skeleton)), key=lambda joint: len(skeleton.ancestors(joint)))
        self._guides = [  # a root has no parent to go by, so it goes by its children
            [parent] if parent >= 0 else [child for above, child in skeleton.bones if above == joint]
            for joint, parent in enumerate(skeleton.parents)
        ]

    def push(self, pose: np.ndarray, broken: bool = False) -> bool:
        """Take the next (joints, 3) pose, and say whether it shows the person. One that is `broken` has no past."""
        self.poses[:-1] = self.poses[1:]
        if self._whole and not broken and np.abs(pose - self.poses[-1]).max() < FARTHEST:
            self.poses[-1] = pose
            return True
        seen = tracked(pose - self.poses[-1] if self.started else pose)
        if self.started:
            self._fill(pose, seen)
        self.poses[-1, seen] = pose[seen]
        self.lost_for, self._whole = np.where(seen, 0, self.lost_for + 1), bool(seen.all())
        self._broken = (self._broken or broken) and self.started
        if not self.started and is_enough(np.isfinite(self.lost_for), self.skeleton):
            self.poses[:], self.started = self._completed(self.poses[-1]), True
        present = self.started and bool(seen.mean() >= PRESENT)
        if self._broken and present:
            self.poses[:], self._broken = self.poses[-1].copy(), False
        return present

    def _fill(self, pose: np.ndarray, seen: np.ndarray) -> None:
        """Guess the newest row, which still holds the pose before, and bend the earlier guesses."""
        coasting = self.poses[-1] + self.fade * (self.poses[-1] - self.poses[-3])
        surprise, gap = np.where(seen[:, None], pose - coasting, 0), np.where(seen, self.lost_for, 0)
        for joint in self._parents_first:
            if not seen[joint]:
                guides = [guide for guide in self._guides[joint] if seen[guide] or self.skeleton.parents[joint] >= 0]
                if guides := guides or np.flatnonzero(seen).tolist():
                    surprise[joint], gap[joint] = surprise[guides].mean(0), min(*gap[guides], self.lost_for[joint])
        ages = np.arange(len(self.poses) - 1, 0, -1)[:, None]
        self.poses[:-1] += (1 - ages / (gap + 1)).clip(min=0)[..., None] * surprise
        self.poses[-1] = coasting + surprise

    def _completed(self, pose: np.ndarray) -> np.ndarray:
        """The first pose, with the joints that have not been seen yet."""
        missing, pose = ~np.isfinite(self.lost_for), pose.copy()
        if not missing.any():
            return pose
        across = np.nansum(pose[_SIDES[0]] - pose[_SIDES[1]], axis=0)
        standing = turn(STANDING, heading_of(across))
        if missing[BODY.root]:
            pose[BODY.root] = np.nanmean((pose - standing)[_SIDES.ravel()], axis=0)
        for parent, joint in BODY.bones:
            if missing[joint]:
                pose[joint] = pose[parent] + standing[joint] - standing[parent]
        return pose
