"""Human3.6M (Ionescu et al. 2014), as exponential maps: S<n>/<action>_<1 or 2>.txt at 50 Hz."""

import os
from collections.abc import Iterable, Iterator

from moml_lite.datasets.base import Dataset, Take
from moml_lite.datasets.expmap import ExpmapRig
from moml_lite.datasets.files import chosen_actions, find_layout, shortfall
from moml_lite.motion import Body

NAME = "h36m"
FPS = 25
SUBJECTS = {"train": ("S1", "S6", "S7", "S8", "S9"), "validation": ("S11",), "test": ("S5",)}
ACTIONS = (
    *("walking", "eating", "smoking", "discussion", "directions", "greeting", "phoning", "posing", "purchases"),
    *("sitting", "sittingdown", "takingphoto", "waiting", "walkingdog", "walkingtogether"),
)
NOTES = "Averaged as published, over 32 joints of which 4 can have no error; every window is scored."


def h36m(root: str | os.PathLike[str] | None = None, actions: str | Iterable[str] = ACTIONS) -> Dataset:
    """The 22 predicted joints at 25 Hz, grouped by action."""
    chosen = chosen_actions(NAME, actions, ACTIONS)
    paths = find_layout(NAME, root, r"s\d+/[a-z]+_[12]\.txt", "S1/walking_1.txt")
    names = {
        split: {f"{subject}/{action}_{take}": action for subject in subjects for action in chosen for take in (1, 2)}
        for split, subjects in SUBJECTS.items()
    }
    missing = [f"{name}.txt" for split in names.values() for name in split if f"{name}.txt".lower() not in paths]
    rig = ExpmapRig(f"{NAME}-skeleton")

    def load(split: str) -> Iterator[Take]:
        for name, action in names[split].items():
            if path := paths.get(f"{name}.txt".lower()):
                yield Take(name, action, Body(rig.read(path), FPS, rig.skeleton, name))

    notes = NOTES + (f" Only {', '.join(chosen)}." if len(chosen) < len(ACTIONS) else "") + shortfall(NAME, missing)
    return Dataset(NAME, rig.skeleton, FPS, load, joint_weights=rig.joint_weights, every_window=True, notes=notes)
