"""Two students at once on a real JupyterHub, configured as docs/teaching.md says."""

import os
import re
import secrets
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from moml_lite.motion import sample_path
from tests.lessons import lab

MANUAL = (Path(__file__).parents[2] / "docs/teaching.md").read_text(encoding="utf-8")
PASSWORD = secrets.token_hex()
FOR_THIS_TEST = """
c.JupyterHub.bind_url, c.JupyterHub.hub_bind_url, c.ConfigurableHTTPProxy.api_url = {addresses}
c.JupyterHub.authenticator_class, c.DummyAuthenticator.password = "dummy", {password!r}
c.Authenticator.allowed_users = {{"first", "second"}}
c.JupyterHub.spawner_class, c.SimpleLocalProcessSpawner.home_dir_template = "simple", "{folder}/{{username}}"
c.Spawner.args, c.Spawner.http_timeout = ["--allow-root", "--LabApp.expose_app_in_browser=True"], 120
"""
CELLS = (
    "import moml_lite as ml\nupload = ml.viz.Upload('uploads', ml.motion.sample_path('01_01'))\nupload",
    "motion = upload.read({})\nprint(motion.name)\nml.show(motion[:240])",
)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        return f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def hub(needs, tmp_path):
    needs("jupyterhub", "configurable-http-proxy")
    documented = re.search(r"```python\n(c\.Spawner.*?)```", MANUAL, flags=re.DOTALL)[1]
    addresses = [free_address() for _ in range(3)]
    settings = documented.replace("/opt/moml-lite", sys.prefix)
    settings += FOR_THIS_TEST.format(addresses=addresses, password=PASSWORD, folder=tmp_path)
    (tmp_path / "jupyterhub_config.py").write_text(settings)
    log = tmp_path / "hub.log"
    command, environment = [sys.executable, "-m", "jupyterhub"], os.environ | {"PYTHONPATH": ""}
    with (
        log.open("w") as file,
        subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=file, stdout=file) as hub,
    ):
        try:
            while "JupyterHub is now running" not in log.read_text():
                assert hub.poll() is None, log.read_text()
                time.sleep(0.2)
            yield addresses[0]
        finally:
            hub.terminate()


def test_two_students_work_at_once_each_on_their_own_files(browser, hub, tmp_path):
    takes, pages = {"first": "01_03", "second": "01_01"}, {}
    with ExitStack() as stack:
        for student in takes:
            (tmp_path / student).mkdir()
            lab.write(tmp_path / student / "mine.ipynb", *CELLS)
            page = pages[student] = stack.enter_context(browser.new_page())
            page.set_default_timeout(200_000)
            page.goto(f"{hub}/hub/login")
            page.get_by_label("Username").fill(student)
            page.get_by_label("Password").fill(PASSWORD)
            page.get_by_label("Password").press("Enter")
            page.wait_for_url(f"{hub}/user/{student}/lab*")
            stack.enter_context(lab.opened(page, f"{hub}/user/{student}/lab/tree/mine.ipynb"))
            lab.run_all(page)
        for student, page in pages.items():
            take = {"name": f"{student}.bvh", "mimeType": "", "buffer": sample_path(takes[student]).read_bytes()}
            lab.upload(page, take)
        for student, page in pages.items():
            lab.run_all(page)
            expect(page.locator(".moml-viewer")).to_have_attribute("aria-label", re.compile(student), timeout=60_000)
            assert page.evaluate("watch.errors") == []
            (saved,) = (tmp_path / student / "uploads").glob("*.bvh")
            assert saved.read_bytes() == sample_path(takes[student]).read_bytes()
