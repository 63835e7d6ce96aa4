"""`read_motion`, and one reader per file format. docs/motion-files.md says what each accepts."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from moml_lite.motion.body import Body
from moml_lite.motion.io.acclaim import read_amc
from moml_lite.motion.io.arrays import read_npy, read_npz
from moml_lite.motion.io.bvh import read_bvh
from moml_lite.motion.io.c3d_points import read_c3d
from moml_lite.motion.io.clocks import HIGHEST_FPS, LOWEST_FPS
from moml_lite.motion.io.files import MotionFileError, NoTakeError, PathLike, reading
from moml_lite.motion.io.ntu import read_ntu
from moml_lite.motion.io.people import Person, by_joint_names, choose_numbered, missing_joints
from moml_lite.motion.io.table import is_table, read_table
from moml_lite.motion.motion import Motion, Recording, checked_fps
from moml_lite.motion.rigs.joint_map import JointChoices
from moml_lite.motion.rigs.placement import Joints, as_skeleton, to_motion
from moml_lite.motion.skeleton import Skeleton
from moml_lite.resources import DATA
from moml_lite.terminal import printable

__all__ = ["SUFFIXES", "FrameRateWarning", "MotionFileError", "NoTakeError", "holds_a_take", "read_motion"]

SUFFIXES = (".bvh", ".amc", ".npy", ".npz", ".csv", ".tsv", ".txt", ".trc", ".c3d", ".skeleton")

_FORMATS = "The formats read are BVH, ASF/AMC, NumPy (.npy, .npz), CSV, TRC, C3D and NTU's .skeleton."
_NOT_READ = {
    ".asf": "an ASF file is a skeleton with no motion. Open the .amc file that goes with it.",
    ".pkl": "a pickle can run code, so it is not opened. Save the positions with numpy.save.",
    **dict.fromkeys((".fbx", ".glb", ".gltf", ".dae"), "this is a 3D scene. Export its animation as BVH."),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "this is a workbook. Save its sheet as CSV."),
}


class FrameRateWarning(UserWarning):
    """`fps=` contradicts the file's own rate, so the motion plays faster or slower than it was recorded."""


def read_motion(
    path: PathLike,
    *,
    fps: float | None = None,
    unit: str | float | None = None,
    up: str | None = None,
    skeleton: PathLike | Skeleton | Sequence[str] | None = None,
    joints: Joints = None,
    person: Person = None,
) -> Motion:
    """Read a take, by its extension, into mm with Y up. Raises MotionFileError, a ValueError, if it cannot be used.

    `fps=`, `unit=` and `up=` say what the file does not, and override what it does. `skeleton=` is an AMC's ASF
    file; for other files it is a Skeleton, a list of names or a keypoint set's name. `joints=` says which of the
    file's joints are the body's, as in {"pelvis": "Hips"}. `person=` chooses among several people, by their id.
    """
    with reading(path) as path:
        fps = None if fps is None else checked_fps(fps, path.stem)
        is_amc = path.suffix.lower() == ".amc"
        found = _read_amc(path, skeleton) if is_amc else _read(path, fps, person)
        if isinstance(found, Motion):
            if all(option is None for option in (unit, up, skeleton, joints)):
                choose_numbered(1, person)
                return (
                    found if fps in (None, found.fps) else _noted(replace(found, fps=fps), _rate(path, found.fps, fps))
                )
            found = _as_recording(found)
        elif fps is None and found.fps is not None and not LOWEST_FPS <= found.fps <= HIGHEST_FPS:
            raise ValueError(
                f"it states {found.fps:g} frames a second, which cannot be right. Give the rate with fps=."
            )
        found = by_joint_names(found, person)
        if skeleton is not None and not is_amc:
            found = _with_skeleton(found, skeleton)
        elif path.suffix.lower() in (".trc", ".c3d") and (joints is None or isinstance(joints, Mapping)):
            _check_joint_centres(path, found, joints)
        people = {} if "people" in found.notes else choose_numbered(1, person)[1]
        found = replace(found, notes={**found.notes, **people, **_rate(path, found.fps, fps)})
        motion = to_motion(found, fps=fps, unit=unit, up=up, joints=joints)
        return replace(motion, source=replace(motion.source, decisions={**found.notes, **motion.source.decisions}))


