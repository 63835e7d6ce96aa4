"""What the releases shipped, and what users stored with them, opens and gives the numbers that it gave.

A memory now retrieves its support. It keeps its weights and its windows, and its errors are at most 0.5% worse.
"""

import hashlib
import json
import lzma
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import moml_lite as ml
from moml_lite.benchmarking import Table
from moml_lite.models.memory import Buffer
from moml_lite.models.room.coordinates import apart
from moml_lite.resources import DATA
from scripts.speed import report
from tests.release import write_states
from tests.release.write_files import FILES, RUNS, STATES, carried_on, fed, last_prediction, small_data, train, waving

NUMBERS = json.loads((FILES / "numbers.json").read_text())
SHIPPED = [key.removeprefix("sha256/") for key in NUMBERS if key.startswith("sha256/")]


def assert_as_released(key, values):
    np.testing.assert_allclose(values, NUMBERS[key], atol=0.05, rtol=0)


def test_all_sixteen_checkpoints_still_ship():
    assert len(SHIPPED) == 16 and set(SHIPPED) <= set(ml.checkpoints())


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_checkpoint_keeps_its_bytes_and_its_predictions(name):
    stored = (DATA / "checkpoints" / f"{name}.safetensors").read_bytes()
    assert hashlib.sha256(stored).hexdigest() == NUMBERS[f"sha256/{name}"]
    model, released = ml.load(name), NUMBERS[f"prediction/{name}"]
    if name.endswith("-memory"):
        ours, frozen = (ml.mpjpe(last_prediction(each, waving(60)), released) for each in (model, model.base))
        assert ours < 0.1 * frozen
    else:
        assert_as_released(f"prediction/{name}", last_prediction(model, waving(60)))


@pytest.mark.parametrize("name", SHIPPED)
def test_and_its_stored_score(name):
    """tests/benchmarking/test_results.py scores each again on cmu-stream, against this table."""
    stored = Table.shipped("test")[name].mpjpe(400)
    if name.endswith("-memory"):
        assert stored / NUMBERS[f"score/{name}"] < 1.0055  # the changelog's 0.2 to 0.5%
    else:
        assert_as_released(f"score/{name}", stored)


@pytest.mark.parametrize("name", STATES)
def test_a_stream_carries_on_from_its_state(name, tmp_path):
    (tmp_path / "state").write_bytes(lzma.decompress((FILES / f"{name}-state.safetensors.xz").read_bytes()))
    online = ml.OnlinePredictor(ml.load(name))
    online.restore(tmp_path / "state")
    if name.endswith("-memory"):  # it has all 12 windows, with as much of each one's future as had arrived
        unbroken = fed(ml.OnlinePredictor(online.model), waving(21).positions)
        unbroken.save(tmp_path / "today")
        unbroken.restore(tmp_path / "today")
        assert online.state["memory.buffer.arrived"].tolist() == unbroken.state["memory.buffer.arrived"].tolist()
        np.testing.assert_allclose(carried_on(online), carried_on(unbroken), atol=0.05)
    else:
        assert_as_released(f"state/{name}", carried_on(online))


ROOM_NUMBERS = json.loads((write_states.FILES / "numbers.json").read_text())


def restored(name):
    online = ml.OnlinePredictor(ml.load(write_states.FILES / f"{name}.safetensors"))
    online.restore(write_states.FILES / f"{name}-state.safetensors")
    return online


@pytest.mark.parametrize("name", ["room", "room-moml", "room-fast"])
def test_a_shipped_room_model_keeps_its_predictions_and_margins(name):
    online = fed(ml.OnlinePredictor(ml.load(name)), write_states.walking(write_states.FRAMES))
    np.testing.assert_allclose(write_states.carried_on(online), ROOM_NUMBERS[name], atol=0.05)


@pytest.mark.parametrize("name", ["moml", "fast"])
def test_a_stream_form_carries_on_from_its_state(name):
    np.testing.assert_allclose(write_states.carried_on(restored(name)), ROOM_NUMBERS[name], atol=0.05)


@torch.no_grad()
def test_a_memory_that_was_about_to_forget_keeps_every_window():
    online, stored = restored("memory"), load_file(write_states.FILES / "memory-state.safetensors")
    assert stored["memory.counts"][0] == 20 and stored["memory.prepared"] > 0
    memory, (buffer,) = online.model.base, Buffer.each(online.state, 1)
    poses = memory.tensor(write_states.walking(write_states.FRAMES))
    take = apart(torch.cat([poses[:1].expand(5, -1, -1), poses])[None])[0]
    keys, residuals = memory.entries(take, memory.forecasts(take), torch.arange(41))
    windows = (buffer.keys[:, :, None] - keys[:, None]).abs().amax((0, 3, 4)).argmin(1).tolist()
    assert windows == sorted(set(windows)) and len(windows) == 20 and windows[-1] == 40
    for slot, window in enumerate(windows):
        frames = min(40 - window, 6)
        assert buffer.arrived[slot] == frames
        ours, expected = buffer.residuals[:, slot, :, :frames], residuals[:, window, :, :frames]
        torch.testing.assert_close(ours, expected, atol=0.05, rtol=0)
    assert np.isfinite(write_states.carried_on(online)).all()


@pytest.mark.parametrize(("name", "saves"), [*zip(RUNS, ([4, 6, 8], [8], [4], [], [4], [4]), strict=True)], ids=RUNS)
def test_a_run_resumes_where_it_was_killed(name, saves, tmp_path):
    steps = []
    model = train(name, shutil.copytree(FILES / name, tmp_path / name), lambda step, *_: steps.append(step))
    assert steps == saves
    take = small_data().takes("test")[0].motion
    if name == "after-its-base":  # its first steps were those of the earlier memory, and its last are today's
        ours, frozen = (ml.mpjpe(last_prediction(each, take), NUMBERS[f"run/{name}"]) for each in (model, model.base))
        assert ours < frozen
        assert_as_released(f"run/{name}/base", last_prediction(model.base, take))
    else:
        assert_as_released(f"run/{name}", last_prediction(model, take))


def test_results_are_read_and_can_be_scored_again():
    again = ml.benchmark({"still": "zero-velocity", "mine": FILES / "finished"}, small_data(), control="still")
    for table in (Table.read(FILES / "results.json"), again):
        assert_as_released("results", [table["mine"].mpjpe(120), *table.gain("mine")])


def test_speed_results_are_read():
    rows, _ = report.read(FILES / "speed.json")
    assert "43.3 ms | 265 ms | 5.98× as fast" in report.line(rows[0])


@pytest.mark.parametrize("suffix", ["npz", "csv"])
def test_a_saved_body_keeps_its_poses_its_path_and_the_way_back_to_its_file(suffix):
    body = ml.read_motion(FILES / f"body.{suffix}")
    assert isinstance(body, ml.Body) and (len(body), body.fps, body.skeleton) == (3, 25, ml.BODY)
    assert_as_released("body/positions", body.positions[-1])
    assert_as_released("body/world", body.world[-1])
    assert_as_released("body/file", body.to_source(body.positions[None, 1:], [0], [[1, 2]])[0, -1])
