"""Any truncation or corruption gives a valid Motion, or an error of ours that names the file and a remedy."""

import os
import random
import re

import numpy as np
import pytest

from moml_lite.motion import BODY, Motion, Skeleton, retarget
from moml_lite.motion.io import MotionFileError, read_motion, sample_path
from tests.motion.io.writers import WRITERS

pytestmark = [pytest.mark.filterwarnings("error::RuntimeWarning"), pytest.mark.filterwarnings("ignore::UserWarning")]

ROUNDS = int(os.environ.get("MOML_LITE_FUZZ_ROUNDS", 200))
FILES = ["take.bvh", "whole.bvh", "take.amc", "take.asf", "take.csv", "saved.csv", "take.npy", "take.npz", "saved.npz"]
FILES += [name for name in WRITERS if name not in FILES]
JUNK = [b"", b"0", b"-1", b"nan", b"inf", b"1e999", b"1e-320", b"1e11", b"9" * 5000, b"{", b"}", b'"']
JUNK += [b",", b"\n", b"\xff", b"null", b"[]", b"true", "²".encode(), "٣".encode(), b"0e999"]
JUNK += [b"root", b"End Site", b"\x1c"]


@pytest.fixture(params=FILES)
def case(request, write, texts, walker):
    """A whole file, and a function that reads other bytes in its place."""
    name = request.param
    path = write(name, texts.get(name[-3:], ""))
    if name == "whole.bvh":
        lines = sample_path().read_text().splitlines()
        write(name, "\n".join(lines[: lines.index("MOTION") + 8]).replace("Frames: 2752", "Frames: 5"))
    elif name == "saved.csv":
        Motion(walker[:4, :2], 25, Skeleton("ab", [-1, 0])).save(path, overwrite=True)
    elif name == "saved.npz":
        retarget(Motion(walker, 25, BODY))[:2].save(path, overwrite=True)
    elif name == "take.npy":
        np.save(path, walker[:2].astype(np.float32))
    elif name == "take.npz":
        np.savez_compressed(path, positions=walker[:2], names=BODY.names, fps=25)
    elif name not in ("take.bvh", "take.amc", "take.asf", "take.csv"):
        WRITERS[name](path, walker[:3])
    opened = write("take.amc", texts["amc"]) if name == "take.asf" else path
    options = {"take.amc": {"fps": 120}, "take.npy": {"fps": 25, "skeleton": BODY}}.get(opened.name, {})

    def read(content):
        write(name, content)
        try:
            motion = read_motion(opened, **options)
        except MotionFileError as error:
            # Our messages end in a full stop; those of Python and NumPy do not.
            assert re.fullmatch(rf".*{path.stem}\.\w+: .{{20,900}}\.", str(error), re.DOTALL)
            return None
        assert motion.positions.shape == (len(motion), len(motion.skeleton), 3)
        assert len(motion) > 0 and 0 < motion.fps < np.inf and not np.isinf(motion.positions).any()
        return motion

    return path.read_bytes(), read, ROUNDS // 4 if name.endswith(".c3d") else ROUNDS  # each C3D starts a process


def corrupt(content, rng):
    at = rng.randrange(len(content))
    pieces = content.splitlines(keepends=True) if rng.random() < 0.3 else re.split(rb"([\s,]+)", content)
    one, other = rng.randrange(len(pieces)), rng.randrange(len(pieces))
    match rng.randrange(5):
        case 0:
            return content[:at] + rng.randbytes(1) + content[at + 1 :]
        case 1:
            return content[:at] + content[at + rng.randrange(1, 40) :]
        case 2:
            pieces[one], pieces[other] = pieces[other], pieces[one]
        case 3:
            pieces.insert(one, pieces[other])
        case _:
            pieces[one] = rng.choice(JUNK)
    return b"".join(pieces)


def test_truncation_never_invents_a_frame(case):
    content, read, rounds = case
    whole = read(content)
    for length in random.Random(0).sample(range(len(content)), min(rounds, len(content))):
        if (motion := read(content[:length])) is not None:
            complete = len(motion) - 1  # the last number of the last frame may have lost digits
            np.testing.assert_array_equal(motion.positions[:complete], whole.positions[:complete])


def test_corruption(case):
    content, read, rounds = case
    rng, refused = random.Random(0), 0
    for _ in range(rounds):
        damaged = content
        for _ in range(rng.randint(1, 3)):
            damaged = corrupt(damaged or content, rng)
        refused += read(damaged) is None
    assert refused > rounds // 10
