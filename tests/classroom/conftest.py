import os
import shutil
from importlib.util import find_spec

import pytest


@pytest.fixture(scope="session")
def needs():
    """Skip without this package or these programs, except in CI, which fails. Returns where the programs are."""

    def needs(package, *programs):
        missing = [name for name in programs if not shutil.which(name)] + [package] * (not find_spec(package))
        if missing:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {missing}: see docs/contributing.md")
        return [shutil.which(name) for name in programs]

    return needs
