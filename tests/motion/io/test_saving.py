import csv
import dataclasses
from pathlib import Path

import numpy as np
import pytest

from moml_lite.motion import BODY, Body, Motion, Skeleton, retarget, saving
from moml_lite.motion.io import FrameRateWarning, MotionFileError, read_motion, sample

NAMES = ["=1+1", "<b>x</b>", "-2+3", " @SUM(A1)", "a;=1+1", 'say "a,b"', "two\n=lines"]
NAMES += ["Hüfte", "hüfte", "'=1+1", "arm_rot"]
both = pytest.mark.parametrize("suffix", [".npz", ".csv"])


def assert_same(read, saved):
    """Field by field, so that a field added to Motion, Body, Source or Report must be saved too."""
    assert type(read) is type(saved)
    if dataclasses.is_dataclass(saved):
        for field in dataclasses.fields(saved):
            assert_same(getattr(read, field.name), getattr(saved, field.name))
    else:
        np.testing.assert_equal(read, saved)


@pytest.fixture(scope="module")
def take():
    return sample()[:100]


@pytest.fixture
def awkward():
    positions = np.random.default_rng(0).normal(0, 500, (6, len(NAMES), 3))
    positions[0] = positions[-1] = positions[2, 3] = np.nan
    return Motion(positions, 30_000 / 1001, Skeleton(NAMES, range(-1, len(NAMES) - 1)), name="=cmd|x")


@both
def test_motions_and_bodies_read_back_unchanged(tmp_path, suffix, take, awkward, walker):
    for motion in (take, retarget(take), awkward, awkward[1:2], awkward[::10], Body(walker, 25, BODY)):
        motion.save(tmp_path / f"out{suffix}", overwrite=True)
        assert_same(read_motion(tmp_path / f"out{suffix}"), motion)


@both
def test_format_1_still_opens(suffix):
    body = read_motion(Path(__file__).parent / "fixtures" / f"format-1{suffix}")
    assert (body.name, body.fps, body.skeleton) == ("format 1", 50, Skeleton(["root", "=tip"], [-1, 0]))
    np.testing.assert_array_equal(body.world[:, 1], [[1, 102.5, 3], [np.nan] * 3])
    assert (body.source.unit_mm, body.report.joints, body.shifts[0, 1, 0]) == (10, {"root": "Hips"}, 7)


def test_no_cell_is_a_formula_whichever_delimiter_a_spreadsheet_assumes(tmp_path, awkward):
    awkward.save(tmp_path / "out.csv")
    for delimiter in ",;\t":
        with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
            cells = [cell.strip() for row in csv.reader(file, delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
        assert all(float(cell) < 0 for cell in cells if cell.startswith("-"))


def test_saved_files_open_without_this_library(tmp_path, take):
    take.save(tmp_path / "out.npz")
    take.save(tmp_path / "out.csv")
    with np.load(tmp_path / "out.npz") as archive:
        np.testing.assert_array_equal(archive["positions"], take.positions)
        assert (archive["fps"], tuple(archive["names"])) == (120, take.skeleton.names)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [float(row["Hips_y"]) for row in csv.DictReader(file)] == take.positions[:, 0, 1].tolist()


def test_a_csv_saved_again_by_a_spreadsheet_keeps_its_skeleton(tmp_path, awkward):
    awkward.save(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [[*(cell.replace(".", ",") for cell in row[:-1]), row[-1]] for row in csv.reader(file)]
    with (tmp_path / "out.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["A title"], *rows])
    assert_same(read_motion(tmp_path / "out.csv"), awkward)


@pytest.mark.parametrize("deleted", [0, 5])
def test_a_csv_with_a_row_deleted_keeps_its_timing(tmp_path, walker, deleted):
    Motion(walker, 25, BODY).save(tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_bytes().splitlines(keepends=True)
    (tmp_path / "out.csv").write_bytes(b"".join(lines[: deleted + 1] + lines[deleted + 2 :]))
    expected = walker.copy()
    expected[deleted] = np.nan
    motion = read_motion(tmp_path / "out.csv")
    np.testing.assert_allclose(motion.positions, expected[deleted == 0 :])
    assert motion.fps == 25


def edited(path, change):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = change(list(csv.reader(file)))
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.mark.parametrize("deleted", [range(3), range(5, 8), range(18, 21)])
def test_a_body_with_rows_deleted_keeps_its_path(tmp_path, take, deleted):
    body = retarget(take)
    body.save(tmp_path / "out.csv")
    path = edited(tmp_path / "out.csv", lambda rows: [row for at, row in enumerate(rows, -1) if at not in deleted])
    read = retarget(read_motion(path))
    expected = body.world.copy()
    expected[deleted] = np.nan
    np.testing.assert_allclose(read.world, expected[3 * (0 in deleted) :][: len(read)], atol=1)
    assert (read.fps, len(read)) == (25, len(body) - 3 * (5 not in deleted))


def test_a_body_without_its_description_keeps_its_path_and_without_part_of_its_path_is_refused(tmp_path, take):
    retarget(take).save(tmp_path / "out.csv")
    motion = read_motion(edited(tmp_path / "out.csv", lambda rows: [row[:-1] for row in rows]))
    np.testing.assert_allclose(motion.positions, retarget(take).world, atol=1e-6)
    assert "put back on its path" in motion.source.decisions["edited"]
    with pytest.raises(MotionFileError, match="without its column path_x_floor"):
        read_motion(edited(tmp_path / "out.csv", lambda rows: [row[:52] + row[53:] for row in rows]))


@both
def test_options_override_what_was_saved(tmp_path, suffix, walker):
    Motion(walker / 10, 25, BODY).save(tmp_path / f"out{suffix}")
    with pytest.warns(FrameRateWarning, match="own rate is 25 Hz"):
        assert read_motion(tmp_path / f"out{suffix}", fps=50).fps == 50
    np.testing.assert_allclose(read_motion(tmp_path / f"out{suffix}", unit="cm").positions, walker)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    np.savez(tmp_path / "out.npz", moml_lite='{"version": 3}')
    with pytest.raises(MotionFileError, match=r"format 3.*Upgrade"):
        read_motion(tmp_path / "out.npz")


def test_a_failed_save_leaves_the_old_file(tmp_path, take, monkeypatch):
    def fill_the_disk(description, arrays, path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(saving, "_write_csv", fill_the_disk)
    with pytest.raises(ValueError, match=r"out\.csv.*No space left"):
        take.save(tmp_path / "out.csv", overwrite=True)
    with pytest.raises(ValueError, match=r"out\.csv already exists.*overwrite=True"):
        take.save(tmp_path / "out.csv")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]


def test_other_extensions_are_refused(tmp_path, take):
    with pytest.raises(ValueError, match=r"out\.bvh.*\.npz or \.csv"):
        take.save(tmp_path / "out.bvh")
