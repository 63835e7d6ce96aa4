"""Poses (frames, 17, 3) as trackers give them."""

import numpy as np

from moml_lite.motion import BODY, KEYPOINT_SETS
from moml_lite.motion.rigs.joint_map import map_joints

LIMBS = [1, 5, 2, 6, 3, 7, 11, 14, 12, 15, 13, 16]
OTHER_SIDE = BODY.mirror


def as_set(poses, name):
    """In a keypoint set's order. Its ears are at the head, and the points that BODY lacks are not tracked."""
    points = np.full((len(poses), len(KEYPOINT_SETS[name]), 3), np.nan)
    for joint, place in map_joints(KEYPOINT_SETS[name]).index.items():
        if joint != "nose":
            points[:, place] = poses[:, BODY.names.index("head" if joint.endswith("ear") else joint)]
    return points


def changed(poses, where, value):
    poses = poses.copy()
    poses[where] = value
    return poses


def noisy(poses, noise, dropout, seed):
    random = np.random.default_rng(seed)
    return changed(poses + noise * random.normal(size=poses.shape), random.random(poses.shape[:-1]) < dropout, np.nan)


def pitched(poses, degrees):
    """Turned about x, by one angle or by one for each frame."""
    turned = (poses[..., 1] + 1j * poses[..., 2]) * np.exp(1j * np.radians(np.reshape(degrees, (-1, 1))))
    return np.stack([poses[..., 0], turned.real, turned.imag], axis=-1)


def on_the_floor(live, raw):
    """The poses and the breaks that a LiveRetargeter gives."""
    frames = [frame for pose in raw for frame in live.push_floor(pose)]
    return np.array([frame.pose for frame in frames]), np.array([frame.after_break for frame in frames])
