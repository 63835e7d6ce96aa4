"""Hand a tensor to a GPU without waiting for the work that is queued there."""

import torch
from torch import Tensor


def sent(tensor: Tensor, device: torch.device) -> Tensor:
    """A CPU tensor on `device`. Only CUDA keeps the source of a queued copy alive, so others copy at once."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)
