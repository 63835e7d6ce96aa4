"""The commands that use models: `predict`, `export`, `train` and `benchmark`."""

import argparse
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import moml_lite as ml
from moml_lite.atomic import atomic_path, check_folder, check_writable
from moml_lite.cli.options import (
    DATA_OPTIONS,
    FILE_OPTIONS,
    add_classes_option,
    add_data_options,
    add_file_options,
    dataset,
    given,
    model_name,
    say,
    setting,
    settings,
)

if TYPE_CHECKING:
    from moml_lite.benchmarking import Study, Sweep

FORMAT, VERSION = "predictions", 1
FILES = ARRAYS, PAGE, GIF, BVH = ("predictions.npz", "viewer.html", "viewer.gif", "predicted.bvh")
SCORING_OPTIONS = ("split", "latency", "seed", "control", "tracker", "classes")
STUDY_OPTIONS = ("runs", "preset", "device", "seeds", "set", "retrain", "finished_only", "cuda_graph", "keep")


def predict_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="a motion file, such as walk.bvh or walk.csv")
    add("--model", action="append", default=[], help="a shipped name or a checkpoint; repeat it to compare several")
    add("--latency", type=int, default=0, metavar="FRAMES", help="how late the frames arrive (default: 0)")
    add("--out", type=Path, metavar="FOLDER", help="default: the file's name followed by -prediction")
    add("--gif", action="store_true", help="also write eight seconds as a GIF")
    add("--bvh", action="store_true", help="also write the last model's predictions as an animation")
    add("--overwrite", action="store_true", help="replace an earlier report, with its GIF and its animation")
    add_classes_option(parser)
    add_file_options(parser).add_argument("--skeleton", metavar="ASF", help="an AMC file's skeleton")


def predict(arguments: argparse.Namespace) -> None:
    """Predict along one take; print the errors, and write the predictions and a viewer."""
    folder = arguments.out or Path(f"{arguments.file.stem}-prediction")
    files = {name: check_writable(folder / name, overwrite=arguments.overwrite) for name in FILES}
    motion = ml.read_motion(arguments.file, skeleton=arguments.skeleton, **given(arguments, FILE_OPTIONS))
    from moml_lite.viz.summary import HOLD, Summary

    results = _compared(motion, arguments.model, arguments.latency, HOLD, arguments.classes or ())
    say(Summary.of(results).text())
    unwanted = [name for name, asked in {GIF: arguments.gif, BVH: arguments.bvh}.items() if not asked]
    wanted = {name: path for name, path in files.items() if name not in unwanted}
    with ExitStack() as stack:  # nothing is replaced until all is made, so a failure leaves the earlier report whole
        new = {name: stack.enter_context(atomic_path(wanted[name], overwrite=arguments.overwrite)) for name in wanted}
        _save_arrays(results, new[ARRAYS])
        viewer = ml.show(results, room=True, hidden=[HOLD])
        viewer.save_html(new[PAGE])
        if arguments.gif:
            viewer.save_gif(new[GIF])
        if arguments.bvh:
            moved = ml.motion.write_bvh([*results.values()][-1].as_motion(), new[BVH])
            say(f"\nA BVH file's bones cannot stretch, which moves its joints by up to {moved:.0f} mm.")
        for name in unwanted if arguments.overwrite else ():
            files[name].unlink(missing_ok=True)  # it shows the earlier take
    say("\nWrote " + ", ".join(map(str, wanted.values())))


