"""Acclaim motion files (.amc), as in the CMU and HDM05 databases. Few state their frame rate."""

import itertools
import re
from array import array
from pathlib import Path, PureWindowsPath

import numpy as np

from moml_lite.motion.io.asf import Rig, read_asf
from moml_lite.motion.io.clocks import regular_frames
from moml_lite.motion.io.files import Lines, PathLike, open_lines, quoted, reading, stated_rate
from moml_lite.motion.kinematics import Transform, euler_rotation, forward_kinematics
from moml_lite.motion.limits import check_size, check_values
from moml_lite.motion.raw_take import Recording


def read_amc(path: PathLike, skeleton: PathLike | None = None) -> Recording:
    """Read a take with its ASF file: `skeleton`, or the one beside it (86.asf for 86_01.amc)."""
    with reading(path) as path, open_lines(path) as lines:
        header, frames = _split_header(lines)
        rig = read_asf(_find_asf(path, header) if skeleton is None else skeleton)
        channels, numbers = _read_frames(frames, rig)
        degrees = ":degrees" in header or (rig.degrees and ":radians" not in header)
        positions, _, notes = regular_frames(_pose(rig, channels, degrees), numbers)
        return Recording(
            positions,
            skeleton=rig.skeleton,
            fps=stated_rate(header.get(":samples-per-second")),
            unit_mm=rig.unit_mm,
            up="y",
            rest=_pose(rig, np.zeros_like(channels[:1]), degrees)[0],
            name=path.stem,
            notes=notes,
        )


def _split_header(lines: Lines) -> tuple[dict[str, str], Lines]:
    """The header's keywords with their values, and the lines from the first frame number on."""
    header: dict[str, str] = {}
    for number, line in lines:
        keyword, *value = line.lower().split(maxsplit=1)
        if keyword.isdecimal() and not value:
            return header, itertools.chain([(number, line)], lines)
        if keyword in (":degrees", ":radians", ":samples-per-second", "#!oml:asf"):
            header[keyword] = "".join(value).strip()
    raise ValueError("it has no numbered frames, so it is cut short or is not an AMC file. Export or copy it again.")


def _find_asf(path: Path, header: dict[str, str]) -> Path:
    """The ASF whose name starts the take's, or else the one that the header names. Never just any ASF nearby."""
    beside = {file.stem.lower(): file for file in sorted(path.parent.iterdir()) if file.suffix.lower() == ".asf"}
    stem = path.stem.lower()
    prefixes = [stem[: match.start()] for match in re.finditer(r"[\W_]|$", stem)]
    for name in [*reversed(prefixes), PureWindowsPath(header.get("#!oml:asf", "")).stem]:
        if name in beside:
            return beside[name]
    raise ValueError(
        f"an AMC file needs its skeleton, and there is no {path.stem.split('_')[0]}.asf beside it. "
        "Put it there, or name the ASF file with skeleton=."
    )


def _read_frames(lines: Lines, rig: Rig) -> tuple[np.ndarray, np.ndarray]:
    """(frames, channels), each bone's values side by side in the rig's order; and the frames' numbers."""
    counts = {name.lower(): len(bone.channels) for name, bone in zip(rig.skeleton.names, rig.bones, strict=True)}
    moving = [name for name, count in counts.items() if count]
    values, numbers = array("d"), array("d")
    frame: dict[str, list[float]] = {}

    def finish_frame() -> None:
        try:
            for name in moving:
                values.extend(frame.pop(name))
        except KeyError as missing:
            raise ValueError(
                f"frame {numbers[-1]:.0f} has no values for {missing}: the file is cut short, or belongs to another "
                "skeleton. Copy it again, or name its ASF file with skeleton=."
            ) from None
        frame.clear()

    for number, line in lines:
        name, *words = line.lower().replace(",", ".").split()
        if counts.get(name) == len(words) and name not in frame:
            try:
                frame[name] = [*map(float, words)]
            except ValueError:
                raise ValueError(f"line {number}, {quoted(line)}, has a value that is no number. Correct it.") from None
        elif name.isdecimal() and len(name) < 12 and not words:
            if numbers:
                finish_frame()
            numbers.append(int(name))
            check_size(len(numbers), len(counts))
        elif not name.startswith("#"):
            raise ValueError(
                f"line {number}, {quoted(line)}, {_fault(name, counts, name in frame)}: the file is cut short or "
                "damaged, or belongs to another skeleton. Copy it again, or name its ASF file with skeleton=."
            )
    finish_frame()
    channels = np.frombuffer(values).reshape(len(numbers), -1)
    check_values(channels)
    return channels, np.frombuffer(numbers)


def _fault(name: str, counts: dict[str, int], repeated: bool) -> str:
    if name not in counts:
        return "names no bone of the skeleton"
    return "repeats a bone within one frame" if repeated else f"should have {counts[name]} values"


def _pose(rig: Rig, channels: np.ndarray, degrees: bool) -> np.ndarray:
    """(frames, channels) -> (frames, joints, 3). A bone turns by C @ M @ C.T: its angles M, given in its axes C."""
    starts = np.cumsum([0, *(len(bone.channels) for bone in rig.bones)])

    def transform(joint: int, rows: np.ndarray) -> Transform:
        bone = rig.bones[joint]
        column = {channel: starts[joint] + index for index, channel in enumerate(bone.channels)}
        turns = [channel for channel in reversed(bone.channels) if channel[0] == "r"]  # the first listed acts first
        angles = rows[:, [column[channel] for channel in turns]]
        rotation = euler_rotation(np.radians(angles) if degrees else angles, [channel[1] for channel in turns])
        if joint > 0:
            rotation = bone.axes @ rotation @ bone.axes.T
            return rotation, rotation @ bone.vector
        shift = [rows[:, column[f"t{axis}"]] if f"t{axis}" in column else np.zeros(len(rows)) for axis in "xyz"]
        return rotation, bone.vector + np.stack(shift, axis=-1)

    return forward_kinematics(rig.skeleton.parents, channels, transform)
