"""How far to follow what a stream has learned: as far as it has helped on frames that it had not yet learned from.

prediction = frozen + sum_k a_k d_k, where d_k is candidate k's correction to the frozen forecast. For each joint, a is
the least-squares fit of past corrections to the frozen forecast's past mistakes, with a >= 0 and sum(a) <= 1.
When every forecast misses by far more than usual, the person or the activity has changed, and a shrinks for a while.
"""

import torch
from torch import Tensor

from moml_lite.models.devices import solve
from moml_lite.models.forecaster import State

FORGETTING = 0.97  # each sub-task
FIRST_TRUST, FIRST_WEIGHT = 0.9, 700.0  # sum(a) before any evidence, and how much evidence that counts for, in mm
USUAL_MM, SMALL_MM = 60.0, 10.0  # a sub-task counts by 1 / (its mistake + SMALL_MM), so one fall does not rule the rest
SURPRISING, CALMING = 2.3, 0.85  # a mistake of this many times the usual begins an alarm, which then fades
LIMIT_MM = 1e4


def corrections(frozen: Tensor, candidates: Tensor) -> Tensor:
    """d: (batch, F, joints, 3) and (K, batch, F, joints, 3) -> the latter's shape. Always finite."""
    return (candidates - frozen).nan_to_num(LIMIT_MM).clamp(-LIMIT_MM, LIMIT_MM)


def products(first: Tensor, second: Tensor, weights: Tensor | float) -> Tensor:
    """(K, batch, F, joints, 3) and (L, ...) -> (batch, joints, K, L). A joint has its own evidence, and the body's."""
    own = torch.einsum("kbfjc,lbfjc->bjkl", first.detach() * weights, second.detach())
    return own + own.mean(1, keepdim=True)


def judged(state: State, frozen: Tensor, candidates: Tensor, truth: Tensor) -> State:
    """The evidence, after forecasts of one window have met their `truth` (1, T, joints, 3)."""
    frames = truth.shape[1]
    moves, mistakes = corrections(frozen, candidates)[:, :, :frames], (truth - frozen[:, :frames]).detach()
    weights = 1 / (mistakes.norm(dim=-1, keepdim=True).mean(1, keepdim=True) + SMALL_MM)
    news = {"trust.gram": products(moves, moves, weights), "trust.fit": products(moves, mistakes[None], weights)}
    missed = torch.cat([mistakes[None], mistakes - moves.detach()]).norm(dim=-1).flatten(1).mean(1).min() + SMALL_MM
    usual = state.get("trust.usual", missed)
    alarm = (missed / usual - SURPRISING).clamp(0, 1).maximum(CALMING * state.get("trust.alarm", 0 * missed))
    sums = {name: value + FORGETTING * state.get(name, 0) for name, value in news.items()}
    return sums | {"trust.usual": usual.lerp(missed, 0.1), "trust.alarm": alarm}


def blended(state: State, frozen: Tensor, candidates: Tensor, frames: int) -> Tensor:
    """The prediction, shaped as `frozen`.

    The corrections at hand count as evidence too, as if they had fitted nothing (Vovk 2001; Azoury and Warmuth 2001).
    So one far larger than any that has been seen to help is all but dropped, before it can do harm.
    """
    moves, count = corrections(frozen, candidates), len(candidates)
    gram = products(moves[:, :, :frames], moves[:, :, :frames], 1 / USUAL_MM) + state.get("trust.gram", 0)
    fit = FIRST_WEIGHT * FIRST_TRUST / count + state.get("trust.fit", torch.zeros_like(gram[..., :1]))
    regular = torch.diag_embed(FIRST_WEIGHT + 1e-3 * gram.diagonal(dim1=-2, dim2=-1))  # candidates may be all alike
    shares = solve(gram + regular, fit.expand(*gram.shape[:-1], 1))[..., 0].clamp(min=0)
    shares = shares / shares.sum(-1, keepdim=True).clamp(min=1) * (1 - state.get("trust.alarm", 0))
    return frozen + torch.einsum("bjk,kbfjc->bfjc", shares, moves)
