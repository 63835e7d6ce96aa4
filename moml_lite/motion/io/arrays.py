"""NumPy files (.npy, .npz). Each array's header is checked before its data is read, and nothing is unpickled."""

import io
import math
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from moml_lite.motion.body import Body
from moml_lite.motion.file_coordinates import parse_unit
from moml_lite.motion.io.clocks import SECONDS_IN, regular_frames
from moml_lite.motion.io.files import quoted, stated_rate
from moml_lite.motion.io.people import Person, choose_numbered, drop_unseen
from moml_lite.motion.limits import MAX_ARCHIVE_ENTRIES, MAX_DETAIL_BYTES, check_size, check_values
from moml_lite.motion.motion import Motion, Recording
from moml_lite.motion.saving import KEY, Description, frame_shapes
from moml_lite.motion.skeleton import Skeleton

# What an archive may call each thing, in any letter case.
_POSITIONS = ("positions", "joint_positions", "joints3d", "joints_3d", "keypoints3d", "keypoints_3d", "joints")
_FPS = ("fps", "frame_rate", "framerate", "mocap_framerate", "mocap_frame_rate")
_NAMES = ("names", "joint_names", "keypoint_names")
_CONFIDENCE = ("confidence", "confidences", "conf", "scores", "keypoint_scores", "visibility", "tracking_state")
_FRAMES = ("frame", "frames", "frame_id", "frame_ids", "frame_index", "sync_index")
_TIMES = {  # with the seconds in the unit that the name gives, as in time_ms
    f"{name}{ending}": seconds
    for ending, seconds in {"": None, **{f"_{unit}": size for unit, size in SECONDS_IN.items()}}.items()
    for name in ("t", "time", "times", "timestamp", "timestamps")
}

_HEADER_BYTES = 16_384
_DAMAGE = (ValueError, TypeError, SyntaxError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


def read_npy(path: Path, person: Person = None) -> Recording:
    """Read positions shaped (frames, joints, 3) or (frames, 3 * joints), or those of several people."""
    positions, notes = _positions(_Entry.of(lambda: path.open("rb"), path.stat().st_size), person)
    return Recording(positions, name=path.stem, notes=notes)


def read_npz(path: Path, fps: float | None = None, person: Person = None) -> Recording | Motion:
    """Read what `Motion.save` wrote, or any archive of positions with, if it has them, a clock, names and parents."""
    with _intact():
        archive = zipfile.ZipFile(path)
    with archive:
        entries = _entries(archive)
        if KEY in entries:
            return _saved(entries)
        scores = next((entries[key] for key in _CONFIDENCE if key in entries), None)
        positions, notes = _positions(entries[_positions_key(entries)], person, scores)
        stated, names = _detail(entries, _FPS, "iuf", 1), _detail(entries, _NAMES, "US", positions.shape[1])
        parents = _detail(entries, ("parents",), "iu", positions.shape[1])
        unit, up = _detail(entries, ("unit", "units"), "US", 1), _detail(entries, ("up", "up_axis"), "US", 1)
        (frames, _), (times, clock) = (_clock(entries, keys, len(positions)) for keys in (_FRAMES, _TIMES))
    header_fps = stated_rate(str(stated[0])) if stated else None
    positions, rate, timing = regular_frames(positions, frames, times, _TIMES.get(clock), fps, header_fps)
    return Recording(
        positions,
        skeleton=Skeleton(names, parents) if names and parents else None,
        names=tuple(names) or None,
        fps=rate,
        unit_mm=parse_unit(unit[0]) if unit else None,
        up=up[0] if up else None,
        name=path.stem,
        notes=notes | timing,
    )


@contextmanager
def _intact() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, tokenize.TokenError):
        raise ValueError("it is cut short, damaged, or not the NumPy file that its name says. Save it again.") from None


@dataclass(frozen=True)
class _Entry:
    """An array of which only the header has been read."""

    open: Callable[[], IO[bytes]]
    shape: tuple[int, ...]
    dtype: np.dtype
    available: int  # bytes after the header

    @classmethod
    def of(cls, open: Callable[[], IO[bytes]], size: int) -> "_Entry":
        with _intact(), open() as file:
            head = io.BytesIO(file.read(_HEADER_BYTES))
            read_header = npy.read_array_header_1_0 if npy.read_magic(head) == (1, 0) else npy.read_array_header_2_0
            shape, _, dtype = read_header(head)
            if min(shape, default=0) < 0:
                raise ValueError
        return cls(open, shape, dtype, size - head.tell())

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def check_kind(self, kinds: str, label: str) -> None:
        if self.dtype.hasobject:
            raise ValueError(f"{label} is a pickle, which can run code and is not opened. Save a plain array.")
        if self.dtype.kind not in kinds:
            wanted = "text" if "U" in kinds else "real numbers" if "f" in kinds else "whole numbers"
            raise ValueError(f"{label} holds {self.dtype}, not {wanted}. Convert it and save it again.")

    def load(self) -> np.ndarray:
        with _intact(), self.open() as file:
            if self.nbytes != self.available:
                raise ValueError
            return npy.read_array(file, allow_pickle=False)


