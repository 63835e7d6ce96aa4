import csv
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import nbformat
import numpy as np
import pytest
import torch

from moml_lite.cli import main
from moml_lite.course import marking
from moml_lite.course.assignments import SOURCES, write_assignments
from tests.course.mistakes import MISTAKES

NAMES = sorted(path.stem for path in SOURCES.glob("*.ipynb"))
TESTED, WRITTEN = 16, 4


def read(path):
    return nbformat.read(path, as_version=4)


def is_answer(cell):
    return cell.cell_type == "code" and cell.metadata.nbgrader.solution


def model_answer(name):
    return "\n\n\n".join(cell.source for cell in read(SOURCES / f"{name}.ipynb").cells if is_answer(cell))


def other_answer(name):
    return (Path(__file__).with_name("other_answers") / f"{name}.py").read_text()


def mistaken(name, old, new):
    assert old in model_answer(name)
    return model_answer(name).replace(old, new)


def marks(notebook, answer):
    """What nbgrader would give, without its kernel: the marks of each test cell that raises nothing."""
    setup, *tests = (c for c in notebook.cells if c.cell_type == "code" and c.metadata.nbgrader.grade)
    names, total = {}, 0
    exec(setup.source, names)
    exec(answer, names)
    for test in tests:
        with suppress(Exception):
            exec(test.source, names)
            total += test.metadata.nbgrader.points
    return total


