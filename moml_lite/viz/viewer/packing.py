"""The arrays of a scene on their way to the browser: as they are from a kernel, and packed small in a page."""

import base64
import json
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

LOST = -(2**31)  # stands for NaN among rounded numbers
_LENGTHS = ("poses", "path", "offsets", "margins", "focus")
_ROUNDINGS = (0.001, 0.002, 0.004, 0.008)  # as shares of the scene's reach, which is about 1 m for a person
MAILABLE_BYTES = 18_000_000  # a mail makes 25 MB of these


def for_kernel(message: Any) -> Any:
    """Each array as little-endian float32 bytes."""
    return _each_array(message, lambda _, array: array.astype("<f4").tobytes())


def for_page(message: Any, reach: float) -> str:
    """JSON with each array as `packed` gives it.

    What is only drawn is rounded to a sixth of a pixel, or more coarsely if the page would be too large to mail. What
    is quoted, such as an error, is not rounded.
    """
    for rounding in _ROUNDINGS:
        steps = dict.fromkeys(_LENGTHS, rounding * reach) | {"heading": rounding}
        text = json.dumps(_each_array(message, partial(_packed_by_name, steps)), allow_nan=False)
        if len(text) <= MAILABLE_BYTES:
            break
    return text


def _packed_by_name(steps: dict[str, float], name: str, array: np.ndarray) -> dict[str, Any]:
    return packed(array, steps.get(name, 0))


def packed(array: np.ndarray, step: float) -> dict[str, Any]:
    """(rows, columns) numbers in multiples of `step`, or with step 0 as float32. `unpack` in standalone.js undoes it.

    Poses change little from row to row. So each column is stored as its differences, with the sign in the lowest bit,
    and all first bytes come before all second bytes: three bytes in four are then nearly always zero.
    """
    if step:
        whole = np.where(np.isfinite(array), np.clip(np.rint(array / step), -(2**30), 2**30), LOST).astype("<i4")
    else:
        whole = array.astype("<f4").view("<i4")
    changes = np.diff(whole.T, prepend=np.int32(0)).ravel()  # any overflow is undone by the same one in the sum
    planes = ((changes << 1) ^ (changes >> 31)).astype("<i4").view(np.uint8).reshape(-1, 4).T
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)
    data = deflater.compress(planes.tobytes()) + deflater.flush()
    return {"packed": base64.b64encode(data).decode(), "columns": array.shape[1], "step": step}


def _each_array(value: Any, convert: Callable[[str, np.ndarray], Any], name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _each_array(item, convert, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_array(item, convert, name) for item in value]
    if isinstance(value, np.ndarray):
        with np.errstate(over="ignore"):  # a model that diverged
            return convert(name, value)
    return value
