"""What both stream forms share: judge the last forecast, then learn from it; and meta-training along a stream."""

from typing import Self

import torch
from torch import Tensor

from moml_lite.models.backbone import Backbone
from moml_lite.models.forecaster import Forecaster, State, frame_times, interpolate, windows
from moml_lite.models.losses import Distance
from moml_lite.models.shortcuts.replay import frame_by_frame
from moml_lite.models.stream_forms.history import History
from moml_lite.models.stream_forms.trust import blended, judged


class StreamForm(Forecaster):
    """A subclass writes `absorb` and `candidates`. The state is one stream's, and has a bounded size."""

    SUPPORTS: tuple[str, ...]
    backbone: Backbone
    capacity: int  # the frames of history that are kept
    guarded: bool  # blend by `trust`; else predict with the first candidate
    take_frames: int

    @property
    def support(self) -> str:
        """What the stream may learn from."""
        return self._support

    @support.setter
    def support(self, name: str) -> None:
        if name not in self.SUPPORTS:
            raise ValueError(f"Unknown support {name!r}: choose from {', '.join(self.SUPPORTS)}.")
        self._support = name

    def absorb(self, state: State, history: History) -> State:
        """Learn from `history`, which has grown by one sub-task."""
        raise NotImplementedError

    def candidates(self, state: State, past: Tensor) -> tuple[Tensor, Tensor]:
        """The backbone's own forecast (batch, reach, joints, 3), and K adapted ones (K, batch, reach, joints, 3)."""
        raise NotImplementedError

    def learn(self, state: State, past: Tensor, future: Tensor) -> State:
        if len(past) != 1:
            raise ValueError(f"{self.name} learns along one stream: learn takes a batch of one.")
        if "filed.frozen" in state:
            state = without(state, "filed.") | judged(state, state["filed.frozen"], state["filed.adapted"], future)
        history = History.extended(state, past[0], future[0], self.capacity)
        return self.absorb(state, history) | history.as_state()

    def observe(self, state: State, past: Tensor) -> State:
        """As a sub-task begins, file its forecasts. They are judged when it ends, so on frames that they never saw."""
        if "history.unbroken" not in state or "filed.frozen" in state:
            return without(state, "filed.past")
        frozen, adapted = self.candidates(state, past)
        return state | {"filed.past": past, "filed.frozen": frozen, "filed.adapted": adapted}

    def interrupt(self, state: State) -> State:
        return without(state, "history.unbroken", "filed.")

    def predict(self, state: State, past: Tensor, times: Tensor) -> Tensor:
        if not state:
            return interpolate(past[:, -1], self.backbone(past), times)
        is_filed = state.get("filed.past") is past
        frozen, adapted = (state["filed.frozen"], state["filed.adapted"]) if is_filed else self.candidates(state, past)
        frames = blended(state, frozen, adapted, self.spec.future_frames) if self.guarded else adapted[0]
        return interpolate(past[:, -1], frames, times)

    # Meta-training. A task is a stretch of a stream, and the inner loop is the one that runs live.

    def train(self, mode: bool = True) -> Self:
        """The layers stay as they are live: one stream is too few for batch statistics."""
        super().train(False)
        self.training = mode
        return self

    @property
    def clip_frames(self) -> int:
        return max(self.take_frames, self.shortest_clip)

    @property
    def shortest_clip(self) -> int:
        return self.spec.past_frames + 4 * self.spec.future_frames + self.spec.reach

    def loss(self, clips: Tensor, distance: Distance) -> Tensor:
        """Eq. 5 along each clip: every sub-task is a query, and all that came before it is its support."""
        spec, losses = self.spec, []
        newest = torch.arange(spec.past_frames - 1, clips.shape[1] - spec.reach, spec.future_frames)
        for take in clips:
            truth = windows(take, newest.to(take.device) + spec.reach, spec.reach)
            losses.append(distance(frame_by_frame(self, take, newest, frame_times(truth, spec.reach)), truth))
        return torch.stack(losses).mean()


def without(state: State, *prefixes: str) -> State:
    return {name: value for name, value in state.items() if not name.startswith(prefixes)}
