"""The studies of the room family: what each way of learning from a stream gains, and what it risks."""

import copy
from dataclasses import replace
from typing import Any

import torch

from moml_lite.benchmarking.memory_controls import mirror_averaged
from moml_lite.benchmarking.study import Job, Row, Study, row, with_takes
from moml_lite.datasets import Dataset, Take
from moml_lite.models import Room, StreamFastMoML, StreamMoML
from moml_lite.motion import splice
from moml_lite.streaming import Faults

FIRST_SECONDS = 5
BEFORE_CHANGE_SECONDS, AFTER_CHANGE_SECONDS = 16, 2


def around(room: Any, form: type[StreamMoML | StreamFastMoML]) -> Room:
    """A copy of a frozen room model, with this form's inner loop as it was tuned on validation."""
    room = copy.deepcopy(room)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        room.base = form(room.base.backbone)
    return room.eval()


def untrained_adapters(room: Room) -> Room:
    return around(room, StreamMoML)


def untrained_ridge(room: Room) -> Room:
    return around(room, StreamFastMoML)


def first_seconds(data: Dataset, split: str) -> Dataset:
    takes = [replace(take, motion=take.motion[: round(FIRST_SECONDS * data.fps)]) for take in data.takes(split)]
    return with_takes(data, data.name, **{split: takes})


def changing_person(data: Dataset, split: str) -> Dataset:
    """The start of each take that is long enough, and then, with no warning, the middle of another person's take."""
    before, after = (round(seconds * data.fps) for seconds in (BEFORE_CHANGE_SECONDS, AFTER_CHANGE_SECONDS))
    long, takes = [take for take in data.takes(split) if len(take.motion) >= before], []
    for index, take in enumerate(long):
        if others := [other.motion for other in long if other.group != take.group]:
            other = others[(index + 1) % len(others)]
            joined = splice(take.motion[:before], other[len(other) // 2 :][:after])
            takes.append(Take(take.name, take.group, joined))
    if not takes:
        raise ValueError(f"A change of person needs two people's takes of {BEFORE_CHANGE_SECONDS} s in {data.name}.")
    return with_takes(data, data.name, **{split: takes})


ROOM, SEEDS = Job("room"), (0, 1, 2)
ROOM_FAMILY = (row(ROOM), row(Job("room-memory", init=ROOM), "room"))
STREAM_FORMS = tuple(row(Job(name, init=ROOM), "room") for name in ("room-moml", "room-fast"))
CONTROLS = (
    row(Job("room-enlarged", init=ROOM), "room"),
    Row("room, mirror-averaged", ROOM, "room", mirror_averaged),
    Row("room-moml, not meta-trained", ROOM, "room", untrained_adapters),
    Row("room-fast, not meta-trained", ROOM, "room", untrained_ridge),
)
ADAPTING = (*ROOM_FAMILY, *STREAM_FORMS)
FILTERS = (Row("one-euro"), Row("kalman"))
BEFORE_ROOM = (*FILTERS, Row("ltd", Job("ltd"), one_seed=True))


def in_room(name: str, faults: Faults, others: tuple[Row, ...] = FILTERS, **options: Any) -> Study:
    """`room`, `room-memory` and these other rows, through a tracker."""
    question = f"The error in the room on {options.get('scored_on', 'cmu-stream')}, with {faults}."
    return Study(name, question, (*others, *ROOM_FAMILY), tracker=faults, **options)


def risks(data: str | None, ending: str) -> tuple[Study, Study]:
    """Where learning from a stream may do harm: before it has learned, and when what it learned no longer holds."""
    name = data or "cmu-stream"
    start = Study(f"room-start{ending}", f"The first five seconds of each take of {name}.", ADAPTING, cut=first_seconds)
    question, edges = f"The two seconds after the person changes, on {name}.", (BEFORE_CHANGE_SECONDS,)
    change = Study(f"room-change{ending}", question, ADAPTING, edges=edges, cut=changing_person)
    return replace(start, seeds=SEEDS, scored_on=data), replace(change, scored_on=data)


ROOM_STUDIES = (
    Study("room-seeds", "The room family and its controls, around the pelvis.", (*ADAPTING, *CONTROLS), seeds=SEEDS),
    in_room("room", Faults(), BEFORE_ROOM, seeds=SEEDS),
    in_room("room-noise-10", Faults(noise_mm=10), BEFORE_ROOM, seeds=SEEDS),
    in_room("room-ui-prmd", Faults(), (*BEFORE_ROOM, *CONTROLS, *STREAM_FORMS), seeds=SEEDS, scored_on="ui-prmd"),
    *(in_room(f"room-noise-{mm}", Faults(noise_mm=mm)) for mm in (20, 30)),
    in_room("room-ui-prmd-noise-30", Faults(noise_mm=30), scored_on="ui-prmd"),
    in_room("room-lost", Faults(dropout=0.05), ()),
    in_room("room-uneven", Faults(interval_ms=(17, 67)), ()),
    *(in_room(f"room-still-{mm}", Faults(noise_mm=mm, still=True)) for mm in (2, 10)),
    *risks(None, ""),
    *risks("ui-prmd", "-ui-prmd"),
)
