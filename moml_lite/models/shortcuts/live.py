"""The form in which a model serves one live stream."""

import torch
from torch import Tensor

from moml_lite.models.fast_moml import FastMoML
from moml_lite.models.forecaster import Forecaster, State, interpolate
from moml_lite.models.twins import in_eval_mode


def live_form(model: Forecaster) -> Forecaster:
    """A forecaster in evaluation mode that predicts what `model` does, for one stream under `torch.no_grad()`."""
    model = in_eval_mode(model)
    return LiveFastMoML(model) if type(model) is FastMoML else model


class LiveFastMoML(Forecaster):
    """The newest window is this sub-task's query and the next one's support. Keeping its H saves every second pass."""

    def __init__(self, plain: FastMoML) -> None:
        super().__init__(plain.spec)
        self.plain = plain

    def rows(self, state: State, past: Tensor) -> Tensor:
        return state["rows"] if "window" in state and torch.equal(state["window"], past) else self.plain.rows(past)

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        head = self.plain.solve(self.rows(state, past), past, future)
        window = torch.cat([past, future], dim=1)[:, -past.shape[1] :]
        return {"head": head, "window": window, "rows": self.plain.rows(window)}

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        if not state:
            return self.plain.predict(state, past, times)
        return interpolate(past[:, -1], self.plain.backbone.decode(self.rows(state, past) @ state["head"], past), times)
