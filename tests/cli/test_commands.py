import re
import subprocess
import sys

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.benchmarking import Table
from moml_lite.cli import main

TINY = ["--data", "synthetic", "--data-option", "takes=(2, 1, 1)", "--data-option", "seconds=4"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_loads_no_heavy_library():
    code = "import sys; from moml_lite.cli import _parser; _parser(); print({'torch', 'papermill'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_train_then_benchmark_gives_the_librarys_numbers(capsys):
    settings = ["--set", "steps=4", "--set", "mirror=false", "--set", "width=8", "--set", "loss=squared"]
    assert main(["train", "ltd", *TINY, *settings, "--seed", "3"]) == 0
    model = ml.load("runs/ltd")
    assert [model.recipe[key] for key in ("steps", "mirror", "loss", "seed")] == [4, False, "squared", 3]
    assert model.config()["backbone"]["width"] == 8
    capsys.readouterr()

    command = ["benchmark", "zero-velocity", "runs/ltd", *TINY, "--split", "validation", "--out", "table.json"]
    assert main(command) == 0
    expected = ml.benchmark(["zero-velocity", model], ml.dataset("synthetic", takes=(2, 1, 1), seconds=4), "validation")
    assert capsys.readouterr().out == f"{expected}\n"
    assert Table.read("table.json").cells() == expected.cells()
    assert main(command) == 1
    assert "table.json already exists" in capsys.readouterr().err
    assert main([*command, "--overwrite"]) == 0


def test_a_folder_of_arrays_fine_tunes_a_shipped_model(tmp_path, capsys):
    for seed in range(5):
        np.save(tmp_path / f"take{seed}.npy", ml.generate(4, seed=seed, fps=50).world / 1000)
    options = ["--data", ".", "--fps", "50", "--joints", "body", "--unit", "m", "--out", "tuned"]
    assert main(["train", "ltd", *options, "--init", "ltd", "--set", "steps=1", "--set", "lr=1e-9"]) == 0
    tuned, shipped = dict(ml.load("tuned").named_parameters()), dict(ml.load("ltd").named_parameters())
    assert all(abs(tuned[name] - weights).max() < 1e-5 for name, weights in shipped.items())


def test_a_range_of_latencies(capsys):
    assert main(["benchmark", "zero-velocity", *TINY, "--latency", "1-4", "--seed", "2"]) == 0
    assert "latency 1 to 4 (seed 2)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["train", "lttd", *TINY], "no recipe 'lttd'"),
        (["train", "ltd", *TINY, "--set", "stepz=3"], "Unknown setting 'stepz'"),
        (["train", "ltd", *TINY, "--set", "seed=3"], "seed is not a setting"),
        (["train", "ltd", *TINY, "--set", "lr=fast"], "lr"),
        (["train", "ltd", *TINY, "--set", "width=wide"], "width"),
        (["train", "ltd", "--data", "nowhere"], "'nowhere' is neither a folder"),
        (["benchmark", "zero-velocity", "--data", "3dpw", "--fps", "30"], "has no option --fps"),
        (["benchmark", "missing", *TINY], "missing is neither a checkpoint"),
        (["run", "99"], "99: no such lesson"),
    ],
)
def test_unusable_input_is_one_message(command, message, capsys, tmp_path):
    assert main(command) == 1
    printed = capsys.readouterr()
    assert printed.err.startswith("moml-lite: ") and printed.err.count("\n") == 1 and message in printed.err
    assert printed.out == "" and list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "command",
    [
        ["lessons"],
        ["run", "00", "--out"],
        ["predict", "absent.bvh", "--out"],
        ["train", "ltd", "--data", "absent", "--out"],
        ["train", "ltd-fc", "--data", "absent", "--pretrained"],
        ["benchmark", "--data", "absent", "--out"],
        ["benchmark", "--study", "test", "--data", "absent", "--out"],
        ["benchmark", "--study", "test", "--data", "absent", "--runs"],
        ["benchmark", "--study", "shipped", "--data", "absent", "--out"],
    ],
)
def test_a_place_that_cannot_be_written_is_refused_before_anything_is_read(command, capsys, tmp_path):
    (tmp_path / "taken").touch()
    assert main([*command, "taken/inside/t.json"]) == 1
    assert re.search("taken.inside.* cannot be written: taken is a file", capsys.readouterr().err)


@pytest.mark.parametrize("command", [["run"], ["predict"], ["benchmark", *TINY], ["train", "ltd", "--data"]])
def test_escape_codes_in_what_was_typed_are_printed_as_text(command, capsys):
    assert main([*command, "a\x1b[2Jb"]) == 1
    with pytest.raises(SystemExit):
        main(["lessons", "here", "c\x1b[2Jd"])
    printed = capsys.readouterr().err
    assert "\x1b" not in printed and r"a\x1b[2Jb" in printed and r"c\x1b[2Jd" in printed
