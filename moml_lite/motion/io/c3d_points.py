"""C3D files whose points are joint centres, through the c3d package."""

import re
import warnings
from array import array
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from moml_lite.motion.io.files import NoTakeError, PathLike, reading, stated_unit
from moml_lite.motion.io.table_columns import by_name
from moml_lite.motion.limits import check_size, check_values
from moml_lite.motion.motion import Recording


def read_c3d(path: PathLike) -> Recording:
    """Read the labelled points. One with a negative residual is lost. The file does not say which axis is up."""
    with reading(path) as path, path.open("rb") as file:
        if not re.fullmatch(rb"[\x01-\x7f]P", file.read(2)):
            raise NoTakeError(f"{path}: it is not a C3D file, whatever its name says. Export it again.")
        try:
            import c3d
        except ImportError:
            raise NoTakeError(f"{path}: C3D needs one more package. Run: pip install 'moml-lite[c3d]'.") from None
        with _intact():
            reader = c3d.Reader(file)
            frames, points, rate = int(reader.frame_count), int(reader.point_used), float(reader.point_rate)
            labels = [str(label).strip() for label in reader.point_labels.ravel()][:points]
            unit = "" if (units := reader.get("POINT:UNITS")) is None else units.string_value
            analog = int(reader.analog_used) * int(reader.analog_per_frame)
        check_size(frames, points)
        joints = by_name((label, point) for point, label in enumerate(labels) if label)
        values = array("f")
        with _intact():
            if frames * (4 * points + analog) * 2 <= path.stat().st_size:  # else it would ask for memory in vain
                for _, frame, _ in reader.read_frames(copy=False):
                    values.frombytes(frame.tobytes())
        if not joints or frames < 1 or len(values) != frames * points * 5:
            raise ValueError("it has no labelled points, or fewer frames than it counts. Export or copy it again.")
        samples = np.frombuffer(values, np.float32).reshape(frames, points, 5)[:, list(joints.values())]
        positions = samples[..., :3].astype(np.float64)
        positions[samples[..., 3] < 0] = np.nan
        check_values(positions)
        fps, notes = round(rate, 4) or None, {"format": "C3D"}
        return Recording(
            positions, names=tuple(joints), fps=fps, unit_mm=stated_unit(unit), name=path.stem, notes=notes
        )


@contextmanager
def _intact() -> Iterator[None]:
    """The package also warns of what is no fault here, such as a file with no force plates."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception:  # it checks a file with assertions and otherwise trusts it, so any error can come
        raise ValueError("it is cut short or damaged, or its header contradicts itself. Export it again.") from None
