"""The library's own code, shown in a lesson beside the equation that it implements."""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, repr=False)
class Listing:
    """Shown as Markdown, which JupyterLab, GitHub and the site each highlight in the reader's theme."""

    title: str
    code: str

    def __repr__(self) -> str:
        return self.title

    def _repr_markdown_(self) -> str:
        return f"{self.title}\n\n````python\n{self.code}````"


def source(*definitions: Callable[..., Any]) -> Listing:
    """The source of these functions, methods or classes, as it is now, under the names of their modules."""
    title = ", ".join(f"`{each.__module__}.{each.__qualname__}`" for each in definitions)
    return Listing(title, "\n\n".join(textwrap.dedent(inspect.getsource(each)) for each in definitions))
