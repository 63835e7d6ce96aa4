"""The methods on offer, and the settings that each one has."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from typing import Any

from moml_lite.models import Forecaster
from moml_lite.training import load

SUPPORTS = {
    "nothing": "nothing",
    "window": "the last window, as in the paper",
    "carried": "the last window, carried on",
    "recent": "every window just revealed",
    "stream": "the whole stream",
}


@dataclass(frozen=True)
class Method:
    """`supports` is what it may learn from, with the default last. `takes_steps` if it has an inner rate and steps."""

    label: str
    supports: tuple[str, ...]
    takes_steps: bool = False

    @property
    def settings(self) -> tuple[str, ...]:
        """The attributes of the model's `base` that may be changed."""
        return ("support",) * (len(self.supports) > 1) + ("inner_lr", "inner_steps") * self.takes_steps


CONTROL, MOML = "room", "room-moml"
METHODS = {
    CONTROL: Method("frozen", ("nothing",)),
    MOML: Method("MoML", ("window", "carried", "recent", "stream"), takes_steps=True),
    "room-fast": Method("Fast-MoML", ("window", "stream")),
    "room-memory": Method("memory", ("stream",)),
}


@cache
def shipped(name: str) -> Any:
    """The model as it was trained. It is shared, so read it only."""
    return load(name)


def configured(name: str, settings: Mapping[str, object]) -> Forecaster:
    """A copy of a shipped model with other settings."""
    model = deepcopy(shipped(name))
    for setting, value in settings.items():
        setattr(model.base, setting, value)
    return model
