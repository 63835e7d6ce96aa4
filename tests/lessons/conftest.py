import pytest
from playwright.sync_api import expect

from moml_lite.course.lessons import copy_lessons
from tests.lessons import lab

expect.set_options(timeout=120_000)


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    copy_lessons(folder := tmp_path_factory.mktemp("lessons"))
    return folder


@pytest.fixture(scope="session")
def address(browser, folder, tmp_path_factory):
    with lab.serve(folder, tmp_path_factory.mktemp("jupyter")) as address_of:
        yield address_of


@pytest.fixture
def page(browser):
    """Its `.errors` are JavaScript's, which include any request to another computer."""
    with browser.new_page(viewport={"width": 1366, "height": 768}) as page:
        page.set_default_timeout(120_000)
        page.errors = []
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", lambda said: said.type == "error" and page.errors.append(f"{said.text} {said.location}"))
        yield page
