"""Two takes as one stream, in which the person or the activity changes without notice."""

import numpy as np

from moml_lite.motion.body import Body, turn
from moml_lite.motion.lost_joints import is_lost
from moml_lite.motion.motion import Motion
from moml_lite.motion.rigs.retargeting import prepare, retarget


def splice(first: Motion, second: Motion) -> Body:
    """All of `first`, then all of `second`, turned and moved to begin where the first ended and facing the same way.

    The second stands on what the first stood on, whatever height its tracker gave the floor. Its pose is not blended,
    and no break is flagged at the join, so a stream is not told that the person changed. Breaks within a take stay.
    A plain Motion is retargeted, and the second take is brought to the first one's skeleton and frame rate.
    """
    first = first if isinstance(first, Body) else retarget(first)
    second = prepare(second, first.skeleton, first.fps)
    (path, heading, seen), (next_path, next_heading, next_seen) = _placement(first), _placement(second)
    end, start = seen[-1], next_seen[0]

    angle = heading[end] - next_heading[start]
    next_path = turn(next_path - next_path[start], angle) + path[end]
    next_path[:, 1] += _rise(first.positions[end], second.positions[start])
    return Body(
        np.concatenate([first.positions, second.positions]),
        first.fps,
        first.skeleton,
        " + ".join(name for name in (first.name, second.name) if name),
        path=np.concatenate([path, next_path]),
        heading=np.concatenate([heading, np.angle(np.exp(1j * (next_heading + angle)))]),
        breaks=np.concatenate([first.breaks, [False], second.breaks[1:]]),
    )


def _placement(body: Body) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The path (frames, 3) and heading (frames,), zero for a body that stays in place, and the frames that it is in."""
    path = np.zeros((len(body), 3)) if body.path is None else body.path
    heading = np.zeros(len(body)) if body.heading is None else body.heading
    seen = np.flatnonzero(~is_lost(body.world).all(axis=1))
    if not len(seen):
        raise ValueError(f"{body.label}: tracking is lost (NaN) in every frame, so it has no place to be joined at.")
    return path, heading, seen


def _rise(pose: np.ndarray, next_pose: np.ndarray) -> float:
    """How much higher the next root must be for two (joints, 3) poses to reach as low, by the joints that both have."""
    shared = ~is_lost(pose + next_pose)
    return float(pose[shared, 1].min() - next_pose[shared, 1].min()) if shared.any() else 0.0
