"""The takes on offer, and the stream that is made of one or two of them."""

import math
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from moml_lite.motion import Body, Motion, generate, prepare, sample, splice
from moml_lite.terminal import printable
from moml_lite.viz.inputs import labelled
from moml_lite.viz.play.methods import CONTROL, shipped

MAX_SECONDS = 120
Takes = Mapping[str, Callable[[], Body]]  # by label; a take is read or generated when it is first chosen


def offered(motions: Any) -> Takes:
    """The user's motions, which are retargeted now so that a fault is raised in their cell, and then the built-in."""
    own = {}
    for label, motion in ({} if motions is None else labelled(motions, "your take")).items():
        if not isinstance(motion, Motion):
            raise ValueError(
                f"The playground takes a Motion, or a list or dict of them, not a {type(motion).__name__}. "
                "Open a file with ml.read_motion."
            )
        own[printable(label)] = cache(partial(_ready, motion))
        own[printable(label)]()
    return own | {label: take for label, take in _BUILT_IN.items() if not own.keys() & {label, _SAMPLES.get(label)}}


def stream_of(takes: Takes, take: str, then: str | None, seconds: float) -> tuple[Body, int | None]:
    """At most `seconds` of one take, or as much of each of two. And the frame at which the second begins."""
    first = takes[take]()
    frames = round(seconds * first.fps)
    if then is None:
        return first[:frames], None
    second = takes[then]()
    half = min(frames // 2, len(first), len(second))
    return splice(first[:half], second[:half]), half


def _ready(motion: Motion) -> Body:
    spec = shipped(CONTROL).spec
    return prepare(motion[: math.ceil((MAX_SECONDS + 1) * motion.fps)], spec.skeleton, spec.fps)


def _synthetic(activity: str, seed: int) -> Body:
    return _ready(generate(MAX_SECONDS, seed=seed, activities=activity, segment_seconds=(MAX_SECONDS, MAX_SECONDS)))


def _sample(name: str) -> Body:
    return _ready(sample(name))


_SAMPLES = {"jumping (real)": "01_01", "climbing (real)": "01_03"}  # one that the user gives is not offered twice
_BUILT_IN = {
    **{label: cache(partial(_sample, name)) for label, name in _SAMPLES.items()},
    "walking (synthetic)": cache(lambda: _synthetic("walk", 0)),
    "someone else walking (synthetic)": cache(lambda: _synthetic("walk", 1)),
    "punching (synthetic)": cache(lambda: _synthetic("punch", 0)),
    "a bit of everything (synthetic)": cache(lambda: _ready(generate(MAX_SECONDS, seed=2))),
}
