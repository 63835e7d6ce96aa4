"""Keep arrays that are slow to prepare. An entry is used only while its inputs and its code are the same."""

import contextlib
import hashlib
import zipfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np

from moml_lite.atomic import atomic_path
from moml_lite.datasets.files import cache_folder


def code_fingerprint(*modules: ModuleType) -> str:
    """A digest of these modules' source, so that no one has to remember to raise a version number."""
    return hashlib.sha256(b"".join(Path(str(module.__file__)).read_bytes() for module in modules)).hexdigest()


def cached(name: str, key: str, make: Callable[[], np.ndarray]) -> np.ndarray:
    """The array stored as `name` if it was stored under this `key`; otherwise `make()`, which replaces it."""
    path = cache_folder() / "prepared" / f"{name}.npz"
    unusable = (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile)
    with contextlib.suppress(*unusable), open(path, "rb") as file, np.load(file) as entry:
        if str(entry["key"]) == key:
            return entry["values"]
    values = make()
    with contextlib.suppress(OSError), atomic_path(path, overwrite=True) as temporary:  # a full disk only costs time
        np.savez(temporary, key=key, values=values)
    return values
