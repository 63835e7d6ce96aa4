"""A radius round each predicted joint that holds the truth a given share of the time.

The model says how far off it expects to be. The stream's own errors then correct that, by adaptive conformal inference
(Gibbs and Candès 2021) on the radius itself:  log radius += rate * (missed - (1 - coverage)).
"""

from numbers import Real

import numpy as np

from moml_lite.models.config import Spec
from moml_lite.models.room.method import COVERAGES

LEVELS = np.array(COVERAGES)[:, None, None]
COVERAGE = 0.9  # of the margins that are scored and drawn
RATE = 0.04  # times 1 / sqrt(c (1 - c)), since a rare miss says more
HASTE = 4  # the first steps are longer, as the rate falls like 1 + HASTE / sqrt(steps)
FOLLOW = 1.3  # the median shows soonest that all radii are too large, so the others also take its step, times this
LIMIT = 3.0  # on the log of the correction, so that an hour of standing still is soon unlearned


def logit(share: np.ndarray | float) -> np.ndarray:
    return np.log(share / (1 - np.asarray(share)))


class Margins:
    """One stream's correction to a model's `log_radii`, for each coverage, horizon and joint."""

    def __init__(self, spec: Spec) -> None:
        self.offsets, self.steps = np.zeros((len(COVERAGES), spec.reach, spec.joints)), 0
        self._waiting: list[tuple[int, np.ndarray, np.ndarray]] = []  # each forecast's frame, poses and log radii

    def file(self, frame: int, forecast: np.ndarray, expected: np.ndarray) -> None:
        """Keep the forecast (reach, joints, 3) that was made at `frame`, until its truth has arrived."""
        self._waiting.append((frame, forecast, expected))

    def reveal(self, frame: int, poses: np.ndarray) -> None:
        """Learn from the (frames, joints, 3) that end at `frame`, each given once. A lost joint is NaN."""
        reach = self.offsets.shape[1]
        excess = np.full_like(self.offsets, np.nan)
        for made, forecast, expected in self._waiting:
            horizons = np.arange(max(frame - len(poses) - made, 0), min(frame - made, reach))
            errors = np.linalg.norm(forecast[horizons] - poses[horizons + made + len(poses) - frame], axis=-1)
            excess[:, horizons] = errors - np.exp(expected[:, horizons] + self.offsets[:, horizons])
        self._waiting = [entry for entry in self._waiting if frame - entry[0] < reach]
        known = ~np.isnan(excess)
        if not known.any():
            return
        surplus = ((excess > 0) - (1 - LEVELS)) * known
        # One joint at one horizon says little, so each hears the whole body, its own joint and its own horizon.
        pooled = sum(
            surplus.sum(axes, keepdims=True) / known.sum(axes, keepdims=True).clip(1) for axes in ((1, 2), 1, 2)
        )
        self.steps += 1
        rate = RATE * (1 + HASTE / self.steps**0.5) / np.sqrt(LEVELS * (1 - LEVELS))
        step = rate * pooled / 3
        step[1:] += FOLLOW * step[0].mean()
        self.offsets = (self.offsets + step).clip(-LIMIT, LIMIT)

    def interrupt(self) -> None:
        """Drop the forecasts whose future will never arrive."""
        self._waiting = []

    def radii(self, expected: np.ndarray, times: np.ndarray, coverage: float) -> np.ndarray:
        """From `expected` (coverages, reach, joints) to mm at `times` (K,), in frames: (K, joints)."""
        if not (isinstance(coverage, Real) and COVERAGES[0] <= float(coverage) <= COVERAGES[-1]):
            raise ValueError(f"coverage= is a share from {COVERAGES[0]} to {COVERAGES[-1]}, not {coverage!r}.")
        logs = np.maximum.accumulate(expected + self.offsets)  # a larger share never gets a smaller radius
        level = np.interp(logit(float(coverage)), logit(LEVELS.ravel()), np.arange(len(logs)))
        by_frame = np.exp(np.tensordot(nearness(level, len(logs)), logs, 1))
        return nearness(np.clip(times - 1, 0, len(by_frame) - 1), len(by_frame)) @ by_frame


def nearness(places: np.ndarray | float, count: int) -> np.ndarray:
    """The weights that interpolate linearly between rows 0 to count - 1: (...) -> (..., count)."""
    return (1 - np.abs(np.asarray(places)[..., None] - np.arange(count))).clip(min=0)