def holds_a_take(path: Path) -> bool:
    """Whether a file in a folder of takes is meant as one, going by its extension. Most .txt files are notes."""
    return is_table(path) if path.suffix.lower() == ".txt" else path.suffix.lower() in SUFFIXES


def _read(path: Path, fps: float | None, person: Person) -> Recording | Motion:
    """What the file says; a whole Motion if `Motion.save` wrote it."""
    match path.suffix.lower():
        case ".bvh":
            return read_bvh(path, person)
        case ".npy":
            return read_npy(path, person)
        case ".npz":
            return read_npz(path, fps, person)
        case ".csv" | ".tsv" | ".txt" | ".trc":
            return read_table(path, fps, person)
        case ".c3d":
            return read_c3d(path)
        case ".skeleton":
            return read_ntu(path, person)
        case other:
            raise ValueError(f"{_NOT_READ.get(other, 'its extension is not that of a motion file.')} {_FORMATS}")


def _rate(path: Path, own: float | None, given: float | None) -> dict[str, str]:
    """The report's line on the frame rate. Warns if the user's contradicts the file's."""
    if given is None:
        return {} if own is None else {"rate": f"{own:g} Hz, the file's own"}
    if own is None or abs(given / own - 1) < 0.01 or not LOWEST_FPS <= own <= HIGHEST_FPS:
        return {"rate": f"{given:g} Hz, as given"}
    note = f"{given:g} Hz, as given, though the file's own rate is {own:g} Hz: {given / own:.3g} times the speed"
    remedy = "Unless the file is wrong, leave fps= out; motion.resample changes the rate and keeps the speed."
    warnings.warn(f"{printable(path.name)}: {note}. {remedy}", FrameRateWarning, stacklevel=3)
    return {"rate": note}


def _noted(saved: Motion, notes: dict[str, str]) -> Motion:
    saved = replace(saved, source=replace(saved.source, decisions={**saved.source.decisions, **notes}))
    if isinstance(saved, Body):
        return replace(saved, report=replace(saved.report, decisions={**saved.report.decisions, **notes}))
    return saved


def _check_joint_centres(path: Path, points: Recording, joints: JointChoices | None) -> None:
    if missing := missing_joints(points.names or (), joints):
        raise NoTakeError(
            f"{path}: {missing} If its points are surface markers, not joint centres, solve a skeleton in the capture "
            "software and export that."
        )


def _read_amc(path: Path, skeleton: PathLike | Skeleton | Sequence[str] | None) -> Recording:
    if isinstance(skeleton, Skeleton | Sequence) and not isinstance(skeleton, str):
        raise ValueError("an AMC file holds angles, which need bone lengths. Give skeleton= the path of its ASF file.")
    return read_amc(path, skeleton)


def _with_skeleton(recording: Recording, skeleton: PathLike | Skeleton | Sequence[str]) -> Recording:
    if not isinstance(skeleton, Skeleton | Sequence):
        raise ValueError("only an AMC file has a skeleton file. Give skeleton= a Skeleton, names or a keypoint set.")
    return replace(recording, skeleton=as_skeleton(skeleton, recording.positions.shape[1]))


def _as_recording(saved: Motion) -> Recording:
    positions = saved.world if isinstance(saved, Body) else saved.positions
    return Recording(positions, saved.skeleton, fps=saved.fps, unit_mm=1.0, up="y", name=saved.name)


# SECTION: The real takes that ship with the package. data/samples/README.md has their source and terms.

SAMPLES = ("01_01", "01_03")


def sample_path(name: str = "01_01") -> Path:
    """Where a sample's BVH file is."""
    if name not in SAMPLES:
        raise ValueError(f"There is no sample {name!r}. Give {' or '.join(SAMPLES)}, or open a file with read_motion.")
    return DATA / "samples" / f"{name}.bvh"


def sample(name: str = "01_01") -> Motion:
    """A take of CMU subject 01 at 120 Hz, without the T-pose that the BVH conversion put before its first frame."""
    return read_motion(sample_path(name), unit="cmu")[1:]
