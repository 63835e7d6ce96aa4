"""Seeded synthetic motion whose activity, pace and style change at known moments.

It is built to reward adaptation. Each style holds one pace, drawn from a wide range, for several seconds, and has a
posture and lopsided swings of its own. Ten frames show only part of an unfamiliar cycle, so a small model misjudges
its pace; the previous mistake shows by how much. Real people are far less regular: a gain measured here shows that a
method works, not how much it helps.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np

from moml_lite.motion.body import Body, centre_and_face, turn
from moml_lite.motion.kinematics import euler_rotation, forward_kinematics
from moml_lite.motion.motion import checked_fps
from moml_lite.motion.skeleton import BODY

MAX_FRAMES = 1_000_000
SEGMENT_SECONDS = (7.0, 13.0)
BLEND_SECONDS = 0.4  # a change starts at its segment's first frame and is complete this much later
KEYS = 8  # key poses in a cycle

# Each joint of BODY relative to its parent, in mm, standing with the arms down. +x is left and +z is forward.
OFFSETS = np.array([
    (0, 0, 0),
    (90, -103, 34), (0, -408, 0), (0, -438, 0), (0, -40, 122),
    (-90, -103, 34), (0, -408, 0), (0, -438, 0), (0, -40, 122),
    (0, 356, 10), (0, 187, -10),
    (185, 55, -20), (0, -294, 0), (0, -206, 0),
    (-185, 55, -20), (0, -294, 0), (0, -206, 0),
])  # fmt: skip

# The angles, in degrees: (lowest, highest, how far one style typically departs from its activity).
SIDE_ANGLES = {
    "hip": (-35, 85, 5),
    "hip_out": (-5, 35, 2.5),
    "knee": (0, 130, 7),
    "ankle": (-25, 45, 5),
    "shoulder": (-70, 170, 20),
    "shoulder_out": (4, 170, 14),
    "elbow": (0, 145, 22),
}
TRUNK_ANGLES = {"lean": (-12, 35, 4), "tilt": (-15, 15, 3), "twist": (-40, 40, 6), "nod": (-25, 30, 5)}
ANGLES = {f"{side}_{name}": limits for side in ("left", "right") for name, limits in SIDE_ANGLES.items()} | TRUNK_ANGLES
LOWEST, HIGHEST, SPREAD = np.array(list(ANGLES.values()), dtype=float).T
QUIRK_HARMONICS = np.array([1.0, 1.0, 0.15, 0.0, 0.0])  # of a style's departure: posture, then smooth bends


@dataclass(frozen=True)
class Activity:
    """One cycle as key angles of the left side and trunk. The right side follows `lag` keys later."""

    cycle_seconds: tuple[float, float]
    keys: dict[str, float | tuple[float, ...]]
    lag: int = KEYS // 2
    stride_mm: float = 0.0
    hop_mm: float = 0.0  # height of the flight, twice a cycle
    leg_quirks: float = 1.0


ACTIVITIES = {
    "walk": Activity(
        (0.75, 1.25),
        {
            "hip": (27, 22, 8, -6, -14, -2, 21, 31),
            "knee": (5, 17, 12, 7, 14, 46, 60, 26),
            "ankle": (0, 2, -6, -10, -4, 16, 4, -2),
            "shoulder": (-24, -18, -3, 12, 18, 12, -3, -18),
            "shoulder_out": 14,
            "elbow": (22, 24, 32, 44, 50, 44, 32, 24),
            "lean": 4,
            "twist": (7, 5, 0, -5, -7, -5, 0, 5),
        },
        stride_mm=1200,
    ),
    "run": Activity(
        (0.52, 0.85),
        {
            "hip": (32, 24, 2, -16, -10, 14, 42, 46),
            "knee": (18, 40, 30, 20, 58, 96, 84, 38),
            "ankle": (0, -16, -10, 22, 24, 10, 0, 0),
            "shoulder": (-42, -30, -8, 14, 20, 8, -14, -36),
            "shoulder_out": 18,
            "elbow": (78, 80, 90, 104, 110, 100, 88, 80),
            "lean": 11,
            "twist": (12, 7, -2, -10, -12, -7, 2, 10),
        },
        stride_mm=1950,
        hop_mm=55,
    ),
    "wave": Activity(
        (0.42, 1.0),
        {
            "hip": 4,
            "hip_out": 5,
            "knee": 10,
            "shoulder": 15,
            "shoulder_out": (95, 102, 120, 138, 145, 138, 120, 102),
            "elbow": 35,
        },
        lag=0,
        leg_quirks=0.3,
    ),
    "punch": Activity(
        (0.42, 1.0),
        {
            "hip": 14,
            "hip_out": 8,
            "knee": 24,
            "ankle": -10,
            "shoulder": (80, 62, 30, 16, 14, 16, 30, 62),
            "shoulder_out": 14,
            "elbow": (20, 52, 104, 122, 124, 122, 104, 52),
            "lean": 8,
            "twist": (-20, -14, 0, 14, 20, 14, 0, -14),
        },
        leg_quirks=0.3,
    ),
}


@dataclass(frozen=True)
class Segment:
    """Frames `start` up to `stop`, in one style: an activity at a pace of one cycle in `cycle_seconds`."""

    start: int
    stop: int
    activity: str
    cycle_seconds: float


@dataclass(frozen=True, eq=False, repr=False)
class GeneratedBody(Body):
    """A Body that knows where its style changes. Slices and resampled copies know it too."""

    styles: tuple[tuple[str, float], ...] = field(kw_only=True)  # (activity, cycle_seconds)
    style_of_frame: np.ndarray = field(kw_only=True)  # (frames,) index into `styles`

    @property
    def segments(self) -> list[Segment]:
        edges = [0, *(np.flatnonzero(np.diff(self.style_of_frame)) + 1).tolist(), len(self)]
        return [Segment(start, stop, *self.styles[self.style_of_frame[start]]) for start, stop in pairwise(edges)]

    def _rearranged(self, pick: Callable[[np.ndarray], np.ndarray], fps: float) -> Self:
        return replace(super()._rearranged(pick, fps), style_of_frame=pick(self.style_of_frame).astype(int))


def generate(
    seconds: float = 30,
    *,
    seed: int = 0,
    fps: float = 25,
    activities: str | Sequence[str] = tuple(ACTIVITIES),
    segment_seconds: tuple[float, float] = SEGMENT_SECONDS,
    quirks: float = 1.0,
    noise_mm: float = 0.0,
) -> GeneratedBody:
    """A person on BODY who changes style every `segment_seconds` (shortest, longest). See `.segments`.

    `quirks` scales how far each style departs from the plain activity: at 0, only its pace differs.
    `noise_mm` adds a tracker's jitter, and only then do the bones change length. A seed gives the same person
    and styles whatever the `seconds` and `fps`.

    >>> generate(4, activities="walk").segments
    [Segment(start=0, stop=100, activity='walk', cycle_seconds=...)]
    """
    names = [activities] if isinstance(activities, str) else list(activities)
    _check(seconds, checked_fps(fps, "generate"), seed, names, segment_seconds, quirks, noise_mm)
    rng, noise = np.random.default_rng(seed).spawn(2)
    times = np.arange(max(1, round(seconds * fps))) / fps
    size, first_cycle, first_heading = rng.uniform((0.93, 0, -np.pi), (1.07, 1, np.pi))

    starts, styles, keys, turning = [0.0], list[tuple[str, float]](), [], []
    while starts[-1] <= times[-1]:
        name = str(rng.choice([name for name in names if not styles or name != styles[-1][0]] or names))
        styles.append((name, rng.uniform(*ACTIVITIES[name].cycle_seconds)))
        keys.append(_draw_keys(ACTIVITIES[name], quirks, rng))
        turning.append(rng.choice([-1, 1]) / rng.uniform(1500, 3500))  # radians per mm walked
        starts.append(starts[-1] + rng.uniform(*segment_seconds))
    timeline = _Timeline(np.array(starts[:-1]), times)

    pace = np.array([1 / cycle_seconds for _, cycle_seconds in styles])
    cycle = first_cycle + timeline.integral(pace)
    angles = timeline.blend(*(_at_cycle(np.array(keys), style, cycle) for style in (timeline.before, timeline.now)))
    poses = size * _pose(np.radians(np.clip(angles, LOWEST, HIGHEST)))

    speed = size * pace * [ACTIVITIES[name].stride_mm for name, _ in styles]
    heading = first_heading + timeline.integral(speed * turning)
    step = np.diff(timeline.integral(speed), prepend=0)
    hop = np.array([ACTIVITIES[name].hop_mm for name, _ in styles])
    flight = timeline.blend(hop[timeline.before], hop[timeline.now]) * np.sin(2 * np.pi * (cycle - 0.15)) ** 2
    height = flight - poses[..., 1].min(axis=1)  # but for the flight, the lowest joint is on the floor
    path = np.stack([np.cumsum(step * np.sin(heading)), height, np.cumsum(step * np.cos(heading))], axis=-1)

    world = turn(poses, heading) + path[:, None]
    if noise_mm:
        world += noise.normal(0, noise_mm, world.shape)
    poses, path, heading = centre_and_face(world)
    return GeneratedBody(
        poses,
        fps,
        BODY,
        f"synthetic-{seed}",
        path=path,
        heading=heading,
        styles=tuple(styles),
        style_of_frame=timeline.now,
    )


class _Timeline:
    """For each time: the style `now`, the one `before`, and how far the change between them has come."""

    def __init__(self, starts: np.ndarray, times: np.ndarray) -> None:
        self.starts = starts
        self.now = np.searchsorted(starts, times, side="right") - 1
        self.before = np.maximum(self.now - 1, 0)
        self.elapsed = times - starts[self.now]
        self.progress = np.minimum(self.elapsed / BLEND_SECONDS, 1)

    def blend(self, before: np.ndarray, now: np.ndarray) -> np.ndarray:
        """Ease from one (frames, ...) array to the other, with weight 3u² - 2u³ at progress u."""
        weight = self.progress**2 * (3 - 2 * self.progress)
        return before + (now - before) * weight.reshape(-1, *[1] * (now.ndim - 1))

    def integral(self, rates: np.ndarray) -> np.ndarray:
        """(styles,) rates per second -> (frames,) totals of the blended rate. Exact, so no frame rate enters."""
        change = np.diff(rates, prepend=rates[0]) * BLEND_SECONDS
        at_starts = np.cumsum(np.r_[0, rates[:-1] * np.diff(self.starts) - change[:-1] / 2])
        behind = self.progress - self.progress**3 + self.progress**4 / 2
        return at_starts[self.now] + rates[self.now] * self.elapsed - change[self.now] * behind


def _draw_keys(activity: Activity, quirks: float, rng: np.random.Generator) -> np.ndarray:
    """(angles, KEYS) degrees: the activity's cycle, bent differently for every angle, so that it is lopsided too."""
    side, trunk = (
        np.array([np.broadcast_to(activity.keys.get(name, 0), KEYS) for name in names], dtype=float)
        for names in (SIDE_ANGLES, TRUNK_ANGLES)
    )
    keys = np.concatenate([side, np.roll(side, activity.lag, axis=1), trunk])
    bends = np.fft.irfft(np.fft.rfft(rng.normal(size=keys.shape)) * QUIRK_HARMONICS)
    bends /= np.linalg.norm(np.fft.irfft(QUIRK_HARMONICS))  # back to unit variance
    legs = np.array([any(part in name for part in ("hip", "knee", "ankle")) for name in ANGLES])
    spread = quirks * SPREAD * np.where(legs, activity.leg_quirks, 1)
    return np.clip(keys + spread[:, None] * bends, LOWEST[:, None], HIGHEST[:, None])


