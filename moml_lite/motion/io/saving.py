"""Write a motion as .npz or .csv, in mm with Y up, so that `read_motion` gives it back unchanged."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from moml_lite.atomic import atomic_path
from moml_lite.motion.io import limits
from moml_lite.motion.io.files import PathLike, check_values
from moml_lite.motion.io.saved_format import KEY, Description, arrays_of
from moml_lite.motion.motion import Motion


def save_motion(motion: Motion, path: PathLike) -> None:
    """Write by extension. A file already at `path` is replaced only by a whole one that can be read back."""
    path = Path(path).expanduser()
    write = {".npz": _write_npz, ".csv": _write_csv}.get(path.suffix.lower())
    try:
        if write is None:
            raise ValueError("a motion is saved as .npz or .csv. End the name with one of those.")
        limits.check_size(len(motion), len(motion.skeleton))
        check_values(motion.positions)
        with atomic_path(path, overwrite=True) as temporary:
            write(motion, temporary)
            if temporary.stat().st_size > limits.MAX_FILE_BYTES:
                raise ValueError(f"it would be past the limit of {limits.MAX_FILE_BYTES:,} bytes. Save it in parts.")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    except OSError as error:
        raise ValueError(f"{path}: it cannot be written ({error.strerror or error}). Choose another place.") from None


def _write_npz(motion: Motion, path: Path) -> None:
    """The names, parents and rate are also entries of their own, for those who open the file with NumPy."""
    entries: dict[str, Any] = {
        **arrays_of(motion),
        "fps": motion.fps,
        "names": motion.skeleton.names,
        "parents": motion.skeleton.parents,
        KEY: Description.of(motion).to_json(),
    }
    with path.open("wb") as file:
        np.savez(file, **entries)


def _write_csv(motion: Motion, path: Path) -> None:
    """A plain table with one header row. The description is the last cell of the first frame's row."""
    description, arrays = Description.of(motion), arrays_of(motion)
    text = description.to_json()
    if len(text) > csv.field_size_limit():
        raise ValueError("its joint names are too long for a CSV cell. Save it as .npz.")
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # without the mark, Excel garbles names
        writer = csv.writer(file)
        writer.writerow(description.csv_header())
        for frame in range(len(motion)):
            numbers = np.concatenate([values[frame].ravel() for values in arrays.values()]).tolist()
            cells = ["" if number != number else number for number in numbers]  # NaN is an empty cell
            writer.writerow([frame / motion.fps, *cells, text if frame == 0 else ""])
