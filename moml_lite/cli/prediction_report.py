"""Stream one take through some models, and report what they predicted and how wrong they were."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from moml_lite.atomic import atomic_path
from moml_lite.models import ZeroVelocity
from moml_lite.motion import Motion, prepare
from moml_lite.streaming import Result, evaluate
from moml_lite.training import load
from moml_lite.viz import show

FORMAT, VERSION = "predictions", 1
BASELINE = "repeat the last pose"


def report_files(folder: Path, gif: bool, overwrite: bool) -> list[Path]:
    """The files that `write_report` is to write, once it is certain that no work is lost by it."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder}: this is a file. Give --out a folder.")
    files = [folder / name for name in ("predictions.npz", "viewer.html", *["viewer.gif"] * gif)]
    for path in files:
        if path.exists() and not overwrite:
            raise ValueError(f"{path} already exists. Choose another --out, or pass --overwrite.")
    return files


def compare(motion: Motion, names: Sequence[str] = (), latency: int = 0) -> dict[str, Result]:
    """Labelled results of the baseline and the named models; by default the frozen and the best adapting one."""
    models = {name: load(name) for name in names}
    if not models:
        frozen, adapted = load("ltd"), load()
        models = {f"frozen ({frozen.name})": frozen, f"adapted ({adapted.name})": adapted}
    specs = [model.spec for model in models.values()]
    if len({(spec.skeleton, spec.fps, spec.past_frames, spec.future_frames) for spec in specs}) > 1:
        raise ValueError(f"{', '.join(models)} differ in skeleton, frame rate or window. Run them one at a time.")
    body = prepare(motion, specs[0].skeleton, specs[0].fps)
    results = {label: evaluate(model, body, latency) for label, model in models.items()}
    return {BASELINE: evaluate(ZeroVelocity(specs[0]), body, latency), **results}


def summary(results: Mapping[str, Result]) -> str:
    """How the file was read, and a table of the errors."""
    first, width = results[BASELINE], max(map(len, results))
    body, steps = first.motion, len(first.horizons_ms)
    shown = sorted({max(1, round(share * steps)) - 1 for share in (0.2, 0.4, 0.8, 1)})  # the papers' four horizons
    horizons = first.horizons_ms[shown]
    lines = [f"{body.name}: {body.duration:.1f} s, {len(first.errors)} sub-tasks", str(body.report), ""]
    late = f", after a latency of {first.latency[0]} frames" if first.latency[0] else ""
    lines += [f"Mean error per joint in mm, relative to the root{late}"]
    lines += [" " * width + "".join(f"{ms:6.0f} ms" for ms in horizons)]
    for label, result in results.items():
        lines += [label.ljust(width) + "".join(f"{result.mpjpe(ms):9.1f}" for ms in horizons)]
    return "\n".join(lines)


def write_report(results: Mapping[str, Result], files: Sequence[Path]) -> None:
    """Write the arrays, the page and perhaps a GIF. docs/command-line.md describes the arrays."""
    arrays, page, *gif = files
    first = results[BASELINE]
    body, newest = first.motion, first.newest[:, None]
    ahead = first.target_frames - newest
    with atomic_path(arrays, overwrite=True) as temporary:
        np.savez_compressed(
            temporary,
            format=FORMAT,
            version=VERSION,
            models=list(results),
            joints=body.skeleton.names,
            parents=body.skeleton.parents,
            fps=body.fps,
            newest=first.newest,
            target_frames=first.target_frames,
            horizons_ms=first.horizons_ms,
            predictions=[result.predictions for result in results.values()],
            targets=first.targets,
            errors=[result.errors for result in results.values()],
            source_predictions=[body.to_source(result.predictions, newest, ahead) for result in results.values()],
            source_targets=body.to_source(first.targets, first.target_frames, 0),
        )
    viewer = show(results, hidden=[BASELINE])
    viewer.save_html(page)
    for path in gif:
        viewer.save_gif(path)
