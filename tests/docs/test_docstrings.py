"""The calls in docstrings run, in an empty folder, with `ml`, `np` and `torch` imported and their module's names."""

import doctest
import inspect
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch

import moml_lite as ml

PACKAGES = ("motion", "datasets", "models", "streaming", "training", "benchmarking", "viz", "exercises")
ROOT = Path(ml.__file__).parents[1]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "moml_lite").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_print_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testmod(
        import_module(name),
        extraglobs={"ml": ml, "np": np, "torch": torch},
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE,
        verbose=False,
    )
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_function_shows_a_call(package):
    module = import_module(f"moml_lite.{package}")
    functions = {name: value for name in module.__all__ if inspect.isfunction(value := getattr(module, name))}
    assert [name for name, function in functions.items() if ">>> " not in (function.__doc__ or "")] == []
