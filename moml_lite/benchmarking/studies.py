"""The project's studies. Each that is `STORED` gives the file of the same name in data/results.

They come in four groups: the shipped models; the room family, up to `five-labs`; the systems that the papers compare
with; and simpler alternatives and the papers' protocols. Those that train a paper's method to test one of its claims
are in `trials.py`.
"""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from moml_lite.benchmarking.labs import FIVE_LABS
from moml_lite.benchmarking.memory_controls import CopyNearest, mirror_averaged, untrained_kernel
from moml_lite.benchmarking.study import (
    BEFORE_CHANGE_SECONDS,
    Job,
    Row,
    Study,
    balanced,
    changing_person,
    first_seconds,
    row,
    without_validation,
)
from moml_lite.benchmarking.trials import FOR_PAPERS, LARGER_TRIALS, TRIALS, on_trial
from moml_lite.models import IgnoreLatency, MirrorAverage, Room, StreamFastMoML, StreamMoML
from moml_lite.streaming import Faults, jitter
from moml_lite.training import load

# 1. The shipped models.

LTD, ALIEN, SLICED = Job("ltd"), Job("alien"), Job("ltd-sliced")
MEMORY = Job("ltd-memory", init=LTD)
ZERO = Row("zero-velocity")
ROOM, SEEDS = Job("room"), (0, 1, 2)
ROOM_FAMILY = (row(ROOM), row(Job("room-memory", init=ROOM), "room"))
STREAM_FORMS = tuple(row(Job(name, init=ROOM), "room") for name in ("room-moml", "room-fast"))


def family(backbone: str) -> tuple[Row, ...]:
    """A frozen backbone, and the three methods of the MoML paper on it."""
    return row(Job(backbone)), *(row(Job(f"{backbone}-{method}"), backbone) for method in ("fc", "gc", "fast"))


ON_LTD = (*family("ltd"), row(MEMORY, "ltd"))
UNDER_LATENCY = (row(SLICED), row(ALIEN, "ltd-sliced"), row(Job("alien-memory", init=ALIEN), "alien"))
LARGE_ROOM = Job("room-large", data="cmu-large")
LARGE_MEMORY = Job("room-large-memory", init=LARGE_ROOM, data="cmu-large")
FROM_CMU_STREAM = (*ON_LTD, *family("mixer"), *family("spgsn"), *UNDER_LATENCY, *ROOM_FAMILY, *STREAM_FORMS)
SHIPPED = [each.job for each in FROM_CMU_STREAM if isinstance(each.job, Job)] + [LARGE_ROOM, LARGE_MEMORY]
"""The jobs whose seed 0 is in data/checkpoints, trained on cmu-stream unless they name other `data`."""


def is_shipped(job: Job, data: str) -> bool:
    """Whether seed 0 of this job, on the dataset of this name, is a shipped checkpoint."""
    return any(job == each and data == (each.data or "cmu-stream") for each in SHIPPED)


SHIPPED_STUDIES = (
    Study("test", "The models shipped from cmu-stream: MoML's Tables 1 to 3 and Fig. 5.", (ZERO, *FROM_CMU_STREAM)),
    Study("along-stream", "Error by time into the take: MoML's Fig. 6.", ON_LTD, edges=(0, 5, 10, 20)),
    Study("seeds", "The headline rows, trained three times.", (*ON_LTD, *UNDER_LATENCY[:2]), seeds=(0, 1, 2)),
    *(
        Study(
            f"latency-{frames}",
            f"Error at a latency of {frames}, in frames.",
            (ZERO, Row("ltd, ignoring latency", LTD, wrap=IgnoreLatency), *UNDER_LATENCY),
            latency=frames,
        )
        for frames in range(6)
    ),
)


# 2. The room family: what each way of learning from a stream gains, and what it risks.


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


