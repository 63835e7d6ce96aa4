"""The one way in which files are written: whole or not at all, and never over another unasked."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from moml_lite.terminal import printable

PathLike = str | os.PathLike[str]
_PARTIAL = ".partial-"


class CannotWrite(OSError, ValueError):
    """The message names the path, the cause and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def check_writable(path: PathLike, *, overwrite: bool) -> Path:
    """Refuse now, before long work, a file that `atomic_path` would refuse after it. Nothing is left behind."""
    path = Path(path).expanduser()
    check_folder(path.parent)
    with _explained(path):
        if path.is_dir():
            raise CannotWrite(f"{path} is a folder. Choose a file's name.")
        if os.path.lexists(path) and not overwrite:
            raise CannotWrite(f"{path} already exists. Choose another name, or pass overwrite=True.")
    return path


def check_folder(folder: PathLike) -> Path:
    """Refuse a folder that cannot be made, or in which no file can be. Nothing is left behind."""
    folder = Path(folder).expanduser()
    with _explained(folder):
        nearest = next(place for place in (folder, *folder.parents) if place.exists() or place.is_symlink())
        if not nearest.is_dir():
            cause = f"{'it' if nearest == folder else nearest} is a file, not a folder"
            raise CannotWrite(f"{folder} cannot be written: {cause}. Choose another place.")
        # Not `tempfile`, which on Windows tries new names without end if the folder is read-only (CPython issue 66305).
        probe = nearest / f".probe-{uuid.uuid4().hex}"
        probe.touch(exist_ok=False)
        probe.unlink()
    return folder


@contextmanager
def atomic_path(path: PathLike, *, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path of the same name, which takes the place of `path` if the block succeeds.

    >>> with atomic_path("notes.txt", overwrite=False) as temporary:
    ...     _ = temporary.write_text("whole")
    >>> Path("notes.txt").read_text()
    'whole'
    """
    path = check_writable(path, overwrite=overwrite)
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        for lock in path.parent.glob(f"{_PARTIAL}{'[0-9a-f]' * 32}.lock"):
            with suppress(OSError), _held(lock.with_suffix("")):  # a lock can be taken only if its writer is dead
                pass
        with _held(path.parent / f"{_PARTIAL}{uuid.uuid4().hex}", wait_s=10) as folder:
            folder.mkdir()
            yield folder / path.name
            (folder / path.name).replace(check_writable(path, overwrite=overwrite))  # one may have appeared since


@contextmanager
def _held(folder: Path, wait_s: float = 0) -> Iterator[Path]:
    """Own a temporary folder, and remove it afterwards. The system frees its lock when a process is killed."""
    lock = folder.with_suffix(".lock")
    with FileLock(lock, timeout=wait_s):
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):  # on Windows, releasing the lock removes it
                lock.unlink()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except CannotWrite:
        raise
    except OSError as error:
        raise CannotWrite(f"{path} cannot be written ({error.strerror or error}). Choose another place.") from error
