import shutil

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.datasets import SPLITS
from moml_lite.datasets.folder import assign_splits
from tests.datasets.layouts import FIFTEEN, write_takes


def layout(data):
    return {take.name: split for split in SPLITS for take in data.takes(split)}


def test_three_takes_in_any_format_fill_the_three_splits(tmp_path):
    write_takes(tmp_path, ["a.npz", "b.CSV", "ann/c.npz"])
    (tmp_path / "markers.c3d").write_bytes(b"\0")
    (tmp_path / "._a.npz").write_bytes(b"\0")
    data = ml.dataset(tmp_path)
    assert sorted(layout(data).values()) == sorted(SPLITS)
    assert (data.skeleton, data.fps) == (ml.BODY, 25) and "markers.c3d" in data.notes
    takes = {take.name: take for split in SPLITS for take in data.takes(split)}
    assert (takes["ann/c.npz"].group, takes["a.npz"].group, takes["a.npz"].source().fps) == ("ann", "all", 50)
    np.testing.assert_array_equal(
        takes["a.npz"].motion.positions, ml.retarget(ml.read_motion(tmp_path / "a.npz")).positions
    )


def test_every_format_that_read_motion_reads_is_a_take(tmp_path):
    write_takes(tmp_path, ["a.npz", "b.csv"])
    (tmp_path / "b.csv").rename(tmp_path / "b.tsv")
    assert sorted(layout(ml.dataset(tmp_path))) == ["a.npz", "b.tsv"]


def test_split_subfolders_are_honoured(tmp_path):
    write_takes(tmp_path, ["Train/a.npz", "Train/b.npz", "val/c.npz", "test/d.npz"])
    expected = {"Train/a.npz": "train", "Train/b.npz": "train", "val/c.npz": "validation", "test/d.npz": "test"}
    assert layout(ml.dataset(str(tmp_path))) == expected
    shutil.rmtree(tmp_path / "val")
    found = layout(ml.dataset(tmp_path))
    assert found.pop("test/d.npz") == "test" and sorted(found.values()) == ["train", "validation"]
    shutil.copy(tmp_path / "test/d.npz", tmp_path / "Train/copy.npz")
    with pytest.raises(ValueError, match="the same take, in two splits"):
        ml.dataset(tmp_path)
    (tmp_path / "Train/copy.npz").rename(tmp_path / "loose.npz")
    with pytest.raises(ValueError, match="loose.npz lies outside"):
        ml.dataset(tmp_path)


def test_adding_takes_never_moves_a_trained_take_into_a_held_out_split():
    for trial in range(20):
        files = [f"{trial}/take{number}.bvh" for number in range(40)]
        before = assign_splits({file: file for file in files[:8]})
        for count in range(9, 41):
            after = assign_splits({file: file for file in files[:count]})
            assert all(after[file] == "train" for file, split in before.items() if split == "train")
            assert set(after.values()) == set(SPLITS)
            before = after
    many = assign_splits({f"{number}.bvh": str(number) for number in range(2000)})
    assert [list(many.values()).count(split) for split in SPLITS] == pytest.approx([1400, 300, 300], abs=50)


def test_copies_and_other_formats_of_a_take_stay_together():
    files = {}
    for number in range(30):
        files |= {f"{number}.bvh": f"b{number}", f"{number}.csv": f"c{number}", f"{number} copy.bvh": f"b{number}"}
    splits = assign_splits(files)
    assert all(splits[f"{n}.bvh"] == splits[f"{n}.csv"] == splits[f"{n} copy.bvh"] for n in range(30))


def test_every_bad_file_is_named_and_can_be_excluded(tmp_path):
    write_takes(tmp_path, ["a.npz", "b.npz"])
    write_takes(tmp_path, ["arm.npz"], joints=[9, 11, 12, 13])
    (tmp_path / "empty.bvh").touch()
    with pytest.raises(ValueError, match=r"(?s)2 of 4 files.*arm.npz.*empty.bvh: the file is empty"):
        ml.dataset(tmp_path)
    assert len(layout(ml.dataset(tmp_path, exclude=["arm.*", "empty.bvh"]))) == 2


def test_options_describe_bare_arrays(tmp_path):
    bodies = [ml.generate(2, seed=seed, activities="walk") for seed in range(2)]
    for body in bodies:
        np.save(tmp_path / f"{body.name}.npy", body.world[..., [2, 0, 1]] / 1000)
    with pytest.raises(ValueError, match="fps="):
        ml.dataset(tmp_path)
    (take,) = ml.dataset(tmp_path, fps=25, unit="m", up="z", joints="body").takes("train")
    original = next(body for body in bodies if take.name == f"{body.name}.npy")
    np.testing.assert_allclose(take.motion.positions, original.positions, atol=1e-6)


@pytest.mark.parametrize(
    ("joints", "option", "expected"), [(FIFTEEN, "auto", 17), (FIFTEEN, "own", 15), ([9, 11, 12, 13], "auto", 4)]
)
def test_other_skeletons_train_and_predict(tmp_path, joints, option, expected):
    write_takes(tmp_path, ["a.npz", "b.npz", "c.npz"], joints)
    data = ml.dataset(tmp_path, skeleton=option)
    assert len(data.skeleton) == expected and data.joint_weights[0] == 0
    model = ml.train("ltd", data, steps=2, progress=False)
    assert ml.evaluate(model, ml.read_motion(tmp_path / "a.npz")).predictions.shape == (4, 10, expected, 3)


def test_too_little_data_is_explained(tmp_path):
    with pytest.raises(ValueError, match="holds no takes"):
        ml.dataset(tmp_path)
    write_takes(tmp_path, ["short.npz"], seconds=0.5)
    with pytest.raises(ValueError, match="shorter than a sub-task of 0.8 s"):
        ml.dataset(tmp_path)
    write_takes(tmp_path, ["a.npz"])
    with pytest.raises(ValueError, match="only one take"):
        ml.dataset(tmp_path)
    write_takes(tmp_path, ["b.npz"], first_seed=1)
    data = ml.dataset(tmp_path)
    assert sorted(layout(data)) == ["a.npz", "b.npz"] and "short.npz" in data.notes


def test_terminal_codes_in_a_files_name_stay_text(tmp_path):
    folder = tmp_path / "red\x1b[31m"
    write_takes(folder, ["a.npz", "b.npz"])
    (folder / "notes\x1b[2J.md").touch()
    shown = [repr(ml.dataset(folder))]
    (bad := folder / "bad\x1b[2J.bvh").touch()
    for refused in (lambda: ml.dataset(folder), lambda: ml.read_motion(bad), lambda: ml.generate(1).save(bad)):
        with pytest.raises(ValueError) as caught:
            refused()
        shown.append(str(caught.value))
    assert all("\x1b" not in text and r"\x1b[2J" in text for text in shown)