CONTROLS = (
    row(Job("room-enlarged", init=ROOM), "room"),
    Row("room, mirror-averaged", ROOM, "room", mirror_averaged),
    Row("room-moml, not meta-trained", ROOM, "room", untrained_adapters),
    Row("room-fast, not meta-trained", ROOM, "room", untrained_ridge),
)
ADAPTING = (*ROOM_FAMILY, *STREAM_FORMS)
FILTERS = (Row("one-euro"), Row("kalman"))
LARGE_FAMILY = (row(LARGE_ROOM), row(LARGE_MEMORY, "room-large"))
BEFORE_ROOM = (*FILTERS, Row("ltd", LTD, one_seed=True))


def in_room(name: str, faults: Faults, others: tuple[Row, ...] = FILTERS, **options: Any) -> Study:
    """`room` and `room-large`, each with its memory, and these other rows, through a tracker."""
    question = f"The error in the room on {options.get('scored_on', 'cmu-stream')}, with {faults}."
    return Study(name, question, (*others, *ROOM_FAMILY, *LARGE_FAMILY), tracker=faults, **options)


def risks(data: str | None, ending: str) -> tuple[Study, Study]:
    """Where learning from a stream may do harm: before it has learned, and when what it learned no longer holds."""
    name = data or "cmu-stream"
    start = Study(f"room-start{ending}", f"The first five seconds of each take of {name}.", ADAPTING, cut=first_seconds)
    question, edges = f"The two seconds after the person changes, on {name}.", (BEFORE_CHANGE_SECONDS,)
    change = Study(f"room-change{ending}", question, ADAPTING, edges=edges, cut=changing_person)
    return replace(start, seeds=SEEDS, scored_on=data), replace(change, scored_on=data)


def with_shipped_memory(room: Any) -> Room:
    """A copy of a frozen room model inside the memory of `room-memory`, which is not trained again."""
    room, memory = copy.deepcopy(room), load("room-memory").get_submodule("base")
    memory.base = MirrorAverage(room.base)
    room.base = memory
    return room.eval()


# The two first room models, as they ship, in a study whose other rows are trained on other data.
SMALL_ROOM = replace(ROOM, data="cmu-stream")
AS_SHIPPED = (
    Row("room", SMALL_ROOM, one_seed=True),
    Row("room-memory", Job("room-memory", init=ROOM, data="cmu-stream"), "room", one_seed=True),
)
TUNED = Job("room-tuned", "room", {"steps": 400}, init=SMALL_ROOM)
ON_KINECT = (
    *AS_SHIPPED,
    Row("room, fine-tuned", TUNED, "room"),
    Row("room, fine-tuned, with memory", TUNED, "room, fine-tuned", with_shipped_memory),
)
IN_FIVE_LABS = (
    ZERO,
    Row("kalman"),
    *AS_SHIPPED,
    *(Row(name, Job(name), "room-large", one_seed=True) for name in ("room-ltd", "room-pgbig")),
    row(LARGE_ROOM, "room"),
    Row("room-large with StreamMoML, not meta-trained", LARGE_ROOM, "room-large", untrained_adapters, one_seed=True),
    Row("room-large with StreamFastMoML, not meta-trained", LARGE_ROOM, "room-large", untrained_ridge, one_seed=True),
    Row("room-large-memory, not meta-trained", LARGE_MEMORY, "room-large", untrained_kernel),
    row(LARGE_MEMORY, "room-large"),
)
FIVE = Study(FIVE_LABS, "26 new people in five labs.", IN_FIVE_LABS, "cmu-large", seeds=SEEDS, scored_on=FIVE_LABS)


def meta_trained(recipe: str, untrained: Callable[[Room], Room], steps: int) -> tuple[Row, Row]:
    """A stream form around `room-large`, before and after meta-training. The sizes are those of `room-large`."""
    settings = {"base": "room-large", "fixed_backbone": True, "width": 128, "depth": 4, "whole": True}
    settings |= {"full_rate": 0.15, "lying": 0.05}
    job = Job(recipe.replace("room", "room-large"), recipe, settings, {"steps": steps}, LARGE_ROOM, data="cmu-large")
    before = Row(f"{job.name}, not meta-trained", LARGE_ROOM, "room-large", untrained)
    return before, row(job, before.label)


