import os

import pytest

from moml_lite.viz import Upload


@pytest.fixture
def upload(tmp_path):
    return Upload(tmp_path / "uploads", "sample.bvh")


def send(upload, *names, size=4):
    """What the browser sends: each file in two pieces."""
    for name in names:
        facts = {"name": name, "size": size, "first": name == names[0], "last": name == names[-1]}
        for at, piece in [(0, b"ta"), (2, b"ke")] if size == 4 else [(0, b"")]:
            upload.button._handle_custom_msg(facts | {"at": at}, [memoryview(piece)])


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
    assert [path for path in tmp_path.rglob("[!.]*") if path.is_file()] == [upload.folder / "walk.csv"] == [upload.path]


def test_other_files_are_refused_and_names_stay_text(upload):
    send(upload, "<img src=x>.fbx")
    assert "&lt;img src=x&gt;.fbx was not saved" in upload.status.value and not upload.folder.exists()


def test_a_folder_that_cannot_be_written_is_reported(upload):
    upload.folder.write_text("a file in the folder's place")
    send(upload, "walk.bvh")
    assert "walk.bvh could not be saved" in upload.status.value and upload.path.name == "sample.bvh"


def test_a_file_past_the_limit_is_refused_before_it_is_sent(upload):
    send(upload, "huge.bvh", size=10**10)
    assert "huge.bvh was not saved: it is over 500 MB" in upload.status.value and not upload.folder.exists()


@pytest.mark.parametrize(("choice", "name"), [("a.bvh", "a.bvh"), ("", "sample.bvh")])
def test_the_menus_choice_outlasts_the_cell_until_another_take_arrives(upload, choice, name):
    send(upload, "a.bvh", "b.bvh")
    assert "Saved a.bvh. Saved b.bvh." in upload.status.value and upload.menu.value == "b.bvh"
    upload.menu.value = choice
    again = Upload(upload.folder, "sample.bvh")
    assert again.path.name == name and again.menu.value == choice
    send(again, "c.bvh")
    assert again.path.name == "c.bvh"


def test_options_for_no_file_in_particular_are_refused(upload):
    with pytest.raises(ValueError, match=r"{'sample.bvh': {'fps': 30}}"):
        upload.read({"fps": 30})
