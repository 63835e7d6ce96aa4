"""Kernel ridge regression on a stream, with one Cholesky factor for all of its moments.

With L L' = K + lambda I and B = L^-1 R, the regression of row q on the rows before m is  sum_(i < m) L[q, i] B[i].
Row i of L and of B depends on no later row. So one factor answers for every moment of a take (`factorise`), and a
live stream only ever adds rows (`ledger.py`). Each horizon has columns of its own in R, revealed in their own time.
"""

from collections.abc import Iterator

import torch
from torch import Tensor


def factorise(gram: Tensor, noise: Tensor, residuals: Tensor) -> tuple[Tensor, Tensor]:
    """K (parts, rows, rows), lambda (parts, rows) and R (parts, horizons, rows, size) -> L and B, shaped as K and R."""
    lower = torch.linalg.cholesky_ex(gram + torch.diag_embed(noise), check_errors=gram.is_cpu)[0]  # a GPU would stall
    whitened = torch.linalg.solve_triangular(lower, residuals.transpose(1, 2).flatten(2), upper=False)
    return lower, whitened.unflatten(2, (residuals.shape[1], -1)).transpose(1, 2)


def recall(rows: Tensor, whitened: Tensor, revealed: Tensor) -> tuple[Tensor, Tensor]:
    """Regress some rows of L (parts, queries, rows) on what is `revealed` (horizons, queries, rows) of B.

    Returns the regression (parts, horizons, queries, size), and the share of each query's variance that the revealed
    rows explain (parts, horizons, queries): near 0 for a movement never seen, near 1 for a familiar one.
    """
    revealed = revealed.to(rows)
    return (rows[:, None] * revealed) @ whitened, torch.einsum("pqr,hqr->phq", rows.square(), revealed)


def survivors(capacity: int, reach: int) -> Tensor:
    """The rule for forgetting: a full memory drops every second window, but none that still awaits its future."""
    return torch.cat([torch.arange(1, capacity - reach, 2), torch.arange(capacity - reach, capacity)])


def periods(windows: int, capacity: int, reach: int) -> Iterator[tuple[int, Tensor]]:
    """For each stretch of a take between two forgettings: its first window, and the windows held at its end."""
    first, held = 0, torch.arange(0)
    while first < windows:
        stop = min(windows, first + capacity - len(held))
        held = torch.cat([held, torch.arange(first, stop)])
        yield first, held
        first, held = stop, held[survivors(capacity, reach)] if stop < windows else held


def rows_of(windows: Tensor, sides: int) -> Tensor:
    """(...,) -> (..., sides): a window has one row for each side."""
    return windows[..., None] * sides + torch.arange(sides, device=windows.device)
