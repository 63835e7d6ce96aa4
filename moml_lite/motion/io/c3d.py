"""C3D files whose points are joint centres, through the ezc3d package.

ezc3d is written in C++ and trusts the file, so a damaged one can crash it or make it loop. It therefore runs in a
process of its own, where that cannot end the user's notebook.
"""

import importlib.util
import io
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np

from moml_lite.motion.io.files import NoTakeError, stated_unit
from moml_lite.motion.limits import check_size, check_values
from moml_lite.motion.motion import Recording

_BIG_ENDIAN = b"\x56"  # the processor type of SGI's machines
_DAMAGED = "it is cut short or damaged, or its header contradicts itself. Export or copy it again."
_SECONDS, _SECONDS_A_BYTE = 30, 1e-6  # ezc3d's time limit, which is about 30 times what it needs
# Writes the file's contents to standard output as an .npz. On Linux, it may take 500 MB and 100 times the file's size.
_CONVERT = """
import io, os, sys
import ezc3d, numpy

if sys.platform == "linux":
    import resource

    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    limit, hard = used + 500_000_000 + 100 * os.path.getsize(sys.argv[1]), resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (limit if hard < 0 else min(limit, hard), hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
take, archive = ezc3d.c3d(sys.argv[1]), io.BytesIO()
numpy.savez(
    archive,
    positions=take["data"]["points"][:3].T,
    labels=take.c3d_swig.pointNames(),
    unit="".join(take["parameters"]["POINT"]["UNITS"]["value"][:1]),
    fps=take["header"]["points"]["frame_rate"],
    segments=take["header"]["rotations"]["size"],
)
sys.stdout.buffer.write(archive.getbuffer())
"""


def read_c3d(path: Path) -> Recording:
    """Read the labelled points. One with a negative residual is lost. The file does not say which axis is up."""
    counted = _counted_frames(path)
    take = _convert(path)
    labels = [label.strip() for label in take["labels"][: take["positions"].shape[1]].tolist()]
    points = [point for point, label in enumerate(labels) if label]
    if not points:
        held = "segments' transforms, as Theia3D writes, and " if take["segments"] else ""
        raise NoTakeError(f"{path}: it holds {held}no labelled points. Export joint centres as points, or as BVH.")
    if len(take["positions"]) < max(counted, 1):  # ezc3d gives what there is, and does not say so
        raise ValueError(_DAMAGED)
    positions = take["positions"][:, points]
    check_size(*positions.shape[:2])
    check_values(positions)
    return Recording(
        positions,
        names=tuple(labels[point] for point in points),
        fps=round(float(take["fps"]), 4) or None,
        unit_mm=stated_unit(str(take["unit"])),
        name=path.stem,
        notes={"format": "C3D"},
    )


def _counted_frames(path: Path) -> int:
    """The fewest frames that the header can mean: some programs number them from 0, and it cannot count past 65,535."""
    with path.open("rb") as file:
        header = file.read(10)
        if not re.match(rb"[\x01-\x7f]P", header):
            raise NoTakeError(f"{path}: it is not a C3D file, whatever its name says. Export it again.")
        file.seek(512 * (header[0] - 1) + 3)
        order = ">" if file.read(1) == _BIG_ENDIAN else "<"
    points, _, first, last = struct.unpack(f"{order}2x4H", header.ljust(10, b"\0"))
    frames = last - max(first, 1) + 1
    check_size(frames, points)
    if 8 * frames * points > path.stat().st_size:  # a point takes at least four numbers of two bytes
        raise ValueError(_DAMAGED)
    return frames


def _convert(path: Path) -> dict[str, np.ndarray]:
    """What ezc3d reads from the file."""
    if importlib.util.find_spec("ezc3d") is None:
        raise NoTakeError(f"{path}: C3D needs one more package. Run: pip install 'moml-lite[c3d]'.")
    command = [sys.executable, "-P", "-c", _CONVERT, str(path)]  # -P: import nothing from the current folder
    try:
        done = subprocess.run(command, capture_output=True, timeout=_SECONDS + _SECONDS_A_BYTE * path.stat().st_size)
    except subprocess.TimeoutExpired:
        raise ValueError(_DAMAGED) from None
    if failure := re.search(rb"(?:Import|ModuleNotFound)Error: .*", done.stderr):
        raise ValueError(f"ezc3d cannot start ({failure[0].decode(errors='replace').strip()}). Install it again.")
    if done.returncode:
        raise ValueError(_DAMAGED)
    return dict(np.load(io.BytesIO(done.stdout)))
