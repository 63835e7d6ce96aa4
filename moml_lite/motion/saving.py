"""Write a motion as .npz or .csv, in mm with Y up, so that `read_motion` gives it back unchanged.

Both kinds of file hold the same two things: a JSON description, which has a version, and arrays by name.
"""

import csv
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from moml_lite.atomic import CannotWrite, PathLike, atomic_path
from moml_lite.motion.file_coordinates import Report, Source
from moml_lite.motion.limits import MAX_FILE_BYTES, check_size, check_values
from moml_lite.motion.skeleton import Skeleton
from moml_lite.terminal import printable, spreadsheet_text

KEY = "moml_lite"  # the .npz entry, or the CSV column, that holds the description
VERSION = 2  # 1 had no breaks, and no axes but those of `up=`
FLOOR_HEADINGS = ["path_x_floor", "path_y_floor", "path_z_floor", "heading_rad"]


def frame_shapes(joints: int) -> dict[str, tuple[int, ...]]:
    """One frame's shape in each array that can be stored. All but the first are a Body's, and may be absent."""
    return {"positions": (joints, 3), "path": (3,), "heading": (), "shifts": (joints, 3), "breaks": ()}


@dataclass(frozen=True)
class Description:
    """All of a motion but its arrays. Only a Body has a report."""

    name: str
    fps: float
    skeleton: Skeleton
    source: Source
    report: Report | None
    arrays: tuple[str, ...]

    def to_json(self) -> str:
        source, report = self.source, self.report
        fields = {
            "version": VERSION,
            "name": self.name,
            "fps": self.fps,
            "names": self.skeleton.names,
            "parents": self.skeleton.parents,
            "arrays": self.arrays,
            "source": {
                "unit_mm": float(source.unit_mm),
                "axes": source.axes.tolist(),
                "joints": source.joints and dict(source.joints),
                "decisions": dict(source.decisions),
                "is_file": source.is_file,
            },
            "report": report and {"decisions": dict(report.decisions), "joints": dict(report.joints)},
        }
        # Some spreadsheets split cells at a semicolon, which could start a formula in the middle of a name.
        return json.dumps(fields, default=int).replace(";", "\\u003b")

    @classmethod
    def from_json(cls, text: str) -> "Description":
        try:
            fields = json.loads(text)
            if fields["version"] <= VERSION:
                return cls._from_fields(fields)
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
            raise ValueError(f"its {KEY} description is damaged. Save the motion again.") from None
        raise ValueError(f"it is in format {fields['version']}, and this release reads {VERSION}. Upgrade moml-lite.")

    @classmethod
    def _from_fields(cls, fields: Any) -> "Description":
        given, arrays = fields["source"], tuple(fields["arrays"])
        source = Source(
            unit_mm=float(given["unit_mm"]),
            axes=np.array(given["axes"], dtype=np.float64),
            joints=given["joints"] and dict(given["joints"]),
            decisions=_texts(given["decisions"]),
            is_file=bool(given["is_file"]),
        )
        known_axes = source.axes.shape == (3, 3) and np.allclose(source.axes @ source.axes.T, np.eye(3))
        known_arrays = arrays[:1] == ("positions",) and len(frame_shapes(0).keys() & set(arrays)) == len(arrays)
        fps = float(fields["fps"])
        if not (known_axes and known_arrays and 0 < source.unit_mm < math.inf and 0 < fps < math.inf):
            raise ValueError
        report = fields["report"]
        if report is not None:
            report = Report(_texts(report["decisions"]), _texts(report["joints"]))
        skeleton = Skeleton(fields["names"], fields["parents"])
        return cls(str(fields["name"]), fps, skeleton, source, report, arrays)

    def csv_header(self) -> list[str]:
        """A heading for the time, for each number of a frame, and for this description."""
        joints = [f"{_heading(name)}_{axis}" for name in self.skeleton.names for axis in "xyz"]
        headings = {
            "positions": joints,
            "path": FLOOR_HEADINGS[:3],
            "heading": FLOOR_HEADINGS[3:],
            "shifts": [f"{joint}_shift" for joint in joints],
            "breaks": ["after_break"],
        }
        return ["time_s", *(heading for name in self.arrays for heading in headings[name]), KEY]


def _texts(mapping: Mapping[str, Any]) -> dict[str, str]:
    return {key: str(value) for key, value in mapping.items()}


def _heading(name: str) -> str:
    """A joint's name without the signs that split cells. The exact name is in the description.

    A saved table is recognised by its headings, so these are part of the format.
    """
    plain = "".join(letter if letter.isprintable() and letter not in ',;"' else " " for letter in name)
    return spreadsheet_text(plain.strip())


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
