"""A file's clock: from rows, which may skip frames or come unevenly, to frames at one rate.

Times in files are rounded, and often have no unit. So the clock is first put into seconds. If an even camera explains
the times, each row becomes the frame (its "slot") at which that camera took it. Otherwise the rows are resampled.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from moml_lite.motion.limits import check_size
from moml_lite.motion.resampling import resample_uneven

LOWEST_FPS, HIGHEST_FPS = 5.0, 2000.0  # outside these, a file's own rate is taken to be a mistake
SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanoseconds"), 1e-9),
}

_USUAL = (24, 25, 30, 48, 50, 60, 90, 100, 120, 240)
_VIDEO = (24_000 / 1001, 30_000 / 1001, 60_000 / 1001, 120_000 / 1001)
_MOST_JITTER = 0.42  # frames; under a half, so that one missing row shows
_HUNDREDTH, _WINDOWS_TICK = 0.01, 1 / 64  # seconds: the clocks that are about as coarse as a frame
_TIME_UNITS = (1.0, 1e-3, 1e-6, 1e-7, 1e-9)  # seconds; Windows counts in 100 ns
_UNIX_TIME = (1e9, 4e9)  # seconds since 1970, in the years 2001 to 2096
_TRACKER_RATES = (1.1, 480.0)  # times with no unit that rise by 1 or 2 count frames: they are no 1 or 500 Hz

Timed = tuple[np.ndarray, float | None, dict[str, str]]  # (frames, joints, 3), the rate, and notes for the report


def rate_from_period(seconds: float, rounding: float) -> float:
    """The rate that a period stands for, if it may be off by `rounding` seconds: 0.008333 is 120 Hz, not 120.005."""
    whole = max(round(1 / seconds), 1)
    if abs(whole * seconds - 1) < 1e-6:
        return float(whole)
    allowed = min(rounding, 0.025 * seconds) + 1e-6 * seconds
    rates = (*_USUAL, *[whole] * (abs(whole * seconds - 1) < 0.005), *_VIDEO)  # an unusual rate has to fit closely
    return float(next((rate for rate in rates if abs(1 / rate - seconds) <= allowed), 1 / seconds))


def regular_frames(
    positions: np.ndarray,
    frames: np.ndarray | None = None,
    times: np.ndarray | None = None,
    unit: float | None = None,
    fps: float | None = None,
    stated_fps: float | None = None,
) -> Timed:
    """Place (rows, joints, 3) by their frame numbers and times (rows,), in a `unit` of seconds that may be unstated.

    A frame with no row is NaN. The rate is the header's `stated_fps`, unless the times contradict that; it is None if
    neither gives it. The user's `fps` only helps to read the times.
    """
    positions, rate, notes = _by_clock(positions, frames, times, unit, stated_fps or fps)
    if stated_fps and rate and abs(rate / stated_fps - 1) > 0.02:
        notes["header"] = f"its rate of {stated_fps:g} Hz is set aside: the times contradict it"
        return positions, rate, notes
    return positions, stated_fps or rate, notes


def _by_clock(
    positions: np.ndarray, frames: np.ndarray | None, times: np.ndarray | None, unit: float | None, fps: float | None
) -> Timed:
    if len(positions) == 1:
        return positions, None, {}
    frames = _filled(frames)
    numbered = None if frames is None else _slots_from_numbers(frames)
    if times is not None and _filled(times) is None and fps is None:
        raise ValueError(
            f"the time in row {_readable(times).argmin() + 1} under the header is no number, nor are most others. "
            "Give the times in seconds, or the frame rate with fps=."
        )
    times = _filled(times, numbered)
    seconds, is_clock = (None, False) if times is None else _seconds(times, unit, fps)
    if seconds is None:
        return _spread(positions, numbered, None)
    if even := _even_frames(seconds, numbered):
        return _spread(positions, even[0], even[1] if is_clock else None)
    if (np.diff(seconds) > 0).all():
        own = max(round(1 / _period(np.diff(seconds))), 1)
        return _resampled(positions, seconds, fps if fps and abs(own / fps - 1) < 0.25 else own)
    if fps is None:
        raise ValueError("its times repeat, so they are too coarse to give the frame rate. Give it with fps=.")
    own_fps = _mean_rate(seconds, numbered)
    return _spread(positions, numbered, own_fps if own_fps and abs(own_fps / fps - 1) > 0.1 else None)


def _mean_rate(seconds: np.ndarray, numbered: np.ndarray | None) -> float | None:
    """Frames a second by times that repeat, such as whole seconds. It is the median from one change to a later one."""
    changes = np.flatnonzero(np.diff(seconds)) + 1
    if len(changes) < 2:
        return None
    slots, lag = changes if numbered is None else numbered[changes], max(len(changes) // 4, 1)
    return round(float(np.median((slots[lag:] - slots[:-lag]) / (seconds[changes[lag:]] - seconds[changes[:-lag]]))), 1)


def frame_counter(columns: Iterable[np.ndarray]) -> np.ndarray | None:
    """The column, whatever its name, that counts frames: whole numbers that rise, most often by their smallest step.

    Of two, the one that skips more is taken; the other numbers the rows.
    """
    counters = []
    for column in map(_filled, columns):
        if column is not None and len(column) > 2 and (np.diff(column) > 0).all():
            slots = _slots_from_numbers(column)
            if slots is not None and np.median(np.diff(slots)) == 1:
                counters.append(slots)
    return max(counters, key=lambda slots: slots[-1], default=None)


def time_unit(times: np.ndarray, lowest_fps: float, highest_fps: float) -> float | None:
    """Seconds in the unit, from seconds to nanoseconds, in which these times come at such a rate."""
    steps = np.diff(times[_readable(times)])
    step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0
    return next((unit for unit in _TIME_UNITS if 1 / highest_fps <= unit * step <= 1 / lowest_fps), None)


def _readable(clock: np.ndarray) -> np.ndarray:
    return abs(clock) < 4e18  # false for NaN, true even for nanoseconds since 1970


def _filled(clock: np.ndarray | None, slots: np.ndarray | None = None) -> np.ndarray | None:
    """The clock with each blank set between its neighbours, or a usual step beyond them. None if most are blank."""
    if clock is None or (known := _readable(clock)).all():
        return clock
    if known.sum() < max(2, len(clock) / 2):
        return None
    slots = np.arange(len(clock)) if slots is None else slots
    at, values = slots[known], clock[known]
    beyond = slots - np.clip(slots, at[0], at[-1])
    filled = np.interp(slots, at, values) + beyond * np.median(np.diff(values) / np.diff(at))
    return np.floor(filled + 0.5) if (values == np.round(values)).all() else filled


def _slots_from_numbers(frames: np.ndarray) -> np.ndarray | None:
    """Frame numbers 10, 12, 14, 18 -> 0, 1, 2, 4. None if they are not whole numbers."""
    if not ((frames == np.round(frames)) & _readable(frames)).all():
        return None
    steps = np.diff(frames).astype(np.int64)
    if (steps <= 0).any():
        row = int(np.argmax(steps <= 0))
        raise ValueError(
            f"frame {frames[row + 1]:.0f} follows frame {frames[row]:.0f}. Keep one take in a file, with the rows in "
            "order; if it holds several people, say who is who in a column named person_id."
        )
    return (frames - frames[0]) / np.gcd.reduce(steps)


def _seconds(times: np.ndarray, unit: float | None, fps: float | None) -> tuple[np.ndarray | None, bool]:
    """Seconds from the first row, or None if the times never change; and whether they give a rate of their own.

    Times with no unit are seconds, or Unix time, whose size shows its unit. Any others need `fps`, which chooses the
    unit that comes nearest to it. Times that fit no unit count frames, and only then are they stretched to `fps`.
    """
    steps = np.diff(times)
    if (steps < 0).any():
        row = int(np.argmax(steps < 0))
        raise ValueError(
            f"time {times[row + 1]:g} follows time {times[row]:g}. Keep one take in a file, with the rows in order."
        )
    step = float(np.median(steps[steps > 0]) * np.mean(steps > 0)) if steps.any() else 0.0  # the times may repeat
    unix = [size for size in _TIME_UNITS if _UNIX_TIME[0] <= size * times[0] <= _UNIX_TIME[1]]
    for size in [unit] if unit else [1.0, *unix]:
        if 1 / HIGHEST_FPS <= size * step <= 1 / LOWEST_FPS:
            return (times - times[0]) * size, True
    if fps is None:
        raise ValueError(
            f"its rows are {(unit or 1.0) * step:g} s apart, which cannot be right. If the times are not seconds, put "
            "their unit in their name, as in time_ms, time_us or time_ns; otherwise give the frame rate with fps=."
        )
    if step < 1e-12:
        return None, False
    size = min(_TIME_UNITS, key=lambda size: abs(np.log(size * step * fps)))
    if _TRACKER_RATES[0] <= 1 / (size * step) <= max(_TRACKER_RATES[1], 1.3 * fps):
        return (times - times[0]) * size, True
    return (times - times[0]) / (step * fps), False


def _tick(steps: np.ndarray) -> float:
    """The resolution of a coarse clock in seconds, or 0. Windows's ticks may have been rounded to milliseconds."""
    for tick, rounding in ((_HUNDREDTH, 1e-5), (_WINDOWS_TICK, 0.9e-3)):
        if np.mean(abs(steps - tick * np.round(steps / tick)) <= rounding) > 0.98:
            return tick
    return 0.0


