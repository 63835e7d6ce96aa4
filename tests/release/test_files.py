"""What 0.1.0 shipped, and what users stored with it, opens and gives the numbers that it gave."""

import hashlib
import json
import lzma
import shutil

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.benchmarking import Table
from moml_lite.resources import DATA
from scripts.speed import report
from tests.release.write_files import FILES, RUNS, STATES, carried_on, last_prediction, small_data, train, waving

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
    assert_as_released(f"prediction/{name}", last_prediction(ml.load(name), waving(60)))


@pytest.mark.parametrize("name", SHIPPED)
def test_and_its_stored_score(name):
    """tests/benchmarking/test_results.py scores each again on cmu-stream, against this table."""
    assert_as_released(f"score/{name}", Table.shipped("test")[name].mpjpe(400))


@pytest.mark.parametrize("name", STATES)
def test_a_stream_carries_on_from_its_state(name, tmp_path):
    (tmp_path / "state").write_bytes(lzma.decompress((FILES / f"{name}-state.safetensors.xz").read_bytes()))
    online = ml.OnlinePredictor(ml.load(name))
    online.restore(tmp_path / "state")
    assert_as_released(f"state/{name}", carried_on(online))


@pytest.mark.parametrize(("name", "saves"), [*zip(RUNS, ([4, 6, 8], [8], [4], [], [4], [4]), strict=True)], ids=RUNS)
def test_a_run_resumes_where_it_was_killed(name, saves, tmp_path):
    steps = []
    model = train(name, shutil.copytree(FILES / name, tmp_path / name), lambda step, *_: steps.append(step))
    assert steps == saves
    assert_as_released(f"run/{name}", last_prediction(model, small_data().takes("test")[0].motion))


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
