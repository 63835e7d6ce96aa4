"""Skeletons, motion, file readers and retargeting. NumPy only."""

from moml_lite.motion.body import Body, centre_and_face
from moml_lite.motion.file_coordinates import Report
from moml_lite.motion.generator import generate
from moml_lite.motion.io import FrameRateWarning, MotionFileError, read_motion, sample, sample_path
from moml_lite.motion.io.bvh_writer import write_bvh
from moml_lite.motion.motion import Motion, Recording
from moml_lite.motion.rigs.calibration import RetargetWarning
from moml_lite.motion.rigs.keypoints import KEYPOINT_SETS
from moml_lite.motion.rigs.live import FloorFrame, LiveRetargeter
from moml_lite.motion.rigs.placement import to_motion
from moml_lite.motion.rigs.retargeting import prepare, retarget
from moml_lite.motion.simulated_tracker import SimulatedTracker, simulate_tracker, splice
from moml_lite.motion.skeleton import BODY, Skeleton

__all__ = [
    "BODY",
    "KEYPOINT_SETS",
    "Body",
    "FloorFrame",
    "FrameRateWarning",
    "LiveRetargeter",
    "Motion",
    "MotionFileError",
    "Recording",
    "Report",
    "RetargetWarning",
    "SimulatedTracker",
    "Skeleton",
    "centre_and_face",
    "generate",
    "prepare",
    "read_motion",
    "retarget",
    "sample",
    "sample_path",
    "simulate_tracker",
    "splice",
    "to_motion",
    "write_bvh",
]
