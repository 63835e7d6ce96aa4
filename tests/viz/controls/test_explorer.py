import ipywidgets
import pytest
from matplotlib.figure import Figure

from moml_lite import viz


def test_controls_are_labelled_and_start_at_the_defaults():
    calls = []

    def record(kind, on, own, steps=3, share=0.25, inner_rate=0.1):
        calls.append((kind, on, own, steps, share, inner_rate))
        return "done"

    own = ipywidgets.IntSlider(7, description="Mine")
    explorer = viz.explore(
        record, kind={"A": 1, "B": 2}, on=True, own=own, steps=(0, 5), share=(0, 1, 0.125), inner_rate=[0.01, 0.1, 1]
    )
    labels = [control.description for control in explorer.controls.values()]
    assert labels == ["kind", "on", "Mine", "steps", "share", "inner rate"]
    explorer.controls["steps"].value = 5
    explorer._repr_mimebundle_()
    assert calls == [(1, True, 7, 3, 0.25, 0.1), (1, True, 7, 5, 0.25, 0.1)]


def test_the_first_call_raises_in_the_cell():
    with pytest.raises(ZeroDivisionError):
        viz.explore(lambda n: str(1 / n), n=(0, 3))
    with pytest.raises(ValueError, match="returned None"):
        viz.explore(lambda n: None, n=(0, 3))
    with pytest.raises(ValueError, match="Cannot make a control for n"):
        viz.explore(lambda n: "", n="three")


def test_a_later_failure_is_shown_kept_and_raised(hostile):
    def fragile(n):
        if n == 2:
            raise KeyError(hostile)
        return hostile

    explorer = viz.explore(fragile, n=(0, 3))
    _, message, output, _ = explorer.children
    with pytest.raises(KeyError):
        explorer.controls["n"].value = 2
    assert isinstance(explorer.error, KeyError) and "moml-error" in message.value
    assert "<b>" not in message.value + output.children[0].value
    explorer.controls["n"].value = 3
    assert explorer.error is None and not message.value


def test_a_viewer_stays_in_place_and_no_widget_piles_up(body, make_result):
    explorer = viz.explore(lambda latency: viz.show(make_result(body, latency=latency)), latency=(0, 5))
    viewer, before = explorer.viewer, len(ipywidgets.widgets.widget._instances)
    viewer.frame = 105
    for latency in range(1, 6):
        explorer.controls["latency"].value = latency
    assert explorer.viewer is viewer and (viewer.frame, viewer.horizon) == (105, 1)
    assert viewer.scene.forecasts[0].latency[0] == 5
    assert len(ipywidgets.widgets.widget._instances) == before


def test_a_viewer_that_only_passes_on_its_data_never_reaches_the_browser(body):
    made, opened = [], []

    def pose(frame):
        made.append(viz.poses(body.positions[frame]))
        opened.append(made[-1].comm is not None)
        return made[-1]

    explorer = viz.explore(pose, frame=(0, 9))
    explorer.controls["frame"].value = 9
    assert opened == [False, False] and [viewer.comm is not None for viewer in made] == [True, False]


def test_a_function_may_return_a_viewer_of_its_own(body):
    widgets = [viz.poses(body.positions[0]), viz.poses(body.positions[9])]
    explorer = viz.explore(lambda which: widgets[which], which=(0, 1))
    for which in (1, 0, 1):
        explorer.controls["which"].value = which
        assert (explorer.viewer.scene.clips[0].poses[0] == body.positions[9 * which]).all()
    assert all(widget.comm is not None for widget in widgets)


def test_a_figure_is_redrawn_with_alt_text():
    def plot(slope):
        figure = Figure(figsize=(2, 1))
        figure.subplots().set(title="A line", ylim=(0, slope))
        return figure

    explorer = viz.explore(plot, slope=(1, 3))
    (picture,) = explorer.children[2].children
    before = picture.value
    explorer.controls["slope"].value = 2
    assert picture.value != before and 'alt="Figure: A line."' in picture.value


def test_an_export_also_shows_the_settings_that_the_text_discusses(monkeypatch):
    monkeypatch.setenv("MOML_LITE_EXPORT", "1")
    explorer = viz.explore(lambda horizon_ms=400: f"error at {horizon_ms}.", horizon_ms=(40, 400, 40))
    first, second = explorer.also_show(horizon_ms=40)._repr_mimebundle_()[0]["text/html"].split("<hr")
    assert "error at 400." in first and "horizon ms = 40" in second and "error at 40." in second
    assert explorer.controls["horizon_ms"].value == 400
    with pytest.raises(ValueError, match="no control horizon"):
        explorer.also_show(horizon=40)
