"""Run a module with other weights, or in evaluation mode, without changing it. So threads can share one model."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

# SECTION: What a GPU needs done differently, so that a training step neither waits for it nor asks what it cannot do.


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """A CPU tensor on `device`. Only CUDA keeps the source of a queued copy alive, so others copy at once."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def solve(matrix: Tensor, right: Tensor) -> Tensor:
    """`torch.linalg.solve`. On CUDA a singular matrix gives numbers that are not finite, as checking means waiting."""
    if matrix.is_mps:  # it has no kernel for `lu_solve`, which the gradient uses
        return solve(matrix.cpu(), right.cpu()).to(matrix.device)
    return torch.linalg.solve_ex(matrix, right, check_errors=matrix.is_cpu)[0]


Module = TypeVar("Module", bound=nn.Module)

NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


def shared_copy(module: Module, weights: Mapping[str, Tensor], evaluating: type | tuple[type, ...] = ()) -> Module:
    """A copy of the layers that shares their tensors, but has `weights` in place of the parameters of those names.

    Its layers of the kinds `evaluating` are in evaluation mode.
    """
    return _copy(module, "", weights, evaluating, {})


def _copy(layer: Any, prefix: str, weights: Mapping[str, Tensor], evaluating: Any, copies: dict[int, Any]) -> Any:
    """Not nested in `twin`: a closure that calls itself is a cycle, which holds the weights until it is collected."""
    if layer is None or id(layer) in copies:  # a layer that is used twice stays one layer
        return copies.get(id(layer))
    new = copies[id(layer)] = object.__new__(type(layer))
    children = layer._modules.items()
    vars(new).update(
        vars(layer),
        _parameters={name: weights.get(prefix + name, own) for name, own in layer._parameters.items()},
        _modules={name: _copy(child, f"{prefix}{name}.", weights, evaluating, copies) for name, child in children},
        _compiled_call_impl=None,  # it is bound to the original
    )
    if layer.training and isinstance(layer, evaluating):
        vars(new)["training"] = False
        if isinstance(layer, NORMS) and torch.is_grad_enabled():
            # The backward pass reads these statistics, and the original updates its own in place before then.
            vars(new)["_buffers"] = deepcopy(layer._buffers)
    return new


def in_eval_mode(module: Module) -> Module:
    """The module, or its twin if it is training: no dropout, and batch norm neither mixes a batch nor learns."""
    return shared_copy(module, {}, nn.Module) if module.training else module