def _period(steps: np.ndarray) -> float:
    """The usual seconds between rows. A coarse clock's steps are each too long or too short, and right on average."""
    median, tick = float(np.median(steps[steps > 0])), _tick(steps)
    return float(steps[steps < median + 1.1 * tick].mean()) if tick and median < 1.1 * 4 * tick else median


def _even_frames(seconds: np.ndarray, numbered: np.ndarray | None) -> tuple[np.ndarray, float] | None:
    """Each row's frame and the rate, if an even camera explains these times. None if the rows are uneven.

    Steps of 0.01 and 0.02 s are a camera at 100 Hz that skips, or one at 90 Hz on a rounded clock. Where the frames
    would be as long as the clock's tick and many would be missing, every other reading is tried first.
    """
    on_ticks = np.round(seconds / _WINDOWS_TICK) * _WINDOWS_TICK
    seconds = on_ticks if on_ticks[-1] and abs(on_ticks - seconds).max() < 1.1e-3 else seconds  # undo rounding to ms
    steps = np.diff(seconds)
    tick, period = _tick(steps), _period(steps)
    jitter = partial(_jitter, seconds)

    def timed(slots: np.ndarray) -> tuple[np.ndarray, float]:
        period = float(seconds[-1] / slots[-1])
        return slots, rate_from_period(period, 2 * jitter(slots) * period / slots[-1])

    def fits(slots: np.ndarray) -> bool:
        return jitter(slots) <= max(_MOST_JITTER, 0.25 + min(tick / period, 2))

    if numbered is not None and numbered[-1] >= len(seconds) and fits(numbered):
        return timed(numbered)
    median = float(np.median(steps[steps > 0]))
    stepped = np.append(0, np.round(steps / median).cumsum())
    exact, gaps = jitter(stepped) < 0.1, int((steps > 1.5 * median).sum())
    if exact and (median > 1.1 * tick or gaps < max(6, 0.03 * len(steps))):
        return timed(stepped)
    if tick and (usual := _at_usual_rate(seconds, tick)):
        return usual
    skipped = steps > 1.5 * period + tick / 2
    best = min(
        np.arange(len(seconds)), np.append(0, np.where(skipped, np.round(steps / period), 1).cumsum()), key=jitter
    )
    if fits(best):
        return timed(best)
    return timed(stepped) if exact and tick == _HUNDREDTH else None


def _at_usual_rate(seconds: np.ndarray, tick: float) -> tuple[np.ndarray, float] | None:
    """The frames of a usual camera that every time lies within one tick of. This finds even a single missing row."""
    for rate in (rate for rate in (*_USUAL, *_VIDEO) if rate * tick < 0.99):
        phases = np.sort(seconds * rate % 1)
        free = np.diff(phases, append=phases[0] + 1)
        if free.max() >= 0.99 - rate * tick:
            slots = np.floor(seconds * rate - phases[free.argmax()] - free.max() / 2)
            if np.diff(slots).min() > 0 and np.mean(np.diff(slots) == 1) > 0.75:
                return slots - slots[0], float(rate)
    return None


def _jitter(seconds: np.ndarray, slots: np.ndarray) -> float:
    """How far the times are, at worst and in frames, from lying evenly at these slots."""
    return float(abs(seconds / seconds[-1] * slots[-1] - slots).max()) if (np.diff(slots) > 0).all() else np.inf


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
    _check_gaps(int(seconds[-1] * fps) + 1, positions)
    even = resample_uneven(positions, seconds, fps)
    return even, fps, {"timing": f"the rows are uneven in time, and were interpolated to {fps:g} Hz"}
