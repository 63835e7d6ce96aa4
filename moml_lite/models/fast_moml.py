"""Fast-MoML: the inner loop is a ridge regression on the last layer, solved in closed form (MoML's eq. 7)."""

import math

import torch
from torch import Tensor, nn

from moml_lite.models.backbone import Backbone
from moml_lite.models.forecaster import Forecaster, State, replay_one_support
from moml_lite.models.losses import Distance
from moml_lite.models.torch_tools import in_eval_mode, solve


def ridge(features: Tensor, targets: Tensor, penalty: Tensor | float, dual: bool | None = None) -> Tensor:
    """Solve MoML's eq. 7: (..., rows, width) and (..., rows, outputs) -> (..., width, outputs).

    The primal form (H'H + lambda I)^-1 H'Y equals the dual H'(HH' + lambda I)^-1 Y. The smaller system is the default.

    >>> ridge(torch.tensor([[1.0], [2.0]]), torch.tensor([[3.0], [6.0]]), penalty=1.0)
    tensor([[2.5000]])
    """
    rows, width = features.shape[-2:]
    dual = rows < width if dual is None else dual
    if dual:
        return features.mT @ regularised_solve(features @ features.mT, targets, penalty)
    return regularised_solve(features.mT @ features, features.mT @ targets, penalty)


def regularised_solve(gram: Tensor, right: Tensor, penalty: Tensor | float) -> Tensor:
    """(G + lambda I)^-1 B: (..., size, size) and (..., size, outputs) -> the latter's shape.

    lambda is one number, or one for each row: (..., size, 1).
    """
    regularised = gram + penalty * torch.eye(gram.shape[-1], dtype=gram.dtype, device=gram.device)
    if right.shape[:-1] != regularised.shape[:-1]:  # or PyTorch might take B for a batch of vectors
        right = right.expand(*torch.broadcast_shapes(regularised.shape[:-1], right.shape[:-1]), -1)
    return solve(regularised, right)


class FastMoML(Forecaster):
    """W = W0 + (H'H + lambda I)^-1 H'(Y - H W0), where H has a column of ones for the bias.

    With `centred`, W0 is the meta-learned head. Without it W0 = 0, which is eq. 7 as printed: one window must then
    determine the whole head, and the backbone's own head serves only the first sub-task.
    The state holds W, with one row for each task of a batch. It is empty before any support.

    >>> model, clips = FastMoML(ml.load("ltd").backbone), torch.tensor(ml.generate(2).positions[None, :20]).float()
    >>> model.learn({}, clips[:, :10], clips[:, 10:])["head"].shape
    torch.Size([1, 97, 60])
    """

    batched = True
    replay = replay_one_support
    MIN_PENALTY = 1e-2  # keeps the solve regular in float32 when the rows are all alike

    def __init__(self, backbone: Backbone, initial_penalty: float = 1000.0, centred: bool = True) -> None:
        super().__init__(backbone.spec)
        if not initial_penalty > self.MIN_PENALTY:
            raise ValueError(f"initial_penalty must be above {self.MIN_PENALTY}.")
        self.backbone, self.centred = backbone, centred
        self.log_penalty = nn.Parameter(torch.tensor(math.log(initial_penalty - self.MIN_PENALTY)))

    @property
    def penalty(self) -> Tensor:
        """lambda. It is trained on a log scale, because useful values span orders of magnitude."""
        return self.log_penalty.exp() + self.MIN_PENALTY

    def rows(self, past: Tensor) -> Tensor:
        """H: (batch, N, joints, 3) -> (batch, rows, width + 1)."""
        return nn.functional.pad(self.backbone.features(past), (0, 1), value=1.0)

    def prior(self) -> Tensor:
        """The backbone's head as one matrix: (width + 1, outputs)."""
        head = self.backbone.head
        bias = head.weight.new_zeros(head.out_features) if head.bias is None else head.bias
        return torch.cat([head.weight.T, bias[None]])

    def forward(self, past: Tensor) -> Tensor:
        """The unadapted network: (batch, N, joints, 3) -> (batch, reach, joints, 3)."""
        return self.backbone(past)

    def solve(self, rows: Tensor, past: Tensor, future: Tensor) -> Tensor:
        """Eq. 7: the head W that fits one sub-task, whose H is `rows`: (batch, width + 1, outputs)."""
        prior = self.prior()
        if future.shape[1] < self.spec.reach:  # frames still behind the latency teach nothing yet
            guess = self.backbone.decode(rows @ prior, past)
            future = torch.cat([future, guess[:, future.shape[1] :]], dim=1)
        centre = prior if self.centred else 0 * prior
        return centre + ridge(rows, self.backbone.head_targets(past, future) - rows @ centre, self.penalty)

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        """Solve for each task's support afresh, whatever `state` holds."""
        return {"head": self.solve(in_eval_mode(self).rows(past), past, future)}

    def forecast(self, state: State, past: Tensor) -> Tensor:
        """Y = H W, with the meta-learned head until there is a support."""
        return self.backbone.decode(self.rows(past) @ (state["head"] if state else self.prior()), past)

    def loss(self, clips: Tensor, distance: Distance) -> Tensor:
        """Eq. 5. Unless `centred`, that never reaches the backbone's head, which is then fitted to H as it is."""
        if self.centred:
            return super().loss(clips, distance)
        past, future = self.task(clips)[2:]
        with torch.no_grad():
            rows = in_eval_mode(self).rows(past)
        return super().loss(clips, distance) + distance(self.backbone.decode(rows @ self.prior(), past), future)
