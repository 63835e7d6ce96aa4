"""Set up if need be, and open the first lesson. It needs no make: python -m scripts.lab [JUPYTERLAB_OPTIONS...]"""

import argparse
import signal
import subprocess
import sys
from pathlib import Path

from scripts.install import PINS, ROOT, install, python_in

OFFLINE = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


def set_up(venv: Path) -> None:
    """Install unless this, or a make target, has done so since the dependencies changed. Then it needs no network."""
    changed = max(path.stat().st_mtime for path in (PINS, ROOT / "pyproject.toml"))
    if not any(stamp.stat().st_mtime >= changed for stamp in venv.glob(".installed*")):
        install(venv, "--editable", str(ROOT))
        (venv / ".installed-lab").touch()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--venv", type=Path, default=ROOT / ".venv")
    arguments, options = parser.parse_known_args()
    venv = arguments.venv.resolve()
    set_up(venv)
    command = [python_in(venv), "-m", "jupyterlab", "notebooks/00_tour.ipynb", "--allow-root", *OFFLINE, *options]
    with subprocess.Popen(command, cwd=ROOT) as lab:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches JupyterLab too, which asks before it stops
        signal.signal(signal.SIGTERM, lambda *_: lab.terminate())
    return lab.returncode


if __name__ == "__main__":
    sys.exit(main())