def _at_cycle(keys: np.ndarray, style: np.ndarray, cycle: np.ndarray) -> np.ndarray:
    """(styles, angles, KEYS) -> (frames, angles): the Fourier series through each frame's keys, at its `cycle`."""
    series = np.fft.rfft(keys) / KEYS
    angles = series[style, :, 0].real
    for harmonic in range(1, KEYS // 2):
        angles += 2 * (series[style, :, harmonic] * np.exp(2j * np.pi * harmonic * cycle)[:, None]).real
    return angles


def _pose(radians: np.ndarray) -> np.ndarray:
    """(frames, angles) -> (frames, 17, 3), with the pelvis at the origin. Each bone only turns, so it is rigid."""
    turns = {"neck": [("y", "twist", 1), ("x", "lean", 1), ("z", "tilt", 1)], "head": [("x", "nod", 1)]}
    for side, out in (("left", 1), ("right", -1)):
        turns[f"{side}_knee"] = [("z", f"{side}_hip_out", out), ("x", f"{side}_hip", -1)]
        turns[f"{side}_ankle"] = [("x", f"{side}_knee", 1)]
        turns[f"{side}_toe"] = [("x", f"{side}_ankle", 1)]
        turns[f"{side}_elbow"] = [("z", f"{side}_shoulder_out", out), ("x", f"{side}_shoulder", -1)]
        turns[f"{side}_wrist"] = [("x", f"{side}_elbow", -1)]

    def transform(joint: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps = turns.get(BODY.names[joint], [])  # (axis, angle, sign) for the bone that ends at this joint
        angles = rows[:, [list(ANGLES).index(angle) for _, angle, _ in steps]] * [sign for _, _, sign in steps]
        rotation = euler_rotation(angles, [axis for axis, _, _ in steps])
        return rotation, rotation @ OFFSETS[joint]

    return forward_kinematics(BODY.parents, radians, transform)


def _check(
    seconds: float, fps: float, seed: int, names: list[str], segments: tuple[float, float], quirks: float, noise: float
) -> None:
    if not 0 < seconds * max(fps, 25) <= MAX_FRAMES:
        raise ValueError(
            f"generate: seconds={seconds!r} is out of range. Give above 0, up to {MAX_FRAMES / max(fps, 25):g}."
        )
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"generate: seed={seed!r} cannot be used. Give a whole number, 0 or more.")
    if not names or not set(names) <= set(ACTIVITIES):
        raise ValueError(f"generate: activities={names!r} cannot be used. Choose from {', '.join(ACTIVITIES)}.")
    if np.shape(segments) != (2,) or not BLEND_SECONDS <= segments[0] <= segments[1] < math.inf:
        raise ValueError(f"generate: give segment_seconds=(shortest, longest), each at least {BLEND_SECONDS}.")
    if not (0 <= quirks < math.inf and 0 <= noise < math.inf):
        raise ValueError("generate: quirks= and noise_mm= must be finite and not negative.")
