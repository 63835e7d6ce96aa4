"""Train a model; the same command resumes a run that was stopped."""

import argparse
from pathlib import Path

import moml_lite as ml
from moml_lite.atomic import check_folder
from moml_lite.cli.options import (
    add_data_options,
    dataset,
    given,
    setting,
    settings,
)
from moml_lite.cli.output import say


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a recipe, such as ltd, ltd-fc or alien")
    add("--preset", help="lite (the default, for a CPU) or paper (for a GPU)")
    add("--init", metavar="MODEL", help="start from this shipped name or checkpoint")
    add("--set", type=setting, action="append", default=[], metavar="KEY=VALUE", help="a setting, as in steps=500")
    add("--seed", type=int, help="default: 0")
    add("--device", help="auto (the default), cpu, cuda or mps")
    add("--out", type=Path, metavar="FOLDER", help="default: runs/MODEL")
    add("--pretrained", type=Path, metavar="FOLDER", help="where variants of one backbone share its pretraining")
    add("--overwrite", action="store_true", help="start again, replacing the run in that folder")
    add_data_options(parser)


def main(arguments: argparse.Namespace) -> None:
    changes = settings(arguments.set)
    out = arguments.out or Path("runs") / arguments.model
    for folder in filter(None, (out, arguments.pretrained)):
        check_folder(folder)
    options = given(arguments, ("preset", "device", "seed", "init", "pretrained", "overwrite"))
    ml.train(arguments.model, dataset(arguments), out=out, **options, **changes)
    say(f"Saved in {out}. Give that folder to `moml-lite benchmark`, `moml-lite predict --model` or ml.load.")
