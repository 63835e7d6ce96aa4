"""Where a model's weights start: measured from the data, or taken from another model."""

import warnings
from contextlib import ExitStack, suppress
from typing import Any

import torch

from moml_lite.models import Forecaster, frame_times
from moml_lite.models.dct import Whiten
from moml_lite.streaming.saved_state import fingerprint
from moml_lite.training.clips import Clips

CALIBRATION_WINDOWS = 2048


class Fitted(Exception):
    """Ends the calibration's forward pass early."""


def calibrate(model: Forecaster, clips: Clips, seed: int) -> None:
    """Fit the input whitening that has never been fitted, on training windows."""
    blank = [layer for layer in model.modules() if isinstance(layer, Whiten) and not layer.mean.any()]
    if not blank:
        return
    for layer in blank:
        layer.fitting = True
    frames = getattr(model, "history_frames", model.spec.past_frames)
    past = clips.sample(CALIBRATION_WINDOWS, torch.Generator().manual_seed(seed), frames)

    def stop_once_fitted(*_: object) -> None:  # at the `paper` sizes, the rest of the pass would take gigabytes
        if not any(layer.fitting for layer in blank):
            raise Fitted

    with torch.no_grad(), suppress(Fitted), ExitStack() as hooks:
        for layer in blank:
            hooks.enter_context(layer.register_forward_hook(stop_once_fitted))
        model.eval().predict(model.initial_state(), past, frame_times(past, 1))


def transfer(source: Forecaster, model: Forecaster) -> dict[str, Any]:
    """Copy into `model` every tensor of `source` that has a place in it, and say what was done.

    On another skeleton, tensors that belong to particular joints start afresh. On the same one, all must fit.
    """
    theirs, ours = source.spec, model.spec
    same_inputs = (theirs.skeleton, theirs.past_frames) == (ours.skeleton, ours.past_frames)
    given = {name.replace("base.", ""): tensor for name, tensor in source.state_dict().items()}
    weights, copied = model.state_dict(), {}
    for name, tensor in weights.items():
        match = given.get(name.replace("base.", ""))
        if match is not None and match.shape == tensor.shape and (same_inputs or ".whiten." not in name):
            copied[name] = match
        elif match is not None and match.shape != tensor.shape and theirs.skeleton == ours.skeleton:
            if (theirs.past_frames, theirs.reach) != (ours.past_frames, ours.reach):
                raise ValueError(
                    f"init={source.name} predicts {theirs.reach} frames from {theirs.past_frames}, and {model.name} "
                    f"{ours.reach} from {ours.past_frames}, so its first or last layer does not fit (see {name}). "
                    "Start from a model with this horizon and window, or leave init= out."
                )
            raise ValueError(
                f"init={source.name} has other sizes or another architecture than {model.name} (see {name}). "
                "Repeat the preset and settings that it was trained with."
            )
    if not copied:
        raise ValueError(f"init={source.name} has no weights in common with {model.name}. Choose one of its kind.")
    if theirs.skeleton != ours.skeleton and len(copied) < len(weights):
        afresh = f"{len(weights) - len(copied)} of {model.name}'s {len(weights)} tensors start afresh"
        warnings.warn(f"init={source.name} is for another skeleton, so {afresh}.", stacklevel=3)
    model.load_state_dict(copied, strict=False)
    return {
        "name": source.name,
        "weights": fingerprint(source)[:16],
        "copied": f"{len(copied)} of {len(weights)} tensors",
        "recipe": {name: value for name, value in source.recipe.items() if name != "history"},
    }
