"""A chart that grows while a model trains."""

import time
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle

from moml_lite.viz import outputs
from moml_lite.viz.charts.chart import Chart
from moml_lite.viz.palette import FURTHER, INK


class LossChart:
    """Call it as `chart(step, loss, validation_error_or_None)`. Outside a notebook it only keeps the numbers.

    It redraws at most once every `every` seconds, and once more when the cell ends.
    """

    def __init__(self, title: str = "", every: float = 2.0) -> None:
        self.title, self.every = title, every
        self.losses: dict[int, float] = {}
        self.validation: dict[int, float] = {}
        self._handle: DisplayHandle | None = None
        self._drawn_at = 0.0
        self._waiting = False

    def __call__(self, step: int, loss: Any, validation_error: Any = None) -> None:
        self.losses[int(step)] = float(loss.detach() if hasattr(loss, "detach") else loss)
        if validation_error is not None:
            self.validation[int(step)] = float(validation_error)
        shell: Any = get_ipython()
        if getattr(shell, "kernel", None) is None:
            return
        if not self._waiting:
            shell.events.register("post_run_cell", self._finish)
            self._waiting = True
        if self._handle is None:
            self._handle = DisplayHandle()
            self._handle.display(self)
        elif time.monotonic() - self._drawn_at < self.every:
            return
        else:
            self._handle.update(self)
        self._drawn_at = time.monotonic()

    def _finish(self, _: Any = None) -> None:
        shell: Any = get_ipython()
        shell.events.unregister("post_run_cell", self._finish)
        if self._handle is not None:
            self._handle.update(self)
        self._handle, self._waiting = None, False

    def chart(self) -> Chart:
        """The curves so far. The loss and the validation error have different units, so each has its own axis."""
        alt = "Line chart of the training loss and the validation error against the training step."
        chart = Chart(alt, xlabel="step", title=self.title, size=(7.2, 2.6))
        chart.axes.plot(list(self.losses), list(self.losses.values()), color=FURTHER[0], lw=1.2)
        chart.axes.set_ylabel("training loss", color=FURTHER[0])
        if self.validation:
            right = chart.axes.twinx()
            right.plot(list(self.validation), list(self.validation.values()), "o-", color=FURTHER[1], ms=4.5)
            right.set_ylabel("validation error (mm), dots", color=FURTHER[1])
            right.tick_params(colors=INK, labelsize=9, length=0)
            right.spines[:].set_visible(False)
        return chart

    def _repr_mimebundle_(self, **_: Any) -> outputs.Bundle:
        return self.chart()._repr_mimebundle_()

    def __repr__(self) -> str:
        return "<Line chart of the training loss and the validation error against the training step.>"
