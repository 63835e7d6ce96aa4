"""A method beside the frozen control, at one setting of the controls."""

from dataclasses import dataclass
from typing import Any

from moml_lite.viz.play.methods import CONTROL, METHODS, configured
from moml_lite.viz.play.runs import Progress, Run, run
from moml_lite.viz.play.takes import Takes, stream_of

KEPT_RUNS = 32  # of about 3 MB at the most
CONTROL_SHARE = 0.15  # of the progress bar


@dataclass(frozen=True)
class Settings:
    """The controls' values. `latency` is in frames."""

    take: str
    then: str | None
    seconds: int
    method: str
    support: str
    inner_lr: float
    inner_steps: int
    noise_mm: float
    latency: int


@dataclass(frozen=True)
class Trial:
    """`runs` by label: the control, then the method if it is another. `join` is the second take's first frame."""

    settings: Settings
    runs: dict[str, Run]
    join: int | None


class Trials:
    """Runs trials on these takes, one at a time. It keeps the latest runs, so that going back to a setting is free."""

    def __init__(self, takes: Takes) -> None:
        self.takes = takes
        self._kept: dict[tuple[Any, ...], Run] = {}

    def __call__(self, settings: Settings, progress: Progress) -> Trial:
        body, join = stream_of(self.takes, settings.take, settings.then, settings.seconds)
        stream = (settings.take, settings.then, len(body), settings.noise_mm, settings.latency)

        def run_of(name: str, start: float, stop: float) -> Run:
            own = {setting: getattr(settings, setting) for setting in METHODS[name].settings}
            key = (*stream, name, *own.values())
            if key in self._kept:
                self._kept[key] = self._kept.pop(key)  # it is the latest again
            else:
                self._kept[key] = run(
                    configured(name, own),
                    body,
                    settings.noise_mm,
                    settings.latency,
                    lambda share: progress(start + share * (stop - start)),
                )
            if len(self._kept) > KEPT_RUNS:
                del self._kept[next(iter(self._kept))]
            return self._kept[key]

        spans = {CONTROL: (0.0, CONTROL_SHARE), settings.method: (CONTROL_SHARE, 1.0)}
        return Trial(settings, {METHODS[name].label: run_of(name, *span) for name, span in spans.items()}, join)
