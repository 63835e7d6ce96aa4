import subprocess
import sys
import warnings
from dataclasses import replace
from functools import partial

import ipywidgets
import matplotlib.style
import numpy as np
import pytest
from PIL import Image, ImageSequence

import moml_lite as ml
from moml_lite import viz
from moml_lite.motion import Body, Motion, Skeleton
from moml_lite.motion.generator import generate
from moml_lite.viz.still import View, caption, legend_entries


def test_importing_the_package_loads_no_drawing_library():
    code = "import sys, moml_lite; print({'moml_lite.viz', 'matplotlib', 'plotly', 'ipywidgets'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("world", [None, False])
def test_the_distances_on_show_are_the_errors_scored(results, world):
    scene, result = viz.show(results, world=world).scene, results["adapted"]
    drawn = np.linalg.norm(scene.forecasts[1].placed() - scene.clips[0].poses[result.target_frames], axis=-1)
    np.testing.assert_allclose(drawn[..., 1:].mean(axis=-1), result.errors, atol=1e-6)
    travels = np.ptp(scene.clips[0].poses[:, 0], axis=0).max() > 1000
    assert travels == (world is None)


def test_a_body_with_no_path_does_not_claim_one(body, make_result):
    still = Body(body.positions, 25, body.skeleton)
    assert "held still" in viz.show(make_result(still), world=True).scene.note


def test_the_camera_lets_a_jump_rise(body):
    path = body.path.copy()
    path[150:162, 1] += 400 * np.sin(np.linspace(0, np.pi, 12))
    clip = viz.show(replace(body, path=path)).scene.clips[0]
    above_focus = clip.poses[:, 0, 1] - clip.focus[:, 1]
    assert above_focus[155] - np.median(above_focus) > 300


@pytest.mark.parametrize(("latency", "stride"), [(0, 10), (5, 10), ([0, 5, 2], 10), (0, 1)])
def test_frame_and_horizon_always_name_one_prediction(body, make_result, latency, stride):
    result = make_result(body, latency=latency, stride=stride)
    viewer, rng = viz.show(result), np.random.default_rng(0)
    for _ in range(40):
        viewer.frame = frame = rng.choice(result.target_frames.ravel())
        assert viewer.frame == frame and frame in result.target_frames[:, viewer.horizon - 1]
        viewer.horizon = horizon = rng.integers(1, 11)
        assert viewer.horizon == horizon and viewer.frame in result.target_frames[:, horizon - 1]
        assert abs(viewer.frame - frame) < 10


def test_sliders_link_to_both_traits(results):
    viewer = viz.show(results, frame=45)
    frame, horizon = ipywidgets.IntSlider(max=299), ipywidgets.IntSlider(min=1, max=10)
    ipywidgets.link((viewer, "frame"), (frame, "value"))
    ipywidgets.link((viewer, "horizon"), (horizon, "value"))
    horizon.value = 10
    assert (frame.value, viewer.frame) == (49, 49)
    frame.value = 102
    assert horizon.value == 3


def test_frame_and_horizon_travel_in_one_message(results):
    viewer, sent = viz.show(results, frame=45), []
    viewer._repr_mimebundle_()
    viewer._send = lambda message, buffers=None: sent.append(message["state"])
    viewer.frame = 102
    assert [state for state in sent if state] == [{"frame": 102, "horizon": 3}]


@pytest.mark.parametrize("state", [{"frame": 102, "horizon": 3}, {"horizon": 3, "frame": 102}])
def test_the_browsers_position_is_taken_as_it_is(results, state):
    viewer = viz.show(results, frame=45)
    viewer.set_state(state)
    assert (viewer.frame, viewer.horizon) == (102, 3)


def test_positions_out_of_range_give_the_range(results):
    with pytest.raises(ValueError, match="from 1 to 10"):
        viz.show(results, horizon=400)
    with pytest.raises(ValueError, match="from 0 to 299"):
        viz.show(results).frame = 300


