"""What a live stream meets, put on any take: a camera's jitter, lost joints and uneven clock, or a change of person."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Self

import numpy as np

from moml_lite.motion.body import Body, in_the_room, turn
from moml_lite.motion.lost_joints import is_lost
from moml_lite.motion.motion import Motion, checked_fps
from moml_lite.motion.resampling import interpolate, sample_points
from moml_lite.motion.rigs.retargeting import prepare, retarget


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedTracker(Motion):
    """What a tracker made of a take. `for t, pose in tracker` gives its frames as they arrive, in s and mm.

    times: (frames,) and poses: (frames, joints, 3) are those frames; NaN marks a lost joint.
    truth: the take without faults, frame for frame beside `positions`.

    As a Motion it is evenly spaced, so `positions` interpolates between the frames of an uneven clock. A slice or a
    resampled copy keeps only that even clock.
    """

    times: np.ndarray = field(kw_only=True)
    poses: np.ndarray = field(kw_only=True)
    truth: Motion = field(kw_only=True)

    def __iter__(self) -> Iterator[tuple[float, np.ndarray]]:
        return zip(self.times.tolist(), self.poses, strict=True)

    def _rearranged(self, pick: Callable[[np.ndarray], np.ndarray], fps: float) -> Self:
        poses, truth = pick(self.positions), self.truth._rearranged(pick, fps)
        return replace(self, positions=poses, fps=fps, times=np.arange(len(poses)) / fps, poses=poses, truth=truth)


def simulate_tracker(
    motion: Motion,
    fps: float = 30,
    *,
    noise_mm: float = 0.0,
    dropout: float = 0.0,
    interval_ms: tuple[float, float] | None = None,
    seed: int = 0,
) -> SimulatedTracker:
    """Watch a take through a tracker that runs at `fps` frames a second.

    noise_mm:    the standard deviation of independent Gaussian noise on each coordinate.
    dropout:     the chance that a joint is lost in a frame.
    interval_ms: (shortest, longest), as (17, 67): the time from each frame to the next is drawn evenly from these.

    Each fault has random numbers of its own, so with one seed more noise loses the same joints at the same times.

    >>> tracker = simulate_tracker(ml.generate(2), noise_mm=10, dropout=0.05)
    >>> t, pose = next(iter(tracker))
    >>> t, pose.shape
    (0.0, (17, 3))
    """
    motion = in_the_room(motion)
    fps = checked_fps(fps, motion.label)
    if not (isinstance(noise_mm, Real) and 0 <= noise_mm < math.inf):
        raise ValueError(f"noise_mm={noise_mm!r} cannot be used. Give millimetres, 0 or more.")
    if not (isinstance(dropout, Real) and 0 <= dropout < 1):
        raise ValueError(f"dropout={dropout!r} cannot be used. Give a share from 0 to below 1, as 0.05 for 5%.")
    clock, jitter, losses = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(3))

    even = sample_points(len(motion), motion.fps, fps, 0.0, motion.label)
    at = even if interval_ms is None else _uneven_points(motion, interval_ms, clock)
    poses = interpolate(motion.positions, at)
    poses += noise_mm * jitter.standard_normal(poses.shape)
    poses[losses.random(poses.shape[:2]) < dropout] = np.nan

    even = even[even <= at[-1]]
    positions = poses if interval_ms is None else interpolate(poses, np.interp(even, at, np.arange(len(at))))
    truth = Motion(interpolate(motion.positions, even), fps, motion.skeleton, motion.name, source=motion.source)
    return SimulatedTracker(
        positions,
        fps,
        motion.skeleton,
        motion.name,
        source=motion.source,
        times=at / motion.fps,
        poses=poses,
        truth=truth,
    )


def _uneven_points(motion: Motion, interval_ms: tuple[float, float], random: np.random.Generator) -> np.ndarray:
    """The fractional frames of the take at which an uneven clock ticks, from frame 0."""
    if np.shape(interval_ms) != (2,) or not 1 <= interval_ms[0] <= interval_ms[1] < math.inf:
        raise ValueError(f"interval_ms={interval_ms!r} cannot be used. Give the least and most ms, as (17, 67).")
    steps = random.uniform(*interval_ms, size=math.ceil(1000 * motion.duration / interval_ms[0]))
    at = np.cumsum([0.0, *steps]) * motion.fps / 1000
    return at[at <= len(motion) - 1]


def splice(first: Motion, second: Motion) -> Body:
    """All of `first`, then all of `second`, turned and moved to begin where the first ended and facing the same way.

    The second stands on what the first stood on, whatever height its tracker gave the floor. Its pose is not blended,
    and no break is flagged at the join, so a stream is not told that the person changed. Breaks within a take stay.
    A plain Motion is retargeted, and the second take is brought to the first one's skeleton and frame rate.

    >>> splice(ml.generate(2, seed=1), ml.generate(3, seed=2)).duration
    5.0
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
