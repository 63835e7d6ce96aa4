"""`train`: from a name or a model, and a dataset, to a trained model."""

import copy
import math
import os
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from moml_lite.checkpoint_files import load
from moml_lite.datasets import Dataset
from moml_lite.models import KINDS, Backbone, Forecaster, Frozen, Spec
from moml_lite.models.config import build
from moml_lite.streaming import score
from moml_lite.training.clips import Clips
from moml_lite.training.devices import choose_device
from moml_lite.training.loop import Loop, Watcher
from moml_lite.training.presets import recipe_for
from moml_lite.training.recipe import Recipe
from moml_lite.training.runs import Run, claim, start_over
from moml_lite.training.start import calibrate, transfer

Folder = str | os.PathLike[str]
FINE_TUNING = 0.25  # of a recipe's steps and learning rate


def train(
    model: str | Forecaster,
    data: Dataset,
    *,
    preset: str = "lite",
    device: str = "auto",
    seed: int = 0,
    out: Folder | None = None,
    init: Folder | Forecaster | None = None,
    pretrained: Folder | None = None,
    overwrite: bool = False,
    progress: bool = True,
    watch: Watcher | None = None,
    **settings: Any,
) -> Forecaster:
    """Train on `data`'s train split, and return the weights that did best on its validation split, on the CPU.

    model       a name from `ml.recipes()`, or a model of your own, of which a copy is trained
    out         a folder for the run. The same call resumes a run that was killed, and returns one that finished.
    init        a shipped name, checkpoint or model to start from
    pretrained  a folder for the backbone's pretraining, so that its variants can share one; by default inside `out`
    watch       called as training goes, such as `ml.viz.LossChart()` in a notebook
    settings    fields of `Recipe` and arguments of the model's classes, such as steps=500 or inner_steps=2
    """
    if not isinstance(data, Dataset):
        raise ValueError("train takes a dataset, such as ml.dataset('cmu-stream') or ml.dataset('my/folder').")
    recipe = recipe_for(model, preset) if isinstance(model, str) else Recipe()
    if init is not None and recipe.base is None:
        steps, epochs = math.ceil(recipe.steps * FINE_TUNING), recipe.epochs and recipe.epochs * FINE_TUNING
        recipe = replace(recipe, steps=steps, epochs=epochs, lr=recipe.lr * FINE_TUNING, pretrain=0.0)
    recipe, where = recipe.with_settings(**settings), choose_device(device)
    folder = None if out is None else Path(out)
    if folder:
        claim(folder, overwrite)
    if pretrained:
        claim(Path(pretrained), overwrite=False)
        if folder and folder.resolve() == Path(pretrained).resolve():
            raise ValueError("out= and pretrained= are the same folder. Give each its own.")
    source = init if init is None or isinstance(init, Forecaster) else load(init)
    base = None
    if recipe.base is not None and not finished_on(source, data):  # a wrapper never trains the model inside it
        shared: dict[str, Any] = {"steps": recipe.base_steps} if recipe.base_steps else {}
        shared |= {name: getattr(recipe, name) for name in ("past_frames", "max_latency", "reach_frames")}
        shared |= {name: settings[name] for name in settings if name in recipe.inner_settings()}
        shared |= {"preset": preset, "device": device, "seed": seed, "overwrite": overwrite, "progress": progress}
        base = train(recipe.base, data, out=folder and folder / "base", init=source, pretrained=pretrained, **shared)

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = new_model(model, recipe, data).to(where)
        clips = Clips(data, recipe, network.clip_frames, network.shortest_clip, where)
        if recipe.epochs:
            recipe = replace(recipe, steps=math.ceil(recipe.epochs * len(clips) / recipe.batch_size))
        calibrate(network, clips, seed)
        plan = asdict(recipe) | {"model": network.config(), "seed": seed, "data": data.name, "takes": clips.fingerprint}
        if source is not None:
            plan["init"] = transfer(source, network)
        if base is not None:
            plan["base_model"] = transfer(base, network)
        loop = Loop(recipe, clips, seed, progress, watch)

        fork = int(recipe.pretrain * recipe.steps)
        if fork and not isinstance(getattr(network, "backbone", None), Backbone):
            raise ValueError(f"{network.name} has no backbone to pretrain. Leave pretrain= at 0.")
        if fork:
            bare = Frozen(cast(Backbone, network.backbone))
            bare.name = f"{network.name} (pretraining)"
            stage = Path(pretrained) if pretrained else folder and folder / "pretraining"
            pretraining = Run(stage, plan | {"model": bare.config()})
            if pretrained:
                pretraining.saved()
        if folder and overwrite:  # only now, so that a call which is refused loses nothing
            start_over(folder)
        Run(folder, plan).saved()  # refuse another run's folder before the pretraining, not after it
        if fork:
            loop.fit(bare, range(fork), pretraining)
        validate = partial(validation_error, network, data) if data.takes("validation") else None
        # Validation is noisy enough to pick the first steps after pretraining, when nothing has been meta-learned yet.
        settled = (fork + recipe.steps) // 2 if fork else 0
        loop.fit(network, range(fork, recipe.steps), Run(folder, plan, settled), validate)
    return network.cpu()


def finished_on(model: Forecaster | None, data: Dataset) -> bool:
    """Whether `model` was trained on this dataset already."""
    if model is None or model.recipe.get("data") != data.name:
        return False
    return (model.spec.skeleton, model.spec.future_frames) == (data.skeleton, data.future_frames)


def new_model(model: str | Forecaster, recipe: Recipe, data: Dataset) -> Forecaster:
    if isinstance(model, Forecaster):
        if (model.spec.skeleton, model.spec.fps) != (data.skeleton, data.fps):
            raise ValueError(
                f"{model.name} was built for another skeleton or frame rate than {data.name}. "
                "Build it with Spec(data.skeleton, data.fps), or train a named recipe with init= set to it."
            )
        return copy.deepcopy(model)
    past_frames = recipe.past_frames or data.past_frames
    spec = Spec(data.skeleton, data.fps, past_frames, data.future_frames, recipe.max_latency, recipe.reach_frames)
    network = cast(Forecaster, build(recipe.model, spec, KINDS))
    network.name = model
    return network


def validation_error(model: Forecaster, data: Dataset) -> float:
    """The error at the last horizon, in mm; for a model that accepts latency, the mean at none and at the most."""
    scores = [score(model, data, "validation", latency) for latency in {0, model.spec.max_latency}]
    return float(np.mean([each.mpjpe(each.horizons_ms[-1]) for each in scores]))