def test_update_keeps_what_still_fits(body, results, make_result):
    viewer = viz.show(results, frame=205, marks=np.ones(300), segments=[(0, 50, "mine")])
    viewer.update({"late": make_result(body, latency=3)})
    assert (viewer.frame, viewer.horizon, viewer.segments) == (205, 3, [(0, 50, "mine")])
    assert viewer.marks.sum() == 300
    viewer.update(body[:100])
    assert (viewer.frame, viewer.horizon, viewer.marks) == (99, 0, None)
    assert viewer.segments == [(part.start, part.stop, "walk") for part in body[:100].segments]
    viewer.update(results)
    assert (viewer.frame, viewer.horizon) == (99, 10)


def test_a_refused_update_changes_nothing(body, results):
    viewer = viz.show(results, frame=205)
    with pytest.raises(ValueError, match=r"\(100,\)"):
        viewer.update(body[:100], marks=np.ones(7))
    assert (viewer.frame, viewer.scene.frames) == (205, 300)


def test_what_does_not_belong_together_is_refused(body, make_result):
    ours = make_result(body)
    for other, cause in [
        (make_result(body[:200]), "300 and 200 frames"),
        (make_result(body[::2]), "25 and 12.5 Hz"),
        (make_result(generate(12, seed=2)), "different poses"),
        (body, "not a Result"),
        (replace(ours, shift=0.5), "between frames"),
    ]:
        with pytest.raises(ValueError, match=cause):
            viz.show({"ours": ours, "other": other})
    for data, cause in [({}, "nothing"), (body.positions, "viz.poses"), ([ours, ours], "Labels must differ")]:
        with pytest.raises(ValueError, match=cause):
            viz.show(data)


@pytest.mark.parametrize("seed", range(6))
def test_any_skeleton_with_any_gaps_draws(seed):
    rng = np.random.default_rng(seed)
    joints, frames = [1, 2, 15, 15, 70, 5][seed], [1, 2, 30, 1, 8, 40][seed]
    skeleton = Skeleton(map(str, range(joints)), [rng.integers(-1, joint) for joint in range(joints)])
    positions = rng.normal(size=(frames, joints, 3)) * 300
    positions[1:][rng.random((frames - 1, joints)) < 0.3] = np.nan
    viewer = viz.show(Motion(positions, 30, skeleton))
    assert np.isfinite(viewer.scene.clips[0].focus).all()
    assert np.asarray(viewer.image().convert("L"))[60:500].min() < 120
    assert "NaN," not in viewer.html().partition("</script>")[0]


def test_predictions_are_still_drawn_where_the_truth_is_lost(body, make_result):
    positions, path = body.positions.copy(), body.path.copy()
    positions[100:125] = path[100:125] = np.nan
    scene = viz.show(make_result(replace(body, positions=positions, path=path))).scene
    assert scene.lost == [[100, 125]]
    assert ["tracking lost" in caption(scene, View(frame, 1)) for frame in (99, 100)] == [False, True]
    assert np.isfinite(scene.forecasts[0].placed()).all()


def test_poses_hold_the_floor_while_they_change(body):
    torch = pytest.importorskip("torch")
    widget = viz.poses({"truth": body.positions[10]}, caption="before")
    floor = widget.scene.floor
    widget.update({"truth": torch.tensor(body.positions[20] + 50, requires_grad=True)})
    assert (widget.scene.floor, widget.scene.caption) == (floor, "before")
    np.testing.assert_allclose(widget.scene.clips[0].poses[0], body.positions[20] + 50)
    with pytest.raises(ValueError, match="skeleton="):
        viz.poses(np.zeros((15, 3)))


def test_a_head_that_rises_after_the_framing_was_set_stays_in_view():
    poses = ml.retarget(ml.sample("01_01")).positions
    widget = viz.poses({"truth": poses[80]})  # a crouch
    for frame in range(0, len(poses), 10):
        widget.update({"truth": poses[frame], "guess": poses[frame - 3]})
        scene = widget.scene
        assert (
            max(np.abs(clip.poses[0, :, 1] - scene.clips[0].focus[0, 1]).max() for clip in scene.clips) <= scene.reach
        )


