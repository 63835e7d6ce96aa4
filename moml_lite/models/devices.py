"""What a GPU needs done differently, so that a training step neither waits for it nor asks what it cannot do."""

import torch
from torch import Tensor


def sent(tensor: Tensor, device: torch.device) -> Tensor:
    """A CPU tensor on `device`. Only CUDA keeps the source of a queued copy alive, so others copy at once."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def solve(matrix: Tensor, right: Tensor) -> Tensor:
    """`torch.linalg.solve`. On CUDA a singular matrix gives numbers that are not finite, as checking means waiting."""
    if matrix.is_mps:  # it has no kernel for `lu_solve`, which the gradient uses
        return solve(matrix.cpu(), right.cpu()).to(matrix.device)
    return torch.linalg.solve_ex(matrix, right, check_errors=matrix.is_cpu)[0]
