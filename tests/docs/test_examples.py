"""Every example in the README and the manual runs. docs/contributing.md gives the conventions."""

import re
import shutil
import sys
from dataclasses import replace
from functools import cache, wraps
from glob import glob
from importlib.util import find_spec
from types import ModuleType

import pytest

import moml_lite as ml
from moml_lite import cli
from moml_lite.datasets import catalogue
from moml_lite.training import Recipe
from moml_lite.training import trainer as start
from tests.docs.files import write_files
from tests.docs.pages import PAGES, ROOT, blocks, commands, spans

SHELLS = ("sh", "bash", "shell", "console")
TARGETS = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
person = cache(lambda seed: ml.generate(6, seed=seed))


def stand_in(name, opener):
    """Takes the options of the dataset `name`, and has four short generated takes in place of its files."""

    @wraps(opener)
    def opened(**_):
        return ml.Dataset.from_bodies([person(0), person(1)], person(2), person(3), name=name)

    return opened


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_files(folder)
    return folder


@pytest.fixture
def run(files, tmp_path, monkeypatch):
    """Runs a page's blocks in a folder with the sample files, with small datasets and two steps of training."""
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "folder"))
    monkeypatch.syspath_prepend(".")
    monkeypatch.setenv("HOME", str(tmp_path))  # an example may write to ~
    for letters, opener in list(catalogue._BY_LETTERS.items()):
        name = next(name for name, known in catalogue.DATASETS.items() if known is opener)
        monkeypatch.setitem(catalogue._BY_LETTERS, letters, stand_in(name, opener))
    real, short = Recipe.with_settings, {"steps": 2, "epochs": None, "batch_size": 2, "validations": 1}
    monkeypatch.setattr(Recipe, "with_settings", lambda self, **given: replace(real(self, **given), **short))
    monkeypatch.setattr(start, "CALIBRATION_WINDOWS", 64)
    module = ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)

    def run_page(text, filename="page.md"):
        for block in blocks(text):
            assert block.language, f"line {block.line}: name the block's language: python, sh or text"
            if block.language == "python":
                code = compile("\n" * block.line + block.code, filename, "exec")
                if not block.excuse:
                    exec(code, vars(module))
            elif block.language in SHELLS:
                for words in commands(block.code):
                    check_command(words)
                    skipped = "--help" in words or block.excuse  # `run` and `kit` execute every lesson
                    if words[0] == "moml-lite" and words[1] not in ("run", "kit") and not skipped:
                        arguments = [path for word in words[1:] for path in sorted(glob(word)) or [word]]
                        assert cli.main(arguments) == 0, f"line {block.line}: {' '.join(words)}"

    return run_page


def check_command(words):
    """What a command names exists."""
    match words:
        case ["moml-lite", *arguments]:
            try:
                cli._parser().parse_args(arguments)
            except SystemExit as stop:
                assert stop.code == 0, f"the parser refuses: {' '.join(words)}"
        case ["make", *arguments]:
            assert {word for word in arguments if "=" not in word} <= set(TARGETS), f"no such target: {words}"
        case ["python", "-m", module, *_] if module.startswith(("scripts.", "moml_lite.")):
            assert find_spec(module), f"no such module: {module}"
        case ["pytest", *arguments]:
            for path in (word.partition("::")[0] for word in arguments if word.startswith(("tests/", "notebooks/"))):
                assert list(ROOT.glob(path.rstrip("/"))), f"no such test: {path}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, run):
    text = page.read_text(encoding="utf-8")
    for span in spans(text):
        if span.startswith(("make ", "python -m ", "pytest ")):
            check_command(next(commands(span)))
    run(text, str(page))


@pytest.mark.parametrize(
    ("language", "code", "error"),
    [
        ("python", "import moml_lite as ml\nml.read_motion('absent.bvh')", "absent.bvh"),
        ("python", "import moml_lite as ml\nml.dataset('cmu-stream', colour=1)", "no option colour"),
        ("python", "import moml_lite as ml\nml.train('ltd', ml.dataset('h36m'), step=1)", "Unknown setting"),
        ("sh", "moml-lite predict absent.bvh", "absent.bvh"),
        ("sh", "A=1 .venv/bin/moml-lite run \\\n  --colour", "the parser refuses"),
        ("sh", "cd here && make nothing", "no such target"),
        ("sh", "python -m scripts.nothing", "no such module"),
        ("", "print(1)", "language"),
    ],
)
def test_a_wrong_example_fails(run, language, code, error):
    with pytest.raises((AssertionError, ValueError), match=error):
        run(f"Words.\n\n```{language}\n{code}\n```\n")


def test_an_excused_block_is_compiled_and_not_run(run):
    run("<!-- not run: it needs a camera -->\n```python\ncamera.read()\n```\n")
    with pytest.raises(SyntaxError):
        run("<!-- not run: it needs a camera -->\n```python\ncamera.read(\n```\n")
