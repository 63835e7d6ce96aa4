"""The figures in fitting.py, measured again on cmu-stream's train subjects."""

import numpy as np
import pytest

from moml_lite.motion import BODY, Motion, Skeleton, read_motion, retarget
from moml_lite.motion.file_coordinates import TYPICAL_LEG_MM
from moml_lite.motion.rigs import fitting
from moml_lite.motion.rigs.anatomy import Landmarks

TRAIN_SUBJECTS = ("02", "03", "05", "07", "09", "10", "14", "16", "17", "29", "35", "60", "127")


@pytest.fixture(scope="module")
def people(data_root):
    takes = [min((data_root / "cmu-stream" / subject).glob("*.amc")) for subject in TRAIN_SUBJECTS]
    return [retarget(read_motion(take, fps=60 if take.parent.name == "60" else 120)).world for take in takes]


def test_the_ranges_are_those_of_the_train_subjects(people):
    bodies = [Landmarks.of(world, {name: joint for joint, name in enumerate(BODY.names)}) for world in people]
    assert np.mean([body.leg for body in bodies]) == pytest.approx(TYPICAL_LEG_MM, abs=5)
    for span, limits in fitting.CMU_SPANS.items():
        sizes = [fitting.spans(body)[span] / body.leg for body in bodies]
        assert (min(sizes), max(sizes)) == pytest.approx(limits, abs=0.025), span


def test_derived_joints_land_near_the_real_ones(people):
    kept = [joint for joint, name in enumerate(BODY.names) if not name.endswith(("pelvis", "neck", "toe"))]
    skeleton = Skeleton([BODY.names[joint] for joint in kept], [-1] * len(kept))
    errors = [np.linalg.norm(retarget(Motion(w[:, kept], 25, skeleton)).world - w, axis=-1).mean(0) for w in people]
    error = dict(zip(BODY.names, np.mean(errors, axis=0).round(1).tolist(), strict=True))
    print({name: error[name] for name in ("pelvis", "neck", "left_toe")})
    assert error["pelvis"] < 10 and error["neck"] < 25 and error["left_toe"] < 45 and error["left_wrist"] < 5


def test_a_derived_head_lands_near_the_real_one(people):
    kept = [joint for joint, name in enumerate(BODY.names) if name != "head"]
    skeleton = Skeleton([BODY.names[joint] for joint in kept], [-1] * len(kept))
    heads = [(retarget(Motion(world[:, kept], 25, skeleton)).world - world)[:, 10] for world in people]
    error = np.mean([np.linalg.norm(head, axis=-1).mean() for head in heads])
    print({"head": round(float(error), 1)})
    assert error < 35
