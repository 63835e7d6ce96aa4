"""A progress bar that leaves a line of text behind, and not a widget that is dead when the notebook is reopened."""

import html
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from IPython.display import DisplayHandle

Item = TypeVar("Item")
EVERY_SECONDS = 0.3


def progress(steps: Sequence[Item], label: str) -> Iterator[Item]:
    """Yield `steps`, and show in a notebook how many are done."""

    def line(done: int) -> dict[str, str]:
        text = f"{label}: {done:,} of {len(steps):,} steps"
        bar = f'<progress max="{len(steps)}" value="{done}"></progress> ' * (done < len(steps))
        return {"text/plain": text, "text/html": f"<label>{bar}{html.escape(text)}</label>"}

    handle, shown_at = DisplayHandle(), time.monotonic()
    handle.display(line(0), raw=True)
    for done, step in enumerate(steps, start=1):
        yield step
        if done == len(steps) or time.monotonic() - shown_at > EVERY_SECONDS:
            handle.update(line(done), raw=True)
            shown_at = time.monotonic()
