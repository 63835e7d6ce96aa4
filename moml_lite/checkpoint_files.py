"""One safetensors file for each model: its weights, configuration, skeleton, frame rate and training recipe."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import torch

from moml_lite.models import KINDS, Configurable, Forecaster, Spec, ZeroVelocity
from moml_lite.models.config import build
from moml_lite.models.size_limits import Allowance, check_sizes
from moml_lite.motion import Skeleton
from moml_lite.resources import DATA
from moml_lite.tensor_files import read_tensors, write_tensors

FORMAT, VERSION = "checkpoint", 1
SHIPPED = DATA / "checkpoints"
BEST = "ltd-memory"
"""The shipped online model with the lowest error on the validation split, averaged over its T horizons."""
IN_RUN = "model.safetensors"
"""The checkpoint inside a training run's folder."""


def checkpoints() -> list[str]:
    """The names of the shipped models."""
    return ["zero-velocity", *sorted(path.stem for path in SHIPPED.glob("*.safetensors"))]


def save(model: Forecaster, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write `model` to one .safetensors file, atomically."""
    if Path(path).exists() and not overwrite:
        raise ValueError(f"{path} already exists. Choose another name, or pass overwrite=True.")
    facts = {"name": model.name, "config": model.config(), "spec": asdict(model.spec), "recipe": model.recipe}
    write_tensors(path, FORMAT, VERSION, model.state_dict(), facts)


def load(name: str | os.PathLike[str] = BEST, *, classes: Iterable[type[Configurable]] = ()) -> Forecaster:
    """A shipped model by name, a checkpoint file, or a training run's folder; on the CPU and ready to predict.

    A checkpoint holds no code, so one with a backbone or forecaster of your own needs those `classes`.
    """
    if name == "zero-velocity":
        return ZeroVelocity().eval()
    path = SHIPPED / f"{name}.safetensors" if name in checkpoints() else Path(name)
    path = path / IN_RUN if path.is_dir() else path
    if not path.exists():
        raise ValueError(f"{name} is neither a checkpoint nor one of the shipped models: {', '.join(checkpoints())}.")
    weights, facts = read_tensors(path, FORMAT, VERSION)
    kinds = KINDS | {kind.__name__: kind for kind in classes}
    try:
        check_sizes(facts["config"] | facts["spec"])
        spec = Spec(**facts["spec"] | {"skeleton": Skeleton(**facts["spec"]["skeleton"])})
        allowance = Allowance(sum(tensor.numel() for tensor in weights.values()))
        with torch.random.fork_rng(devices=[]), allowance:  # drawing random weights must not move the user's seed
            model = build(facts["config"], spec, kinds)
        if not isinstance(model, Forecaster):
            raise ValueError("it does not describe a forecaster")
        model.load_state_dict(weights)
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise ValueError("some of its weights are not finite")
        model.name, model.recipe = str(facts["name"]), dict(facts["recipe"])
    except (ValueError, LookupError, TypeError, RuntimeError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"{path} cannot be loaded: {error}") from None
    return model.eval()
