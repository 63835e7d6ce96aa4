"""A take that a model was trained on is never scored as unseen."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.datasets.folder import assign_splits
from moml_lite.streaming.seen import without_seen_takes
from tests.datasets.layouts import write_takes

QUICK = {"steps": 1, "batch_size": 2, "validations": 1, "progress": False}


def names(data, split):
    return [take.name for take in data.takes(split)]


def three_names_that_move_a_take():
    """With the third, the take that was the whole train split becomes the test split."""
    two = assign_splits({"a.npz": "a", "b.npz": "b"})
    (trained,) = (name for name in two if two[name] == "train")
    thirds = (f"{number}.npz" for number in range(99))
    return trained, next(new for new in thirds if assign_splits({n: n for n in (*two, new)})[trained] == "test")


@pytest.mark.parametrize("recipe", ["linear", "room"])
@pytest.mark.parametrize("release", ["this", "earlier"])
def test_a_third_take_does_not_get_the_trained_one_scored(recipe, release, tmp_path):
    trained, third = three_names_that_move_a_take()
    write_takes(tmp_path, ["a.npz", "b.npz"])
    model = ml.train(recipe, ml.dataset(tmp_path), **QUICK)
    if release == "earlier":
        del model.recipe["trained_on"]
    write_takes(tmp_path, [third], first_seed=2)
    data = ml.dataset(tmp_path)
    tuned = ml.train(recipe, data, init=model, **QUICK)
    for each in (model, tuned):
        with pytest.raises(ValueError, match=f"{recipe} was trained on {trained}, now in the test split.*Train again"):
            without_seen_takes(data, "test", [ml.load("zero-velocity"), each])
    assert without_seen_takes(data, "validation", [model]) is data
    assert without_seen_takes(data, "test", [ml.train(recipe, data, **QUICK), ml.load()]) is data


def test_a_take_is_known_under_another_name_in_another_format_and_read_in_another_way(tmp_path):
    write_takes(tmp_path, ["train/a.npz", "train/b.npz", "val/c.npz", "test/d.npz"])
    model = ml.train("linear", ml.dataset(tmp_path), **QUICK)
    shutil.move(tmp_path / "train/a.npz", tmp_path / "test/new.npz")
    ml.read_motion(tmp_path / "test/new.npz").resample(30).save(tmp_path / "test/new.csv")
    for data in (ml.dataset(tmp_path), ml.dataset(tmp_path, target_fps=20)):
        with pytest.warns(UserWarning, match="trained on test/new.csv, test/new.npz"):
            unseen = without_seen_takes(data, "test", [model])
        assert names(unseen, "test") == ["test/d.npz"] and "test/new.npz" in unseen.notes
        assert without_seen_takes(data, "train", [model]) is data


def test_a_group_that_is_held_out_afterwards_is_not_unseen():
    takes = [ml.datasets.Take(name, name, ml.generate(2, seed=seed)) for seed, name in enumerate("abc")]
    data = ml.Dataset.from_bodies(takes[:2], takes[2:])
    model = ml.train("linear", data, **QUICK)
    with pytest.warns(UserWarning, match="trained on a,"):
        assert names(without_seen_takes(data.hold_out("a"), "validation", [model]), "validation") == ["c"]
    on_purpose = data.with_takes(test=[replace(takes[0], name="again")])
    assert without_seen_takes(on_purpose, "test", [model]) is on_purpose


def test_a_new_take_moves_none_out_of_a_train_split_of_two_or_more():
    random, moved = np.random.default_rng(0), 0
    for _ in range(300):
        files = [f"{number}.bvh" for number in random.choice(10**6, 10, replace=False)]
        for count in range(2, 10):
            before, after = (assign_splits({file: file for file in files[:last]}) for last in (count, count + 1))
            trained = [file for file in before if before[file] == "train"]
            if any(after[file] != "train" for file in trained):
                moved += 1
                assert len(trained) == 1
    assert moved
