"""Checks for lesson 07, adapting with memory."""

from collections.abc import Callable
from typing import Any
from unittest.mock import Mock, patch

import torch
from torch import Tensor

from moml_lite.exercises.checking import NotYet, exercise, expect, expect_close, expect_no_slip, expect_shape
from moml_lite.exercises.inputs import dice, normal


def _gram(keys: Tensor, penalty: float) -> Tensor:
    return torch.exp(-torch.cdist(keys, keys) / 1000) + penalty * torch.eye(len(keys), dtype=keys.dtype)


def _corrections(keys: Tensor, residuals: Tensor, horizon: int, penalty: float) -> Tensor:
    lower = torch.linalg.cholesky(_gram(keys, penalty))
    return lower.tril(-horizon) @ torch.linalg.solve_triangular(lower, residuals, upper=False)


def _random(*shape: int) -> Tensor:
    return 300 * normal(*shape).double()


@exercise("07.append")
def append(answer: Callable[[Tensor, Tensor, Tensor], Tensor]) -> str:
    gram = _gram(_random(7, 4), 0.1)
    want = torch.linalg.cholesky(gram)
    with patch("torch.linalg.cholesky", side_effect=NotYet("this factorises again. One triangular solve is enough.")):
        got = answer(want[:-1, :-1].clone(), gram[-1, :-1], gram[-1, -1])
    expect_shape(got, (7, 7), "the grown factor")
    expect(got[-1].any(), "the last row is still zero.")
    expect_close(got[:-1], want[:-1], "the old rows", "They do not change.")
    expect_close(got[-1, :-1], want[-1, :-1], "the new row", "It solves L a = similar.")
    expect_close(got[-1, -1], want[-1, -1], "the new diagonal entry", "It is the square root of own - a.a.")
    return "one row a frame gives the same factor as solving it all again."


@exercise("07.reveal")
def reveal(answer: Callable[[Tensor, Tensor, int], Tensor]) -> str:
    keys, residuals, window = _random(30, 4), _random(30, 3), 8
    changed = residuals.clone()
    changed[window] += 1000
    for horizon in (10, 4):
        before = answer(keys, residuals, horizon)
        expect_shape(before, residuals.shape, "the corrections")
        moved = (answer(keys, changed, horizon) - before).abs().amax(1).gt(1e-6).nonzero().flatten().tolist()
        expect(moved, "the corrections do not depend on the residuals at all.")
        used = f"with horizon={horizon}, window {window}'s residual is first used by window {moved[0]}"
        expect(moved[0] >= window + horizon, f"this looks into the future: {used}, before it has arrived.")
        expect(moved[0] == window + horizon, f"this waits too long: {used}, but it arrives for {window + horizon}.")
        want = _corrections(keys, residuals, horizon, 0.1)
        slips = {"the sign is flipped: a correction is added to the forecast, so it points as the residuals do.": -want}
        hint = "Keep the solve for B and the penalty as they were, and change only which columns of L are summed."
        expect_no_slip(before, want, slips, "the corrections", hint)
    return "each residual is used from the frame at which it arrives, and not before."


@exercise("07.keys")
def keys(answer: Callable[[Tensor], Tensor], pasts: Tensor, residuals: Tensor) -> str:
    made = answer(pasts)
    expect(isinstance(made, Tensor), "the keys should be a tensor. Fill in your code, and `return` the result.")
    expect(made.ndim == 2 and len(made) == len(pasts), f"the keys need one row a window, not {tuple(made.shape)}.")
    cut = int(dice.integers(50, 200))
    later = torch.cat([pasts[:cut], pasts[cut:].flip(0) * 1.1])
    expect(torch.allclose(answer(later)[:cut], made[:cut]), "a key looks into the future: it uses later windows.")
    left = residuals - _corrections(made.double(), residuals, 10, 0.5)
    before, after = (each.unflatten(1, (-1, 3))[:, 1:].norm(dim=-1).mean() for each in (residuals, left))
    expect(after < 0.97 * before, "this key takes less than 3% off. Does it say which way the joints are moving?")
    return f"{100 * (1 - after / before):.0f}% less error, on a take that hardly repeats."


@exercise("07.live")
def live(answer: Callable[..., Any]) -> str:
    keys, residuals, penalty = _random(14, 4), _random(14, 3), dice.uniform(0.2, 1)
    slow = NotYet("this solves everything again at each frame. Grow L by a row, as in exercise 1.")
    for horizon in (1, 4):
        memory, got = answer(lambda a, b: torch.exp(-torch.cdist(a, b) / 1000), penalty, horizon, 3), []
        with patch.multiple("torch.linalg", **dict.fromkeys(("cholesky", "solve", "inv"), Mock(side_effect=slow))):
            for window, key in enumerate(keys):
                arrived = residuals[window - horizon].clone() if window >= horizon else None
                got.append(memory.step(key.clone(), arrived))
                expect_shape(got[-1], (3,), "a correction")
        hint = "It is the new row of L times the rows of B so far. Row i of B is (R_i - L[i, :i] B) / L[i, i]."
        want = _corrections(keys, residuals, horizon, penalty)
        expect_close(got, want, f"the corrections for horizon={horizon}", hint)
    return "frame by frame it equals the one factorisation, and it never saw a residual early."
