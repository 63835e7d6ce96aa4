"""The scrubber, sliders that recompute, and charts. docs/viewer.md is the manual."""

from moml_lite.viz.charts.chart import Chart, bars, heatmap, lines
from moml_lite.viz.charts.interactive import PlotlyChart, plotly_errors, plotly_pose
from moml_lite.viz.charts.loss import LossChart
from moml_lite.viz.charts.motion import error_along_stream, error_by_horizon, pose_strip
from moml_lite.viz.controls.explorer import Explorer, explore
from moml_lite.viz.controls.upload import Upload
from moml_lite.viz.listing import source
from moml_lite.viz.palette import PALETTE, colors
from moml_lite.viz.viewer.widget import Poses, Viewer, poses, show

__all__ = [
    "PALETTE",
    "Chart",
    "Explorer",
    "LossChart",
    "PlotlyChart",
    "Poses",
    "Upload",
    "Viewer",
    "bars",
    "colors",
    "error_along_stream",
    "error_by_horizon",
    "explore",
    "heatmap",
    "lines",
    "plotly_errors",
    "plotly_pose",
    "pose_strip",
    "poses",
    "show",
    "source",
]
