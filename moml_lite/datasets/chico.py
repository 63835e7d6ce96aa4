"""CHICO (Sampieri et al. 2022): S<nn>/<action>.pkl, a list with [person 15 x 3, robot 9 x 3] for each frame."""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from moml_lite.datasets import pickles
from moml_lite.datasets.base import Dataset, Take
from moml_lite.datasets.files import cached, chosen_actions, code_fingerprint, find_layout, sha256, shortfall
from moml_lite.motion import Body, Skeleton
from moml_lite.motion.file_coordinates import HUMAN_LEG_MM, Source, parse_unit
from moml_lite.motion.io.files import reading
from moml_lite.motion.limits import check_size

NAME = "chico"
FPS = 25
HELD_OUT = {"S00": "validation", "S04": "validation", "S02": "test", "S03": "test", "S18": "test", "S19": "test"}
SUBJECTS = {f"S{number:02}": "train" for number in range(20)} | HELD_OUT
ACTIONS = ("hammer", "lift", "place-hp", "place-lp", "polish", "span_heavy", "span_light")  # no *_CRASH takes
SKELETON = Skeleton(
    names=(
        *("pelvis", "right_hip", "right_knee", "right_ankle", "left_hip", "left_knee", "left_ankle", "nose", "neck"),
        *("right_shoulder", "right_elbow", "right_wrist", "left_shoulder", "left_elbow", "left_wrist"),
    ),
    parents=(-1, 0, 1, 2, 0, 4, 5, 8, 0, 8, 9, 10, 8, 12, 13),
)
NOTES = (
    "As published: positions in the room, neither centred nor turned, and averaged over all 15 joints. "
    "The files state no rate or unit; 25 Hz is assumed."
)


def chico(
    root: str | os.PathLike[str] | None = None, actions: str | Iterable[str] = ACTIONS, unit: str | float = "mm"
) -> Dataset:
    """The person's 15 joints, grouped by action. The robot and the takes with collisions are left out."""
    chosen, unit_mm = chosen_actions(NAME, actions, ACTIONS), parse_unit(unit)
    paths = find_layout(NAME, root, r"s\d\d/.+\.pkl", "S00/hammer.pkl")
    takes = [(f"{subject}/{action}", action, split) for subject, split in SUBJECTS.items() for action in chosen]
    missing = [f"{name}.pkl" for name, _, _ in takes if f"{name}.pkl".lower() not in paths]

    def load(wanted: str) -> Iterator[Take]:
        code = code_fingerprint(sys.modules[__name__], pickles)
        for name, action, split in takes:
            if split == wanted and (path := paths.get(f"{name}.pkl".lower())):
                with reading(path):
                    positions = cached(f"{NAME}/{name}", f"{code} {sha256(path)}", partial(_read, path))
                    source = _placement(positions, unit_mm)
                yield Take(name, action, Body(source.from_file(positions), FPS, SKELETON, name, source=source))

    notes = NOTES + (f" Only {', '.join(chosen)}." if len(chosen) < len(ACTIONS) else "") + shortfall(NAME, missing)
    weights = np.full(len(SKELETON), 1 / len(SKELETON))
    return Dataset(NAME, SKELETON, FPS, load, joint_weights=weights, every_window=True, notes=notes)


def _read(path: Path) -> np.ndarray:
    """(frames, 15, 3), as the file has them."""
    frames = pickles.load_plain(path)
    if not (isinstance(frames, list) and frames and all(isinstance(one, list | tuple) and one for one in frames)):
        raise ValueError("it is not a list of [person, robot] frames. Use the files in CHICO's folder of poses.")
    check_size(len(frames), len(SKELETON))
    return pickles.numbers([frame[0] for frame in frames], (-1, len(SKELETON), 3), "the person's poses")


def _placement(positions: np.ndarray, unit_mm: float) -> Source:
    """Check the unit against the legs, and find the up axis from the first second. Turning changes no error."""
    opening = positions[np.isfinite(positions).all(axis=(1, 2))][:FPS]
    if len(opening) == 0:
        raise ValueError("no frame has all 15 joints. Copy the file again.")
    joint = dict(zip(SKELETON.names, opening.swapaxes(0, 1), strict=True))
    bones = np.array([joint["left_hip"] - joint["left_knee"], joint["left_knee"] - joint["left_ankle"]])
    leg = unit_mm * np.median(np.linalg.norm(bones, axis=-1).sum(axis=0))
    if not HUMAN_LEG_MM[0] <= leg <= HUMAN_LEG_MM[1]:
        raise ValueError(f"its legs would be {leg:.3g} mm long. Give the files' unit, as in unit='m'.")
    height = (joint["neck"] - (joint["left_ankle"] + joint["right_ankle"]) / 2).mean(axis=0)
    axis = int(np.abs(height).argmax())
    source = Source().overridden(unit_mm, None, "checked against the legs")
    return source.overridden(None, "-" * int(height[axis] < 0) + "xyz"[axis], "evident from the first frames")
