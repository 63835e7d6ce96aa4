"""Every operation of training and streaming has a kernel for Apple's GPUs, by the list that PyTorch is built from.

It needs no Mac. The lowest PyTorch allowed is the first that has them all.
"""

from functools import cache
from importlib.resources import files

import numpy as np
import pytest
import torch
import yaml
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import moml_lite as ml
from tests.training.distinct import DISTINCT, loop_for

ON_THE_CPU = {"_linalg_solve_ex", "_linalg_check_errors", "linalg_lu_solve"}  # `torch_tools.solve` moves these there


@cache
def declarations():
    listed = (files("torchgen") / "packaged/ATen/native/native_functions.yaml").read_text(encoding="utf-8")
    return {entry["func"].partition("(")[0]: entry for entry in yaml.load(listed, yaml.CSafeLoader)}


def has_kernel(name):
    entry = declarations().get(name)
    if entry is None:  # a form that PyTorch generates from another
        return has_kernel(next(each for each, other in declarations().items() if name in other.get("autogen", "")))
    keys = {key.strip() for keys in entry.get("dispatch", ()) for key in keys.split(",")}
    if "MPS" in keys or any(key.startswith("Composite") and "Nested" not in key for key in keys):
        return True
    return has_kernel(entry["structured_delegate"]) if "structured_delegate" in entry else not keys


class Operations(TorchDispatchMode):
    """Notes the operations that touch a tensor on this kind of device."""

    def __init__(self, device):
        super().__init__()
        self.device, self.names = device, set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):  # in inference mode
            with self:
                return function.decompose(*args, **(kwargs or {}))
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        if function.namespace == "aten" and any(each.device.type == self.device for each in tensors):
            self.names.add(function.name().removeprefix("aten::"))
            single = all(each.dtype != torch.float64 for each in tensors)
            assert single or self.device == "cpu", f"{function} has float64, and MPS has none"
        return function(*args, **(kwargs or {}))

    def lacking(self):
        assert len(self.names) > 10
        return sorted(name for name in self.names - ON_THE_CPU if not has_kernel(name))


class NoWaitingCopies(TorchFunctionMode):
    """These put values from the CPU on the device, and CUDA waits for that. `to_device` does not wait."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = function.__name__
        if name in ("new_tensor", "__getitem__", "__setitem__") and args[0].is_meta:
            parts = args[1] if isinstance(args[1], tuple) else [args[1]]
            listed = any(isinstance(each, list | tuple) or (getattr(each, "is_cpu", 0) and each.ndim) for each in parts)
            assert name != "new_tensor" and not listed, f"{name} waits for a copy"
        return function(*args, **(kwargs or {}))


def test_the_list_tells_operations_apart():
    assert has_kernel("add.Tensor") and has_kernel("view") and not has_kernel("mkldnn_linear")


@pytest.mark.parametrize("name", DISTINCT)
def test_a_training_step(name, data):
    """Tensors on "meta" stand for those on the GPU."""
    loop = loop_for(name, data, "meta")
    with Operations("meta") as operations, NoWaitingCopies():
        loop.step(*loop.sample(torch.Generator()), 1e-3)
    assert operations.lacking() == []


@pytest.mark.parametrize(
    "name", ["ltd-fc", "ltd-gc", "ltd-fast", "mixer", "spgsn", "alien", "room-moml", "room-fast", "room-memory"]
)
def test_a_stream(name):
    model, poses = ml.load(name), ml.generate(2.4).positions
    if name == "room-memory":
        model.base.capacity = 32  # so that it forgets
    online = ml.OnlinePredictor(model)
    with Operations("cpu") as operations:
        for pose in [*poses[:50], poses[50] * np.nan]:
            online.observe(pose)
        online.predict()
    assert operations.lacking() == []
