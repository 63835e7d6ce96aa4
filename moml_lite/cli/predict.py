"""Predict along one take; print the errors, and write the predictions and a viewer."""

import argparse
from pathlib import Path

import moml_lite as ml
from moml_lite.cli.options import (
    FILE_OPTIONS,
    add_file_options,
    given,
)
from moml_lite.cli.output import say


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="a .bvh, .amc, .npy, .npz or .csv file")
    add("--model", action="append", default=[], help="a shipped name or a checkpoint; repeat it to compare several")
    add("--latency", type=int, default=0, metavar="FRAMES", help="how late the frames arrive (default: 0)")
    add("--out", type=Path, metavar="FOLDER", help="default: the file's name followed by -prediction")
    add("--gif", action="store_true", help="also write eight seconds as a GIF")
    add("--overwrite", action="store_true", help="replace an earlier report")
    add_file_options(parser).add_argument("--skeleton", metavar="ASF", help="an AMC file's skeleton")


def main(arguments: argparse.Namespace) -> None:
    motion = ml.read_motion(arguments.file, skeleton=arguments.skeleton, **given(arguments, FILE_OPTIONS))
    from moml_lite.cli.prediction_report import compare, report_files, summary, write_report

    folder = arguments.out or Path(f"{arguments.file.stem}-prediction")
    files = report_files(folder, arguments.gif, arguments.overwrite)
    results = compare(motion, arguments.model, arguments.latency)
    say(summary(results))
    write_report(results, files)
    say("\nWrote " + ", ".join(map(str, files)))
