"""A run that is killed, diverges or meets another's files loses nothing."""

import shutil
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
import torch

import moml_lite as ml
from moml_lite import checkpoint_files
from moml_lite.models import FastMoML
from moml_lite.training import Clips, DivergedError, presets, runs, trainer
from tests.models.tiny import same_weights


class Killed(BaseException):
    pass


@contextmanager
def killed_in(owner, method, call):
    """Stop dead once that call of the method has returned."""
    original, calls = getattr(owner, method), count(1)

    def stopping(*given):
        returned = original(*given)
        if next(calls) == call:
            raise Killed
        return returned

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, method, stopping)
        yield


def last_good(folder):
    with pytest.warns(UserWarning, match="unfinished"):
        return ml.load(folder)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("name", "settings"), [("ltd-gc", {"dropout": 0.3}), ("alien", {"pretrain": 0.0})])
def test_a_run_killed_again_and_again_ends_with_the_same_weights(name, settings, train, tmp_path):
    settings = settings | ({} if name == "ltd-gc" else {"validations": 4})  # a save every two steps
    expected = train(name, **settings, out=tmp_path / "whole")
    for _ in range(3):
        with killed_in(Clips, "draw", 5):  # calibration, a saved stretch, and into the next
            train(name, **settings, out=tmp_path / "killed")
    resumed = train(name, **settings, out=tmp_path / "killed")
    assert same_weights(resumed, expected) and resumed.recipe == expected.recipe
    whole, killed = ((tmp_path / run / "progress.safetensors").read_bytes() for run in ("whole", "killed"))
    assert whole == killed  # the last weights and Adam's moments too, not only the selected weights


@pytest.mark.parametrize("write", [1, 4, 6, 7])
def test_so_does_one_killed_while_it_saves(write, train, tmp_path):
    with killed_in(Path, "write_bytes", write):
        train(out=tmp_path)
    assert same_weights(train(out=tmp_path), train())


def test_a_finished_run_is_returned_without_another_step(train, tmp_path):
    first, steps = train(out=tmp_path), []
    assert same_weights(train(out=tmp_path, watch=lambda *step: steps.append(step)), first) and not steps


@pytest.mark.parametrize("fault", [lambda loss: loss * torch.nan, lambda loss: (loss - loss.detach()).sqrt()])
def test_a_loss_or_gradient_that_is_not_finite_keeps_the_last_good_checkpoint(fault, train, tmp_path, monkeypatch):
    loss, steps, good = FastMoML.loss, count(1), []

    def failing(*given):
        if next(steps) < 6:
            return loss(*given)
        good.append(last_good(tmp_path))
        return fault(loss(*given))

    monkeypatch.setattr(FastMoML, "loss", failing)
    with pytest.raises(DivergedError, match="step 6.*not finite.*last good checkpoint is .*model.safetensors.*lower"):
        train(pretrain=0.0, out=tmp_path)
    assert same_weights(last_good(tmp_path), good[0])


def test_a_huge_learning_rate_stops_with_a_message(train, tmp_path):
    with pytest.raises(DivergedError, match="lower lr"):
        train("mixer", lr=1e30, pretrain=0.0, out=tmp_path)
    assert last_good(tmp_path).recipe["selected_step"] == 0


def test_another_run_is_replaced_only_on_request(train, data, tmp_path):
    first = train(out=tmp_path)
    before = contents(tmp_path)
    fewer = ml.Dataset.from_bodies(data.takes("train")[:1], data.takes("validation"))
    for named, other in {"seed": {"seed": 1}, "model": {"name": "ltd-fc"}, "takes": {"data": fewer}}.items():
        with pytest.raises(ValueError, match=f"another {named}.*overwrite=True"):
            train(out=tmp_path, **other)
    with pytest.raises(ValueError, match="neither a checkpoint"):
        train(out=tmp_path, overwrite=True, init="no-such-model")
    assert contents(tmp_path) == before
    second = train(out=tmp_path, seed=1, overwrite=True)
    assert same_weights(second, train(seed=1)) and same_weights(ml.load(tmp_path), second)
    assert not same_weights(first, second)


