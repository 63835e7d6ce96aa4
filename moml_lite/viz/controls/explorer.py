"""Sliders around a function: what ipywidgets' `interact` does, with a stored picture and no hidden failure."""

import html
import inspect
import sys
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import ipywidgets as widgets
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from moml_lite.mime import NEXT_STILL
from moml_lite.motion import Motion
from moml_lite.viz import outputs
from moml_lite.viz.charts.chart import Chart, figure_image
from moml_lite.viz.controls.access import Access
from moml_lite.viz.inputs import is_result, labelled
from moml_lite.viz.palette import LIGHT
from moml_lite.viz.viewer.brush import Brush
from moml_lite.viz.viewer.widget import Viewer, poses, show


@dataclass
class _Picture:
    image: Image.Image
    alt: str


class Explorer(widgets.VBox):
    """Made by `explore`. `.controls` holds the widgets by name, and `.error` what the last call raised, or None."""

    _ipython_display_ = None  # as for `Deferred`

    def __init__(self, function: Callable[..., Any], controls: Mapping[str, Any]) -> None:
        parameters = inspect.signature(function).parameters
        defaults = {name: item.default for name, item in parameters.items() if item.default is not item.empty}
        self.function = function
        self.controls = {name: _control(name, given, defaults.get(name)) for name, given in controls.items()}
        self.error: Exception | None = None
        self._parts: list[Viewer | _Picture | str] = []
        self._slots: list[widgets.Widget] = []
        self._also: list[dict[str, Any]] = []
        self._own: set[widgets.Widget] = set()
        self._message, self._stack = widgets.HTML(), widgets.VBox()
        self._draw()
        row = widgets.Box(list(self.controls.values()), layout={"flex_flow": "row wrap", "grid_gap": "0 24px"})
        self._message.layout.display = "none"
        (access := Access()).on_msg(self._typed)
        super().__init__([row, self._message, self._stack, access])
        self.add_class("moml-explorer")
        for control in self.controls.values():
            control.observe(self._changed, "value")

    @property
    def viewer(self) -> Viewer | None:
        """The viewer on show, if the function draws one."""
        return next((slot for slot in self._slots if isinstance(slot, Viewer)), None)

    def also_show(self, **values: Any) -> Self:
        """Name a setting that the text discusses. A page or a slide, where no control moves, then shows it too."""
        if unknown := values.keys() - self.controls.keys():
            raise ValueError(f"There is no control {', '.join(unknown)}. Choose from: {', '.join(self.controls)}.")
        self._also.append(values)
        return self

    def _typed(self, _: Any, typed: dict[str, Any], __: Any) -> None:
        """A number was typed over a slider's value. The slider goes to the nearest that it has."""
        for control in self.controls.values():
            if control.description != typed["label"] or control.disabled:
                continue
            if not isinstance(control, widgets.SelectionSlider):
                control.value = typed["number"]
            elif numbers := [value for value in control._options_values if isinstance(value, Real)]:
                control.value = min(numbers, key=lambda value: abs(value - typed["number"]))

    def _changed(self, _: Any) -> None:
        # The work is done inside the handler on purpose. A control sends nothing more until the kernel has dealt
        # with its last message, and then sends only its latest value, so a drag leaves no queue behind.
        self._redraw()

    def _redraw(self) -> None:
        try:
            self._draw()
        except Exception as error:
            self.error = error
            text = html.escape(f"{type(error).__name__}: {error}")
            style = "white-space: pre-wrap; line-height: 1.4; padding: 8px; border-left: 4px solid #d6455d"
            self._message.value = f'<pre class="moml-error" role="alert" style="{style}">{text}</pre>'
            self._message.layout.display, self._stack.layout.visibility = None, "hidden"
            raise
        self.error, self._message.value = None, ""
        self._message.layout.display, self._stack.layout.visibility = "none", None

    def _parts_at(self, changes: Mapping[str, Any]) -> list[Viewer | _Picture | str]:
        returned = self.function(**{name: control.value for name, control in self.controls.items()} | dict(changes))
        return [_part(item) for item in (returned if isinstance(returned, tuple) else [returned])]

    def _draw(self) -> None:
        newest = next(Viewer.serials)
        parts = self._parts_at({})
        old = self._slots + [None] * len(parts)
        made = {part for part in parts if isinstance(part, Viewer) and part.serial > newest}
        self._own |= made  # a viewer from outside the function is shown as it is, and never changed or closed
        slots = [self._filled(slot, part) for slot, part in zip(old, parts, strict=False)]
        self._stack.children = slots
        for unused in self._own - set(slots):
            if unused.comm is not None:
                unused.layout.close()
                unused.close()
        self._own &= set(slots)
        self._slots = slots
        self._parts = [slot if isinstance(part, Viewer) else part for slot, part in zip(slots, parts, strict=True)]

    def _filled(self, slot: widgets.Widget | None, part: Viewer | _Picture | str) -> widgets.Widget:
        """The widget that shows `part`: the one already in its place if it can, so that nothing flickers or resets."""
        if not isinstance(part, Viewer):
            slot = slot if isinstance(slot, widgets.HTML) else widgets.HTML()
            slot.value = _markup(part)
            self._own.add(slot)
            return slot
        if not (isinstance(slot, Viewer) and {slot, part} <= self._own and slot.scene.timeline == part.scene.timeline):
            return part
        slot.replace(part.scene, part.marks, part.segments)
        return slot

    def _settings(self) -> str:
        def shown(control: Any) -> str:
            value = getattr(control, "label", None) or control.value
            return f"{value:.3g}" if isinstance(value, float) else str(value)[:40]

        live = [control for control in self.controls.values() if not getattr(control, "disabled", False)]
        return ", ".join(f"{control.description} = {shown(control)}" for control in live)

    def _exported(self) -> str:
        stills = [(f"Shown at {self._settings()}. Moving these controls needs a running notebook.", self._parts)]
        for values in self._also:
            changes = ", ".join(f"{self.controls[name].description} = {value}" for name, value in values.items())
            stills.append((f"And at {changes}.", self._parts_at(values)))
        return NEXT_STILL.join(
            f"<p><em>{html.escape(note)}</em></p>"
            + "".join(part.iframe() if isinstance(part, Viewer) else _markup(part) for part in parts)
            for note, parts in stills
        )

    def image(self) -> Image.Image:
        """A still of everything on show, under a line that gives the controls' values."""
        images = []
        for part in (f"{self._settings()} (run the notebook to move these)", *self._parts):
            if isinstance(part, str):
                rows = [row for line in part.splitlines() for row in textwrap.wrap(line, 110)] or [""]
                brush = Brush(720, 8 + 17 * len(rows), outputs.DENSITY)
                for i, row in enumerate(rows):
                    brush.text(12, 13 + 17 * i, row, LIGHT.ink)
                images.append(brush.image())
            else:
                images.append(part.image() if callable(part.image) else part.image)
        sheet = Image.new(
            "RGB", (max(image.width for image in images), sum(image.height for image in images)), LIGHT.paper
        )
        top = 0
        for image in images:
            sheet.paste(image, (0, top), image.convert("RGBA"))
            top += image.height
        return sheet

    @property
    def alt(self) -> str:
        pictures = [part.alt for part in self._parts if not isinstance(part, str)]
        return " ".join(
            [f"Controls: {', '.join(control.description for control in self.controls.values())}.", *pictures]
        )

    def _repr_mimebundle_(self, **_: Any) -> outputs.Bundle:
        data, metadata = outputs.bundle(self.image(), self.alt, self, self._exported)
        return data | {"text/plain": repr(self)}, metadata

    def __repr__(self) -> str:
        return f"<Controls: {', '.join(self.controls)}>"


