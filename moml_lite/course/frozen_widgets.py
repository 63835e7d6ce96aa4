"""Replace an executed notebook's live widgets by what they showed, so that it reads well with no kernel."""

from collections.abc import Iterator
from html import escape
from typing import Any

from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_output

from moml_lite.mime import HAS_STILL, WIDGET_VIEW

WIDGET_STATE = "application/vnd.jupyter.widget-state+json"
PLOTLY = "application/vnd.plotly.v1+json"

Models = dict[str, dict[str, Any]]  # a notebook's widget state, by model id


def freeze_widgets(notebook: NotebookNode) -> None:
    """Turn every widget output into ordinary outputs, and drop the widget metadata."""
    models = notebook.metadata.pop("widgets", {}).get(WIDGET_STATE, {}).get("state", {})
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = list(_frozen(cell.outputs, models))


def needs_kernel(output: NotebookNode) -> bool:
    """Whether this is a widget that brings no still of itself, as the scrubber does."""
    data = output.get("data", {})
    return WIDGET_VIEW in data and "image/png" not in data and HAS_STILL not in output.metadata


def _frozen(outputs: list[NotebookNode], models: Models) -> Iterator[NotebookNode]:
    for output in outputs:
        if needs_kernel(output):
            yield from _still(output.data[WIDGET_VIEW]["model_id"], models)
        else:
            output.get("data", {}).pop(WIDGET_VIEW, None)
            output.get("metadata", {}).pop(HAS_STILL, None)
            yield output


def _still(model_id: str, models: Models) -> Iterator[NotebookNode]:
    """A line with the controls' settings, then the pictures and text that the widget held."""
    parts = list(_leaves(model_id, models))
    settings = "; ".join(setting for part in parts if (setting := _setting(part["state"])))
    if settings or any(part["state"].get("_model_name") in ("ButtonModel", "FileUploadModel") for part in parts):
        note = "Run the lesson in JupyterLab to use the controls." + (f" Shown here: {settings}." if settings else "")
        yield new_output("display_data", {"text/plain": note, "text/html": f"<p><em>{escape(note)}</em></p>"})
    for part in parts:
        state = part["state"]
        match state.get("_model_name"):
            case "OutputModel":
                yield from _frozen([from_dict(output) for output in state["outputs"]], models)
            case "ImageModel":
                for buffer in part.get("buffers", []):
                    yield new_output("display_data", {f"image/{state['format']}": buffer["data"]})
            case "HTMLModel" | "HTMLMathModel" if state["value"]:
                yield new_output("display_data", {"text/html": state["value"]})
            case "LabelModel" if state["value"]:
                yield new_output("display_data", {"text/plain": state["value"]})


def _leaves(model_id: str, models: Models) -> Iterator[dict[str, Any]]:
    """The widgets inside nested boxes, in order, without the box that tqdm draws a progress bar in."""
    model = models[model_id]
    if "children" not in model["state"]:
        yield model
        return
    children = [child.removeprefix("IPY_MODEL_") for child in model["state"]["children"]]
    if [models[child]["state"].get("_model_name") for child in children] != _PROGRESS_BAR:
        for child in children:
            yield from _leaves(child, models)


_PROGRESS_BAR = ["HTMLModel", "FloatProgressModel", "HTMLModel"]


def _setting(state: dict[str, Any]) -> str | None:
    """The label and value of a slider, menu or tick box."""
    value = state.get("value")
    if isinstance(state.get("index"), int):
        value = state["_options_labels"][state["index"]]
    elif isinstance(value, float):
        value = f"{value:.4g}"
    elif not isinstance(value, int):
        return None
    return f"{state.get('description', '').rstrip(': ') or 'value'} = {value}"
