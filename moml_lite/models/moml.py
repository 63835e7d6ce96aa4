"""MoML: Sun et al., "Online Meta Adaptation for 3D Human Motion Prediction", CVPR 2024.

eqs. 1 to 3  `FCAdapter` and `GCAdapter`, which follow each block of a backbone and hold theta
eq. 4        `MoML.support_loss`
Algorithm 1  `MoML.inner_loop` adapts theta to one task, and `MoML.learn` does so for all tasks
eq. 5        `MoML.predict` on the query, scored by the `Forecaster.loss` that every method shares
eq. 6        the trainer's outer loop differentiates that loss, through `learn`
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import Backbone
from moml_lite.models.forecaster import Forecaster, State, interpolate
from moml_lite.models.graph import GraphConv
from moml_lite.models.losses import distance_named
from moml_lite.models.tasks import each_task, per_task, with_weights
from moml_lite.models.torch_tools import in_eval_mode


class FCAdapter(nn.Module):
    """Eq. 1: Z = W2 gelu(W1 LN(H)) + H, on (batch, nodes, width). It starts as the identity."""

    adaptive: tuple[str, ...] = ("w1", "w2")

    def __init__(self, nodes: int, width: int, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.w1 = nn.Parameter(torch.randn(width, hidden) / width**0.5)
        self.w2 = nn.Parameter(torch.zeros(hidden, width))

    def forward(self, hidden: Tensor) -> Tensor:
        return nn.functional.gelu(self.norm(hidden) @ self.w1) @ self.w2 + hidden


class GCAdapter(nn.Module):
    """Eq. 2: Z = W3 GraphConv(LN(H)) + H, with eq. 3: GraphConv(Z) = tanh(BN(A Z Wgc)). It starts as the identity."""

    adaptive: tuple[str, ...] = ("graph.adjacency", "graph.weight", "w3")

    def __init__(self, nodes: int, width: int, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.graph = GraphConv(nodes, width, hidden)
        self.w3 = nn.Parameter(torch.zeros(hidden, width))

    def forward(self, hidden: Tensor) -> Tensor:
        return self.graph(self.norm(hidden)) @ self.w3 + hidden


class NodeAdapter(FCAdapter):
    """Eq. 1 with a W2 for each node, so that what one joint teaches does not disturb the others. Not in the paper."""

    def __init__(self, nodes: int, width: int, hidden: int) -> None:
        super().__init__(nodes, width, hidden)
        self.w2 = nn.Parameter(torch.zeros(nodes, hidden, width))

    def forward(self, hidden: Tensor) -> Tensor:
        return torch.einsum("bnh,nhw->bnw", nn.functional.gelu(self.norm(hidden) @ self.w1), self.w2) + hidden


class MoML(Forecaster):
    """A backbone with adapters, whose adaptive parameters (theta) take gradient steps on the last mistake.

    adapter       "fc", "gc" or "node" after each block; "last" for one linear layer after the last block; or "none"
    adapt         theta: "adapters" (MoML), "all" (MAML) or "head" (Fast-MoML's layer, by gradient)
    inner_loss    "squared" is eq. 4; "mpjpe" is less swayed by one joint's large mistake
    second_order  differentiate through the inner steps (eq. 6), or treat each step as a constant
    learn_start   train theta's starting values too
    learn_rates   train a factor on the inner rate for each tensor of theta
    max_step      the longest inner step, so that no rate or mistake can overflow the weights

    Algorithm 1 as printed has `second_order`, `learn_start` and `learn_rates` off.
    The state holds theta, with one row for each task of a batch. It is empty before any support.
    """

    def __init__(
        self,
        backbone: Backbone,
        adapter: str = "fc",
        adapter_width: int = 32,
        adapt: str = "adapters",
        inner_steps: int = 1,
        inner_lr: float = 0.01,
        inner_loss: str = "squared",
        second_order: bool = True,
        learn_start: bool = True,
        learn_rates: bool = True,
        max_step: float = 10.0,
    ) -> None:
        super().__init__(backbone.spec)
        if not (inner_steps >= 0 and inner_lr >= 0 and max_step > 0):
            raise ValueError("inner_steps and inner_lr cannot be negative, and max_step must be above 0.")
        distance_named(inner_loss)  # refuse an unknown one now
        self.inner_steps, self.inner_lr, self.inner_loss = inner_steps, inner_lr, inner_loss
        self.second_order, self.max_step = second_order, max_step
        self.backbone, self.adapters = backbone, make_adapters(backbone, adapter, adapter_width)
        self.adapt, self.adaptive = adapt, self.adaptive_names(adapt)
        self.log_rates = nn.Parameter(torch.zeros(len(self.adaptive)), requires_grad=learn_rates)
        if not learn_start:
            for parameter in self.theta().values():
                parameter.requires_grad_(False)
                if not parameter.any():  # a layer that stayed at zero would block every gradient behind it
                    nn.init.normal_(parameter, std=0.01)

    def theta(self) -> State:
        """The adaptive parameters, at their meta-learned starting values."""
        return {name: self.get_parameter(name) for name in self.adaptive}

    def forward(self, past: Tensor) -> Tensor:
        """The unadapted network: (batch, N, joints, 3) -> (batch, reach, joints, 3)."""
        return self.backbone(past, self.adapters)

    def support_loss(self, theta: State, past: Tensor, future: Tensor) -> Tensor:
        """Eq. 4, the temporary prediction loss of one task: (N, joints, 3) and (T, joints, 3) -> one number."""
        return distance_named(self.inner_loss)(with_weights(self, theta, past)[: len(future)], future)

    def inner_loop(self, past: Tensor, future: Tensor, grad: Callable = torch.func.grad) -> State:
        """Algorithm 1, for one task: theta <- theta - alpha grad L_tmp, `inner_steps` times."""
        theta = self.theta()
        for _ in range(self.inner_steps):
            with torch.set_grad_enabled(self.second_order and torch.is_grad_enabled()):
                gradients = grad(self.support_loss)(theta, past, future)
            theta = self.step(theta, gradients)
        return theta

    def step(self, theta: State, gradients: State) -> State:
        """theta - alpha gradients, with a learned alpha for each tensor. The step is no longer than `max_step`."""
        rates = self.inner_lr * self.log_rates.exp()
        squares = torch.stack([gradients[name].square().sum() for name in theta])
        alphas = rates * ((rates * squares * rates).sum() / self.max_step**2).clamp(min=1).rsqrt()
        return {name: theta[name] - alpha * gradients[name] for name, alpha in zip(theta, alphas, strict=True)}

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        """Algorithm 1, for all tasks. Each starts again from the meta-learned theta, whatever `state` holds."""
        return each_task(in_eval_mode(self).inner_loop, past, future)

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        """The query's prediction in eq. 5: the network, with each task's own theta."""
        if self.adapt == "adapters":  # the backbone is the same for all tasks, so it runs as one ordinary batch
            adapters = [partial(per_task, adapter, state, f"adapters.{i}.") for i, adapter in enumerate(self.adapters)]
            frames = self.backbone(past, adapters)
        else:
            frames = per_task(self, state, "", past)
        return interpolate(past[:, -1], frames, times)

    def adaptive_names(self, adapt: str) -> list[str]:
        """Which parameters are theta. The paper's Table 4 compares these choices."""
        everything = [name for name, _ in self.named_parameters()]
        choices = {
            "all": everything,
            "head": [name for name in everything if name.startswith("backbone.head.")],
            "adapters": [
                f"adapters.{index}.{name}"
                for index, adapter in enumerate(self.adapters)
                for name in getattr(adapter, "adaptive", dict(adapter.named_parameters()))
            ],
        }
        if not choices.get(adapt):
            raise ValueError(f"adapt={adapt!r} selects nothing: choose 'adapters' (with an adapter), 'all' or 'head'.")
        return choices[adapt]


class LastLayer(nn.Module):
    """An extra linear layer on the last block's output, Z = H W + b + H: the "LL" of the paper's Table 4."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.zeros(width, width)), nn.Parameter(torch.zeros(width))

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden @ self.weight + self.bias + hidden


def make_adapters(backbone: Backbone, kind: str, hidden: int) -> nn.ModuleList:
    """One module to follow each block, sized by passing a blank window through the backbone's stem."""
    blank = backbone.head.weight.new_zeros(1, backbone.spec.past_frames, backbone.spec.joints, 3)
    with torch.no_grad():
        probe = in_eval_mode(backbone)
        _, nodes, width = probe.stem(probe.encode(blank)).shape
    adapters: list[nn.Module]
    if kind in (kinds := {"fc": FCAdapter, "gc": GCAdapter, "node": NodeAdapter}):
        adapters = [kinds[kind](nodes, width, hidden) for _ in backbone.blocks]
    elif kind == "last":
        adapters = [*(nn.Identity() for _ in range(len(backbone.blocks) - 1)), LastLayer(width)]
    elif kind == "none":
        adapters = []
    else:
        raise ValueError(f"Unknown adapter {kind!r}: choose 'fc', 'gc', 'node', 'last' or 'none'.")
    return nn.ModuleList(adapters).to(blank)