@pytest.mark.parametrize(
    "second", [{"seed": 1}, {"seed": 1, "overwrite": True}, {}, {"name": "alien", "pretrain": 0.0}]
)
def test_a_second_run_is_refused_while_the_first_trains(second, train, tmp_path, monkeypatch):
    """The first one is asked at each batch, and so before it has saved anything too."""
    expected, batch, refusals = train(), Clips.batch, []

    def with_a_rival(*given):
        before = contents(tmp_path)
        with pytest.raises(ValueError, match="Another run is training in"):
            train(out=tmp_path, **second)
        refusals.append(contents(tmp_path) == before)
        return batch(*given)

    monkeypatch.setattr(Clips, "batch", with_a_rival)
    train(out=tmp_path)
    assert refusals == 8 * [True] and same_weights(ml.load(tmp_path), expected)
    assert not list(tmp_path.rglob("*.lock"))


@pytest.mark.parametrize("second", [{"seed": 1}, {"name": "alien", "pretrain": 0.0}])
def test_and_after_the_first_was_killed_in_an_early_stage(second, train, tmp_path):
    with killed_in(Clips, "batch", 3):
        train(out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="holds (a run with )?another.*overwrite=True"):
        train(out=tmp_path, **second)
    assert contents(tmp_path) == before and same_weights(train(out=tmp_path), train())


def test_a_run_waits_for_the_pretraining_that_another_is_writing(train, tmp_path, monkeypatch):
    waiting = threading.Event()
    monkeypatch.setattr(runs.warnings, "warn", lambda note, **_: "waits for it" in note and waiting.set())
    with ThreadPoolExecutor() as pool:
        with runs.locked(tmp_path):
            second = pool.submit(train, pretrained=tmp_path)
            assert waiting.wait(60) and not (tmp_path / "progress.safetensors").exists()
        assert same_weights(second.result(), train())


def test_a_run_keeps_its_own_plan_when_its_preset_changes(train, tmp_path, monkeypatch):
    expected = train("alien", pretrain=0.0)
    with killed_in(Clips, "batch", 6):
        train("alien", pretrain=0.0, out=tmp_path)
    backbones, alien, rivals = presets.PRESETS["lite"]
    newer = replace(alien, lr=0.5, model=alien.model | {"rank": 3})
    monkeypatch.setitem(presets.PRESETS, "lite", (backbones, newer, rivals))
    with pytest.warns(UserWarning, match="keeps the settings that it began with.*lr=0.004"):
        assert same_weights(train("alien", pretrain=0.0, out=tmp_path), expected)


def test_but_a_setting_that_is_left_out_or_changed_is_another_run(train, tmp_path):
    train(out=tmp_path, lr=0.01)
    for other in ({}, {"lr": 0.02}):
        with pytest.raises(ValueError, match="another lr"):
            train(out=tmp_path, **other)


def test_a_room_run_is_not_resumed_on_the_same_poses_along_another_path(train, data, tmp_path):
    (take,) = data.takes("validation")
    other = data.with_takes(validation=[replace(take, motion=replace(take.motion, path=2 * take.motion.path))])
    model = train("room", pretrain=0.0, out=tmp_path)
    with pytest.raises(ValueError, match="another dataset_in_room"):
        train("room", other, pretrain=0.0, out=tmp_path)
    assert trainer.finished_on(model, data) and not trainer.finished_on(model, other)


def test_a_fine_tuned_run_is_not_taken_for_one_from_scratch(train, tmp_path):
    train(out=tmp_path, init=train(), lr=0.01, pretrain=0.0)
    with pytest.raises(ValueError, match="another init"):
        train(out=tmp_path, lr=0.01, pretrain=0.0)


