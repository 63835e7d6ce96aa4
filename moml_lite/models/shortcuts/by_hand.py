"""Eq. 4's gradient for FC adapters in a folded LTD, by the chain rule. For one window, autograd costs more than it.

Tensors have no batch axis here: a hidden one is (nodes, width).
"""

from collections.abc import Iterable, Iterator
from typing import Any, cast

import torch
from torch import Tensor, nn

from moml_lite.models.backbones.ltd import LTD
from moml_lite.models.forecaster import State
from moml_lite.models.losses import UNIT_MM
from moml_lite.models.moml import FCAdapter, MoML
from moml_lite.models.shortcuts.folded import FoldedConvs
from moml_lite.models.shortcuts.lean import as_built

aten: Any = torch.ops.aten


def has_fc_adapters(model: MoML) -> bool:
    return as_built(model.adapters, (nn.ModuleList, FCAdapter, nn.LayerNorm))


class FoldedFC:
    """One pass of such a `model` over `past` (1, N, joints, 3), with `theta`. It keeps what the way back needs."""

    def __init__(self, model: MoML, theta: State, past: Tensor) -> None:
        self.backbone = backbone = cast(LTD, model.backbone)
        self.names, self.stages = model.adaptive, []
        weights = (theta[name] for name in self.names)
        hidden = backbone.stem(backbone.encode(past))[0]
        for block, adapter in zip(cast(Iterable[FoldedConvs], backbone.blocks), model.adapters, strict=True):
            norm, w1, w2 = cast(FCAdapter, adapter).norm, next(weights), next(weights)
            layers = [*zip(block.layers, block.outputs(hidden), strict=True)]
            hidden, affine = hidden + layers[-1][1], (norm.weight, norm.bias)
            normed, mean, rstd = torch.native_layer_norm(hidden, norm.normalized_shape, *affine, norm.eps)
            inner = normed.mm(w1)
            active = nn.functional.gelu(inner)
            of_norm = hidden, norm.normalized_shape, mean, rstd, *affine
            self.stages.append((layers, of_norm, normed, inner, active, w1, w2))
            hidden = hidden.addmm(active, w2)
        self.frames = backbone.decode(backbone.head(backbone.neck(hidden[None])), past)  # (1, reach, joints, 3)

    def gradients(self, future: Tensor) -> State:
        """Of the squared distance to `future` (T, joints, 3), for each tensor of theta."""
        backbone, (frames, joints, _) = self.backbone, future.shape
        first = backbone.spec.past_frames
        mistakes = (self.frames[0, :frames] - future).flatten(1) * (2 / (UNIT_MM * frames * joints))
        outputs = mistakes.T.mm(backbone.dct[:, first : first + frames].T).view(backbone.node_count, -1)
        slope = backbone.neck.get_parameter("adjacency").T.mm(outputs).mm(backbone.head.weight)
        return dict(zip(reversed(self.names), self.backwards(slope), strict=True))

    def backwards(self, slope: Tensor) -> Iterator[Tensor]:
        """From the gradient of the last adapter's output to those of each W2 and W1, the last adapter's first."""
        for index, (layers, of_norm, normed, inner, active, w1, w2) in reversed([*enumerate(self.stages)]):
            inside = aten.gelu_backward.default(slope.mm(w2.T), inner)
            yield from (active.T.mm(slope), normed.T.mm(inside))
            if index:  # nothing adapts before the first adapter
                wanted = (True, False, False)
                slope = branch = slope + aten.native_layer_norm_backward.default(inside.mm(w1.T), *of_norm, wanted)[0]
                for (adjacency, weight, scale, _), output in reversed(layers):
                    branch = adjacency.T.mm(aten.tanh_backward.default(branch * scale, output)).mm(weight.T)
                slope = slope + branch
