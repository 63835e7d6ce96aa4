import shutil
import stat

import nbformat
import pytest

from moml_lite.cli import main
from moml_lite.course import lessons
from moml_lite.course.lessons import copy_lessons, find_lessons
from moml_lite.resources import NOTEBOOKS


@pytest.mark.parametrize("name", ["0", "00", "tour", "Tour", "00_tour", "00_tour.ipynb"])
def test_a_lesson_goes_by_its_number_or_name(name):
    assert find_lessons([name]) == [NOTEBOOKS / "00_tour.ipynb"]


def test_an_unknown_lesson_lists_the_real_ones():
    with pytest.raises(ValueError, match="tuor: no such lesson.*00_tour, 01_streaming_motion"):
        find_lessons(["00", "tuor"])


def test_copying_keeps_a_students_work_and_restores_what_is_missing(tmp_path):
    folder = tmp_path / "my course" / "week 1"
    assert set(copy_lessons(folder).values()) == {"copied"}
    assert [path.name for path in sorted(folder.iterdir())] == [path.name for path in find_lessons()]
    assert set(copy_lessons(folder).values()) == {"up to date"}

    (folder / "00_tour.ipynb").write_text("my answers")
    (folder / "01_streaming_motion.ipynb").unlink()
    outcomes = copy_lessons(folder)
    assert outcomes["00_tour.ipynb"].startswith("kept")
    assert (folder / "00_tour.ipynb").read_text() == "my answers"
    assert (folder / "01_streaming_motion.ipynb").read_bytes() == (NOTEBOOKS / "01_streaming_motion.ipynb").read_bytes()


def test_a_file_in_place_of_the_folder_is_one_message(tmp_path, capsys):
    (tmp_path / "notes").write_text("mine")
    assert main(["lessons", str(tmp_path / "notes")]) == 1
    assert capsys.readouterr().err.startswith(f"moml-lite: {tmp_path / 'notes'} cannot be written: it is a file")


def test_a_students_copy_has_every_cell_but_the_solutions(tmp_path):
    assert main(["lessons", str(tmp_path), "--student"]) == 0
    for lesson in find_lessons():
        whole, copy = (nbformat.read(path, as_version=4) for path in (lesson, tmp_path / lesson.name))
        nbformat.validate(copy)
        removed = [cell for cell in whole.cells if cell not in copy.cells]
        assert copy.cells == [cell for cell in whole.cells if cell not in removed]
        assert "<summary>Solution" not in nbformat.writes(copy)
        for cell in removed:  # no code, so it runs as the original does; and none of the lesson's prose
            assert cell.cell_type == "markdown"
            assert cell.source.startswith("<details><summary>Solution") and cell.source.rstrip().endswith("</details>")


def test_only_an_untouched_copy_gains_or_loses_its_solutions(tmp_path):
    tour, first = tmp_path / "00_tour.ipynb", tmp_path / "01_streaming_motion.ipynb"
    copy_lessons(tmp_path)
    tour.write_bytes(edited := tour.read_bytes().replace(b"A tour", b"My tour"))
    for student, outcome in [(True, "solutions removed"), (True, "up to date"), (False, "solutions added")]:
        assert copy_lessons(tmp_path, student=student)[first.name] == outcome
        assert (b"<summary>Solution" in first.read_bytes()) is not student
        assert tour.read_bytes() == edited


def test_a_read_only_install_gives_writable_copies_and_is_never_the_target(tmp_path, monkeypatch):
    (installed := tmp_path.resolve() / "installed").mkdir()
    original = shutil.copyfile(NOTEBOOKS / "00_tour.ipynb", installed / "00_tour.ipynb")
    original.chmod(0o444)
    monkeypatch.setattr(lessons, "NOTEBOOKS", installed)
    copy_lessons(tmp_path / "mine", student=True)
    assert (tmp_path / "mine" / original.name).stat().st_mode & stat.S_IWUSR
    with pytest.raises(ValueError, match="these are the originals"):
        copy_lessons(installed, student=True)
