"""`read_motion`, and one reader per file format. docs/motion-files.md says what each accepts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from moml_lite.motion.body import Body
from moml_lite.motion.io.amc import read_amc
from moml_lite.motion.io.arrays import read_npy, read_npz
from moml_lite.motion.io.bvh import read_bvh
from moml_lite.motion.io.files import MotionFileError, PathLike, reading
from moml_lite.motion.io.rates import HIGHEST_FPS, LOWEST_FPS
from moml_lite.motion.io.table import read_table
from moml_lite.motion.motion import Motion, checked_fps
from moml_lite.motion.raw_take import Recording
from moml_lite.motion.rigs.placement import Joints, as_skeleton, to_motion
from moml_lite.motion.skeleton import Skeleton

__all__ = ["SUFFIXES", "MotionFileError", "read_motion"]

SUFFIXES = (".bvh", ".amc", ".npy", ".npz", ".csv", ".tsv")

_FORMATS = "The formats read are BVH, ASF/AMC, NumPy (.npy, .npz) and CSV."
_MARKERS = "holds surface markers, not a skeleton's joints. Solve a skeleton in the capture software and export that."
_NOT_READ = {
    ".c3d": f"a C3D file {_MARKERS}",
    ".trc": f"a TRC file {_MARKERS}",
    ".asf": "an ASF file is a skeleton with no motion. Open the .amc file that goes with it.",
    ".pkl": "a pickle can run code, so it is not opened. Save the positions with numpy.save.",
    **dict.fromkeys((".fbx", ".glb", ".gltf", ".dae"), "this is a 3D scene. Export its animation as BVH."),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "this is a workbook. Save its sheet as CSV."),
}


def read_motion(
    path: PathLike,
    *,
    fps: float | None = None,
    unit: str | float | None = None,
    up: str | None = None,
    skeleton: PathLike | Skeleton | Sequence[str] | None = None,
    joints: Joints = None,
) -> Motion:
    """Read a take, by its extension, into mm with Y up. Raises MotionFileError, a ValueError, if it cannot be used.

    `fps=`, `unit=` and `up=` say what the file does not, and override what it does. `skeleton=` is an AMC's ASF
    file; for other files it is a Skeleton, a list of names or a keypoint set's name. `joints=` says which of the
    file's joints are the body's, as in {"pelvis": "Hips"}.
    """
    with reading(path) as path:
        fps = None if fps is None else checked_fps(fps, path.stem)
        is_amc = path.suffix.lower() == ".amc"
        found = _read_amc(path, skeleton) if is_amc else _read(path, fps)
        if isinstance(found, Motion):
            if all(option is None for option in (unit, up, skeleton, joints)):
                return found if fps is None else replace(found, fps=fps)
            found = _as_recording(found)
        elif fps is None and found.fps is not None and not LOWEST_FPS <= found.fps <= HIGHEST_FPS:
            raise ValueError(
                f"it states {found.fps:g} frames a second, which cannot be right. Give the rate with fps=."
            )
        if skeleton is not None and not is_amc:
            found = _with_skeleton(found, skeleton)
        motion = to_motion(found, fps=fps, unit=unit, up=up, joints=joints)
        return replace(motion, source=replace(motion.source, decisions={**found.notes, **motion.source.decisions}))


def _read(path: Path, fps: float | None) -> Recording | Motion:
    """What the file says; a whole Motion if `Motion.save` wrote it."""
    match path.suffix.lower():
        case ".bvh":
            return read_bvh(path)
        case ".npy":
            return read_npy(path)
        case ".npz":
            return read_npz(path)
        case ".csv" | ".tsv":
            return read_table(path, fps)
        case other:
            raise ValueError(f"{_NOT_READ.get(other, 'its extension is not that of a motion file.')} {_FORMATS}")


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
