"""Open a pickle of plain containers and NumPy arrays, without letting it run code.

Not even NumPy's own constructors are handed to the file, since they can be told to treat its bytes as pointers. An
array is read into a `Stored` record, and `numbers` checks that record before making an array of it.
"""

import io
import math
import pickle
import struct
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from moml_lite.motion.limits import MAX_POSITIONS, check_values

NUMERIC = {f"{kind}{size}" for kind in "fiu" for size in (1, 2, 4, 8)} - {"f1"}
MALFORMED = (
    pickle.UnpicklingError, struct.error, EOFError, ArithmeticError, AttributeError, LookupError, TypeError,
    ValueError, AssertionError, RecursionError,
)  # fmt: skip


class Refused(Exception):
    """The pickle asks for something that is not plain data."""


class Stored:
    """What the pickle says about an array or a dtype: the `arguments` that make it, and the `state` set afterwards."""

    def __init__(self, *arguments: Any, state: Any = None) -> None:
        self.arguments, self.state = arguments, state

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def array(self) -> np.ndarray:
        shape, dtype, fortran, data = self.state[-4:]
        if dtype.arguments[0] not in NUMERIC or dtype.state[1] not in ("<", ">", "|", "="):
            raise TypeError("an array that does not hold plain numbers")
        data = data.encode("latin-1") if isinstance(data, str) else data  # Python 2 wrote bytes as text
        return np.frombuffer(data, dtype.state[1] + dtype.arguments[0]).reshape(shape, order="F" if fortran else "C")


class _Sealed:
    """A function that the pickle may call but cannot alter."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def __setstate__(self, state: Any) -> None:
        raise Refused("a change to a function")


_ADMITTED: dict[tuple[str, str], Callable[..., Any]] = {
    ("numpy", "ndarray"): Stored,
    ("numpy", "dtype"): Stored,
    ("numpy.core.multiarray", "_reconstruct"): Stored,
    ("numpy.core.multiarray", "scalar"): lambda dtype, data: Stored(state=((), dtype, False, data)),
    ("numpy.core.numeric", "_frombuffer"): lambda data, dtype, shape, order: Stored(
        state=(shape, dtype, order == "F", data)
    ),
    ("_codecs", "encode"): lambda text, encoding: text,  # how protocols 0 to 2 write bytes; `Stored` encodes them
    ("builtins", "bytes"): lambda: b"",
    ("builtins", "set"): set,
    ("builtins", "frozenset"): frozenset,
    ("collections", "OrderedDict"): OrderedDict,
}


class _Unpickler(pickle._Unpickler):
    """The pure-Python unpickler: the C one allocates whatever size a damaged file claims."""

    dispatch: ClassVar = dict(pickle._Unpickler.dispatch)
    dispatch[pickle.BYTEARRAY8[0]] = dispatch[pickle.BINBYTES8[0]]  # for the same reason

    def find_class(self, module: str, name: str) -> _Sealed:
        key = (module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins"), name)
        if key not in _ADMITTED:
            raise Refused(f"{module}.{name}")
        return _Sealed(_ADMITTED[key])


def load_plain(path: Path) -> Any:
    """The pickle's containers, with a `Stored` in place of each array."""
    try:
        return _Unpickler(io.BytesIO(path.read_bytes()), encoding="latin-1").load()
    except Refused as wanted:
        raise ValueError(
            f"it asks for {str(wanted)[:80]!r}, which could run code, so it was refused. Only plain containers and "
            "NumPy arrays are read. Get the file again from the dataset's authors."
        ) from None
    except MALFORMED:
        raise ValueError("it is damaged, cut short or not a pickle. Copy the file again.") from None


def numbers(value: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    """A stored array or nested lists -> float64 of this `shape`, in which the first size may be -1 for any."""
    try:
        array = np.array(_nested(value, shape), dtype=float).reshape(shape)
    except MALFORMED:
        wanted = " x ".join("frames" if size < 0 else str(size) for size in shape)
        raise ValueError(f"{what} should be {wanted} numbers. Check that this is the dataset's own file.") from None
    check_values(array)
    return array


def _nested(value: Any, shape: tuple[int, ...]) -> Any:
    """Sizes are checked on the way down: a small pickle can repeat one list until it fills any memory."""
    if isinstance(value, Stored):
        value = value.array()
        fits = value.ndim == len(shape) and all(size in (-1, got) for size, got in zip(shape, value.shape, strict=True))
    elif shape:
        fits = isinstance(value, list | tuple) and shape[0] in (-1, len(value))
        fits = fits and len(value) * math.prod(shape[1:]) <= 3 * MAX_POSITIONS
        value = [_nested(item, shape[1:]) for item in value] if fits else None
    else:
        fits = isinstance(value, int | float)
    if not fits:
        raise TypeError("not numbers of the expected shape")
    return value
