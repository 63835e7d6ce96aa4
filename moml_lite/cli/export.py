"""Write a frozen model as an ONNX file, for programs that have no Python."""

import argparse
from pathlib import Path

import moml_lite as ml
from moml_lite.cli.output import say


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", nargs="?", default="room", help="a shipped name or a checkpoint (default: room)")
    add("--out", type=Path, metavar="FILE", help="default: the model's name followed by .onnx")
    add("--overwrite", action="store_true", help="replace that file")


def main(arguments: argparse.Namespace) -> None:
    from moml_lite.onnx_files import export_onnx

    path = arguments.out or Path(f"{Path(arguments.model).stem}.onnx")
    gap = export_onnx(ml.load(arguments.model), path, overwrite=arguments.overwrite)
    say(f"Wrote {path}. On generated motion, onnxruntime and PyTorch agree to {gap:.3f} mm.")
