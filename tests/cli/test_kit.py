from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from moml_lite.cli import main
from moml_lite.course import slides
from moml_lite.course.lessons import find_lessons

ONE = ["kit", "kit", "--only", "slides", "--lessons", "03"]
PAGE = Path("kit/slides/03_moadapters.html")


@pytest.fixture
def ran(monkeypatch, tmp_path):
    """Lessons are not run. The list holds those that would have been."""
    lessons = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(slides, "execute", lambda lesson, **_: lessons.append(lesson))
    monkeypatch.setattr(slides, "to_deck", lambda *_: f"<p>run {len(lessons)}</p>")
    return lessons


def test_the_kit_has_a_deck_for_each_lesson_but_the_tour_and_the_assignments(ran):
    assert main(["kit", "kit"]) == 0
    wanted = [f"{lesson.stem}.html" for lesson in find_lessons() if not lesson.name.startswith("00")]
    assert sorted(path.name for path in Path("kit/slides").iterdir()) == wanted and len(wanted) >= 10
    assert len(list(Path("kit/assignments/student").iterdir())) >= 4


def test_an_untouched_deck_follows_its_lesson_and_an_edited_one_is_kept(ran, capsys):
    assert main(ONE) == main(ONE) == 0 and "run 2" in PAGE.read_text()
    PAGE.write_bytes(edited := PAGE.read_bytes().replace(b"run", b"mine"))
    assert main(ONE) == 0 and PAGE.read_bytes() == edited and len(ran) == 2
    assert f"{PAGE}  kept" in capsys.readouterr().out
    assert main([*ONE, "--overwrite"]) == 0 and "run 3" in PAGE.read_text()
    assert not Path("kit/assignments").exists()


def test_a_deck_that_is_edited_while_its_lesson_runs_is_kept(ran, monkeypatch):
    main(ONE)
    monkeypatch.setattr(slides, "execute", lambda *_, **__: PAGE.write_text("mine"))
    assert main(ONE) == 0 and PAGE.read_text() == "mine"


def test_the_deck_of_a_teachers_own_lesson_is_not_replaced_by_the_shipped_one(ran):
    Path("03_moadapters.ipynb").touch()
    assert main([*ONE[:-1], "03_moadapters.ipynb"]) == main(ONE) == 0 and "run 1" in PAGE.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["file"], "it is a file"),
        (["kit", "--lessons", "99"], "no such lesson"),
        (["kit", "--lessons", "00", "00_tour.ipynb"], "under one name"),
    ],
)
def test_unusable_input_is_one_message_before_any_work(ran, capsys, arguments, message):
    for name in ("file", "00_tour.ipynb"):
        Path(name).touch()
    assert main(["kit", *arguments]) == 1 and message in capsys.readouterr().err
    assert ran == [] and not Path("kit").exists()


def test_a_lesson_that_fails_is_named_and_gives_no_deck(tmp_path, capsys):
    nbformat.write(new_notebook(cells=[new_code_cell("dict(only=1 / 0)")]), lesson := tmp_path / "broken.ipynb")
    assert main(["kit", str(tmp_path), "--only", "slides", "--lessons", str(lesson)]) == 1
    assert (
        "broken.ipynb: ZeroDivisionError: division by zero\nin the cell:\ndict(only=1 / 0)" in capsys.readouterr().err
    )
    assert not (tmp_path / "slides").exists()
