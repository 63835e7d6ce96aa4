import os
from datetime import UTC, datetime

import pytest

from moml_lite.viz import Upload


@pytest.fixture
def upload(tmp_path):
    return Upload(tmp_path / "uploads", "sample.bvh")


def send(upload, *names):
    """What the browser sends."""
    details = {"type": "", "size": 4, "content": memoryview(b"take"), "last_modified": datetime.now(UTC)}
    upload.button.value = tuple({"name": name, **details} for name in names)


def test_the_newest_take_is_used_even_after_the_cell_is_run_again(upload):
    assert upload.path.name == "sample.bvh" and not upload.folder.exists()
    send(upload, "walk.BVH")
    os.utime(upload.path, (0, 0))
    send(upload, "86_01.amc", "86.asf")
    assert upload.path == Upload(upload.folder, "sample.bvh").path == upload.folder / "86_01.amc"
    assert (upload.folder / "86.asf").read_bytes() == b"take" and "Using 86_01.amc" in upload.status.value


@pytest.mark.parametrize("name", ["../walk.csv", "..\\walk.csv", "C:\\takes\\walk.csv", ".walk.csv"])
def test_a_name_cannot_leave_the_folder(upload, tmp_path, name):
    send(upload, name)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [upload.folder / "walk.csv"] == [upload.path]


def test_other_files_are_refused_and_names_stay_text(upload):
    send(upload, "<img src=x>.fbx")
    assert "&lt;img src=x&gt;.fbx was not saved" in upload.status.value and not upload.folder.exists()


def test_a_folder_that_cannot_be_written_is_reported(upload):
    upload.folder.write_text("a file in the folder's place")
    send(upload, "walk.bvh")
    assert "walk.bvh could not be saved" in upload.status.value and upload.path.name == "sample.bvh"