def _compared(
    motion: "ml.Motion", names: Sequence[str], latency: int, baseline: str, classes: Sequence[str]
) -> dict[str, "ml.Result"]:
    """Labelled results of holding still and of the named models; by default the best one and its frozen control."""
    from moml_lite.checkpoint_files import BEST_FROZEN
    from moml_lite.motion import prepare

    models = {name: ml.load(name, classes=classes) for name in names}
    if not models:
        frozen, adapted = ml.load(BEST_FROZEN), ml.load()
        models = {f"frozen ({frozen.name})": frozen, f"adapted ({adapted.name})": adapted}
    specs = [model.spec for model in models.values()]
    if len({(spec.skeleton, spec.fps, spec.past_frames, spec.future_frames) for spec in specs}) > 1:
        raise ValueError(f"{', '.join(models)} differ in skeleton, frame rate or window. Run them one at a time.")
    body = prepare(motion, specs[0].skeleton, specs[0].fps)
    results = {label: ml.evaluate(model, body, latency) for label, model in models.items()}
    return {baseline: ml.evaluate(ml.models.ZeroVelocity(specs[0]), body, latency), **results}


def _save_arrays(results: Mapping[str, "ml.Result"], path: Path) -> None:
    """docs/command-line.md describes them."""
    import numpy as np

    first, *_ = every = list(results.values())
    body, newest = first.motion, first.newest[:, None]
    no_margins = np.full(first.predictions.shape[:-1], np.nan)
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "models": list(results),
        "joints": body.skeleton.names,
        "parents": body.skeleton.parents,
        "fps": body.fps,
        "margins": [no_margins if result.margins is None else result.margins for result in every],
        "source_predictions": [body.from_floor(result.room_predictions, newest) for result in every],
        "source_targets": body.from_floor(first.room_targets, first.target_frames),
    }
    for name in ("newest", "target_frames", "horizons_ms", "targets", "room_targets"):
        arrays[name] = getattr(first, name)
    for name in ("predictions", "errors", "room_predictions", "room_errors"):
        arrays[name] = [getattr(result, name) for result in every]
    if not body.has_path:
        arrays["room_errors"] = np.full_like(arrays["errors"], np.nan)
    np.savez_compressed(path, **arrays)


def export_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", nargs="?", help="a shipped name or a checkpoint (default: that of ml.load())")
    add("--out", type=Path, metavar="FILE", help="default: the model's name followed by .onnx")
    add("--overwrite", action="store_true", help="replace that file, and its test vectors")
    add_classes_option(parser)


def export(arguments: argparse.Namespace) -> None:
    """Write a memory model or a frozen one as an ONNX file, for programs that have no Python."""
    from moml_lite.checkpoint_files import BEST
    from moml_lite.onnx_files import export_onnx, exported_files

    name = arguments.model or BEST
    model, path = ml.load(name, classes=arguments.classes or ()), arguments.out or Path(f"{Path(name).stem}.onnx")
    gap = export_onnx(model, path, overwrite=arguments.overwrite)
    written = " and ".join(map(str, exported_files(model, path)))
    say(f"Wrote {written}. On generated motion, onnxruntime and PyTorch agree to {gap:.3f} mm on average.")


def train_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model", type=model_name, help="a recipe, such as ltd, ltd-fc or alien; or a model of your own, as MODULE:Class"
    )
    add("--like", metavar="RECIPE", help="train your model exactly as this recipe's network is trained")
    add("--preset", help="lite (the default, for a CPU) or paper (for a GPU)")
    add("--init", metavar="MODEL", help="start from this shipped name or checkpoint")
    add("--set", type=setting, action="append", default=[], metavar="KEY=VALUE", help="a setting, as in steps=500")
    add("--seed", type=int, help="default: 0")
    add("--device", help="auto (the default), cpu, cuda or mps")
    add("--out", type=Path, metavar="FOLDER", help="default: runs/MODEL")
    add("--pretrained", type=Path, metavar="FOLDER", help="where variants of one backbone share its pretraining")
    add("--overwrite", action="store_true", help="start again, replacing the run in that folder")
    add_data_options(parser)


def train(arguments: argparse.Namespace) -> None:
    """Train a model; the same command resumes a run that was stopped."""
    changes = settings(arguments.set)
    out = arguments.out or Path("runs") / "-like-".join(filter(None, (arguments.model.split(":")[-1], arguments.like)))
    for folder in filter(None, (out, arguments.pretrained)):
        check_folder(folder)
    options = given(arguments, ("like", "preset", "device", "seed", "init", "pretrained", "overwrite"))
    ml.train(arguments.model, dataset(arguments), out=out, **options, **changes)
    classes = f", with --classes {arguments.model}" * (":" in arguments.model)
    say(f"Saved in {out}. Give that folder to ml.load, `moml-lite benchmark` or `moml-lite predict --model`{classes}.")


