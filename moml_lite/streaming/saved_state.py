"""What a stream has learned, as one safetensors file."""

import hashlib
from pathlib import Path

import numpy as np
import torch

from moml_lite.models import Forecaster, State
from moml_lite.streaming.stream import Stream
from moml_lite.tensor_files import read_tensors, write_tensors
from moml_lite.terminal import printable

FORMAT, VERSION = "stream state", 1
POSES, OFFSETS, STEPS = "stream.poses", "stream.margins", "stream.margin steps"  # beside a room model's own state


def fingerprint(model: Forecaster) -> str:
    """A hash of the weights. A state corrects one model's mistakes, and would harm any other."""
    return checksum(model.state_dict())


def checksum(tensors: State) -> str:
    digest = hashlib.sha256()
    for _, tensor in sorted(tensors.items()):
        digest.update(tensor.detach().cpu().float().numpy().tobytes())
    return digest.hexdigest()


def save_stream(stream: Stream, path: Path, overwrite: bool) -> None:
    tensors = dict(stream.state)
    if stream.margins:
        poses = np.array(stream.kept, dtype=np.float32).reshape(-1, stream.model.spec.joints, 3)
        learned = {POSES: poses, OFFSETS: stream.margins.offsets, STEPS: stream.margins.steps}
        tensors |= {name: torch.tensor(values) for name, values in learned.items()}
    facts = {"model": stream.model.name, "weights": fingerprint(stream.model), "checksum": checksum(tensors)}
    write_tensors(path, FORMAT, VERSION, tensors, facts, overwrite=overwrite)


def restore_stream(model: Forecaster, path: Path) -> Stream:
    """A room model whose weights have changed since, under the same name, learns again from the poses in the file."""
    tensors, facts = read_tensors(path, FORMAT, VERSION)
    if facts.get("checksum") != checksum(tensors):
        raise ValueError(f"{path} was damaged or changed after it was saved. Start this stream afresh.")
    stream, name = Stream(model), printable(str(facts.get("model")))
    own = {key: tensors.pop(key).double().numpy() for key in (POSES, OFFSETS, STEPS) if key in tensors}
    if facts.get("weights") == fingerprint(model):
        if stream.margins and own:
            stream.kept.extend(own[POSES])
            stream.margins.offsets, stream.margins.steps = own[OFFSETS], int(own[STEPS])
        stream.resume({key: tensor.to(model.tensor(0).device) for key, tensor in tensors.items()})
    elif stream.margins and own and name == model.name:
        for pose in own[POSES]:
            stream.observe(pose, broken=bool(np.isnan(pose).all()))
        stream.resume(stream.state)
    else:
        raise ValueError(
            f"{path} was learned with other weights ({name}) than this {model.name}. Restore it with the model that "
            f'saved it: if that is a shipped one, ml.load("{name}").'
        )
    return stream
