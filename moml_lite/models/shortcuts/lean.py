"""RoomNet's blocks for a live frame. On so few numbers, calling a layer costs as much as its arithmetic."""

from collections.abc import Collection

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear, silu

from moml_lite.models.room.network import MixBlock
from moml_lite.models.torch_tools import Module, shared_copy

LAYERS = (MixBlock, nn.Sequential, nn.LayerNorm, nn.Linear, nn.GELU)


def as_built(module: nn.Module, kinds: Collection[type]) -> bool:
    """Whether it has only layers of exactly these kinds, all in evaluation mode, and no hook listens to any."""
    touched = any(each.training or each._forward_hooks or each._forward_pre_hooks for each in module.modules())
    return not touched and all(type(each) in kinds for each in module.modules())


class LeanMixBlock(nn.Module):
    """`MixBlock` with no layers inside. It holds that block's own parameters, so it follows their changes."""

    def __init__(self, block: MixBlock) -> None:
        super().__init__()
        layers = (*block.send, block.receive[1], *block.expand, block.merge)
        self.layers = [(layer.get_parameter("weight"), layer.get_parameter("bias")) for layer in layers]
        self.graphs = block.adjacency

    def forward(self, hidden: Tensor) -> Tensor:
        graphs, (send_norm, send, receive, expand_norm, expand, merge) = self.graphs, self.layers
        batch, nodes, width = hidden.shape
        rows = hidden.reshape(-1, width)
        shares = linear(torch.layer_norm(rows, [width], *send_norm), *send).view(batch, nodes, len(graphs), -1)
        rows = rows + linear(gelu((graphs @ shares.transpose(1, 2)).transpose(1, 2)).reshape(-1, width), *receive)
        value, gate = linear(torch.layer_norm(rows, [width], *expand_norm), *expand).chunk(2, dim=-1)
        return (rows + linear(value * silu(gate), *merge)).view(batch, nodes, width)


def lean(model: Module) -> Module:
    """A twin in which each `MixBlock` is lean."""
    model = shared_copy(model, {})
    for blocks in [each for each in model.modules() if isinstance(each, nn.ModuleList)]:
        for index, block in enumerate(blocks):
            if type(block) is MixBlock and as_built(block, LAYERS):
                blocks[index] = LeanMixBlock(block)
    return model
