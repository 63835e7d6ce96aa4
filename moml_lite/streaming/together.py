"""`Stream.observe` and `Stream.predict` for several streams of one model, in one batch."""

from collections.abc import Sequence

import numpy as np

from moml_lite.models.shortcuts.together import observe_all, predict_all
from moml_lite.models.torch_tools import in_eval_mode
from moml_lite.streaming.stream import Stream, to_numpy

Frames = Sequence[tuple[np.ndarray, bool]]
"""The poses that have come for one stream, each with whether it is `broken`."""


def observe_together(arrivals: Sequence[tuple[Stream, Frames]]) -> None:
    """Learning stays with each stream, since their sub-tasks end at different frames."""
    for turn in range(max((len(frames) for _, frames in arrivals), default=0)):
        streams = [stream for stream, frames in arrivals if turn < len(frames) and stream.receive(*frames[turn])]
        if watching := [stream for stream in streams if stream.watches]:
            first = watching[0]
            with first.quietly():
                past = first.tensor(np.stack([stream.past for stream in watching]))
                states = observe_all(in_eval_mode(first.model), [stream.state for stream in watching], past)
            for stream, state in zip(watching, states, strict=True):
                stream.keep(state)
        for stream in streams:
            stream.calibrate()


def predict_together(streams: Sequence[Stream], times: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
    """Each stream's poses (K, joints, 3) at its own times (K,)."""
    if not streams:
        return []
    first = streams[0]
    with first.quietly():
        past, ahead = first.tensor(np.stack([stream.past for stream in streams])), first.tensor(np.stack(times))
        return [*to_numpy(predict_all(in_eval_mode(first.model), [stream.state for stream in streams], past, ahead))]
