"""Write a motion as .npz or .csv, in mm with Y up, so that `read_motion` gives it back unchanged."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from moml_lite.atomic import CannotWrite, PathLike, atomic_path
from moml_lite.motion.limits import MAX_FILE_BYTES, check_size, check_values
from moml_lite.motion.saved_format import KEY, Description
from moml_lite.terminal import printable


def save_motion(description: Description, arrays: Mapping[str, np.ndarray], path: PathLike, overwrite: bool) -> None:
    """Write by extension. A file already at `path` is replaced only if asked, by a whole one that can be read back."""
    path = Path(path).expanduser()
    write = {".npz": _write_npz, ".csv": _write_csv}.get(path.suffix.lower())
    try:
        if write is None:
            raise ValueError("a motion is saved as .npz or .csv. End the name with one of those.")
        check_size(*arrays["positions"].shape[:2])
        check_values(arrays["positions"])
        with atomic_path(path, overwrite=overwrite) as temporary:
            write(description, arrays, temporary)
            if temporary.stat().st_size > MAX_FILE_BYTES:
                raise ValueError(f"it would be past the limit of {MAX_FILE_BYTES:,} bytes. Save it in parts.")
    except CannotWrite:
        raise
    except ValueError as error:
        raise ValueError(printable(f"{path}: {error}")) from None


def _write_npz(description: Description, arrays: Mapping[str, np.ndarray], path: Path) -> None:
    """The names, parents and rate are also entries of their own, for those who open the file with NumPy."""
    entries: dict[str, Any] = {
        **arrays,
        "fps": description.fps,
        "names": description.skeleton.names,
        "parents": description.skeleton.parents,
        KEY: description.to_json(),
    }
    with path.open("wb") as file:
        np.savez(file, **entries)


def _write_csv(description: Description, arrays: Mapping[str, np.ndarray], path: Path) -> None:
    """A plain table with one header row. The description is the last cell of the first frame's row."""
    text = description.to_json()
    if len(text) > csv.field_size_limit():
        raise ValueError("its joint names are too long for a CSV cell. Save it as .npz.")
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # without the mark, Excel garbles names
        writer = csv.writer(file)
        writer.writerow(description.csv_header())
        for frame in range(len(arrays["positions"])):
            numbers = np.concatenate([values[frame].ravel() for values in arrays.values()]).tolist()
            cells = ["" if number != number else number for number in numbers]  # NaN is an empty cell
            writer.writerow([frame / description.fps, *cells, text if frame == 0 else ""])