LARGE_FORMS = (
    row(LARGE_ROOM),
    *meta_trained("room-moml", untrained_adapters, steps=400),
    *meta_trained("room-fast", untrained_ridge, steps=600),
)

ROOM_STUDIES = (
    FIVE,
    replace(FIVE, name="five-labs-choice", question="The same, on their 14 validation people.", split="validation"),
    Study("forms-large", "Meta-training room-large's stream forms.", LARGE_FORMS, "cmu-large", scored_on=FIVE_LABS),
    Study("room-seeds", "The room family and its controls, around the pelvis.", (*ADAPTING, *CONTROLS), seeds=SEEDS),
    in_room("room", Faults(), BEFORE_ROOM, seeds=SEEDS),
    in_room("room-noise-10", Faults(noise_mm=10), BEFORE_ROOM, seeds=SEEDS),
    in_room("room-ui-prmd", Faults(), (*BEFORE_ROOM, *CONTROLS, *STREAM_FORMS), seeds=SEEDS, scored_on="ui-prmd"),
    Study("room-tuned", "Adapting, beside fine-tuning on the Kinect.", ON_KINECT, "ui-prmd", tracker=Faults()),
    Study("room-tuned-pelvis", "The same, around the pelvis.", ON_KINECT, "ui-prmd"),
    *(in_room(f"room-noise-{mm}", Faults(noise_mm=mm)) for mm in (20, 30)),
    in_room("room-ui-prmd-noise-30", Faults(noise_mm=30), scored_on="ui-prmd"),
    in_room("room-lost", Faults(dropout=0.05), ()),
    in_room("room-uneven", Faults(interval_ms=(17, 67)), ()),
    *(in_room(f"room-still-{mm}", Faults(noise_mm=mm, still=True)) for mm in (2, 10)),
    *risks(None, ""),
    *risks("ui-prmd", "-ui-prmd"),
)


# 3. The systems that the papers compare with.

SYSTEMS = {  # recipe: its name in the papers' tables
    "res-sup": "Res-sup",
    "ltd": "LTD",
    "dmgnn": "DMGNN",
    "motion-attention": "HisRep",
    "msr-gcn": "MSR-GCN",
    "mixer": "MotionMixer",
    "pgbig": "PGBIG",
    "spgsn": "SPGSN",
    "ses-gcn": "SeS-GCN",
    "simlpe": "siMLPe",
    "alien": "ALIEN",
}
KEEP_LAST: dict[str, Any] = {"pretrain": 0.0, "keep_last": True, "validations": 4}
CHOSEN: dict[str, dict[str, Any]] = {"res-sup": {"lr": 1e-3, "posture": 100.0}}  # on validation, at 3,000 steps


def frozen_and_with_memory(recipe: str, papers: bool) -> tuple[Row, Row]:
    """Every system takes as many steps as `ltd` does on that dataset, and keeps its last weights."""
    settings, prepare = {"max_latency": 0}, balanced if papers else None
    schedule = FOR_PAPERS | {"steps": 9000} if papers else {"steps": 16000}
    frozen = Job(f"system-{recipe}", recipe, settings, KEEP_LAST | CHOSEN.get(recipe, {}) | schedule, prepare=prepare)
    stage = KEEP_LAST | ({"steps": 400} if papers else {})
    memory = Job(f"system-{recipe}-memory", f"{recipe}-memory", settings, stage, frozen, prepare=prepare)
    return Row(recipe, frozen, None if recipe == "ltd" else "ltd"), Row(f"{recipe}-memory", memory, recipe)


def every_system(papers: bool) -> tuple[Row, ...]:
    return ZERO, *(each for recipe in SYSTEMS for each in frozen_and_with_memory(recipe, papers))


def beside_linear(recipe: str) -> Row:
    trained = on_trial(recipe, recipe, recipe, papers=True, max_latency=0)
    return replace(trained, control=None if recipe == "linear" else "linear")


