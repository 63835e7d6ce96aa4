"""Frame rates from the rounded times that files give."""

LOWEST_FPS, HIGHEST_FPS = 5.0, 2000.0  # outside these, a file's own rate is taken to be a mistake

_USUAL = (24, 25, 30, 48, 50, 60, 90, 100, 120, 240)
_VIDEO = (24_000 / 1001, 30_000 / 1001, 60_000 / 1001, 120_000 / 1001)
USUAL_RATES = (*_USUAL, *_VIDEO)


def rate_from_period(seconds: float, rounding: float) -> float:
    """The rate that a period stands for, if it may be off by `rounding` seconds: 0.008333 is 120 Hz, not 120.005."""
    whole = max(round(1 / seconds), 1)
    if abs(whole * seconds - 1) < 1e-6:
        return float(whole)
    allowed = min(rounding, 0.025 * seconds) + 1e-6 * seconds
    rates = (*_USUAL, *[whole] * (abs(whole * seconds - 1) < 0.005), *_VIDEO)  # an unusual rate has to fit closely
    return float(next((rate for rate in rates if abs(1 / rate - seconds) <= allowed), 1 / seconds))