def benchmark_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "shipped names, checkpoints or MODULE:Class (default: all shipped models)"
    add("models", nargs="*", type=model_name, metavar="MODEL", help=about)
    add_classes_option(parser)
    add("--split", choices=("train", "validation", "test"), help="default: test")
    add("--latency", type=_latencies, metavar="FRAMES", help="a number, or a range to draw from: 0-5")
    add("--seed", type=int, help="for a range of latencies (default: 0)")
    add("--control", metavar="MODEL", help="show the gains against this row")
    faults = "score in the room, through a tracker with these faults, such as noise_mm=10 dropout=0.05; or with none"
    add("--tracker", type=setting, nargs="*", metavar="KEY=VALUE", help=faults)
    add("--out", type=Path, metavar="PATH", help="FILE.json, FILE.csv or FILE.tex; for a study, a folder")
    add("--overwrite", action="store_true", help="replace what is there")
    add = parser.add_argument_group("studies, which train what is missing and resume").add_argument
    add("--study", action="append", metavar="NAME", help="test, baselines, cmu-papers, ..., all, or shipped")
    add("--runs", type=Path, metavar="FOLDER", help="where training runs are kept (default: runs)")
    add("--preset", help="lite (the default, for a CPU) or paper (for a GPU)")
    add("--seeds", type=int, nargs="+", metavar="SEED", help="default: the study's own")
    add("--device", help="auto (the default), cpu, cuda or mps")
    add("--cuda-graph", action="store_true", default=None, help="on an NVIDIA GPU, replay each step with no Python")
    add("--set", type=setting, action="append", metavar="KEY=VALUE", help="a setting for every model")
    add("--retrain", action="store_true", default=None, help="train even where a shipped checkpoint would serve")
    add("--finished-only", action="store_true", default=None, help="train nothing; leave out unfinished rows")
    add("--keep", action="store_true", default=None, help="add to the earlier result; score only new or changed models")
    add_data_options(parser)


def benchmark(arguments: argparse.Namespace) -> None:
    """Score models on a dataset, or run a study of the papers' claims."""
    if misplaced := given(arguments, SCORING_OPTIONS if arguments.study else STUDY_OPTIONS):
        option = "--" + next(iter(misplaced)).replace("_", "-")
        raise ValueError(f"{option} is {'decided by the' if arguments.study else 'only for a'} --study. Leave it out.")
    if arguments.study:
        return _studies(arguments)
    if arguments.out:
        from moml_lite.benchmarking.table import writer_for

        writer_for(check_writable(arguments.out, overwrite=arguments.overwrite))
    low, *high = arguments.latency or [0]
    latency = ml.jitter(low, high[0], seed=arguments.seed or 0) if high else low
    models = arguments.models or ml.checkpoints()
    tracker = None if arguments.tracker is None else _faults(dict(arguments.tracker))
    split, classes = arguments.split or "test", arguments.classes or ()
    table = ml.benchmark(models, dataset(arguments), split, latency, arguments.control, tracker, classes)
    say(table)
    if arguments.out:
        table.save(arguments.out, overwrite=arguments.overwrite)


