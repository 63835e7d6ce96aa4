"""Oversized files are refused, and long ones read, by a process that may take only so much more memory."""

import io
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from moml_lite.motion import Motion, MotionFileError, Skeleton, limits, read_motion

capped = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on a process's memory")

HOUR = 3600 * 120
READ_UNDER_CAP = """
import resource, sys
import numpy as np
from moml_lite.motion.io import read_motion

np.ones((300, 300)) @ np.ones((300, 300))  # let BLAS take its buffers first
cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + int(sys.argv[1])
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[2:]:
    try:
        print(read_motion(path, fps=120, joints=list("abc")).positions.shape)
    except ValueError as error:
        print(error)
"""


def read_under_cap(extra_bytes, *paths):
    command = [sys.executable, "-c", READ_UNDER_CAP, str(extra_bytes), *map(str, paths)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def npy_header(shape, descr="<f8"):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"shape": shape, "fortran_order": False, "descr": descr})
    return file.getvalue()


def bomb(path, key, header, size):
    """A small archive that really does unpack to `size` bytes under `key`."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(f"{key}.npy", "w") as file:
            file.write(header)
            for _ in range(size // 1_000_000):
                file.write(bytes(1_000_000))
        if key != "positions":
            archive.writestr("positions.npy", npy_header((2, 3, 3)) + bytes(144))
    return path


@capped
def test_oversized_files_are_refused_within_32_mb(write, texts, tmp_path):
    nested = "HIERARCHY\nROOT a\n{\nOFFSET 0 0 0\n" + "JOINT b\n{\nOFFSET 0 1 0\n" * 10_000 + "}\n" * 10_001
    write("bones.asf", ":root\norder TX\n:bonedata\n" + "begin\nname a\nend\n" * 10_000)
    sparse = write("sparse.csv", "")
    os.truncate(sparse, limits.MAX_FILE_BYTES + 1)
    expected = {
        write("billion.bvh", texts["bvh"].replace("Frames: 3", "Frames: 1000000000")): "1,000,000,000 frames are past",
        write("million.bvh", texts["bvh"].replace("Frames: 3", "Frames: 1999999")): "but it holds 3",
        write("nested.bvh", nested): "limit of 1,000 joints",
        write("bones.amc", texts["amc"]): "limit of 1,000 joints",
        write("line.bvh", "x" * 40_000_000): "limit of 1,000,000 characters",
        write("wide.csv", "," * 900_000): "limit of 10,000 columns",
        sparse: "past the limit of 2,000,000,000",
        write("billion.npy", npy_header((10**9, 17, 3))): "1,000,000,000 frames are past",
        write("million.npy", npy_header((10**6, 17, 3))): "cut short",
        write("header.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{"): "cut short",
        bomb(tmp_path / "frames.npz", "positions", npy_header((3_000_000, 1, 3)), 72_000_000): "frames are past",
        bomb(tmp_path / "names.npz", "names", npy_header((3,), "<U6000000"), 72_000_000): "10,000,000 bytes",
        bomb(tmp_path / "unused.npz", "video", npy_header((9_000_000,)), 72_000_000): "(2, 3, 3)",
    }
    for answer, cause in zip(read_under_cap(32_000_000, *expected), expected.values(), strict=True):
        assert cause in answer


@capped
@pytest.mark.parametrize("kind", ["bvh", "amc", "csv", "npy"])
def test_an_hour_at_120_hz_takes_under_four_times_the_memory_of_its_positions(write, texts, kind):
    path = write(f"take.{kind}", "")
    if kind == "bvh":
        path.write_text(texts["bvh"].replace("Frames: 3", f"Frames: {HOUR}") + "1 2 3 4 5 6 7 8 9\n" * (HOUR - 3))
    elif kind == "amc":
        path.write_text("".join(f"{frame + 1}\nroot 1 2 3 4 5 6\ntip 7\n" for frame in range(HOUR)))
    elif kind == "csv":
        path.write_text("a_x,a_y,a_z,b_x,b_y,b_z,c_x,c_y,c_z\n" + "1,2,3,4,5,6,7,8,9\n" * HOUR)
    else:
        np.save(path, np.ones((HOUR, 3, 3)))
    assert read_under_cap(4 * HOUR * 3 * 3 * 8, path) == [f"({HOUR}, 3, 3)"]


@pytest.mark.parametrize("kind", ["bvh", "amc", "csv"])
def test_frames_that_no_header_counts_are_limited_too(write, texts, kind, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRAMES", 2)
    with pytest.raises(MotionFileError, match="3 frames are past the limit of 2"):
        read_motion(write(f"take.{kind}", texts[kind].replace("Frames: 3", "Frames: 0")), fps=30)


def test_nothing_is_saved_that_could_not_be_read_back(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRAMES", 2)
    with pytest.raises(ValueError, match="past the limit"):
        Motion(np.zeros((3, 1, 3)), 25, Skeleton("a", [-1])).save(tmp_path / "take.npz")
    assert not list(tmp_path.iterdir())