SYSTEM_STUDIES = (
    Study("systems", "Every system, frozen and with memory.", every_system(papers=False)),
    Study("systems-papers", "The same, by the papers' CMU protocol.", every_system(papers=True), data="cmu-papers"),
    Study(
        "nermo",
        "NeRMo beside one matrix, by the papers' CMU protocol.",
        (ZERO, *map(beside_linear, ("linear", "nermo"))),
        data="cmu-papers",
    ),
)


# 4. Simpler alternatives, and the papers' own protocols.


def short(recipe: str, **chosen: float) -> Job:
    """The schedule that all rivals share. Two need settings of their own, which were `chosen` on validation.

    Those two validate worse than zero-velocity, which is what their first weights are. So they keep their last.
    """
    lite = {"steps": 3000, "pretrain": 0.0, "validations": 3, **chosen}
    name = "ltd-short" if recipe == "ltd" else recipe
    return Job(name, recipe, lite=lite, prepare=without_validation if chosen else None)


def on_papers(recipe: str) -> Job:
    lite = FOR_PAPERS | {"steps": 9000, "validations": 2}
    return Job(f"papers-{recipe}", recipe, lite=lite, shares="papers-ltd-pretraining", prepare=balanced)


PAPERS_LTD = on_papers("ltd")
PAPERS_MEMORY = Job(
    "papers-ltd-memory", "ltd-memory", lite={"steps": 400, "validations": 1}, init=PAPERS_LTD, prepare=balanced
)
ON_PAPERS = (
    ZERO,
    Row("ltd", PAPERS_LTD),
    *(Row(name, on_papers(name), "ltd") for name in ("ltd-fc", "ltd-gc", "ltd-fast")),
    Row("ltd-memory", PAPERS_MEMORY, "ltd"),
    Row("ltd, mirror-averaged", PAPERS_LTD, "ltd", mirror_averaged),
    Row("ltd-memory, mirror-averaged", PAPERS_MEMORY, "ltd", mirror_averaged),
)
RIVALS = (
    short("linear", lr=1e-3, posture=300.0),
    short("res-sup", lr=1e-3, posture=100.0),
    short("simlpe"),
    short("motion-attention"),
)
IN_A_ROOM = {"mirror": False, "scale": 0.0}  # CHICO's poses are not centred, so either would move the workbench

OTHER_STUDIES = (
    Study("between-frames", "Half-way between frames, against the recording.", UNDER_LATENCY[:2], shift=0.5),
    Study(
        "memory-controls",
        "Simpler ways to use more of the stream than one window.",
        (
            row(LTD),
            row(MEMORY, "ltd"),
            Row("untrained kernel", MEMORY, "ltd", untrained_kernel),
            Row("nearest window", MEMORY, "ltd", CopyNearest),
            *(
                Row(f"{n} frames of history", Job(f"ltd-{n}-frames", "ltd-history", {"history_frames": n}), "ltd")
                for n in (20, 50)
            ),
        ),
    ),
    Study(
        "baselines",
        "The field's baselines, beside LTD on the same schedule.",
        (ZERO, Row("ltd, short", short("ltd")), *(row(job, "ltd, short") for job in RIVALS)),
    ),
    Study("cmu-papers", "The papers' CMU table, by their protocol.", ON_PAPERS, data="cmu-papers"),
    Study(
        "chico",
        "ALIEN's Table 1, on your copy of CHICO.",
        (
            ZERO,
            row(Job("ltd-sliced", settings=IN_A_ROOM)),
            row(Job("alien", settings=IN_A_ROOM), "ltd-sliced"),
        ),
        data="chico",
        latency=jitter(0, 5),
    ),
)


STUDIES = {
    study.name: study
    for study in (*SHIPPED_STUDIES, *ROOM_STUDIES, *TRIALS, *LARGER_TRIALS, *SYSTEM_STUDIES, *OTHER_STUDIES)
}
UNSTORED = ("five-labs-choice", "chico")
STORED = [name for name in STUDIES if name not in UNSTORED]
"""Those whose results the project keeps. CHICO cannot be downloaded."""


def study_named(name: str) -> Study:
    if name not in STUDIES:
        raise ValueError(f"There is no study {name!r}. Choose from: {', '.join(STUDIES)}.")
    return STUDIES[name]
