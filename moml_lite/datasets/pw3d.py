"""3DPW (von Marcard et al. 2018): sequenceFiles/<split>/*.pkl, with each actor's 24 SMPL joints in metres at 30 Hz."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from moml_lite.datasets.base import SPLITS, Dataset, Take
from moml_lite.datasets.files import find_layout, shortfall
from moml_lite.datasets.pickles import load_plain, numbers
from moml_lite.motion import KEYPOINT_SETS, Body, Skeleton
from moml_lite.motion.io.files import reading

NAME = "3dpw"
FPS = 30
MAX_ACTORS = 10
SMPL = KEYPOINT_SETS["smpl"]
SKELETON = Skeleton(SMPL.names[1:], [parent - 1 for parent in SMPL.parents[1:]])  # all but the pelvis
SKIPPED_FRAMES = 40  # of each test take: LTD's code scores only the windows that a model with 50 frames of past could
NOTES = (
    "As published: centred on the pelvis but not turned, and averaged over all 24 joints, though the pelvis can have "
    "no error, and over every window but a test take's first 40."
)


def pw3d(root: str | os.PathLike[str] | None = None) -> Dataset:
    """The official splits. Each actor of a sequence is a take, and all takes form one group."""
    paths = find_layout(NAME, root, r"(train|validation|test)/.+\.pkl", "sequenceFiles/train/*.pkl")
    files = {split: [path for key, path in paths.items() if key.startswith(f"{split}/")] for split in SPLITS}

    def load(split: str) -> Iterator[Take]:
        for path in files[split]:
            for actor, whole in enumerate(_read(path)):
                if not len(world := whole[SKIPPED_FRAMES if split == "test" else 0 :]):
                    continue
                name, pelvis = f"{path.stem}/{actor}", world[:, 0]
                poses = world[:, 1:] - pelvis[:, None]
                yield Take(name, "all", Body(poses, FPS, SKELETON, name, path=pelvis, heading=np.zeros(len(world))))

    notes = NOTES + shortfall(NAME, [f"the {split} folder" for split in SPLITS if not files[split]])
    return Dataset(
        NAME,
        SKELETON,
        FPS,
        load,
        past_frames=10,
        horizons_ms=(100, 200, 400),
        every_window=True,
        notes=notes,
        joint_weights=np.full(len(SKELETON), 1 / len(SMPL)),
    )


def _read(path: Path) -> list[np.ndarray]:
    """(frames, 24, 3) in mm for each actor."""
    with reading(path):
        content = load_plain(path)
        actors = content.get("jointPositions") if isinstance(content, dict) else None
        if not isinstance(actors, list | tuple) or not 0 < len(actors) <= MAX_ACTORS:
            raise ValueError("it has no jointPositions, a list with an array for each actor. Use 3DPW's sequenceFiles.")
        arrays = [numbers(actor, (-1, 3 * len(SMPL)), "an actor's jointPositions") for actor in actors]
        if not all(map(len, arrays)):
            raise ValueError("an actor has no frames. Copy the file again.")
        return [1000 * array.reshape(len(array), -1, 3) for array in arrays]
