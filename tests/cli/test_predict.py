import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import moml_lite as ml
from moml_lite.cli import main

PERSON = ml.generate(6, seed=1, activities="walk")
Z_UP_METRES = PERSON.world[..., [0, 2, 1]] * [1, -1, 1] / 1000
PREDICT = ["predict", "walk.npy", "--fps", "25", "--joints", "body"]


@pytest.fixture(autouse=True)
def take(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("walk.npy", Z_UP_METRES)


def test_the_report_has_the_librarys_errors_and_the_files_own_coordinates(capsys):
    assert main([*PREDICT, "--gif"]) == 0
    printed, saved = capsys.readouterr().out, np.load("walk-prediction/predictions.npz", allow_pickle=False)
    assert (saved["format"], saved["version"]) == ("predictions", 1)
    assert saved["models"].tolist() == ["repeat the last pose", "frozen (ltd)", f"adapted ({ml.load().name})"]
    motion = ml.read_motion("walk.npy", fps=25, joints="body")
    for index, model in enumerate([ml.load("zero-velocity"), ml.load("ltd"), ml.load()]):
        result = ml.evaluate(model, motion)
        row = re.search(rf"^{re.escape(saved['models'][index])} +(.*)$", printed, re.MULTILINE)[1]
        assert row.split() == [f"{result.mpjpe(ms):.1f}" for ms in (80, 160, 320, 400)]
        np.testing.assert_allclose(saved["predictions"][index], result.predictions, atol=1e-3)
        np.testing.assert_allclose(saved["errors"][index], result.errors, atol=1e-3)

    truth = Z_UP_METRES[saved["target_frames"]]
    np.testing.assert_allclose(saved["source_targets"], truth, atol=1e-6)
    assert np.linalg.norm(saved["source_predictions"][1, :, 0] - truth[:, 0], axis=-1).mean() < 0.03  # metres
    newest = Z_UP_METRES[saved["newest"], 0]
    coasting = newest + 10 * (newest - Z_UP_METRES[saved["newest"] - 1, 0])
    np.testing.assert_allclose(saved["source_predictions"][0, :, -1, 0], coasting, atol=1e-6)
    with Image.open("walk-prediction/viewer.gif") as gif:
        assert gif.n_frames > 20


def test_the_page_scrubs_by_itself(browser):
    assert main([*PREDICT, "--out", "report"]) == 0
    with browser.new_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := Path("report/viewer.html").resolve().as_uri())
        page.locator(".moml-viewer").press("End")
        page.locator(f'.moml-viewer[data-frame="{len(PERSON) - 1}"]').wait_for()
        assert page.get_by_role("button", name="frozen (ltd)").is_visible()
    assert requests == [address]


def test_nothing_is_overwritten_unasked(capsys):
    Path("report").mkdir()
    Path("report/viewer.html").write_text("mine")
    command = [*PREDICT, "--out", "report", "--model", "zero-velocity", "--latency", "3"]
    assert main(command) == 1
    assert "viewer.html already exists" in capsys.readouterr().err
    assert [path.read_text() for path in Path("report").iterdir()] == ["mine"]
    assert main([*command, "--overwrite"]) == 0
    saved = np.load("report/predictions.npz")
    assert (saved["target_frames"][:, 0] - saved["newest"] == 4).all()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["predict", "walk.npy"], "walk.npy.*--fps"),
        (["predict", "absent.bvh"], "absent.bvh"),
        (["predict", "empty.bvh"], "empty.bvh.*empty"),
        (["predict", "short.npy", *PREDICT[2:]], "short.*one sub-task needs 20"),
        ([*PREDICT, "--latency", "3"], "latencies of 0 to 0"),
        ([*PREDICT, "--unit", "furlong"], "furlong"),
        ([*PREDICT, "--out", "walk.npy"], "walk.npy: this is a file"),
    ],
)
def test_unusable_input_is_one_message_and_no_files(command, message, capsys):
    Path("empty.bvh").touch()
    np.save("short.npy", Z_UP_METRES[:15])
    assert main(command) == 1
    assert re.fullmatch(f"moml-lite: .*{message}.*\n", capsys.readouterr().err)
    assert sorted(path.name for path in Path().iterdir()) == ["empty.bvh", "short.npy", "walk.npy"]


def test_a_joint_is_corrected_as_the_message_advises(capsys):
    names = [{"left_knee": "kl", "left_ankle": "al", "left_toe": "tl"}.get(name, name) for name in ml.BODY.names]
    header = ",".join(f"{name}_{axis}" for name in names for axis in "xyz")
    np.savetxt("odd.csv", PERSON.world.reshape(len(PERSON), -1), delimiter=",", header=header, comments="")
    command = ["predict", "odd.csv", "--fps", "25", "--model", "zero-velocity"]
    assert main(command) == 1
    assert "--joints left_knee='its name'" in capsys.readouterr().err
    assert main([*command, "--joints", "left_knee=kl, left_ankle=al,left_toe=4"]) == 0
    assert re.search("left_knee +<- kl", capsys.readouterr().out)
