"""How `files/0.2.0/` was made, with moml-lite 0.2.0: small models of the room family, and their streams' states."""

import json
from pathlib import Path

import numpy as np
import torch

import moml_lite as ml
from moml_lite.models import Frozen, Memory, Room, RoomNet, Spec, StreamFastMoML, StreamMoML
from tests.release.write_files import fed, waving

FILES = Path(__file__).with_name("files") / "0.2.0"
METHODS = {
    "memory": lambda network: Memory(Frozen(network), capacity=20, key_size=4, smooth_keys=True),
    "moml": lambda network: StreamMoML(network, adapter_width=2, batch=4, inner_steps=3),
    "fast": lambda network: StreamFastMoML(network, 2.0),
}
FRAMES = 44  # in the middle of MoML's steps, and just before the memory forgets for the third time


def walking(frames, phase=0):
    return waving(frames, phase=phase).positions + np.arange(frames)[:, None, None] * [0, 0, 20] + [0, 900, 0]


def carried_on(online):
    """The prediction and its margins, after long enough to learn again on top of the state."""
    fed(online, walking(15, phase=1))
    return np.column_stack([online.predict()[-1], online.margin()[-1]])


def write():
    numbers = {}
    FILES.mkdir()
    for name, method in METHODS.items():
        torch.manual_seed(0)
        model = Room(method(RoomNet(Room.inner_spec(Spec(past_frames=4, future_frames=3, reach_frames=6)), 4, 1)))
        with torch.no_grad():
            for parameter in model.parameters():
                parameter += 0.05 * torch.randn_like(parameter)
        ml.save(model.eval(), FILES / f"{name}.safetensors")
        online = fed(ml.OnlinePredictor(model), walking(FRAMES))
        online.save(FILES / f"{name}-state.safetensors")
        online.restore(FILES / f"{name}-state.safetensors")
        numbers[name] = carried_on(online).round(4).tolist()
    for name in ("room", "room-moml", "room-fast"):
        numbers[name] = carried_on(fed(ml.OnlinePredictor(ml.load(name)), walking(FRAMES))).round(4).tolist()
    (FILES / "numbers.json").write_text(json.dumps(numbers) + "\n")


if __name__ == "__main__":
    write()
