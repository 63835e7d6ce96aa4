"""The library's refusals, shown in a notebook as their message alone."""

from collections.abc import Iterator
from contextlib import contextmanager

from moml_lite.terminal import printable


class Refused(ValueError):
    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback, which would lead only through the library."""
        return [printable(str(self), lines=True)]


@contextmanager
def briefly() -> Iterator[None]:
    """Inside this block, input that cannot be used still stops the cell, but with its cause and no traceback."""
    try:
        yield
    except ValueError as error:
        raise Refused(str(error)) from error
