"""What PyTorch needs done that is no part of any method: other weights, second derivatives and devices.

A model is never changed while it runs, so threads can share one. Other weights, or evaluation mode, are given to a
copy of its layers that shares their tensors.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import deepcopy
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

Module = TypeVar("Module", bound=nn.Module)

NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


def shared_copy(module: Module, weights: Mapping[str, Tensor], evaluating: type | tuple[type, ...] = ()) -> Module:
    """A copy of the layers that shares their tensors, but has `weights` in place of the parameters of those names.

    Its layers of the kinds `evaluating` are in evaluation mode.
    """
    return _copy(module, "", weights, evaluating, {})


def _copy(layer: Any, prefix: str, weights: Mapping[str, Tensor], evaluating: Any, copies: dict[int, Any]) -> Any:
    """Not nested in `shared_copy`: a closure that calls itself is a reference cycle, and would hold the weights."""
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
    """The module, or a copy if it is training: no dropout, and batch norm neither mixes a batch nor learns."""
    return shared_copy(module, {}, nn.Module) if module.training else module


def with_weights_per_item(module: nn.Module, weights: Mapping[str, Tensor], inputs: Tensor) -> Tensor:
    """Run any module on a batch in which each item has its own `weights`, each (batch or 1, ...), by `vmap`."""
    if not module.training and all(len(value) == 1 for value in weights.values()):
        return shared_copy(module, {name: value[0] for name, value in weights.items()})(inputs)
    if module.training and any(isinstance(layer, NORMS) for layer in module.modules()):
        with torch.no_grad():
            module(inputs)  # one item is too few for batch statistics: update the running ones, and use those
    layers = shared_copy(module, {}, NORMS)
    weights = {name: value.expand(len(inputs), *value.shape[1:]) for name, value in weights.items()}
    with PlainKernels():
        run = torch.func.vmap(lambda own, item: shared_copy(layers, own)(item[None])[0], randomness="different")
        return run(weights, inputs)


def without_gradients(module: nn.Module) -> Callable[[], AbstractContextManager]:
    """The mode in which a stream runs it. Inference mode is faster, but a user's own layer may need autograd."""
    packages = {type(layer).__module__.partition(".")[0] for layer in module.modules()}
    return torch.inference_mode if packages <= {"torch", "moml_lite"} else torch.no_grad


@contextmanager
def recording(twice: bool) -> Iterator[None]:
    """Autograd records inside this block, whatever mode the caller is in; if asked, for differentiating `twice`."""
    with torch.inference_mode(False), torch.enable_grad(), PlainKernels() if twice else nullcontext():
        yield


def recordable(tensor: Tensor) -> Tensor:
    """Autograd refuses a tensor that was made in inference mode, but accepts a copy that is made outside it."""
    return tensor.clone() if tensor.is_inference() else tensor


class PlainKernels(TorchFunctionMode):
    """Inside this block, and in this thread, fused kernels give way to the plain arithmetic that they stand for.

    The numbers are the same. Fused attention has no second derivative, and batch norm's is slow, as is its `vmap`.
    Under `vmap`, layer norm's is wrong when its own weight adapts.
    """

    def __torch_function__(self, function: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options = kwargs or {}
        if function is nn.functional.batch_norm and not options["training"] and args[0].ndim == 2:
            hidden, mean, variance = args
            if options["weight"] is not None and options["bias"] is not None:
                return options["bias"].addcmul(hidden - mean, options["weight"] * (variance + options["eps"]).rsqrt())
        elif function is nn.functional.layer_norm and not isinstance(options["weight"], nn.Parameter | None):
            scaled = function(*args, eps=options["eps"]) * options["weight"]
            return scaled if options["bias"] is None else scaled + options["bias"]
        elif function is nn.functional.multi_head_attention_forward:
            return function(*args, **options | {"need_weights": True})  # only the plain form can give its weights
        elif function is nn.functional.scaled_dot_product_attention:
            with sdpa_kernel(SDPBackend.MATH):
                return function(*args, **options)
        return function(*args, **options)


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """A tensor on `device`, with no waiting. Only CUDA keeps the source of a queued copy alive; others copy at once."""
    queued = device.type == "cuda" and tensor.is_cpu
    return tensor.pin_memory().to(device, non_blocking=True) if queued else tensor.to(device)


def solve(matrix: Tensor, right: Tensor) -> Tensor:
    """`torch.linalg.solve`. On CUDA a singular matrix gives numbers that are not finite, as checking means waiting."""
    if matrix.is_mps:  # it has no kernel for `lu_solve`, which the gradient uses
        return solve(matrix.cpu(), right.cpu()).to(matrix.device)
    return torch.linalg.solve_ex(matrix, right, check_errors=matrix.is_cpu)[0]
