"""Make a virtual environment, and install into it at the pinned versions: install.py VENV PIP_ARGUMENTS...

With --lowest among them, each dependency is at the lowest version that pyproject.toml allows, and nothing is pinned.
It runs before anything is installed, on any system, and on a Python that is too old it must still say so.
`install.py --check` only says whether the Python that runs it can install the pinned PyTorch.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PINS = ROOT / "constraints.txt"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
LOWEST, CHECK = "--lowest", "--check"
UNFINISHED = ".unfinished"  # in an environment that was made here, until something has been installed in it

# Where the pinned PyTorch has wheels. scripts/check_pins.py tries these limits.
OLDEST, NEWEST = (3, 11), (3, 14)
OLDEST_MACOS, OLDEST_GLIBC = (14,), (2, 28)


def python_in(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def install(venv: Path, *arguments: str) -> None:
    python, pins = prepare(venv), PINS
    if LOWEST in arguments:
        pins, arguments = venv / "lowest.txt", tuple(each for each in arguments if each != LOWEST)
        pins.write_text(lowest_versions(), encoding="utf-8")
    if _cuda_would_be_wasted():
        _install_cpu_torch(python, pins)
    if not _succeeds(python, "-m", "pip", "install", "--constraint", pins, *arguments):
        sys.exit("pip could not install moml-lite. Its message is above.")
    (venv / UNFINISHED).unlink(missing_ok=True)


def prepare(venv: Path) -> Path:
    """Return the environment's Python, once it is one that can install PyTorch.

    What a failed set-up left is made again if another Python tries. No other environment is ever emptied.
    """
    python = python_in(venv)
    usable = python.exists() and _succeeds(python, "-m", "pip", "--version", quietly=True)
    failed = (venv / UNFINISHED).exists()
    if usable and failed:
        usable = _succeeds(python, "-c", f"import sys; sys.exit(sys.version != {sys.version!r})")
    if not usable:
        if unsupported():
            sys.exit(unsupported())
        if failed:
            shutil.rmtree(venv)
        if not venv.exists():
            venv.mkdir(parents=True)
            (venv / UNFINISHED).touch()
        if not _succeeds(sys.executable, "-m", "venv", venv):
            sys.exit(f"Python could not make {venv}. On Debian and Ubuntu, install the package python3-venv.")
    if not _succeeds(python, __file__, CHECK):
        sys.exit(f"That is about the Python of {venv}. Delete that folder before you try another Python.")
    return python


def unsupported() -> str:
    """Why the pinned PyTorch cannot be installed by this Python on this computer, and the remedy. Empty if it can."""
    machine, elsewhere = platform.machine(), "Run the lessons on Colab or on a class's server: see docs/teaching.md."
    if sys.platform == "darwin" and machine != "arm64":
        return f"PyTorch has no build for Intel Macs. {elsewhere} On an Apple chip, use a Python that is built for it."
    if sys.platform == "darwin" and _numbers(platform.mac_ver()[0]) < OLDEST_MACOS:
        return f"PyTorch needs macOS {OLDEST_MACOS[0]} or newer. Update macOS if you can. Otherwise: {elsewhere}"
    if sys.platform == "win32" and sysconfig.get_platform() != "win-amd64":
        return "On Windows, PyTorch needs the 64-bit Python for Intel and AMD processors. Install that one, and use it."
    if sys.platform == "linux":
        library, version = platform.libc_ver()
        if machine not in ("x86_64", "aarch64") or library != "glibc" or _numbers(version) < OLDEST_GLIBC:
            return f"PyTorch needs a 64-bit Linux with glibc {_dotted(OLDEST_GLIBC)} or newer. {elsewhere}"
    if not OLDEST <= sys.version_info[:2] <= NEWEST:
        return (
            f"moml-lite needs Python {_dotted(OLDEST)} to {_dotted(NEWEST)}, for which its PyTorch has builds, and "
            f"this is {_dotted(sys.version_info[:2])}. Install one of those and name it, as in: make lab "
            f"PYTHON=python{_dotted(NEWEST)}, or on Windows: py -{_dotted(NEWEST)} -m scripts.lab"
        )
    return ""


def _numbers(version: str) -> tuple:
    return tuple(map(int, re.findall(r"\d+", version)))


def _dotted(version: tuple) -> str:
    return ".".join(map(str, version))


def lowest_versions() -> str:
    import tomllib  # which an older Python lacks

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return "".join(line.replace(">=", "==", 1) + "\n" for line in project["dependencies"])


def _cuda_would_be_wasted() -> bool:
    """Only on Linux does PyPI's PyTorch bring CUDA, which is several gigabytes."""
    return sys.platform == "linux" and not shutil.which("nvidia-smi") and os.environ.get("MOML_LITE_CUDA") != "1"


def _install_cpu_torch(python: Path, pins: Path) -> None:
    """Unless the pinned version is there. pip's own sources come first, as a mirror may have this build.

    PyTorch's index is asked for this one file, so that it can replace no other package.
    """
    version = re.findall(r"^torch==([\d.]+)", pins.read_text(encoding="utf-8"), re.MULTILINE)[0]
    there = f"import importlib.metadata as m; exit(m.version('torch').partition('+')[0] != {version!r})"
    if _succeeds(python, "-c", there, quietly=True):
        return
    print("There is no NVIDIA driver, so PyTorch is installed without CUDA.", flush=True)
    pip = (python, "-m", "pip", "install", "--no-deps", f"torch=={version}+cpu")
    if not (_succeeds(*pip, quietly=True) or _succeeds(*pip, "--index-url", CPU_INDEX)):
        sys.exit(
            f"PyTorch's CPU build could not be installed from {CPU_INDEX}. Try again, or set MOML_LITE_CUDA=1 to take "
            "the usual build, with several gigabytes of CUDA."
        )


def _succeeds(*command: object, quietly: bool = False) -> bool:
    return subprocess.run(list(map(str, command)), capture_output=quietly).returncode == 0


if __name__ == "__main__":
    if sys.argv[1] == CHECK:
        sys.exit(unsupported() or 0)
    install(Path(sys.argv[1]), *sys.argv[2:])