def _entries(archive: zipfile.ZipFile) -> dict[str, _Entry]:
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    if len(members) > MAX_ARCHIVE_ENTRIES:
        raise ValueError(f"it has more than the limit of {MAX_ARCHIVE_ENTRIES:,} arrays. Save one take to a file.")
    # Other methods cannot be unpacked a little at a time, so their size cannot be checked first.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise ValueError("it is damaged, or compressed in a way that NumPy does not write. Save it with numpy.savez.")
    return {
        member.filename.removesuffix(".npy").lower(): _Entry.of(partial(archive.open, member), member.file_size)
        for member in members
    }


def _positions_key(entries: dict[str, _Entry]) -> str:
    """The array with a known name, or else the only one that could be positions."""
    tables = [key for key, entry in entries.items() if len(entry.shape) >= 2 or entry.dtype.hasobject]
    if named := [key for key in _POSITIONS if key in tables]:
        return named[0]
    if "betas" in entries or {"poses", "trans"} <= entries.keys():
        raise ValueError("it holds SMPL angles, not positions. Run them through the body model, and save its joints.")
    tables = [key for key in tables if key not in (*_NAMES, *_CONFIDENCE)]
    if len(tables) != 1:
        raise ValueError(
            f"it is not evident which of its arrays ({quoted(', '.join(entries))}) holds the joint positions. "
            "Save them under the name positions."
        )
    return tables[0]


def _positions(entry: _Entry, person: Person, scores: _Entry | None = None) -> tuple[np.ndarray, dict[str, str]]:
    """One person's (frames, joints, 3), less the joints that a fourth value or `scores` says were not seen."""
    entry.check_kind("iuf", "its array")
    shape = entry.shape
    if len(shape) == 2 and shape[1] % 3 == 0:
        shape = (shape[0], shape[1] // 3, 3)
    shape = (1, *shape) if len(shape) == 3 else shape
    if len(shape) != 4 or shape[3] not in (3, 4) or 0 in shape:
        raise ValueError(f"its array has shape {entry.shape}. Save 3D joint positions, shaped (frames, joints, 3).")
    check_size(shape[0] * shape[1], shape[2])
    axis = int(shape[1] < shape[0] and len(entry.shape) == 4)  # there are fewer people than frames
    chosen, notes = choose_numbered(shape[axis], person)
    values = np.moveaxis(entry.load().reshape(shape), axis, 0)[chosen]
    with np.errstate(all="ignore"):
        fourth = values[..., 3:]
        if ((fourth < 0) | ((fourth > 1) & ~np.isin(fourth, (2, 3)))).any():
            raise ValueError(
                "each joint has a fourth value that is neither a confidence from 0 to 1 nor a tracking state. "
                "Save x, y and z alone."
            )
        positions = values[..., :3].astype(np.float64, copy=False)
    check_values(positions)
    confidences = list(np.moveaxis(fourth, 2, 0))
    if scores is not None and scores.dtype.kind in "biuf" and math.prod(scores.shape) == math.prod(shape[:3]):
        confidences.append(np.moveaxis(scores.load().reshape(shape[:3]), axis, 0)[chosen])
    return positions, notes | drop_unseen(positions, confidences)


def _clock(entries: dict[str, _Entry], keys: Iterable[str], frames: int) -> tuple[np.ndarray | None, str]:
    """The first of these entries that has a number for each frame, and its name."""
    for key in keys:
        if key in entries and entries[key].shape == (frames,) and entries[key].dtype.kind in "iuf":
            return entries[key].load().astype(np.float64), key
    return None, ""


def _detail(entries: dict[str, _Entry], keys: tuple[str, ...], kinds: str, count: int) -> list:
    """The `count` values of the first of these entries that is there; an empty list if none is."""
    key = next((key for key in keys if key in entries), None)
    if key is None:
        return []
    entry = entries[key]
    entry.check_kind(kinds, f"its entry {key}")
    if math.prod(entry.shape) != count:
        raise ValueError(f"its entry {key} has shape {entry.shape}, but should have {count} values. Correct it.")
    if entry.nbytes > MAX_DETAIL_BYTES:
        raise ValueError(f"its entry {key} is past the limit of {MAX_DETAIL_BYTES:,} bytes. Shorten it.")
    values = entry.load().ravel().tolist()
    return [value.decode(errors="backslashreplace") if isinstance(value, bytes) else value for value in values]


def _saved(entries: dict[str, _Entry]) -> Motion:
    description = Description.from_json(_detail(entries, (KEY,), "U", 1)[0])
    joints = len(description.skeleton)
    frames = entries["positions"].shape[:1] if "positions" in entries else ()
    arrays = {}
    for name in description.arrays:
        if not frames or name not in entries or entries[name].shape != (*frames, *frame_shapes(joints)[name]):
            raise ValueError(f"its entry {name} is missing or does not fit its {KEY} description. Save it again.")
        check_size(frames[0], joints)
        entries[name].check_kind("f", f"its entry {name}")
        arrays[name] = entries[name].load().astype(np.float64, copy=False)
        check_values(arrays[name])
    return saved_motion(description, arrays)


def saved_motion(description: Description, arrays: Mapping[str, np.ndarray]) -> Motion:
    """The Motion or Body that `Motion.save` stored as this description and these arrays."""
    given = (arrays["positions"], description.fps, description.skeleton, description.name)
    if description.report is None:
        return Motion(*given, source=description.source)
    placed: dict[str, Any] = {name: arrays[name] for name in description.arrays[1:]}
    return Body(*given, source=description.source, report=description.report, **placed)
