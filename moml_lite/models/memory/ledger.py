"""The solve of `solve.py`, kept up to date one window at a time, so that a live frame need not factorise afresh."""

from collections.abc import Callable

import torch
from torch import Tensor

from moml_lite.models.forecaster import State
from moml_lite.models.memory.keys import Keys
from moml_lite.models.memory.solve import factorise, recall, rows_of, survivors

Kernel = Callable[[Tensor, Tensor], Tensor]


class Ledger:
    """The live solve: a view of the tensors in a stream's state, which it updates in place.

    They have a fixed size. Rows that are not in use are the identity in L, and zero elsewhere; so is B wherever the
    truth has not arrived. `waiting` counts the newest windows that still lack some of their future.
    """

    NAMES = ("points", "sizes", "noise", "residuals", "lower", "whitened", "counts")

    def __init__(self, state: State, sides: int) -> None:
        tensors = (state[f"memory.{name}"] for name in self.NAMES)
        self.points, self.sizes, self.noise, self.residuals, self.lower, self.whitened, self.counts = tensors
        self.sides, self.reach, self.capacity = sides, self.whitened.shape[1], self.lower.shape[1] // sides
        self.held, self.waiting = self.counts.tolist()

    @classmethod
    def blank(cls, like: Tensor, parts: int, rows: int, key_size: int, reach: int, size: int) -> State:
        lower = torch.diag_embed(like.new_ones(parts, rows))
        keys = like.new_zeros(parts, rows, key_size), like.new_zeros(parts, rows, 1), like.new_zeros(parts, rows)
        residuals = like.new_zeros(parts, reach, rows, size)
        tensors = *keys, residuals, lower, residuals.clone(), torch.zeros(2, dtype=torch.long)
        return {f"memory.{name}": tensor for name, tensor in zip(cls.NAMES, tensors, strict=True)}

    def reveal(self, mistakes: Tensor) -> None:
        """A frame arrived: mistakes (parts, waiting, sides, size) are those of the window 1, 2, ... frames back.

        Each completes one horizon of one window: B[i] = L[i, i]^-1 (R[i] - sum_(j < i) L[i, j] B[j]).
        """
        used, shape = self.held * self.sides, (self.waiting, self.sides)
        span = slice(used - self.waiting * self.sides, used)
        lower = self.lower[:, span, :used].unflatten(1, shape).flip(1)  # newest first, as the horizons go
        residuals = mistakes / self.sizes[:, span].unflatten(1, shape).flip(1)
        surprise = residuals - lower @ self.whitened[:, : self.waiting, :used]
        diagonal = self.lower[:, span, span].unflatten(2, shape).unflatten(1, shape).diagonal(dim1=1, dim2=3)
        whitened = torch.linalg.solve_triangular(diagonal.movedim(-1, 1).flip(1), surprise, upper=False)
        horizons = torch.arange(self.waiting, device=mistakes.device)
        for table, values in ((self.residuals, residuals), (self.whitened, whitened)):
            table.unflatten(2, (-1, self.sides))[:, horizons, self.held - 1 - horizons] = values

    def append(self, keys: Keys, kernel: Kernel) -> tuple[Tensor, Tensor]:
        """Add one window's rows to L, and `recall` for it."""
        if self.held == self.capacity:
            self.forget(kernel)
        old, used = self.held * self.sides, (self.held + 1) * self.sides
        self.points[:, old:used], self.sizes[:, old:used], self.noise[:, old:used] = keys
        similar = kernel(keys.points, self.points[:, :used])
        padded = torch.nn.functional.pad(similar, (0, self.lower.shape[1] - used))
        rows = torch.linalg.solve_triangular(self.lower, padded.mT, upper=False).mT[..., :old]
        own = similar[..., old:] + torch.diag_embed(keys.noise) - rows @ rows.mT
        self.lower[:, old:used, :used] = torch.cat([rows, torch.linalg.cholesky(own)], dim=-1)

        recalled = recall(rows, self.whitened[:, :, :old], self.revealed()[:, None])
        self.count(self.held + 1, min(self.waiting + 1, self.reach))
        return recalled

    def revealed(self) -> Tensor:
        """Which horizons of the rows in use have arrived, once `reveal` has run: (horizons, rows)."""
        awaited = torch.arange(self.reach, device=self.lower.device).clamp(max=self.waiting)
        return torch.arange(self.held * self.sides, device=awaited.device) < self.sides * (self.held - awaited[:, None])

    def forget(self, kernel: Kernel) -> None:
        """Keep the `survivors`, and factorise them afresh, which also clears any rounding errors."""
        kept = rows_of(survivors(self.capacity, self.reach), self.sides).flatten().to(self.lower.device)
        used = len(kept)
        for tensor in (self.points, self.sizes, self.noise, self.residuals.transpose(1, 2)):
            tensor[:, :used] = tensor[:, kept]
        self.truncate(used // self.sides, self.waiting)
        points = self.points[:, :used]
        lower, whitened = factorise(kernel(points, points), self.noise[:, :used], self.residuals[:, :, :used])
        self.lower[:, :used, :used], self.whitened[:, :, :used] = lower, whitened * self.revealed()[..., None]

    def interrupt(self) -> None:
        """Drop the windows whose future will never arrive."""
        self.truncate(self.held - self.waiting, 0)

    def truncate(self, held: int, waiting: int) -> None:
        used = held * self.sides
        for tensor in (self.lower, self.residuals.transpose(1, 2), self.whitened.transpose(1, 2)):
            tensor[:, used:] = 0
        self.lower.diagonal(dim1=1, dim2=2)[:, used:] = 1
        self.count(held, waiting)

    def count(self, held: int, waiting: int) -> None:
        self.held, self.waiting = held, waiting
        self.counts[0], self.counts[1] = held, waiting
