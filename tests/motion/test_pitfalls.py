"""One take as trackers and capture software save it, from the file to the errors of three models."""

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.motion import MotionFileError, RetargetWarning
from tests.motion.io import writers
from tests.motion.trackers import OTHER_SIDE, changed, pitched

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SECONDS = 15
FRAME = np.arange(30 * SECONDS)
TIME = FRAME / 30
LOST = (np.random.default_rng(1).random((len(FRAME), 17)) < 0.02) & (TIME >= 1)[:, None]


@pytest.fixture(scope="module")
def at_rate():
    take = ml.Motion(ml.retarget(ml.sample("01_01")).world, 25, ml.BODY)
    return lambda fps: take.resample(fps).positions[: fps * SECONDS]


@pytest.fixture(scope="module")
def poses(at_rate):
    return at_rate(30)


@pytest.fixture(scope="module")
def models():
    return [ml.load(name) for name in ("zero-velocity", "ltd", "ltd-memory")]


@pytest.fixture(scope="module")
def errors(models):
    return lambda body: [ml.evaluate(model, body).mpjpe(400) for model in models]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Write poses with one of the writers, and read them as a user would."""

    def read(poses, write=writers.table, name="take.csv", options=None, **details):
        path = write(tmp_path_factory.mktemp("take") / name, poses, **details)
        return ml.retarget(ml.read_motion(path, **options or {}))

    return read


@pytest.fixture(scope="module")
def clean(read, poses):
    return read(poses)


@pytest.fixture(scope="module")
def clean_errors(clean, errors):
    return errors(clean)


@pytest.fixture(scope="module")
def with_empty_cells(read, poses):
    return read(changed(poses, LOST, np.nan))


def assert_same(body, other):
    np.testing.assert_allclose(body.world, other.world, atol=0.01)
    np.testing.assert_array_equal(body.breaks, other.breaks)


def test_clean(clean_errors):
    assert clean_errors == pytest.approx([124, 90, 61], abs=1)


def test_joints_lost_as_empty_cells(with_empty_cells, clean, models, errors, clean_errors):
    assert errors(with_empty_cells) == pytest.approx(clean_errors, rel=0.1)
    scored = [np.isfinite(ml.evaluate(models[0], body).errors[:, -1]).sum() for body in (with_empty_cells, clean)]
    assert scored[0] == scored[1]
    count = np.isnan(with_empty_cells.positions).any(axis=2).sum()
    nearest = np.round(np.arange(len(with_empty_cells)) * 30 / 25).astype(int)  # the raw frame that decides
    assert count == LOST[nearest].sum() and with_empty_cells.report.decisions["lost"].startswith(f"{count} joint")


def test_joints_lost_as_zeros(read, poses, with_empty_cells):
    body = read(changed(poses, LOST, 0))
    assert_same(body, with_empty_cells)
    assert body.report.decisions["lost"] == with_empty_cells.report.decisions["lost"]


def test_a_pelvis_that_stays_at_the_origin(read, poses, clean):
    np.testing.assert_allclose(read(poses - poses[:, :1]).positions, clean.positions, atol=0.01)


def test_joints_lost_with_a_confidence_of_zero(read, poses, with_empty_cells):
    assert_same(read(changed(poses, LOST, (300, 200, 100)), extra=0.9 * ~LOST), with_empty_cells)


def test_a_toe_lost_now_and_then(read, poses, errors, clean_errors):
    body = read(changed(poses, (FRAME % 20 == 19, 4), np.nan))
    assert errors(body) == pytest.approx(clean_errors, rel=0.05)
    data = ml.Dataset.from_bodies(train=[body[:250]], validation=[body[250:]])
    with pytest.warns(UserWarning, match="left_toe.*learns from the other joints"):
        tuned = ml.train("ltd", data, init="ltd", steps=2, progress=False)
    assert ml.evaluate(tuned, body).mpjpe(400) == pytest.approx(clean_errors[1], rel=0.2)


@pytest.mark.parametrize(("fps", "ticks", "rounding"), [(90, 100, np.round), (60, 64, np.floor)])
def test_a_rounded_or_coarse_clock(read, at_rate, errors, clean_errors, fps, ticks, rounding):
    body = read(at_rate(fps), time=rounding(np.arange(fps * SECONDS) / fps * ticks) / ticks)
    assert body.report.decisions["rate"].startswith(f"{fps} Hz") and np.isfinite(body.positions).all()
    assert errors(body) == pytest.approx(clean_errors, rel=0.03)


def test_a_blank_time(read, poses, clean):
    assert_same(read(poses, time=changed(TIME, 123, np.nan)), clean)


def test_rows_skipped_by_the_time_or_by_a_counter(read, poses, clean):
    kept = FRAME % 105 // 15 != 3
    body = read(poses[kept], time=TIME[kept])
    assert len(body) == len(clean) and body.report.decisions["timing"].startswith("60 of 450 frames")
    assert_same(read(poses[kept], options={"fps": 30}, sync_index=FRAME[kept]), body)


def test_two_people(read, poses, clean):
    both = np.stack([poses, 0.9 * poses[::-1] + (0, 0, 1800)], axis=1).reshape(-1, 17, 3)
    columns = {"time": TIME.repeat(2), "body_id": np.tile([1, 2], len(TIME))}
    with pytest.raises(MotionFileError, match=r"person=1 \(450 frames\), person=2 \(450 frames\)"):
        read(both, **columns)
    assert_same(read(both, options={"person": 1}, **columns), clean)


def test_nothing_is_learned_or_scored_across_a_jump_to_someone_else(read, poses, models):
    others = 0.9 * poses[::-1] + (1500, 0, 0)
    body, another = (read(np.concatenate([first[:225], others[225:]])) for first in (poses, poses[::-1] * 1.05))
    (cut,) = np.flatnonzero(body.breaks)
    assert body.report.decisions["breaks"].startswith("1, at 7.5 s")

    result, after_another = (ml.evaluate(models[1], each) for each in (body, another))
    straddles = (result.newest[:, None] < cut) & (result.target_frames >= cut)
    assert np.isnan(result.errors[straddles]).all() and np.isfinite(result.errors).sum() > 0.85 * 360
    after = result.newest >= cut
    np.testing.assert_allclose(result.errors[after], after_another.errors[-after.sum() :], rtol=0.01)


def test_legs_exchanged_now_and_then(read, poses, clean):
    crossed = np.flatnonzero((FRAME % 60 < 3) & (TIME >= 1))
    body = read(changed(poses, (crossed, slice(1, 9)), poses[crossed][:, OTHER_SIDE[1:9]]))
    assert_same(body, clean)
    assert f"in {len(crossed)} frame" in body.report.decisions["repaired"]


def test_a_backwards_start(read, poses, clean):
    body = read(changed(poses, FRAME < 12, poses[:12, OTHER_SIDE]))
    np.testing.assert_allclose(body.world[10:], clean.world[10:], atol=0.01)


def test_a_tilted_camera(read, poses, errors, clean_errors):
    body = read(pitched(poses, 25))
    assert errors(body) == pytest.approx(clean_errors, rel=0.1) and "tilt" in body.report.decisions


def test_a_lying_start(read, poses, clean):
    rising = pitched(poses - poses[:, :1], np.interp(TIME, [1, 3], [90, 0])) + poses[:, :1] - (0, 1300, 0)
    body = read(rising)
    assert body.report.decisions["up"].startswith("y")
    np.testing.assert_allclose(body.positions[80:], clean.positions[80:], atol=0.01)


def test_a_child_in_centimetres(read, poses):
    with pytest.warns(RetargetWarning, match="unit is unclear: taken as inches"):
        read(poses * 42)


def test_fractions_of_a_picture(read, poses):
    seen = poses - poses[:, 0].mean(axis=0) - (0, 0, 4000)
    across = 500 + 1000 * seen[..., :2] / seen[..., 2:] * (0.56, 1)
    with pytest.raises(ValueError, match="world landmarks"):
        read(np.dstack([across, -0.14 * (poses - poses[:, :1])[..., 2]]))


@pytest.mark.parametrize("name", ["centres.trc", "centres.c3d", "motive.csv"])
def test_joint_centres_from_capture_software(read, poses, clean, name):
    assert_same(read(poses, writers.WRITERS[name], name), clean)


def test_surface_markers(read, poses):
    with pytest.raises(MotionFileError, match="no left_hip, left_knee.*surface markers"):
        read(poses, writers.trc, "markers.trc", names=[f"M{point}" for point in range(17)])
