"""From a table's rows, which may skip frames or come unevenly, to frames at one rate."""

from functools import partial

import numpy as np

from moml_lite.motion.io.rates import HIGHEST_FPS, LOWEST_FPS, rate_from_period
from moml_lite.motion.limits import check_size
from moml_lite.motion.motion import interpolate

_MOST_JITTER = 0.42  # frames; enough for times rounded to 0.01 s at 60 Hz
_LONGEST_BRIDGE = 2.5  # frames; rows further apart than this have lost tracking between them

Timed = tuple[np.ndarray, float | None, dict[str, str]]  # (frames, joints, 3), the rate, and notes for the report


def regular_frames(
    positions: np.ndarray, frames: np.ndarray | None, times: np.ndarray | None, unit: float | None, fps: float | None
) -> Timed:
    """Place (rows, joints, 3) by their frame numbers and times (rows,), in a `unit` of seconds that may be unstated.

    A frame with no row is NaN. The rate is None if the times do not give it.
    """
    if len(positions) == 1:
        return positions, None, {}
    if fps is None and times is not None and not _readable(times).all():
        raise ValueError(
            f"the time in row {_readable(times).argmin() + 1} under the header is no number. Give every time in "
            "seconds, or the frame rate with fps=."
        )
    slots = _slots_from_numbers(frames) if frames is not None and _readable(frames).all() else None
    seconds = _seconds(times, unit, fps) if times is not None and _readable(times).all() else None
    if seconds is None:
        return _spread(positions, slots, None)
    usual = float(np.median(np.diff(seconds)))
    by_time = np.concatenate([[0], np.cumsum(np.round(np.diff(seconds) / max(usual, 1e-9)))])
    best = min(np.arange(len(seconds)) if slots is None else slots, by_time, key=partial(_jitter, seconds))
    if (jitter := _jitter(seconds, best)) <= _MOST_JITTER:
        period = float(seconds[-1] / best[-1])
        return _spread(positions, best, rate_from_period(period, 2 * jitter * period / best[-1]))
    if (np.diff(seconds) > 0).all():
        return _resampled(positions, seconds, fps or round(1 / usual))
    if fps is None:
        raise ValueError("its times repeat, so they are too coarse to give the frame rate. Give it with fps=.")
    return _spread(positions, slots, None)


def _readable(clock: np.ndarray) -> np.ndarray:
    return abs(clock) < 4e18  # false for NaN, true even for nanoseconds since 1970


def _jitter(seconds: np.ndarray, slots: np.ndarray) -> float:
    """How far the times are, at worst and in frames, from lying evenly at these slots."""
    return float(abs(seconds / seconds[-1] * slots[-1] - slots).max()) if (np.diff(slots) > 0).all() else np.inf


def _slots_from_numbers(frames: np.ndarray) -> np.ndarray | None:
    """Frame numbers 10, 12, 14, 18 -> 0, 1, 2, 4. None if they are not whole numbers."""
    if not (frames == np.round(frames)).all():
        return None
    steps = np.diff(frames).astype(np.int64)
    if (steps <= 0).any():
        row = int(np.argmax(steps <= 0))
        raise ValueError(
            f"frame {frames[row + 1]:.0f} follows frame {frames[row]:.0f}. Keep one person and one take in a file, "
            "with the rows in order."
        )
    return (frames - frames[0]) / np.gcd.reduce(steps)


def _seconds(times: np.ndarray, unit: float | None, fps: float | None) -> np.ndarray | None:
    """Seconds from the first row, or None if the times cannot be that. With no unit they are never guessed to be ms."""
    steps = np.diff(times)
    if (steps < 0).any():
        row = int(np.argmax(steps < 0))
        raise ValueError(
            f"time {times[row + 1]:g} follows time {times[row]:g}. Keep one take in a file, with the rows in order."
        )
    usual = (unit or 1.0) * float(np.median(steps[steps > 0])) if steps.any() else 0.0
    if 1 / HIGHEST_FPS <= usual <= 1 / LOWEST_FPS:
        return (times - times[0]) * (unit or 1.0)
    if fps is None:
        raise ValueError(
            f"its rows are {usual:g} s apart, which cannot be right. If the times are milliseconds, name their "
            "column time_ms; otherwise give the frame rate with fps=."
        )
    return (times - times[0]) * (unit or 1.0) / (usual * fps) if usual else None


def _check_gaps(frames: int, positions: np.ndarray) -> None:
    """One mistyped time must not turn a small table into a huge take."""
    if frames > 10 * len(positions):
        raise ValueError(
            f"its time or frame column spreads {len(positions):,} rows over {frames:,} frames, so nearly all are "
            "missing. Correct that column, or delete it and give fps=."
        )
    check_size(frames, positions.shape[1])


def _spread(positions: np.ndarray, slots: np.ndarray | None, fps: float | None) -> Timed:
    if slots is None or slots[-1] + 1 == len(positions):
        return positions, fps, {}
    frames = int(slots[-1]) + 1
    _check_gaps(frames, positions)
    spread = np.full((frames, *positions.shape[1:]), np.nan)
    spread[slots.astype(int)] = positions
    return spread, fps, {"timing": f"{frames - len(positions)} of {frames} frames have no row, and count as lost"}


def _resampled(positions: np.ndarray, seconds: np.ndarray, fps: float) -> Timed:
    frames = int(seconds[-1] * fps + 1e-6) + 1
    _check_gaps(frames, positions)
    rows = np.interp(np.arange(frames) / fps, seconds, np.arange(len(seconds))).round(6)
    even = interpolate(positions, rows)
    even[seconds[np.ceil(rows).astype(int)] - seconds[rows.astype(int)] > _LONGEST_BRIDGE / fps] = np.nan
    return even, fps, {"timing": f"the rows are uneven in time, and were interpolated to {fps:g} Hz"}