@pytest.mark.parametrize("option", ["out", "pretrained"])
def test_a_checkpoint_or_file_in_the_way_is_not_overwritten(option, train, tmp_path):
    ml.save(ml.load("zero-velocity"), tmp_path / "model.safetensors")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="already holds a checkpoint"):
        train(**{option: tmp_path})
    with pytest.raises(ValueError, match="is a file"):
        train(**{option: tmp_path / "model.safetensors"})
    assert contents(tmp_path) == before


def test_variants_share_a_pretraining_that_no_other_run_replaces(train, tmp_path):
    shared, steps = tmp_path / "shared", []
    train("ltd", pretrained=shared, out=tmp_path / "control")
    assert same_weights(train(pretrained=shared, watch=lambda step, *_: steps.append(step)), train())
    assert steps == [6, 8]
    before = contents(tmp_path)
    for overwrite in (False, True):
        with pytest.raises(ValueError, match="another seed"):
            train("ltd", seed=1, pretrained=shared, out=tmp_path / "control", overwrite=overwrite)
    with pytest.raises(ValueError, match="the same folder"):
        train(pretrained=tmp_path / "new", out=tmp_path / "new")
    assert contents(tmp_path) == before


MEMORY = {"name": "ltd-memory", "steps": 2, "base_steps": 2, "pretrain": 0.0, "batch_size": 1, "key_size": 2}


@pytest.mark.parametrize(("settings", "replacing"), [({"steps": 2}, False), ({"steps": 2}, True), (MEMORY, True)])
def test_a_run_killed_after_any_write_says_so_and_resumes(settings, replacing, train, tmp_path):
    settings, writes, write = settings | {"validations": 1}, [], runs.write_tensors
    expected = train(**settings)
    (tmp_path / "before").mkdir()
    if replacing:
        train(**settings, seed=1, out=tmp_path / "before")
    for last in count(1):
        folder = shutil.copytree(tmp_path / "before", tmp_path / str(last))
        writes.clear()

        def dying(path, *given, last=last, **options):
            write(path, *given, **options)
            writes.append(path)
            if len(writes) >= last and given[2]:  # the old run is given up in one go, before anything is trained
                raise Killed

        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            for module in (runs, checkpoint_files):
                patch.setattr(module, "write_tensors", dying)
            train(**settings, out=folder, overwrite=replacing)
            break
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            try:
                assert same_weights(ml.load(folder), expected)
            except (UserWarning, ValueError) as said:
                assert "is unfinished" in str(said)
        assert same_weights(train(**settings, out=folder), expected) and checkpoint_files.finished(folder)
    assert last > 6


@pytest.mark.filterwarnings("error")
def test_a_finished_run_and_its_pretraining_load_without_a_word(train, tmp_path):
    assert same_weights(train(out=tmp_path), ml.load(tmp_path))
    assert ml.load(tmp_path / "pretraining").name == "ltd-fast (pretraining)"


@pytest.mark.parametrize("option", ["out", "pretrained"])
def test_a_folder_that_cannot_be_written_is_refused_before_any_step(option, train, tmp_path, monkeypatch):
    monkeypatch.setattr(Clips, "draw", None)
    (tmp_path / "notes.txt").touch()
    with pytest.raises(ValueError, match="notes.txt.run cannot be written"):
        train(**{option: tmp_path / "notes.txt" / "run"})


def test_a_run_is_not_resumed_with_other_validation_takes_or_another_window(train, data, tmp_path):
    train("alien", pretrain=0.0, out=tmp_path)
    others = {"dataset": ml.Dataset.from_bodies(data.takes("train"), [ml.generate(2, seed=9)])}
    for named, other in (others | {"window": data.with_windows(future_frames=5)}).items():
        with pytest.raises(ValueError, match=f"another {named}"):
            train("alien", other, pretrain=0.0, out=tmp_path)
