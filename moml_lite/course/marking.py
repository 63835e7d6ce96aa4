"""What the test cells of the assignments call. nbgrader gives a cell its marks if it ends with no error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from types import FrameType

import numpy as np
from numpy.random import default_rng

from moml_lite.exercises.checking import NotYet, expect, expect_close
from moml_lite.exercises.inputs import random_tensor
from moml_lite.mime import Refused

__all__ = ["expect", "expect_close", "on_fresh_inputs", "random_tensor"]

TRIALS = 3
_THE_ANSWERS = ("moml_lite.models.", "moml_lite.streaming.")


def on_fresh_inputs(test: Callable[[np.random.Generator], None]) -> None:
    """Run `test` now, a few times, with random numbers that no seed of the student's can fix.

    Warnings go to the ordinary output, because nbgrader gives nothing for a cell that writes to stderr.
    """
    try:
        with redirect_stderr(sys.stdout), _own_work():
            for _ in range(TRIALS):
                test(default_rng())
    except NotYet as fault:
        raise Refused(f"Not yet: {fault}") from None
    print("Passed.")


@contextmanager
def _own_work() -> Iterator[None]:
    """Refuse an answer that hands its task to the library, under whatever name."""
    used = []

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and (module := frame.f_globals.get("__name__") or "").startswith(_THE_ANSWERS):
            used.append(module)

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        yield
    finally:
        sys.setprofile(before)
    if used:
        raise NotYet(f"this calls {used[0]}. Write it yourself.")
