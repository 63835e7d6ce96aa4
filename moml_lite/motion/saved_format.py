"""The saved form of a motion, which .npz and .csv files share: a versioned JSON description and arrays by name."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from moml_lite.motion.file_coordinates import Source
from moml_lite.motion.report import Report
from moml_lite.motion.skeleton import Skeleton

KEY = "moml_lite"  # the .npz entry, or the CSV column, that holds the description
VERSION = 2  # 1 had no breaks, and no axes but those of `up=`
FLOOR_HEADINGS = ["path_x_floor", "path_y_floor", "path_z_floor", "heading_rad"]
_FORMULA_SIGNS = ("=", "+", "-", "@")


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
        joints = [f"{_as_text(name)}_{axis}" for name in self.skeleton.names for axis in "xyz"]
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


def _as_text(name: str) -> str:
    """A name that no spreadsheet runs as a formula or splits. The exact name is in the description."""
    name = "".join(letter if letter.isprintable() and letter not in ',;"' else " " for letter in name).strip()
    return f"'{name}" if name.startswith(_FORMULA_SIGNS) else name
