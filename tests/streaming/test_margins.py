import numpy as np
import pytest

from moml_lite.models import Spec
from moml_lite.models.room.method import COVERAGES
from moml_lite.streaming.margins import Margins

SPEC = Spec(reach_frames=26)
EXPECTED = np.zeros((len(COVERAGES), 26, 17)) + 0.3 * np.arange(len(COVERAGES))[:, None, None] + 3


def calibrated(poses):
    """Margins round a forecast of zeros, made every ten frames."""
    margins = Margins(SPEC)
    for frame in range(9, len(poses), 10):
        margins.reveal(frame, poses[frame - 9 : frame + 1])
        margins.file(frame, np.zeros((26, 17, 3)), EXPECTED)
    return margins


@pytest.mark.parametrize("size_mm", [4, 80])
@pytest.mark.parametrize("coverage", [0.5, 0.85, 0.9, 0.99])
def test_a_wrong_start_is_corrected_for_each_joint(size_mm, coverage):
    sizes = size_mm * np.linspace(0.7, 1.5, 17)[:, None]
    poses = np.random.default_rng(0).normal(0, sizes, (4000, 17, 3))
    radii = calibrated(poses).radii(EXPECTED, np.array([2.5, 10, 25]), coverage)
    covered = np.linalg.norm(poses, axis=-1)[:, None] <= radii
    assert covered.mean() == pytest.approx(coverage, abs=0.03) and np.abs(covered.mean((0, 1)) - coverage).max() < 0.1


def test_each_horizon_is_compared_with_its_own_frame():
    margins, path = Margins(SPEC), 1000.0 * np.arange(60)[:, None, None] + np.zeros((17, 3))
    margins.file(9, path[10:36], EXPECTED)
    for frame in (19, 29, 39, 49):
        margins.reveal(frame, path[frame - 9 : frame + 1])
    assert margins.steps == 3 and (margins.offsets < 0).all()


def test_nothing_is_learned_from_lost_joints_or_after_an_interruption():
    assert calibrated(np.full((100, 17, 3), np.nan)).steps == 0
    margins = calibrated(np.zeros((10, 17, 3)))
    margins.interrupt()
    margins.reveal(19, np.zeros((10, 17, 3)))
    assert not margins.offsets.any()


@pytest.mark.parametrize("coverage", [90, 1, 0.2, np.nan, "0.9"])
def test_a_coverage_that_cannot_be_given_is_refused(coverage):
    with pytest.raises(ValueError, match="0.5 to 0.99"):
        calibrated([]).radii(EXPECTED, np.array([10]), coverage)
