"""Tensors with versioned JSON facts beside them, in one safetensors file. Reading one runs no code from it."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from moml_lite.atomic import atomic_path
from moml_lite.terminal import printable

KEY = "moml-lite"


def write_tensors(
    path: str | os.PathLike[str],
    kind: str,
    version: int,
    tensors: Mapping[str, Tensor],
    facts: Mapping[str, Any],
    *,
    overwrite: bool = True,
) -> None:
    """Write atomically, with a hash of the tensors."""
    copies = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format) for name, tensor in tensors.items()
    }
    described = json.dumps({"format": kind, "version": version, **facts, "sha256": digest(copies)})
    with atomic_path(path, overwrite=overwrite) as temporary:
        temporary.write_bytes(save(copies, {KEY: described}))


def digest(tensors: Mapping[str, Tensor]) -> str:
    """A SHA-256 of the name, type, shape and bytes of each CPU tensor, in the order of their names."""
    hashed = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        hashed.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        hashed.update(tensor.flatten().view(torch.uint8).numpy().tobytes() if tensor.numel() else b"")
    return hashed.hexdigest()


def read_tensors(path: str | os.PathLike[str], kind: str, version: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Read a file of this kind, written with this version of its format or an earlier one."""
    path, shown = Path(path).expanduser(), printable(path)
    if not path.is_file():
        raise ValueError(f"{shown} is not a file. Check the path of the {kind}.")
    try:
        with safe_open(os.fspath(path), "pt") as file:
            facts = json.loads((file.metadata() or {})[KEY])
            if facts["format"] != kind:
                raise ValueError(f"{shown} holds a {printable(facts['format'])}, not a {kind}.")
            if facts["version"] > version:
                raise ValueError(f"{shown} is in format version {facts['version']}. Upgrade moml-lite to open it.")
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, KeyError, TypeError, RecursionError, json.JSONDecodeError):
        raise ValueError(
            f"{shown} is not a moml-lite {kind}: it is damaged, cut short or of another format. Pickles such as .pt "
            "files are never opened, because they can run code."
        ) from None
    if "sha256" in facts and facts["sha256"] != digest(tensors):  # the first release wrote none
        raise ValueError(f"{shown} was damaged or changed after it was saved. Use another copy of this {kind}.")
    return tensors, facts
