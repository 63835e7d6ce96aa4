"""A widget that is sent to the browser when it is first shown, with all its state, and not when it is made."""

from typing import Any


class Deferred:
    """Put it before the widget's class among the bases.

    anywidget reports an error for a widget that is closed while its script loads, as most that `explore` makes would
    be. And if loading takes over two seconds, as on a busy laptop, it drops the state that is sent afterwards.
    """

    comm: Any
    _ipython_display_ = None  # ipywidgets 7, which Colab has, would use its own in place of `_repr_mimebundle_`

    def open(self) -> None:
        """Called by the widget's constructor."""

    @property
    def model_id(self) -> str:
        """Whatever shows or links a widget asks for this."""
        super().open()  # type: ignore[misc]
        return str(self.comm.comm_id)
