"""The real takes that ship with the package. data/samples/README.md has their source and terms."""

from pathlib import Path

from moml_lite.motion.io import read_motion
from moml_lite.motion.motion import Motion
from moml_lite.resources import DATA

SAMPLES = ("01_01", "01_03")


def sample_path(name: str = "01_01") -> Path:
    """Where a sample's BVH file is."""
    if name not in SAMPLES:
        raise ValueError(f"There is no sample {name!r}. Give {' or '.join(SAMPLES)}, or open a file with read_motion.")
    return DATA / "samples" / f"{name}.bvh"


def sample(name: str = "01_01") -> Motion:
    """A take of CMU subject 01 at 120 Hz, without the T-pose that the BVH conversion put before its first frame."""
    return read_motion(sample_path(name), unit="cmu")[1:]
