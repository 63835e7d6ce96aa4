"""Files as other tools wrote them, from reading to a prediction."""

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.motion.body import turn
from moml_lite.motion.file_coordinates import ROTATIONS

pytestmark = pytest.mark.filterwarnings("error::moml_lite.motion.RetargetWarning")
UNITS_MM = {
    "axis_neuron_test.bvh": 10,
    "bandai_namco_bow.bvh": 10,
    "cmu_cgspeed_02_01.bvh": 25.4 / 0.45,
    "freebvh.bvh": 10,
    "games105_walk60.bvh": 1000,
    "mocapbank.bvh": 10,
    "pymo_walk.bvh": 25.4,
    "sfu_0012_SpeedVault002.bvh": 25.4,
    "HDM_bd_squat1Reps_001_120.amc": 25.4 / 0.45,
}
LONG_ENOUGH = list(UNITS_MM)[1:]


@pytest.fixture
def motion(data_root, file):
    return ml.read_motion(data_root / "exporters" / file, fps=120 if file.endswith(".amc") else None)


@pytest.mark.parametrize("file", UNITS_MM)
def test_it_stands_upright_at_human_size_with_left_on_the_left(motion, file):
    body = ml.retarget(motion)
    pose = dict(zip(ml.BODY.names, body.positions[0], strict=True))
    assert body.source.unit_mm == pytest.approx(UNITS_MM[file])
    assert 1250 < pose["head"][1] - min(pose["left_ankle"][1], pose["right_ankle"][1]) < 1750
    assert pose["left_shoulder"][0] > 0 > pose["right_shoulder"][0]
    assert (body.positions[:, [4, 8], 2] - body.positions[:, [3, 7], 2]).mean() > 30  # toes point forward
    assert motion.skeleton.sides[motion.skeleton.names.index(body.report.joints["left_knee"])] == "left"
    assert ("start" in body.report.decisions) == ("cgspeed" in file)


@pytest.mark.parametrize("file", LONG_ENOUGH)
@pytest.mark.parametrize("name", ["zero-velocity", "ltd", "ltd-memory"])
def test_other_units_axes_and_rates_give_the_same_errors(motion, name):
    model = ml.load(name)
    motion = motion[1:]
    expected = ml.evaluate(model, motion).mpjpe(400)
    turned = turn(motion.positions, np.array(2.0)) @ ROTATIONS["z"]
    variants = [ml.Motion(turned / unit, motion.fps, motion.skeleton) for unit in (10, 1000)]
    for variant in [*variants, motion.resample(50), motion.resample(90)]:
        assert ml.evaluate(model, variant).mpjpe(400) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("file", ["cmu_cgspeed_02_01.bvh", "games105_walk60.bvh", "pymo_walk.bvh"])
def test_the_default_model_beats_zero_velocity_on_a_walk(motion):
    assert ml.evaluate(ml.load(), motion).mpjpe(400) < ml.evaluate(ml.load("zero-velocity"), motion).mpjpe(400)


@pytest.mark.parametrize("file", ["axis_neuron_test.bvh"])
def test_two_frames_are_too_few_to_evaluate(motion):
    with pytest.raises(ValueError, match="axis_neuron_test"):
        ml.evaluate(ml.load("zero-velocity"), motion)


@pytest.mark.parametrize("file", ["pyomeca_markers_analogs.c3d", "pyomeca_markers.trc"])
def test_surface_markers_are_refused(data_root, file):
    with pytest.raises(ValueError, match=f"{file}: .*left_knee.*surface markers"):
        ml.read_motion(data_root / "exporters" / file)


def test_ltd_does_as_well_on_the_shipped_bvh_as_on_its_amc(data_root):
    ltd, bvh = ml.load("ltd"), ml.sample("01_01")
    amc = ml.read_motion(data_root / "cmu-stream/01/01_01.amc", fps=120)
    error = ml.evaluate(ltd, bvh).mpjpe(400)
    assert error == pytest.approx(ml.evaluate(ltd, amc).mpjpe(400), rel=0.1)
    assert error < 0.8 * ml.evaluate(ml.load("zero-velocity"), bvh).mpjpe(400)
