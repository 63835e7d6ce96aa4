"""The takes that studies cut, and the controls that they build."""

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.benchmarking import STUDIES, Sweep
from moml_lite.benchmarking.studies import untrained_ridge
from moml_lite.benchmarking.study import changing_person, first_seconds
from moml_lite.datasets import Take
from tests.models.tiny import same_weights

TAKES = [Take(f"take {seed}", person, ml.generate(17, seed=seed)) for seed, person in enumerate("aab")]
DATA = ml.Dataset.from_bodies(test=[*TAKES, Take("short", "c", ml.generate(3))])


def test_the_first_seconds_are_the_start_of_every_take():
    takes = first_seconds(DATA, "test").takes("test")
    assert [len(take.motion) for take in takes] == [125, 125, 125, 75]
    np.testing.assert_array_equal(takes[2].motion.world, TAKES[2].motion.world[:125])


def test_each_long_take_is_followed_by_another_person_with_no_warning():
    takes = changing_person(DATA, "test").takes("test")
    for take, own, other in zip(takes, TAKES, (TAKES[2], TAKES[2], TAKES[1]), strict=True):
        np.testing.assert_array_equal(take.motion.positions[:400], own.motion.positions[:400])
        np.testing.assert_array_equal(take.motion.positions[400:], other.motion.positions[212:262])
        assert not take.motion.breaks.any()
    with pytest.raises(ValueError, match="two people"):
        changing_person(ml.Dataset.from_bodies(test=TAKES[:2]), "test")


def test_a_change_is_scored_on_the_five_sub_tasks_after_it(monkeypatch):
    monkeypatch.setattr(Sweep, "model", lambda _, job, *rest: ml.load("room") if job.name == "room" else None)
    scores = Sweep(data=DATA).run(STUDIES["room-change"])["room, from 16 s"]
    last = ml.evaluate(ml.load("room"), changing_person(DATA, "test").takes("test")[0].motion)
    assert (scores.counts == 5).all()
    assert scores.beside["room"].sums[0, -1] == pytest.approx(last.room_errors[-5:, -1].sum())


def test_the_control_of_meta_training_has_rooms_weights_and_leaves_room_frozen():
    room = ml.load("room")
    assert same_weights(untrained_ridge(room).base.backbone, room.base.backbone) and not room.adapts


@pytest.mark.parametrize("name", ["room-moml", "room-fast"])
def test_a_shipped_stream_form_falls_back_on_room_itself(name):
    assert same_weights(ml.load(name).base.backbone, ml.load("room").base.backbone)
