"""Tensors with versioned JSON facts beside them, in one safetensors file. Reading one runs no code from it."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from moml_lite.atomic import atomic_path

KEY = "moml-lite"


def write_tensors(
    path: str | os.PathLike[str], kind: str, version: int, tensors: Mapping[str, Tensor], facts: Mapping[str, Any]
) -> None:
    """Write atomically."""
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with atomic_path(path, overwrite=True) as temporary:
        temporary.write_bytes(save(copies, {KEY: json.dumps({"format": kind, "version": version, **facts})}))


def read_tensors(path: str | os.PathLike[str], kind: str, version: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Read a file of this kind, written with this version of its format or an earlier one."""
    if not Path(path).is_file():
        raise ValueError(f"{path} is not a file. Check the path of the {kind}.")
    try:
        with safe_open(os.fspath(path), "pt") as file:
            facts = json.loads((file.metadata() or {})[KEY])
            if facts["format"] != kind:
                raise ValueError(f"{path} holds a {facts['format']}, not a {kind}.")
            if facts["version"] > version:
                raise ValueError(f"{path} is in format version {facts['version']}. Upgrade moml-lite to open it.")
            return {name: file.get_tensor(name).clone() for name in file.keys()}, facts  # noqa: SIM118
    except (SafetensorError, OSError, KeyError, TypeError, RecursionError, json.JSONDecodeError):
        raise ValueError(
            f"{path} is not a moml-lite {kind}: it is damaged, cut short or of another format. Pickles such as .pt "
            "files are never opened, because they can run code."
        ) from None
