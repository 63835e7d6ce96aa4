import struct
import sys

import numpy as np
import pytest

from moml_lite.motion import MotionFileError, read_motion
from moml_lite.motion.io import NoTakeError, c3d
from tests.motion.io import writers


@pytest.mark.parametrize(
    ("frames", "details"),
    [
        (49, {"first": 0}),
        (47, {"first": 0}),  # the last block's padding is longer than a frame
        (50, {"first": 300}),
        (50, {"TRIAL_ACTUAL_END_FIELD": np.int16([[50], [0]])}),
        (50, {"ANALOG_SCALE": np.float32(-1)}),
    ],
)
def test_sound_files_with_unusual_headers(tmp_path, walker, frames, details):
    motion = read_motion(writers.c3d(tmp_path / "take.c3d", walker[:frames], **details))
    np.testing.assert_allclose(motion.positions, walker[:frames], atol=1e-3)


def test_more_frames_than_a_header_can_count(tmp_path, walker):
    poses = np.resize(walker, (65_551, 17, 3))
    np.testing.assert_allclose(read_motion(writers.c3d(tmp_path / "take.c3d", poses)).positions, poses, atol=1e-3)


def test_frames_with_nobody_at_the_end_are_no_damage(tmp_path, walker):
    poses = walker.copy()
    poses[45:] = np.nan
    np.testing.assert_allclose(read_motion(writers.c3d(tmp_path / "täke 1.c3d", poses)).positions, poses, atol=1e-3)


def test_segments_transforms_alone_are_refused_as_such(tmp_path, walker):
    rotations = {"ROTATION_USED": np.int16(1), "ROTATION_DATA_START": np.int16(5), "ROTATION_RATIO": np.int16(1)}
    path = writers.c3d(tmp_path / "take.c3d", walker[:, :0], [], **rotations)
    path.write_bytes(path.read_bytes() + np.tile(np.append(np.eye(4), 1), 50).astype("<f4").tobytes())
    with pytest.raises(NoTakeError, match="segments' transforms.*no labelled points"):
        read_motion(path)


def test_a_file_that_is_cut_short_is_refused(tmp_path, walker):
    path = writers.c3d(tmp_path / "take.c3d", walker)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(MotionFileError, match="cut short"):
        read_motion(path)


def test_a_count_past_the_limit_is_refused_from_the_header(tmp_path, walker):
    path = writers.c3d(tmp_path / "take.c3d", walker)
    path.write_bytes(b"\2P" + struct.pack("<H", 5000) + path.read_bytes()[4:])
    with pytest.raises(MotionFileError, match="limit of 1,000 joints"):
        read_motion(path)


@pytest.mark.parametrize(
    ("program", "cause"),
    [("import os; os._exit(139)", "damaged"), ("while True: pass", "damaged"), ("import ezc3d.lost", "cannot start")],
)
def test_when_ezc3d_crashes_hangs_or_cannot_start_this_process_goes_on(tmp_path, walker, monkeypatch, program, cause):
    monkeypatch.setattr(c3d, "_CONVERT", program)
    monkeypatch.setattr(c3d, "_SECONDS", 0.5 if "while" in program else 30)
    with pytest.raises(MotionFileError, match=cause):
        read_motion(writers.c3d(tmp_path / "take.c3d", walker))


def test_without_its_package_a_c3d_says_what_to_install(tmp_path, walker, monkeypatch):
    path = writers.c3d(tmp_path / "take.c3d", walker)
    monkeypatch.setitem(sys.modules, "ezc3d", None)
    with pytest.raises(MotionFileError, match=r"pip install 'moml-lite\[c3d\]'"):
        read_motion(path)
