"""How `files/` was made, with moml-lite 0.1.0. The tests repeat these calls, and never write the files again."""

import hashlib
import json
import lzma
from contextlib import suppress
from pathlib import Path

import numpy as np

import moml_lite as ml
from moml_lite.benchmarking import Table
from moml_lite.resources import DATA

FILES = Path(__file__).with_name("files")
STATES = ("ltd", "ltd-fc", "ltd-gc", "ltd-fast", "alien", "ltd-memory", "alien-memory")
SMALL = {"steps": 4, "batch_size": 2, "validations": 2, "width": 4, "depth": 1}
RUNS = {  # a recipe, its settings, and the save after which it was killed
    "in-pretraining": ("ltd", SMALL | {"steps": 8, "pretrain": 0.5}, 1),
    "in-meta-training": ("ltd-fc", SMALL | {"steps": 8, "pretrain": 0.5}, 3),
    "after-its-base": ("ltd-memory", SMALL | {"base_steps": 2, "key_size": 2}, 1),
    "finished": ("ltd-fast", SMALL | {"pretrain": 0.0}, None),
    "paper-mixer": ("mixer", SMALL | {"preset": "paper"}, 1),
    "paper-spgsn": ("spgsn-fast", SMALL | {"preset": "paper", "width": 2}, 1),
}


def waving(frames, skeleton=ml.BODY, phase=0):
    """A take that no reader or generator of the library has a part in, in whole millimetres."""
    index = np.arange(3 * len(skeleton)).reshape(-1, 3)
    rest = np.load(FILES / "body.npz")["positions"][0, : len(skeleton)]
    poses = rest + index * np.sin(np.arange(frames)[:, None, None] * (0.2 + index / 200) + index + phase)
    return ml.Body((poses - poses[:, :1]).round(), 25, skeleton, name=f"waving {phase}")


def small_data():
    skeleton = ml.Skeleton(["root", "spine", "left_hand", "right_hand"], [-1, 0, 1, 1])
    train, validation, *test = (waving(150, skeleton, phase) for phase in range(4))
    return ml.Dataset.from_bodies(train, validation, test, past_frames=4, future_frames=3)


def train(name, out, watch=None):
    recipe, settings, _ = RUNS[name]
    return ml.train(recipe, small_data(), out=out, device="cpu", progress=False, watch=watch, **settings)


def last_prediction(model, take):
    return ml.evaluate(model, take).predictions[-1, -1]


def fed(online, poses):
    for pose in poses:
        online.observe(pose)
    return online


def carried_on(online):
    """Long enough to learn again, on top of the state."""
    return fed(online, waving(20, phase=1).positions).predict()[-1]


def killer(saves):
    left = iter(range(saves - 1))

    def watch(*_):
        next(left)

    return watch


def write():
    body, numbers = ml.retarget(ml.sample("01_01"))[100:103], {}
    for suffix in ("npz", "csv"):
        body.save(FILES / f"body.{suffix}")
    for name in ml.checkpoints()[1:]:
        stored = DATA / "checkpoints" / f"{name}.safetensors"
        numbers[f"sha256/{name}"] = hashlib.sha256(stored.read_bytes()).hexdigest()
        numbers[f"prediction/{name}"] = last_prediction(ml.load(name), waving(60))
        numbers[f"score/{name}"] = np.array(Table.shipped("test")[name].mpjpe(400))
    for name in STATES:
        state = FILES / f"{name}-state.safetensors"
        fed(ml.OnlinePredictor(ml.load(name)), waving(21).positions).save(state)
        online = ml.OnlinePredictor(ml.load(name))
        online.restore(state)
        Path(f"{state}.xz").write_bytes(lzma.compress(state.read_bytes()))  # a young memory is mostly zeros
        state.unlink()
        numbers[f"state/{name}"] = carried_on(online)
    for name, (*_, saves) in RUNS.items():
        with suppress(StopIteration):
            train(name, FILES / name, saves and killer(saves))
        numbers[f"run/{name}"] = last_prediction(train(name, None), small_data().takes("test")[0].motion)
    numbers["run/after-its-base/base"] = last_prediction(
        train("after-its-base", None).base, small_data().takes("test")[0].motion
    )
    table = ml.benchmark({"still": "zero-velocity", "mine": FILES / "finished"}, small_data(), control="still")
    table.save(FILES / "results.json")
    numbers["results"] = np.array([table["mine"].mpjpe(120), *table.gain("mine")])
    numbers |= {"body/positions": body.positions[-1], "body/world": body.world[-1]}
    numbers["body/file"] = body.to_source(body.positions[None, 1:], [0], [[1, 2]])[0, -1]
    plain = {key: value if isinstance(value, str) else value.round(4).tolist() for key, value in numbers.items()}
    (FILES / "numbers.json").write_text(json.dumps(plain) + "\n")


if __name__ == "__main__":
    write()
