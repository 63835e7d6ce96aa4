"""Filling in the joints that a tracker has lost. A lost joint is NaN.

`last_seen` and `Carrier` use no later frame, so a prediction may depend on them. `fill_gaps` looks ahead, so it is
only for whole takes: training data, and files that cannot hold a gap.
"""

import math

import numpy as np

from moml_lite.motion.skeleton import BODY

FARTHEST = 1e6  # no coordinate is this large: it is a tracker's way to say "lost"
_LEAST_SPREAD_MM2 = 500.0  # joints that lie closer than this to one vertical line show no turn
# An adult who stands facing +z, in mm from the pelvis: the centre and the left side.
_TYPICAL_POSE = {
    **{"pelvis": (0, 0, 0), "neck": (0, 350, 40), "head": (0, 540, 40), "nose": (0, 540, 140), "ear": (70, 540, 40)},
    **{"hip": (90, -100, 30), "knee": (85, -500, 60), "ankle": (80, -910, -20), "toe": (80, -940, 90)},
    **{"shoulder": (185, 405, 40), "elbow": (215, 130, -10), "wrist": (220, -20, 80)},
}


def typical_joint(name: str) -> np.ndarray:
    """(3,): where a joint such as "right_knee" is on an adult who stands. Any other is put at the neck."""
    side, _, part = name.rpartition("_")
    return np.multiply(_TYPICAL_POSE.get(part, _TYPICAL_POSE["neck"]), (-1.0 if side == "right" else 1.0, 1, 1))


STANDING = np.array([typical_joint(name) for name in BODY.names])


def is_lost(poses: np.ndarray) -> np.ndarray:
    """(..., joints, 3) -> (..., joints) flags."""
    return np.isnan(poses[..., 0] + poses[..., 1] + poses[..., 2])


def last_seen(poses: np.ndarray) -> np.ndarray:
    """(frames, joints, 3) with each lost joint where it was last seen."""
    frames = np.where(is_lost(poses), 0, np.arange(len(poses))[:, None])
    return poses[np.maximum.accumulate(frames), np.arange(poses.shape[1])]


def fill_gaps(poses: np.ndarray, longest: float = math.inf) -> np.ndarray:
    """(frames, joints, 3) with each joint's gaps of up to `longest` frames filled by a straight line.

    With no limit, a joint also stays where it is first seen before that, and where it is last seen after that.
    A joint that is never seen stays NaN.
    """
    seen, poses = ~is_lost(poses), poses.copy()
    for joint in np.flatnonzero(seen.any(axis=0) & ~seen.all(axis=0)):
        known, lost = np.flatnonzero(seen[:, joint]), np.flatnonzero(~seen[:, joint])
        gaps = np.diff(known, prepend=-np.inf, append=np.inf) - 1
        short = lost[gaps[np.searchsorted(known, lost)] <= longest]
        poses[short, joint] = np.transpose([np.interp(short, known, axis) for axis in poses[known, joint].T])
    return poses


def place_weights(joints: int, root: int, hips: tuple[int, int] | None) -> np.ndarray:
    """(joints,): how well each joint of any skeleton shows its place and heading. The others count only a little."""
    return np.where(np.isin(np.arange(joints), [root, *(hips or ())]), 1.0, 0.01)


class Carrier:
    """Moves each lost joint along with the body, by the shift and the turn about Y since that joint was last seen.

    `weights` (joints,) say how well each joint shows the body's place. A joint not yet seen starts from `typical`, a
    (joints, 3) pose in mm, or else stays NaN.
    """

    def __init__(self, weights: np.ndarray, typical: np.ndarray | None = None) -> None:
        self._weights = weights
        self._seen_in = np.full((len(weights), len(weights), 3), np.nan if typical is None else typical)

    def __call__(self, poses: np.ndarray, remember: bool = True) -> np.ndarray:
        """The next (frames, joints, 3), filled in. A frame with no joint at all stays empty."""
        if not math.isnan(poses.sum()):
            if remember:
                self._seen_in[:] = poses[-1]
            return poses
        lost = is_lost(poses)
        count = lost.sum(axis=1)
        partial, empty = count > 0, count == lost.shape[1]
        poses = poses.copy()
        needed = partial | np.append(partial[1:], True)  # of a run of whole frames, only the last will be looked up
        for frame in np.flatnonzero(needed & ~empty):
            if partial[frame]:
                poses[frame, lost[frame]] = self._carried(poses[frame], lost[frame])
            if remember:
                self._seen_in[~lost[frame]] = poses[frame]
        return poses

    def _carried(self, pose: np.ndarray, lost: np.ndarray) -> np.ndarray:
        """The (lost joints, 3), by a weighted Procrustes fit. The floor is the complex plane x + iz."""
        joints = np.flatnonzero(lost)
        then, now = self._seen_in[joints][:, ~lost], pose[~lost]
        known = ~is_lost(then)
        then, weights = np.where(known[..., None], then, 0), self._weights[~lost] * known
        weights = weights / np.where(known.any(axis=1), weights.sum(axis=1), np.nan)[:, None]
        centre_then, centre_now = (weights[..., None] * then).sum(axis=1), weights @ now
        spread = (weights * _flat(then - centre_then[:, None]).conj() * _flat(now)).sum(axis=1)
        angle = np.angle(spread) * (abs(spread) > _LEAST_SPREAD_MM2)
        offset = self._seen_in[joints, joints] - centre_then
        turned = _flat(offset) * np.exp(1j * angle)
        offset[:, 0], offset[:, 2] = turned.real, turned.imag
        return centre_now + offset


def _flat(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 2]
