"""The inputs that checks try. They are new each time, whatever seed the student has set."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import torch

dice = np.random.default_rng()


def random_tensor(rng: np.random.Generator, *shape: int) -> "torch.Tensor":
    """Standard normal numbers, in float32 as a student's own tensors are."""
    import torch  # the first lessons' checks do without it

    return torch.from_numpy(rng.standard_normal(shape, dtype=np.float32))


normal = partial(random_tensor, dice)


def scrambled(module: "torch.nn.Module", scale: float) -> dict[str, "torch.Tensor"]:
    """Give a module random parameters, so that no layer that starts at zero hides another. Returns them by name."""
    for parameter in module.parameters():
        parameter.data = scale * normal(*parameter.shape)
    return dict(module.named_parameters())
