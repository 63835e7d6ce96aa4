"""Several labs as one benchmark, on small generated labs."""

from dataclasses import replace

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.benchmarking import STUDIES, Job, Labs, Row, Study, Sweep, Table, compare
from moml_lite.cli import main
from moml_lite.datasets import Take
from moml_lite.streaming import score
from moml_lite.streaming.scores import LIMBS
from scripts import write_results


def lab(name, people, activity):
    takes = [Take("take", f"p{seed}", ml.generate(2.6, seed=seed, activities=activity)) for seed in range(people)]
    return ml.Dataset.from_bodies(test=takes, name=name)


PARTS = lab("walking", 4, "walk"), lab("punching", 2, "punch")
DATA = Labs("two labs", PARTS)


@pytest.fixture(scope="module")
def table():
    return ml.benchmark(["zero-velocity", "ltd", "room", "room-memory"], DATA, control="room")


def test_up_to_400_ms_each_lab_scores_as_it_does_alone(table):
    for part in PARTS:
        for name in table:
            alone, ours = score(ml.load(name), part, "test"), table.of_lab(part.name)[name]
            pairs = {
                ours: alone.beside["room"],
                ours.beside["hold"]: alone.beside["hold"],
                ours.beside["pelvis"]: alone,
            }
            for here, there in pairs.items():
                np.testing.assert_allclose(here.sums[:, :2], there.sums[:, [1, 9]], rtol=1e-4)


def test_a_second_ahead_is_what_a_live_predictor_says_wherever_the_take_has_it(table):
    world, online, errors, covered = (
        PARTS[0].takes("test")[0].motion.world,
        ml.OnlinePredictor(ml.load("room-memory")),
        [],
        [],
    )
    for frame, pose in enumerate(world[:-25]):
        online.observe(pose)
        if frame % 10 == 9:
            errors.append(np.linalg.norm(online.predict(at=1.0) - world[frame + 25], axis=-1)[LIMBS])
            covered.append(errors[-1] <= online.margin(at=1.0)[LIMBS])
    row = table["room-memory"]
    assert row.counts[0].tolist() == [5, 5, 4] and table["ltd"].counts[0].tolist() == [5, 5, 0]
    assert row.by_group(1000)["walking/p0"] == pytest.approx(np.mean(errors), rel=1e-3)
    assert row.beside["coverage"].by_group(1000)["walking/p0"] == pytest.approx(100 * np.mean(covered))


def test_each_lab_counts_alike_as_a_share_of_holding_still(table):
    shares = [
        table.of_lab(name)["room"].mpjpe(400) / table.of_lab(name)["zero-velocity"].mpjpe(400) for name in table.labs
    ]
    assert table["room"].share(400) == pytest.approx(np.mean(shares))
    assert table.cells()[1][1:4] == table.around_pelvis().cells()[1][1:4] == ["1.000"] * 3 and table.cells()[2][3] == ""
    gain, low, high = table.gain("zero-velocity")
    assert low < gain == pytest.approx(100 * (1 - 1 / np.mean(shares))) and gain < high
    assert "redraw the 6 people, within each lab" in repr(table)
    assert "too few" in repr(table.of_lab("walking")) and np.isnan(table.of_lab("walking").gain("ltd")[1])


def test_a_saved_table_keeps_its_labs_and_people(table, tmp_path):
    table.save(tmp_path / "labs.json")
    again = Table.read(tmp_path / "labs.json")
    assert again.labs == ["walking", "punching"] and again.remarks() == table.remarks()
    assert again.gain("ltd") == pytest.approx(table.gain("ltd"), abs=0.1)
    assert again.of_lab("punching")["room"].beside["coverage"].by_group(400).keys() == {"punching/p0", "punching/p1"}
    assert "share at 400 ms" in again.records()[0]


def test_a_lost_stretch_costs_every_row_the_same_targets():
    body = ml.generate(5)
    poses = body.positions.copy()
    poses[50:65] = np.nan
    data = Labs("one", [ml.Dataset.from_bodies(test=[replace(body, positions=poses)])])
    table = ml.benchmark(["zero-velocity", "kalman", "room"], data)
    assert all(np.isfinite(table[row].share(1000)) for row in table) and table["room"].counts[0, 2] == 10 - 2


def test_what_labs_cannot_score_is_refused():
    with pytest.raises(ValueError, match="no latency"):
        ml.benchmark("room", DATA, latency=2)
    with pytest.raises(ValueError, match="name of their own"):
        Labs("twice", [PARTS[0]] * 2)


def test_the_command_scores_only_the_rows_that_are_new(tmp_path, monkeypatch, capsys):
    scored, real = [], compare.score_labs
    monkeypatch.setattr(compare, "score_labs", lambda model, *rest: scored.append(model.name) or real(model, *rest))
    monkeypatch.setattr(Sweep, "named", lambda _, name: DATA if name == "labs" else lab(name, 1, "walk"))
    rows = Row("zero-velocity"), Row("ltd", Job("ltd")), Row("room", Job("room"), "ltd")
    command = ["benchmark", "--study", "growing", "--keep", "--out", str(tmp_path)]
    for count in (2, 3):
        monkeypatch.setitem(STUDIES, "growing", Study("growing", "?", rows[:count], scored_on="labs"))
        assert main(command) == 0
    assert scored == ["zero-velocity", "ltd", "zero-velocity", "room"]
    earlier = Table.read(tmp_path / "growing.json")
    assert list(earlier) == ["zero-velocity", "ltd", "room"]
    printed = capsys.readouterr().out
    assert earlier.caption() in printed and earlier.around_pelvis().caption() in printed

    changed = replace(STUDIES["growing"], rows=(Row("ltd", Job("mixer")),))
    assert Sweep().run(changed, earlier)["ltd"] is not earlier["ltd"] and scored[-1] == "mixer"
    with pytest.raises(ValueError, match="differs in its study"):
        Sweep().run(replace(changed, name="other"), earlier)


def test_the_five_labs_study_gives_every_generated_table(monkeypatch):
    """The small room models stand in for the large ones."""
    asked = set()

    def model(sweep, job, data, seed):
        asked.add((job.name, sweep.data_of(job, data).name, seed))
        return ml.load("room-memory" if "memory" in job.name else "room")

    short = [
        each.with_takes(test=[replace(take, motion=take.motion[:36]) for take in each.takes("test")]) for each in PARTS
    ]
    monkeypatch.setattr(Sweep, "model", model)
    monkeypatch.setattr(Sweep, "named", lambda _, name: Labs(name, short) if name == "five-labs" else ml.dataset(name))
    table = Sweep().run("five-labs")
    assert {("room", "cmu-stream", 0), ("room-large-memory", "cmu-large", 2)} < asked
    assert len(asked) == 4 + 2 * 3 and table.first_seeds() == list(write_results.IN_FIVE_LABS)
    before, after = (table.steps(f"room-large-memory{ending}") for ending in (", not meta-trained", ""))
    assert before == after[:-1] and table["room-large-memory, not meta-trained"].share(400) != table[
        "room-memory"
    ].share(400)
    assert f"| {table['room'].share(400):.2f} |" in write_results.labs_headline(table)
    assert "| `walking` | 1.000 |" in write_results.labs_default(table)
    for write in (write_results.labs_shares, write_results.lab_by_lab, write_results.labs_training):
        assert "nan" not in write(table) and "room-large" in write(table)
