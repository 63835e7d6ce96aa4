"""The speed benchmark's arithmetic, its check that both sides agree, and its table. Nothing here is timed."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.resources import DATA
from scripts.speed import __main__ as command
from scripts.speed import files, report, streams, training
from scripts.speed.timing import Row, Stream, agreement, beside_peers, compared, in_turns

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"


def test_the_docs_show_the_stored_results():
    paths, page = command.stored(DATA / "results" / "speed"), PAGE.read_text(encoding="utf-8")
    assert [path.stem for path in paths if not path.exists()] == ["gpu"]
    assert report.with_tables(page, report.tables(paths)) == page


def test_the_sides_take_turns():
    order = []
    times = in_turns({name: lambda name=name: order.append(name) for name in "ab"}, rounds=2, calls=2)
    assert "".join(order) == "aaabbbaaabbb" and times["a"].shape == (2,)


@pytest.mark.parametrize(("faster", "ratio", "words"), [(True, 4, "4.00× as fast"), (False, 0.25, "0.25× as much")])
def test_a_ratio_is_the_median_of_the_rounds(faster, ratio, words):
    row = compared("work", "peer", [1, 10, 2], [4, 40, 100], faster=faster)
    assert row.ratio == ratio and words in report.line(row)


@pytest.mark.parametrize("theirs", [[1, 2.01], [1, np.nan], [[1, 2]]])
def test_sides_that_differ_are_refused(theirs):
    with pytest.raises(ValueError, match="not give the same numbers"):
        agreement([1, 2], theirs)


def test_a_peer_that_is_wrong_broken_or_absent_is_reported_and_not_timed():
    peers = {"wrong one": lambda: [2.0], "broken one": lambda: 1 / 0, "absent one": lambda: __import__("absent_one")}
    wrong, broken, absent = beside_peers("work", lambda: [1.0], peers, rounds=1)
    assert "same numbers" in wrong.note and "ZeroDivisionError" in broken.note and absent.note == "not installed"
    assert all(row.ratio is None and "not timed" in report.line(row) for row in (wrong, broken, absent))


def test_the_plain_loop_gives_our_meta_gradient(monkeypatch):
    monkeypatch.setattr(training, "TASKS", 2)
    monkeypatch.setattr(training, "PEERS", {})
    (row,) = training.measure_meta_step(rounds=1)
    assert row.note.startswith("equal to")


def test_an_old_and_a_new_stream_hold_a_state_of_one_size():
    stream = streams.old_beside_new("room-fast", minutes=3, minute=100)
    assert stream.state_mb[1] == pytest.approx(stream.state_mb[0], rel=0.05) and stream.state_mb[0] > 0


def test_a_state_that_grows_is_seen(monkeypatch):
    class Hoards(ml.Forecaster):
        def learn(self, state, past, future):
            return {"futures": torch.cat([state.get("futures", future[:, :0]), future], dim=1)}

        def predict(self, state, past, times):
            return past[:, -1:].expand(-1, times.shape[1], -1, -1)

    monkeypatch.setattr(ml, "load", lambda name: Hoards())
    new_mb, old_mb = streams.old_beside_new("hoards", minutes=6, minute=60).state_mb
    assert old_mb > 2.5 * new_mb


def test_a_crowd_is_timed_only_beside_streams_that_agree_with_it():
    mean, tail = streams.measure_crowd(1, people=2, filling=40, calls=1)
    assert mean.note.startswith("equal to") and tail.theirs == 1000 / 30


def test_so_is_evaluate():
    assert [row.note[:8] for row in streams.measure_evaluate(1, frames=80)] == ["equal to"] * 3


def test_so_is_an_exported_model(needs):
    needs("onnxruntime")
    assert files.measure_onnx(1)[0].note.startswith("equal to")


def test_a_training_step_is_timed_in_each_round():
    times = training.step_times("linear", rounds=2, device="cpu", batch_size=2)
    assert times.shape == (2,) and (times > 0).all()


def test_measuring_one_model_keeps_the_others_rows_unless_the_machine_is_another(monkeypatch, tmp_path):
    path = tmp_path / "live.json"
    for name, old_ms in (("b", 1), ("a", 1), ("b", 3)):
        report.add_stream(path, Stream(name, 60, (2, old_ms), 5, (6, 7), 0.5))
    assert report.tables([path]).splitlines()[2:4] == [
        "| `a` | 1.00 ms | 5.00 ms | 15% | 60 | 0.50 | 6.00 and 7.00 MB | 0.5 MB |",
        "| `b` | 3.00 ms | 5.00 ms | 15% | 60 | 1.50 | 6.00 and 7.00 MB | 0.5 MB |",
    ]
    monkeypatch.setattr(report, "hardware", lambda: "another")
    report.add_stream(path, Stream("c", 60, (2, 2), 5, (6, 6), 0))
    assert [row.model for row in report.read(path)[0]] == ["c"]


def test_format_2_still_reads(tmp_path):
    row = {"work": "w", "peer": "p", "ours": 3.4, "theirs": 1.7, "ratio": 2, "faster": False, "unit": "passes"}
    (path := tmp_path / "a.json").write_text(
        json.dumps({"format": "speed", "version": 2, "hardware": "", "rows": [row]})
    )
    assert "| w | p | 3.40 passes | 1.70 passes | 2.00× as much |" in report.tables([path])


def test_the_command_replaces_only_the_parts_measured_and_the_pages_table(monkeypatch, tmp_path):
    monkeypatch.setattr(command.torch, "set_num_threads", lambda _: None)
    monkeypatch.setitem(command.COMPARISONS, "bvh", (lambda rounds: [Row("new work", "peer", 1, 7, 7)], 1))
    report.write(tmp_path / "crowd.json", [Row("old work", "peer", 1, 2, 2)], 1)
    page = tmp_path / "page.md"
    page.write_text(f"before\n{report.START}\nstale\n{report.END}\nafter")
    command.main(["--only", "bvh", "--out", str(tmp_path), "--page", str(page)])
    text = page.read_text(encoding="utf-8")
    assert "stale" not in text and all(words in text for words in ("before", "7.00× as fast", "old work", "after"))


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "bvh.json").write_text(json.dumps({"format": "speed", "version": 4, "hardware": "", "rows": []}))
    with pytest.raises(ValueError, match="bvh.json.*upgrade"):
        report.read(tmp_path / "bvh.json")
