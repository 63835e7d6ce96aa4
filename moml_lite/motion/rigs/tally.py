"""Counting what was lost and repaired along a take or a stream, for its report."""

import math

import numpy as np

from moml_lite.motion.lost_joints import is_lost
from moml_lite.motion.report import Report
from moml_lite.motion.rigs.calibration import Calibration
from moml_lite.motion.skeleton import Skeleton

_LISTED_BREAKS = 5


class Tally:
    """Counts of the model's frames, but for `skipped` and `swapped`, which are the tracker's."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.frames = self.skipped = self.swapped = 0
        self._names, self._lost = np.array(skeleton.names), np.zeros(len(skeleton), dtype=int)
        self._empty = self._breaks = 0
        self._first_breaks: list[int] = []

    @property
    def never_seen(self) -> str:
        """The joints that no frame has had."""
        return ", ".join(self._names[self._lost == self.frames - self._empty])

    def count(self, poses: np.ndarray, breaks: np.ndarray) -> None:
        """Add (frames, joints, 3) poses and their (frames,) flags."""
        if math.isnan(poses.sum()):
            lost = is_lost(poses)
            empty = lost.all(axis=1)
            self._empty, self._lost = self._empty + int(empty.sum()), self._lost + lost[~empty].sum(axis=0)
        if breaks.any():
            self._breaks += int(breaks.sum())
            self._first_breaks = [*self._first_breaks, *(self.frames + np.flatnonzero(breaks))][:_LISTED_BREAKS]
        self.frames += len(poses)

    def report(self, calibration: Calibration, fps: float, target_fps: float) -> Report:
        """The calibration's report, after the rate and before these counts. A reader's notes on a topic come first."""
        decisions = {"rate": f"{fps:g} Hz", **calibration.report.decisions}
        if self.skipped:
            decisions["start"] = f"dropped {self.skipped} leading frame(s): a T-pose or the like"
        counted = {"lost": self._losses(), "repaired": "", "breaks": ""}
        if self.swapped:
            counted["repaired"] = f"left and right put back in {self.swapped} frame(s)"
        if self._breaks:
            times = ", ".join(f"{frame / target_fps:.1f}" for frame in self._first_breaks)
            more = ", ..." * (self._breaks > _LISTED_BREAKS)
            counted["breaks"] = f"{self._breaks}, at {times}{more} s: a jump, a long gap, or sides named anew"
        for topic, text in counted.items():
            if both := "; ".join(filter(None, [decisions.pop(topic, ""), text])):
                decisions[topic] = both
        return Report(decisions, calibration.report.joints)

    def _losses(self) -> str:
        parts, present = [], self.frames - self._empty
        if self._empty:
            parts.append(f"nobody in {self._empty} of {self.frames} frames")
        if (sometimes := self._lost[self._lost < present]).any():
            share, worst = sometimes.mean() / present, self._names[self._lost < present][sometimes.argmax()]
            parts.append(f"{sometimes.sum()} joint position(s), {share:.1%}, most often the {worst}")
        if present and self.never_seen:
            parts.append(f"never seen: {self.never_seen}")
        return "; ".join(parts)
