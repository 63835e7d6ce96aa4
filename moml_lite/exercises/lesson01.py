"""Checks for lesson 01, on streams and baselines."""

from collections.abc import Callable, Mapping

import numpy as np

from moml_lite.exercises.checking import exercise, expect, expect_close, expect_shape
from moml_lite.exercises.inputs import dice

Answer = Callable[..., np.ndarray]


@exercise("01.damped")
def damped(answer: Answer) -> str:
    pasts = dice.normal(0, 100, (3, 10, 17, 3))
    last, step = pasts[:, -1:], pasts[:, -1:] - pasts[:, -2:-1]
    for keep, hint in [
        (1.0, "It should be constant velocity: after t frames a joint has gone t steps, so add the steps up."),
        (0.0, "It should be zero velocity: the first predicted step is already `keep` times the last one seen."),
        (0.5, "Each step is half of the one before, so the distances are 0.5, 0.75, 0.875, ..."),
        (round(dice.uniform(0.55, 0.95), 2), "Each step is `keep` times the one before."),
    ]:
        want = last + np.cumsum(keep ** np.arange(1, 11))[:, None, None] * step
        expect_close(answer(pasts.copy(), keep), want, f"the prediction with keep = {keep:g}", hint)
    return "it runs from zero velocity to constant velocity."


@exercise("01.smooth")
def smooth(answer: Answer) -> str:
    poses = dice.normal(0, 100, (30, 17, 3))
    got = answer(poses.copy(), 5)
    expect_shape(got, poses.shape, "the smoothed take")
    expect(np.isfinite(got).all(), "some frames are NaN. Does every average hold the frame itself, the first included?")
    altered = answer(np.concatenate([poses[:15], poses[15:] + 1000]), 5)
    expect(
        np.allclose(altered[:15], got[:15]),
        "it looks into the future. Changing the frames from 15 on changed smoothed frames before 15.",
    )
    expect(not np.allclose(altered[15], got[15]), "a smoothed frame ignores the frame itself, which has arrived.")
    for reach in (0, int(dice.integers(2, 8))):
        want = [poses[max(0, frame - reach) : frame + 1].mean(axis=0) for frame in range(len(poses))]
        hint = "Average each frame with the `reach` before it, or as many as there are, along axis 0 only."
        expect_close(answer(poses.copy(), reach), want, f"the take smoothed with reach={reach}", hint)
    return "it smooths, and no frame depends on a later one."


@exercise("01.penalty")
def penalty(tried: Mapping[float, float]) -> str:
    expect(len(tried) > 1, "one penalty shows no trend. Add more to the list.")
    expect(min(tried) > 0, "a penalty is above zero.")
    expect_shape(list(tried.values()), (len(tried),), "the errors, one for each penalty,")
    best = min(tried, key=tried.__getitem__)
    expect(best < max(tried), f"your best penalty, {best:.0e}, is also your largest. Try a larger one.")
    expect(best > min(tried), f"your best penalty, {best:.0e}, is also your smallest. Try a smaller one.")
    below, above = max(each for each in tried if each < best), min(each for each in tried if each > best)
    expect(
        max(best / below, above / best) < 101,
        f"a far better penalty could lie between {below:.0e} and {above:.0e}. Try some within a factor of 100 of "
        f"your best, {best:.0e}, on both sides.",
    )
    return f"the error is lowest near {best:.0e}, and rises on both sides."