def _studies(arguments: argparse.Namespace) -> None:
    from moml_lite.benchmarking import Sweep
    from moml_lite.benchmarking.studies import STORED, study_named

    if arguments.models:
        raise ValueError("A --study names its own models. Give either models or a study.")
    if "shipped" in arguments.study and len(arguments.study) > 1:
        raise ValueError("--study shipped writes checkpoints, not results. Run it on its own.")
    for folder in filter(None, (arguments.out, arguments.runs)):
        check_folder(folder)
    changes = settings(arguments.set or [])
    options = given(arguments, ("runs", "preset", "device", "seeds", "retrain", "finished_only", "cuda_graph"))
    changed = given(arguments, DATA_OPTIONS).keys() - {"root"} or arguments.data_option

    def sweep(own: str) -> Sweep:
        data = dataset(arguments, own) if changed or arguments.data not in (None, own) else None
        return Sweep(data=data, root=arguments.root, settings=changes, **options)

    if arguments.study == ["shipped"]:
        return _train_shipped(replace(sweep("cmu-stream"), retrain=True), arguments.out, arguments.overwrite)
    names = dict.fromkeys(each for name in arguments.study for each in (STORED if name == "all" else [name]))
    for study in [study_named(name) for name in names]:  # a wrong name is refused before the first study runs
        _run_study(sweep(study.data), study, arguments.out, arguments.overwrite, bool(arguments.keep))


def _faults(chosen: dict[str, Any]) -> "ml.streaming.Faults":
    known = [field.name for field in fields(ml.streaming.Faults)]
    if unknown := chosen.keys() - known:
        raise ValueError(f"--tracker has no fault {min(unknown)!r}. Choose from: {', '.join(known)}.")
    return ml.streaming.Faults(**chosen)


def _latencies(text: str) -> list[int]:
    if not re.fullmatch(r"\d+(-\d+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number of frames nor a range such as 0-5")
    return [int(end) for end in text.split("-")]


def _run_study(sweep: "Sweep", study: "Study", out: Path | None, overwrite: bool, keep: bool) -> None:
    """Only a study run as the project ran it is saved in data/results unasked, and no file is replaced unasked."""
    from moml_lite.benchmarking import Table
    from moml_lite.benchmarking.published import beside_published
    from moml_lite.benchmarking.studies import STORED

    ours = sweep.as_published() and sweep.seeds is None and not sweep.finished_only and study.name in STORED
    folder = out or (Path("data/results") if ours else sweep.folder(sweep.dataset(study)) / "results")
    path = check_folder(folder) / f"{study.name}.json"
    earlier = Table.read(path) if keep and path.exists() else None
    table = sweep.run(study, earlier)
    say(f"\n{study.name}: {study.question}\n{table}\n\nIn mm, at {table.group_ms:.0f} ms:\n{table.text(True)}")
    if table.labs:
        say(f"\nAround the pelvis, as the papers measure:\n{table.around_pelvis()}")
    if quoted := beside_published(table):
        say(f"\n{quoted}")
    if earlier and all(table.models[row]["weights"] == facts["weights"] for row, facts in earlier.models.items()):
        overwrite = True  # it only gains rows, so nothing is lost
    if path.exists() and not overwrite:
        say(f"\nKept the earlier {path}. Pass --overwrite to replace it; nothing will be trained again.")
    else:
        table.save(path, overwrite=overwrite)
        say(f"\nWrote {path}")


def _train_shipped(sweep: "Sweep", out: Path | None, overwrite: bool) -> None:
    """Train the shipped models from nothing, and write one checkpoint for each."""
    from moml_lite.benchmarking.studies import SHIPPED, study_named

    if sweep.seeds is not None and len(sweep.seeds) > 1:
        raise ValueError("Each shipped model has one checkpoint, so give one seed.")
    data = sweep.dataset(study_named("test"))
    ours = sweep.as_published() and sweep.seeds is None
    folder = out or (Path("data/checkpoints") if ours else sweep.folder(data) / "checkpoints")
    paths = {job.name: check_writable(folder / f"{job.name}.safetensors", overwrite=overwrite) for job in SHIPPED}
    models = {job.name: sweep.trained(job, data, sweep.seeds[0] if sweep.seeds else 0) for job in SHIPPED}
    for name, model in models.items():  # only now, so that a stopped command leaves no mix of old and new
        if model is not None:
            ml.save(model, paths[name], overwrite=overwrite)
        say(f"{name} has not finished training" if model is None else f"Wrote {paths[name]}")
