"""The scrubber, sliders that recompute, charts, and the playground. docs/viewer.md is the manual."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from moml_lite.viz.charts.chart import Chart, bars, heatmap, lines
from moml_lite.viz.charts.interactive import PlotlyChart, plotly_errors, plotly_pose
from moml_lite.viz.charts.loss import LossChart
from moml_lite.viz.charts.motion import error_along_stream, error_by_horizon, pose_strip
from moml_lite.viz.controls.explorer import Explorer, explore
from moml_lite.viz.controls.progress import progress
from moml_lite.viz.controls.upload import Upload
from moml_lite.viz.listing import source
from moml_lite.viz.palette import PALETTE, colors
from moml_lite.viz.refusals import briefly
from moml_lite.viz.viewer.widget import Poses, Viewer, poses, show

if TYPE_CHECKING:
    from moml_lite.viz.charts.architectures import architecture
    from moml_lite.viz.play.widget import Playground, playground

__all__ = [
    "PALETTE",
    "Chart",
    "Explorer",
    "LossChart",
    "Playground",
    "PlotlyChart",
    "Poses",
    "Upload",
    "Viewer",
    "architecture",
    "bars",
    "briefly",
    "colors",
    "error_along_stream",
    "error_by_horizon",
    "explore",
    "heatmap",
    "lines",
    "playground",
    "plotly_errors",
    "plotly_pose",
    "pose_strip",
    "poses",
    "progress",
    "show",
    "source",
]


def __getattr__(name: str) -> Any:
    if name in ("Playground", "playground"):  # they need torch, and drawing does not
        return getattr(import_module("moml_lite.viz.play.widget"), name)
    if name == "architecture":
        return import_module("moml_lite.viz.charts.architectures").architecture
    raise AttributeError(f"module 'moml_lite.viz' has no attribute {name!r}")
