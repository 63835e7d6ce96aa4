import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from moml_lite.atomic import atomic_path, check_folder, check_writable


def write(path, text, overwrite=False):
    with atomic_path(path, overwrite=overwrite) as temporary:
        temporary.write_text(text)


def test_a_file_is_replaced_only_when_asked(tmp_path):
    path = tmp_path / "new" / "a.txt"
    write(path, "first")
    with pytest.raises(ValueError, match="a.txt already exists.*overwrite=True"):
        write(path, "second")
    assert path.read_text() == "first"
    write(path, "third", overwrite=True)
    assert path.read_text() == "third" and os.listdir(path.parent) == ["a.txt"]


def test_a_file_that_appears_during_the_write_is_kept(tmp_path):
    path = tmp_path / "a.txt"
    with pytest.raises(ValueError, match="already exists"), atomic_path(path, overwrite=False) as temporary:
        temporary.write_text("slow")
        write(path, "quick")
    assert path.read_text() == "quick" and os.listdir(tmp_path) == ["a.txt"]


def test_a_failed_write_leaves_the_old_file_and_names_the_path(tmp_path):
    path = tmp_path / "a.txt"
    write(path, "old")
    with pytest.raises(OSError, match=r"a.txt cannot be written \(No space"), atomic_path(path, overwrite=True) as new:
        new.write_text("half")
        raise OSError(28, "No space left on device")
    assert path.read_text() == "old" and os.listdir(tmp_path) == ["a.txt"]


def test_the_checks_name_the_path_and_create_nothing(tmp_path):
    (tmp_path / "file").touch()
    check_writable(tmp_path / "a" / "b" / "c.txt", overwrite=False)
    with pytest.raises(ValueError, match="file is a file, not a folder"):
        check_folder(tmp_path / "file" / "inside")
    with pytest.raises(ValueError, match="is a folder"):
        check_writable(tmp_path, overwrite=True)
    with pytest.raises(ValueError, match="xxx cannot be written"):
        check_writable(tmp_path / ("x" * 300), overwrite=True)
    assert os.listdir(tmp_path) == ["file"]


def test_a_folder_that_cannot_be_written_is_tried_once(tmp_path, monkeypatch):
    tried = []

    def denied(path, *_, **__):
        tried.append(path)
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patched, pytest.raises(ValueError, match=r"cannot be written \(Permission denied"):
        patched.setattr(os, "open", denied)
        check_folder(tmp_path)
    assert len(tried) == 1


def test_the_next_write_clears_up_after_a_killed_writer_and_spares_a_live_one(tmp_path):
    script = (
        "import sys; from moml_lite.atomic import atomic_path\n"
        "with atomic_path(sys.argv[1], overwrite=False) as path: path.write_text('half'); print(flush=True); input()"
    )
    (tmp_path / ".partial-my-notes").mkdir()
    command = [sys.executable, "-c", script, tmp_path / "killed.txt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        write(tmp_path / "during.txt", "")
        assert [path.read_text() for path in tmp_path.glob(".partial-*/killed.txt")] == ["half"]
        writer.kill()
    write(tmp_path / "after.txt", "")
    assert sorted(os.listdir(tmp_path)) == [".partial-my-notes", "after.txt", "during.txt"]


def test_many_writers_share_a_folder(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: write(tmp_path / f"{i}.txt", str(i)), range(200)))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {f"{i}.txt": str(i) for i in range(200)}