def explore(function: Callable[..., Any], /, **controls: Any) -> Explorer:
    """Call `function(**values)` now, and again whenever a control moves, and show what it returns.

    A control is (low, high) or (low, high, step) for a slider, a list or dict of choices, True or False, or any
    ipywidgets control. It starts at the function's default for that argument. The function returns a chart, a
    matplotlib figure, a viewer or a viewer's data, text, or a tuple of these. A viewer keeps its camera and position.
    """
    return Explorer(function, controls)


def _control(name: str, given: Any, default: Any) -> widgets.Widget:
    start = {} if default is None else {"value": default}
    if isinstance(given, widgets.ValueWidget):
        control = given
    elif isinstance(given, bool):
        control = widgets.Checkbox(given, indent=False)
    elif isinstance(given, tuple) and len(given) in (2, 3) and all(isinstance(end, Real) for end in given):
        low, high = given[:2]
        if all(isinstance(end, Integral) for end in given):
            control = widgets.IntSlider(min=low, max=high, step=(*given, 1)[2], **{"value": low} | start)
        else:
            step = (*given, (high - low) / 100)[2]
            digits = len(np.format_float_positional(float(f"{step:.2g}")).partition(".")[2])
            control = widgets.FloatSlider(min=low, max=high, step=step, **{"value": low} | start)
            control.readout_format = f".{digits}f"
    elif isinstance(given, list | range | Mapping | np.ndarray) and len(given):
        if not isinstance(given, Mapping) and all(isinstance(x, Real) and not isinstance(x, bool) for x in given):
            control = widgets.SelectionSlider(options=[(f"{x:g}", x) for x in np.asarray(given).tolist()], **start)
        else:
            control = widgets.Dropdown(options=list(given.items() if isinstance(given, Mapping) else given), **start)
    else:
        raise ValueError(
            f"Cannot make a control for {name} from {given!r}. Give (low, high), (low, high, step), a list or dict of "
            "choices, True or False, or an ipywidgets control."
        )
    control.description = control.description or name.replace("_", " ")
    control.style.description_width = "initial"
    if control is not given and not isinstance(given, bool):
        control.layout.width = "340px"
    return control


def _part(item: Any) -> Viewer | _Picture | str:
    if isinstance(item, Viewer | str):
        return item
    if isinstance(item, Chart):
        return _Picture(item.image(), item.alt)
    if isinstance(item, Figure):
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close(item)  # or the notebook would show it a second time
        titles = [item.get_suptitle(), *(axes.get_title() or axes.get_ylabel() for axes in item.axes)]
        return _Picture(figure_image(item), f"Figure: {', '.join(filter(None, titles)) or 'untitled'}.")
    if item is None:
        raise ValueError("The function returned None. Return what to show: a chart, a figure, a viewer or text.")
    timed = any(is_result(value) or isinstance(value, Motion) for value in labelled(item).values())
    return show(item) if timed else poses(item)


def _markup(part: _Picture | str) -> str:
    if isinstance(part, str):
        return f'<div style="white-space: pre-wrap; line-height: 1.5">{html.escape(part)}</div>'
    return outputs.image_tag(part.image, part.alt)
