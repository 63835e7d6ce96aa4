"""What a result has to say about where it came from."""

import os
import platform
import re
from pathlib import Path
from typing import Any

import torch

from moml_lite.models import Forecaster
from moml_lite.streaming.saved_state import fingerprint


def describe(model: Forecaster) -> dict[str, Any]:
    """A model's size, a hash of its weights, and the recipe, seed included, that it was trained by."""
    return {
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "weights": fingerprint(model)[:16],
        "recipe": {name: value for name, value in model.recipe.items() if name != "history"},
    }


def hardware() -> str:
    """This computer's processors, and the version of PyTorch."""
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    parts = [named[1] if named else platform.processor() or platform.machine(), f"{os.cpu_count()} cores"]
    parts += [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    return ", ".join([*parts, f"PyTorch {torch.__version__}"])
