"""An extension of Jupyter's server, which jupyter/server.json turns on: this package's widgets are saved as stills.

A saved widget is only the name of an object in the kernel. Once that kernel is gone, JupyterLab would show "model not
found" in place of the picture that is stored beside it.
"""

from typing import Any

from moml_lite.mime import HAS_STILL, WIDGET_VIEW


def keep_stills(model: dict[str, Any], **_: Any) -> None:
    """Change the copy that is about to be written. The notebook on the screen keeps its widgets."""
    for cell in model["content"]["cells"] if model["type"] == "notebook" else ():
        for output in cell.get("outputs", ()):
            if output.get("metadata", {}).pop(HAS_STILL, False):
                output["data"].pop(WIDGET_VIEW, None)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(keep_stills)
