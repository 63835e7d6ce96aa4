"""Algorithm 1's "for all tasks": run what is written for one task on a whole batch, each with weights of its own."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import vmap
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from moml_lite.models.forecaster import State
from moml_lite.models.torch_tools import NORMS, shared_copy


def each_task(inner_loop: Callable[..., State], past: Tensor, future: Tensor) -> State:
    """`inner_loop(past[i], future[i])` for every i, stacked."""
    if torch.is_inference_mode_enabled():  # in which PyTorch 2.10 would give gradients of zero, and no error
        with torch.inference_mode(False), torch.no_grad():
            return each_task(inner_loop, past.clone(), future.clone())
    if len(past) > 1 or torch.is_grad_enabled():
        with PlainKernels():
            return vmap(inner_loop)(past, future)
    theta = inner_loop(past[0], future[0], autograd)  # a live stream: one task, and no outer loop
    return {name: value[None] for name, value in theta.items()}


def autograd(loss: Callable[..., Tensor]) -> Callable[..., State]:
    """`torch.func.grad` by ordinary autograd, which costs much less but cannot be batched by `vmap`."""
    return partial(_gradients, loss)


def _gradients(loss: Callable[..., Tensor], theta: State, *task: Tensor) -> State:
    """Not nested in `autograd`: a closure that calls itself would leave a reference cycle at every sub-task."""
    if torch.is_inference_mode_enabled():
        with torch.inference_mode(False):
            return _gradients(loss, {name: value.clone() for name, value in theta.items()}, *map(torch.clone, task))
    leaves = {name: value.detach().requires_grad_() for name, value in theta.items()}
    with torch.enable_grad():
        value = loss(leaves, *task)
    return dict(zip(leaves, torch.autograd.grad(value, [*leaves.values()], materialize_grads=True), strict=True))


def with_weights(module: nn.Module, weights: State, inputs: Tensor) -> Tensor:
    """Run `module` on one task's input, which has no batch axis, with `weights` in place of its own."""
    return shared_copy(module, weights)(inputs[None])[0]


def per_task(module: nn.Module, state: State, prefix: str, inputs: Tensor) -> Tensor:
    """Run `module` on a batch in which each task has its own values, in `state`, for the parameters `prefix`..."""
    weights = {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}
    if not weights:
        return module(inputs)
    if not module.training and all(len(value) == 1 for value in weights.values()):  # one task: one set of weights
        return shared_copy(module, {name: value[0] for name, value in weights.items()})(inputs)
    if module.training and any(isinstance(layer, NORMS) for layer in module.modules()):
        with torch.no_grad():
            module(inputs)  # one task is too few for batch statistics: update the running ones, and use those
    weights = {name: value.expand(len(inputs), *value.shape[1:]) for name, value in weights.items()}
    run = partial(with_weights, shared_copy(module, {}, NORMS))
    with PlainKernels():
        return vmap(run, randomness="different")(weights, inputs)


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
