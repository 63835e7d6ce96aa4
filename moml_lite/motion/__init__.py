"""Skeletons, motion, file readers and retargeting. NumPy only."""

from moml_lite.motion.body import Body, centre_and_face
from moml_lite.motion.generator import generate
from moml_lite.motion.io import FrameRateWarning, MotionFileError, read_motion
from moml_lite.motion.io.bvh_writer import write_bvh
from moml_lite.motion.motion import Motion
from moml_lite.motion.raw_take import Recording
from moml_lite.motion.report import Report
from moml_lite.motion.rigs.calibration import RetargetWarning
from moml_lite.motion.rigs.keypoints import KEYPOINT_SETS
from moml_lite.motion.rigs.live import LiveRetargeter
from moml_lite.motion.rigs.live_person import FloorFrame
from moml_lite.motion.rigs.placement import to_motion
from moml_lite.motion.rigs.retargeting import prepare, retarget
from moml_lite.motion.samples import sample, sample_path
from moml_lite.motion.simulated_tracker import SimulatedTracker, simulate_tracker
from moml_lite.motion.skeleton import BODY, Skeleton
from moml_lite.motion.splicing import splice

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