def test_a_gif_plays_for_the_time_asked(results, tmp_path):
    viewer = viz.show(results)
    with Image.open(viewer.save_gif(tmp_path / "take.gif", start=2, seconds=0.2, speed=0.5)) as gif:
        assert sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) == 400
        assert gif.n_frames == 5
    before = (tmp_path / "take.gif").read_bytes()
    for options in ({"start": 13}, {"speed": 0.01}, {"seconds": 0}):
        with pytest.raises(ValueError, match="start|speed"):
            viewer.save_gif(tmp_path / "take.gif", overwrite=True, **options)
    assert (tmp_path / "take.gif").read_bytes() == before


@pytest.mark.parametrize("suffix", ["html", "gif", "png", "svg"])
def test_no_page_or_picture_replaces_a_file_unasked(results, tmp_path, suffix):
    viewer, path = viz.show(results), tmp_path / f"index.{suffix}"
    save = {
        "html": viewer.save_html,
        "gif": partial(viewer.save_gif, seconds=0.1),
        "png": viewer.save_image,
        "svg": viz.error_by_horizon(results).save,
    }[suffix]
    path.write_text("mine")
    with pytest.raises(ValueError, match="already exists.*overwrite=True"):
        save(path)
    assert path.read_text() == "mine"
    assert save(path, overwrite=True).stat().st_size > 1000


def test_a_still_takes_the_camera_and_the_theme(results):
    viewer = viz.show(results)
    home = viewer.image()
    assert (home.getpixel((1, 1)), viewer.image("dark").getpixel((1, 1))) == ((255, 255, 255), (22, 25, 31))
    viewer.camera = (1, 0.2, 1.5)
    assert viewer.image() != home
    with pytest.raises(ValueError, match="'light' or 'dark'"):
        viewer.image("blue")
    with pytest.raises(ValueError, match="zoom above 0"):
        viewer.camera = (0, 0, 0)


def test_the_readers_matplotlib_settings_do_not_change_a_still(results):
    viewer = viz.show({"歩く $x_$": results["frozen"]})
    with warnings.catch_warnings(action="error"):  # the font lacks those letters
        plain = viewer.image()
    with matplotlib.style.context(["dark_background", {"text.usetex": True, "font.family": "serif"}]):
        assert viewer.image() == plain


def test_a_later_frame_of_a_gif_keeps_nothing_of_the_earlier_ones(results, tmp_path):
    viewer = viz.show(results, horizon=10)
    with Image.open(viewer.save_gif(tmp_path / "long.gif", start=2, seconds=0.4)) as long:
        long.seek(9)
        with Image.open(viewer.save_gif(tmp_path / "short.gif", start=2.36, seconds=0.04)) as short:
            assert long.convert("RGB").tobytes() == short.convert("RGB").tobytes()


@pytest.mark.parametrize("size", [1e4, 1e8, 1e30, np.inf])
def test_a_model_that_diverged_leaves_the_truth_on_show(results, size):
    result, rng = results["adapted"], np.random.default_rng(0)
    wild = size * rng.normal(size=result.predictions.shape)
    result = replace(result, predictions=wild, placed=wild, errors=size * result.errors, margins=np.abs(wild[..., 0]))
    for room in (False, True):
        pixels = np.asarray(viz.show(result, room=room).image().convert("L"))[60:500]
        assert (pixels < 110).sum() > 500


def test_a_stills_legend_has_the_means_and_tells_long_paths_apart(results):
    paths = [f"/a/very/long/way/to/the/runs/{name}/model.safetensors" for name in ("first", "second")]
    scene = viz.show(dict(zip(paths, results.values(), strict=True))).scene
    entries = [text for text, _ in legend_entries(scene, View(49, 10)).values()]
    first, second = (f"mean {result.mpjpe(400):.0f} mm" for result in results.values())
    assert entries == ["truth", f"first, {first}", f"second, {second}", "last pose seen"]


def test_escape_codes_in_a_label_are_printed_as_text(results):
    odd = {"a\x1b[2J": results["frozen"]}
    for shown in (viz.show(odd), viz.error_along_stream(odd), viz.plotly_errors(odd)):
        assert r"a\x1b[2J" in repr(shown)
