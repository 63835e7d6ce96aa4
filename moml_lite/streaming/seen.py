"""Which takes a model has seen. Its recipe holds hashes of them, so that none is later scored as if it were new.

Names cannot tell: every `Dataset.from_bodies` is called "custom", and a folder keeps its name when takes are added.
"""

import hashlib
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from moml_lite.datasets.base import Dataset, Take, stretches
from moml_lite.datasets.files import listing
from moml_lite.models import Forecaster
from moml_lite.motion.lost_joints import is_lost
from moml_lite.terminal import printable


def describe_data(model: Forecaster, data: Dataset) -> dict[str, str]:
    """What the recipe of a model that trains on `data` says of it."""
    takes = data.takes("train")
    return {
        "data": data.name,
        "takes": clips_fingerprint(model, takes),
        "dataset": data_fingerprint(data),
        "trained_on": " ".join(sorted({mark for take in takes for mark in marks(take)})),
    } | ({"dataset_in_room": data_fingerprint(data, in_room=True)} if model.in_room else {})


def data_fingerprint(data: Dataset, in_room: bool = False) -> str:
    """A hash of the poses that a model is trained and chosen on: around the pelvis, or with their path in the room."""
    digest = hashlib.sha256()
    for split in ("train", "validation"):
        digest.update(split.encode())
        for take in data.takes(split):
            digest.update((take.motion.world if in_room else take.motion.positions).round(1).tobytes())
    return digest.hexdigest()[:12]


def marks(take: Take) -> set[str]:
    """Short hashes of a take's poses and of its file. One survives a new file name, the other a new way of reading."""
    poses = np.nan_to_num(take.motion.positions).round(1) + 0.0  # adding zero turns -0.0 into 0.0
    return {whole[:10] for whole in (hashlib.sha256(poses.tobytes()).hexdigest(), take.checksum) if whole}


def clips_fingerprint(model: Forecaster, takes: Iterable[Take]) -> str:
    """A hash of the stretches that have every joint and are long enough for the model. Every release stores it."""
    digest = hashlib.sha256()
    for poses in (poses for take in takes for poses in take.tracked_stretches(model.in_room)):
        for whole in stretches(poses, ~is_lost(poses).any(axis=1)):
            if len(whole) >= model.shortest_clip:
                digest.update(whole.astype(np.float32).round(1).tobytes())
    return digest.hexdigest()[:16]


def finished_on(model: Forecaster | None, data: Dataset) -> bool:
    """Whether the model's last training was on this very dataset, by all that its recipe says."""
    if model is None or model.recipe.get("data") != data.name:
        return False
    if (model.spec.skeleton, model.spec.future_frames) != (data.skeleton, data.future_frames):
        return False
    if "dataset" not in model.recipe:  # a checkpoint of version 1
        return model.recipe.get("takes") == clips_fingerprint(model, data.takes("train"))
    hashes = {"dataset": False, "dataset_in_room": True}
    return all(model.recipe[key] == data_fingerprint(data, hashes[key]) for key in hashes.keys() & model.recipe)


def lineage(recipe: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """A recipe, and those of the models that its weights started from."""
    yield recipe
    for start in ("init", "base_model"):
        if start in recipe:
            yield from lineage(recipe[start]["recipe"])


def seen_by(model: Forecaster, takes: list[Take]) -> list[Take]:
    """Those of `takes` that the model, or one that it started from, was trained on.

    Releases up to 0.2.0 stored one hash for all training takes together. That is enough for the case that matters: a
    new take moves another out of a folder's train split when that other was the only one in it.
    """
    recipes = list(lineage(model.recipe))
    each = {mark for recipe in recipes for mark in recipe.get("trained_on", "").split()}
    together = {recipe["takes"] for recipe in recipes if "takes" in recipe and "trained_on" not in recipe}
    return [
        take
        for take in takes
        if (each and each & marks(take)) or (together and clips_fingerprint(model, [take]) in together)
    ]


def without_seen_takes(data: Dataset, split: str, models: Iterable[Forecaster]) -> Dataset:
    """`data`, without the takes of a scored `split` that any of the models was trained on. Its notes name them.

    A take that the dataset also has in its train split stays, since whoever built it put it on both sides.
    """
    takes = data.takes(split)
    trained = {take: model.name for model in models if split != "train" for take in seen_by(model, takes)}
    on_both_sides = {mark for take in data.takes("train") for mark in marks(take)} if trained else set()
    trained = {take: name for take, name in trained.items() if not marks(take) & on_both_sides}
    if not trained:
        return data
    stems = {PurePosixPath(take.name).with_suffix("") for take in trained if take.checksum}  # in any other format too
    seen = [take for take in takes if take in trained or (stems and PurePosixPath(take.name).with_suffix("") in stems)]
    cause = printable(
        f"{listing(dict.fromkeys(trained.values()))} was trained on {listing(take.name for take in seen)}, "
        f"now in the {split} split of {data.name}"
    )
    if len(seen) == len(takes):
        raise ValueError(
            f"{cause}, so no unseen take is left to score. Train again on the dataset as it is now, or choose the "
            "splits yourself: in a folder, with the subfolders train/, validation/ and test/."
        )
    note = f"{cause}. Only the other takes are scored."
    warnings.warn(note, stacklevel=3)
    other = data.with_takes(**{split: [take for take in takes if take not in seen]})
    other.notes = f"{data.notes} {note}".strip()
    return other
