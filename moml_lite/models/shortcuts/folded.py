"""LTD for one live window. At that size a layer costs what its calls do, so each batch norm is folded into one."""

import copy
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from moml_lite.models.backbones.ltd import LTD, GraphBlock, MixNodes
from moml_lite.models.dct import Whiten
from moml_lite.models.fast_moml import FastMoML
from moml_lite.models.graph import GraphConv
from moml_lite.models.moml import MoML
from moml_lite.models.shortcuts.lean import as_built
from moml_lite.models.torch_tools import Module

Method = TypeVar("Method", MoML, FastMoML)
LAYERS = (LTD, GraphBlock, GraphConv, MixNodes, Whiten)
LAYERS_OF_TORCH = (nn.BatchNorm1d, nn.Dropout, nn.Linear, nn.ModuleList, nn.Sequential)


def can_fold(backbone: nn.Module) -> bool:
    """Only an LTD as it was built, whose weights count their changes."""
    counted = not any(each.is_inference() for each in backbone.parameters())
    return type(backbone) is LTD and as_built(backbone, LAYERS + LAYERS_OF_TORCH) and counted


class FoldedConvs(nn.Module):
    """Each layer is tanh(scale * A H W + shift): (1, nodes, inputs) -> (1, nodes, width). Its weights are constants."""

    @torch.inference_mode(False)  # the adapters' gradients pass through these constants
    def __init__(self, layers: Iterable[nn.Module], skip: bool) -> None:
        super().__init__()
        self.skip, self.layers = skip, []
        for layer in (each for each in layers if isinstance(each, GraphConv)):
            norm, nodes = layer.norm, len(layer.adjacency)
            assert norm.running_var is not None and norm.running_mean is not None
            scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
            shift = norm.bias - scale * norm.running_mean
            tensors = layer.adjacency, layer.weight, scale.view(nodes, -1), shift.view(nodes, -1)
            self.layers.append([tensor.detach() for tensor in tensors])

    def outputs(self, hidden: Tensor) -> Iterator[Tensor]:
        """Each layer's, with no batch axis."""
        for adjacency, weight, scale, shift in self.layers:
            yield (hidden := shift.addcmul(adjacency.mm(hidden.mm(weight)), scale).tanh_())

    def forward(self, inputs: Tensor) -> Tensor:
        *_, hidden = self.outputs(inputs.squeeze(0))
        return inputs + hidden if self.skip else hidden[None]


class Folding(Generic[Method]):
    """Calling this gives the model with its backbone folded. It is folded again whenever a weight has changed."""

    def __init__(self, model: Method) -> None:
        self.model: Method = model
        self.tensors = [*model.backbone.parameters(), *model.backbone.buffers()] if can_fold(model.backbone) else []
        self.backbone, self.stamps = model.backbone, list[tuple[int, int]]()

    def __call__(self) -> Method:
        if not self.tensors:
            return self.model
        if (stamps := [(tensor._version, tensor.data_ptr()) for tensor in self.tensors]) != self.stamps:
            plain = self.model.backbone
            blocks = nn.ModuleList(FoldedConvs(block.children(), skip=True) for block in plain.blocks)
            self.backbone = with_parts(plain, stem=FoldedConvs(plain.stem.children(), skip=False), blocks=blocks)
            self.stamps = stamps
        return with_parts(self.model, backbone=self.backbone)


def with_parts(module: Module, **parts: nn.Module) -> Module:
    """A copy that shares all but these layers."""
    other = copy.copy(module)
    vars(other)["_modules"] = module._modules | parts
    return other