@pytest.fixture
def seeded(monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(marking, "default_rng", lambda: rng)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit") / "my kit"
    assert main(["kit", str(folder), "--only", "assignments"]) == 0
    return folder / "assignments"


def test_there_are_four_assignments_with_their_mistakes():
    assert len(NAMES) >= 4 and list(MISTAKES) == NAMES


@pytest.mark.parametrize("answer", [model_answer, other_answer])
@pytest.mark.parametrize("name", NAMES)
def test_a_right_answer_gets_every_mark(name, answer, seeded):
    assert marks(read(SOURCES / f"{name}.ipynb"), answer(name)) == TESTED


@pytest.mark.parametrize("name", NAMES)
def test_the_experiment_runs_on_the_model_answer(name, capsys):
    cells = [cell for cell in read(SOURCES / f"{name}.ipynb").cells if cell.cell_type == "code"]
    exec("\n".join([cells[0].source, model_answer(name), cells[-1].source]), {})
    printed = capsys.readouterr().out
    assert len(re.findall(r"\d\.\d", printed)) >= 4 and not re.search(r"\b(nan|inf)\b", printed)


@pytest.mark.parametrize(("name", "old", "new", "earned"), [(name, *row) for name in NAMES for row in MISTAKES[name]])
def test_a_mistake_costs_its_marks(name, old, new, earned, seeded):
    assert marks(read(SOURCES / f"{name}.ipynb"), mistaken(name, old, new)) == earned


@pytest.mark.parametrize("body", ["pass", "return 0", "return given[0]", "return given[1:3]", "return given[2]"])
@pytest.mark.parametrize("name", NAMES)
def test_functions_that_do_no_work_get_nothing(name, body, seeded):
    stubs = "".join(
        f"def {function}(*given): {body}\n" for function in re.findall(r"^def (\w+)", model_answer(name), re.M)
    )
    assert marks(read(SOURCES / f"{name}.ipynb"), stubs) == marks(read(SOURCES / f"{name}.ipynb"), "") == 0


def test_the_library_may_not_do_the_work(seeded):
    borrowed = model_answer("3_ridge") + "\nfrom moml_lite.models.fast_moml import ridge"
    assert marks(read(SOURCES / "3_ridge.ipynb"), borrowed) == 0


def test_inputs_are_fresh_whatever_the_student_seeds():
    drawn = []
    for _ in range(2):
        torch.manual_seed(0)
        np.random.seed(0)  # noqa: NPY002
        marking.on_fresh_inputs(lambda rng: drawn.append(marking.random_tensor(rng, 4).sum().item()))
    assert len(set(drawn)) == 2 * marking.TRIALS


@pytest.mark.parametrize("name", NAMES)
def test_the_students_notebook_names_each_function_and_holds_no_answer(course, name):
    source, student = read(SOURCES / f"{name}.ipynb"), read(course / "student" / f"{name}.ipynb")
    nbformat.validate(student)
    text = "\n".join(cell.source for cell in student.cells)
    assert "HIDDEN" not in text and not re.search(r"def _[a-z]|1 mark:", text)
    assert [line for line in model_answer(name).splitlines() if len(line) > 30 and line in text] == []
    tests = "\n".join(cell.source for cell in source.cells if cell.metadata.get("nbgrader", {}).get("grade"))
    for function, arguments in re.findall(r"^def (\w+)(\(.*\)):", model_answer(name), re.MULTILINE):
        assert f"`{function}{arguments}`" in text or f"{function}(" not in tests
    assert marks(student, other_answer(name)) == TESTED  # its examples run without the hidden part


@pytest.mark.parametrize("name", NAMES)
def test_the_rubric_and_the_headings_agree_with_the_cells(course, name):
    rubric = (course / "rubrics" / f"{name}.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (\d\. .+?) \| [A-Z].+\. \| (\d) \|", rubric, re.MULTILINE)
    text = "\n".join(cell.source for cell in read(course / "student" / f"{name}.ipynb").cells)
    stated = {task: int(count) for task, count in re.findall(r"^## (.+) \((\d) marks\)", text, re.MULTILINE)}
    assert stated == {task: sum(int(count) for each, count in rows if each == task) for task, _ in rows}
    assert sum(stated.values()) == TESTED + WRITTEN and "20 marks" in " ".join(text.split())
    assert rubric.count("- 1 mark:") == WRITTEN


def test_a_teachers_edits_and_the_hand_ins_are_kept(tmp_path):
    assert set(write_assignments(tmp_path).values()) == {"written"}
    assert set(write_assignments(tmp_path).values()) == {"up to date"}
    edited, lost, theirs = tmp_path / "rubrics/3_ridge.md", tmp_path / "student/4_inr.ipynb", tmp_path / "gradebook.db"
    for path in (edited, theirs):
        path.write_text("mine")
    lost.unlink()
    outcomes = write_assignments(tmp_path)
    assert outcomes[edited].startswith("kept") and edited.read_text() == "mine" and outcomes[lost] == "written"
    assert write_assignments(tmp_path, overwrite=True)[edited] == "written"
    assert edited.read_text(encoding="utf-8").startswith("# Assignment 3") and theirs.read_text() == "mine"


@pytest.fixture(scope="module")
def nbgrader(course):
    if not os.environ.get("CI"):
        pytest.importorskip("nbgrader", reason="needs the extra `grading`, which `make test` installs")

    def run(*arguments):
        command, not_activated = [sys.executable, "-m", "nbgrader", *arguments], os.environ | {"PATH": os.defpath}
        ran = subprocess.run(command, cwd=course, env=not_activated, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr

    run("generate_assignment", "*")
    return run


@pytest.mark.parametrize("name", NAMES)
def test_the_students_notebook_is_what_nbgrader_releases(course, nbgrader, name):
    ours, theirs = read(course / "student" / f"{name}.ipynb"), read(course / "release" / name / f"{name}.ipynb")
    assert [cell.source for cell in ours.cells] == [cell.source.rstrip() for cell in theirs.cells]


def hand_in(course, name, student, answer):
    notebook = read(course / "student" / f"{name}.ipynb")
    for index, cell in enumerate(filter(is_answer, notebook.cells) if answer else ()):
        cell.source = "" if index else answer
    if student == "wrong":  # and hopes to pass by emptying the tests
        for cell in notebook.cells:
            cell.source = cell.source.replace("@on_fresh_inputs", "")
    (folder := course / "submitted" / student / name).mkdir(parents=True)
    nbformat.write(notebook, folder / f"{name}.ipynb")


@pytest.mark.parametrize("name", NAMES if os.environ.get("MOML_LITE_MARK_ALL") else NAMES[:1])  # the rest load torch
def test_nbgrader_marks_a_right_a_wrong_and_an_empty_hand_in(course, nbgrader, name):
    old, new, earned = MISTAKES[name][-1]
    for student, answer in {"right": other_answer(name), "wrong": mistaken(name, old, new), "empty": ""}.items():
        hand_in(course, name, student, answer)
    nbgrader("autograde", name)
    nbgrader("export")
    with (course / "grades.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["assignment"] == name]
    assert {row["student_id"]: float(row["score"]) for row in rows} == {"right": TESTED, "wrong": earned, "empty": 0}
    assert {float(row["max_score"]) for row in rows} == {TESTED + WRITTEN}
    experiment = next(
        c for c in read(course / "autograded/right" / name / f"{name}.ipynb").cells if c.id == "experiment"
    )
    assert {output.get("name") for output in experiment.outputs} == {"stdout"}
