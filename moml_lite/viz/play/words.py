"""What a trial found, in sentences."""

import numpy as np

from moml_lite.viz.play.methods import METHODS
from moml_lite.viz.play.trials import Trial
from moml_lite.viz.summary import AROUND_PELVIS, IN_ROOM

DIVERGED = 3  # times the control's mean error
SETTLING_SECONDS = 2
CAMERA_HZ = 30


def findings(trial: Trial) -> str:
    """The mean errors at the longest horizon, over the stream and either side of a splice. No timing is in them."""
    settings, label = trial.settings, list(trial.runs)[-1]
    results = [each.result for each in trial.runs.values()]
    control, method, body = results[0], results[-1], results[0].motion
    heading = f"Mean error of {label} at {control.horizons_ms[-1]:.0f} ms"
    if settings.latency:
        heading += f", after a latency of {1000 * settings.latency / body.fps:.0f} ms"
    lines = [heading + (", against the take without its noise." if settings.noise_mm else ".")]

    frames = control.target_frames[:, -1]
    spans = {f"All {body.duration:.0f} s": frames >= 0}
    if trial.join is not None:
        settled = trial.join + SETTLING_SECONDS * body.fps
        spans["Before the change"] = frames < trial.join
        spans[f"The {SETTLING_SECONDS} s after it"] = (frames >= trial.join) & (frames < settled)
        spans["From then on"] = frames >= settled
    errors = {  # (runs, sub-tasks)
        AROUND_PELVIS: np.array([result.errors[:, -1] for result in results]),
        IN_ROOM: np.array([result.room_errors[:, -1] for result in results]),
    }
    scored = ~np.isnan(errors[AROUND_PELVIS][0] + errors[IN_ROOM][0])
    if not scored.any():
        return "Tracking is never unbroken for long enough to score a whole prediction. Use a better-tracked take."
    for span, within in spans.items():
        if (within & scored).any():
            means = (_compared(rows[:, within & scored].mean(axis=1), where) for where, rows in errors.items())
            lines.append(f"{span}: {'; '.join(means)}.")

    if failed := np.isinf(method.errors).any(axis=1).sum():
        verdict = f"{failed} of its {len(frames)} predictions are not numbers"
    elif any(rows[-1, scored].mean() > DIVERGED * rows[0, scored].mean() for rows in errors.values()):
        verdict = f"its error is over {DIVERGED} times the frozen model's"
    else:
        return "\n".join(lines)
    remedy = " Lower the inner rate or the steps." if METHODS[settings.method].takes_steps else ""
    return "\n".join([f"{label} diverged: {verdict}.{remedy}", *lines])


def cost(trial: Trial) -> str:
    """The time for a frame on this computer, beside what a camera allows."""
    times = (
        f"{label} {each.frame_ms.mean():.1f} ms ({np.percentile(each.frame_ms, 99):.1f})"
        for label, each in reversed(trial.runs.items())
    )
    allowed = f"A {CAMERA_HZ} Hz camera allows {1000 / CAMERA_HZ:.0f} ms."
    return f"Cost of a frame, mean (99th percentile): {', '.join(times)}. {allowed}"


def _compared(means: np.ndarray, where: str) -> str:
    """`means` is the control's error, and then the method's if it is another."""
    frozen, ours = means[0], means[-1]
    if not np.isfinite(ours):
        return f"no finite error {where}"
    text = f"{ours:.0f} mm {where}" if ours < 1e5 else f"over 100 m {where}"
    if len(means) == 1:
        return text
    if not ours < DIVERGED * frozen:
        return f"{text} (frozen {frozen:.0f})"
    change = round(100 * (ours / frozen - 1))
    compared = f"{abs(change)}% {'more' if change > 0 else 'less'} than" if change else "the same as"
    return f"{text}, {compared} frozen ({frozen:.0f})"
