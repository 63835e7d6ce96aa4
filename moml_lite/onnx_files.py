"""A frozen model as an ONNX file, for programs that have no Python. docs/exporting.md says how to feed it."""

import copy
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from moml_lite.atomic import PathLike, atomic_path, check_writable
from moml_lite.models import Forecaster, frame_times
from moml_lite.motion import BODY, generate

FORMAT, VERSION = "onnx-model", 1
TOLERANCE_MM = 0.1
SPACES = {
    True: "In mm with Y up, anywhere in the room and facing any way. The future is in the same coordinates.",
    False: "As in the data that it was trained on. For the 17 joints of a body: in mm with Y up, less the pelvis, and "
    "each frame turned about Y until left hip minus right hip points along +x. The future is in the same form.",
}


class Window(nn.Module):
    """The newest poses (frames, joints, 3) -> every frame that the model reaches (reach, joints, 3)."""

    def __init__(self, model: Forecaster) -> None:
        super().__init__()
        if model.adapts:
            raise ValueError(f"{model.name} learns from the stream, which ONNX cannot. Export a frozen model, as room.")
        self.model = copy.deepcopy(model).cpu().float().eval().requires_grad_(False)
        self.frames = model.history_frames

    def forward(self, past: Tensor) -> Tensor:
        return self.model.predict({}, past[None], frame_times(past[None], self.model.spec.reach))[0]

    def examples(self) -> Tensor:
        """Eight windows of generated motion; for another skeleton, of random walks."""
        spec = self.model.spec
        if spec.skeleton != BODY:
            steps = torch.randn(8, self.frames, spec.joints, 3, generator=torch.Generator().manual_seed(0))
            return 200 * steps[:, :1] + 5 * steps.cumsum(1)
        person = generate((8 * self.frames + 1) / spec.fps, fps=spec.fps)
        poses = (person.world if self.model.in_room else person.positions)[: 8 * self.frames]
        return torch.tensor(poses, dtype=torch.float32).unflatten(0, (8, -1))


def export_onnx(model: Forecaster, path: PathLike, *, overwrite: bool = False) -> float:
    """Write a model that learns nothing from the stream. Returns how far onnxruntime is from PyTorch at most, in mm.

    The input is "past", the output is "future", and the metadata says what they hold.
    """
    if not all(map(find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise ValueError('ONNX needs the extra `onnx`. In the clone, run: pip install ".[onnx]"')
    path, window, spec = check_writable(path, overwrite=overwrite), Window(model).eval(), model.spec
    examples = window.examples()
    try:
        with _quietly():
            program = torch.onnx.export(
                window, (examples[0],), input_names=["past"], output_names=["future"], dynamo=True, verbose=False
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).splitlines()[0][:200]
        raise ValueError(f"{model.name} does something that ONNX cannot, so no file was written: {cause}") from error
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # each holds a traceback, with the paths of this computer
    facts = {"format": FORMAT, "version": VERSION, "name": model.name, "fps": spec.fps, "poses": SPACES[model.in_room]}
    facts |= {"joints": spec.skeleton.names, "parents": spec.skeleton.parents}
    program.model.metadata_props["moml-lite"] = json.dumps(facts)
    with atomic_path(path, overwrite=overwrite) as temporary:
        program.save(temporary, external_data=False)
        gap = float(np.abs(_run(temporary, examples.numpy()) - [window(past).numpy() for past in examples]).max())
        if not gap <= TOLERANCE_MM:
            raise ValueError(f"In onnxruntime, {model.name} would be off by {gap:.2g} mm, so no file was written.")
    return gap


def _run(path: Path, pasts: np.ndarray) -> np.ndarray:
    from onnxruntime import InferenceSession

    session = InferenceSession(path)
    return np.array([session.run(None, {"past": past})[0] for past in pasts])


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own insides, and of torchvision. Its result is checked instead."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
