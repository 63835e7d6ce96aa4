"""The studies of every system that the two papers compare with, and of MoML at its published size."""

from typing import Any

from moml_lite.benchmarking.study import Job, Row, Study, balanced, row
from moml_lite.benchmarking.trials import FOR_PAPERS
from moml_lite.streaming import jitter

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
    "nermo": "NeRMo",
    "alien": "ALIEN",
}
LAST: dict[str, Any] = {"pretrain": 0.0, "keep_last": True, "validations": 4}
CHOSEN: dict[str, dict[str, Any]] = {"res-sup": {"lr": 1e-3, "posture": 100.0}}  # on validation, at 3,000 steps
# MoML's eq. 5 scores only the future. Its step has ten times LTD's operations, so it takes fewer, of more clips.
AS_MOML: dict[str, Any] = {"whole_window": False, "batch_size": 64, "epochs": 25}


def frozen_and_with_memory(recipe: str, papers: bool) -> tuple[Row, Row]:
    """Every system takes as many steps as `ltd` does on that dataset, and keeps its last weights."""
    settings, prepare = {"max_latency": 0}, balanced if papers else None
    schedule = FOR_PAPERS | {"steps": 9000} if papers else {"steps": 16000}
    frozen = Job(f"system-{recipe}", recipe, settings, LAST | CHOSEN.get(recipe, {}) | schedule, prepare=prepare)
    stage = LAST | ({"steps": 400} if papers else {})
    memory = Job(f"system-{recipe}-memory", f"{recipe}-memory", settings, stage, frozen, prepare=prepare)
    return Row(recipe, frozen, None if recipe == "ltd" else "ltd"), Row(f"{recipe}-memory", memory, recipe)


def every_system(papers: bool) -> tuple[Row, ...]:
    return Row("zero-velocity"), *(each for recipe in SYSTEMS for each in frozen_and_with_memory(recipe, papers))


def published_size(name: str, recipe: str, **settings: Any) -> Job:
    return Job(name, recipe, {"validations": 10, **settings})


def briefly(recipe: str) -> Row:
    job = Job(f"start-{recipe}", recipe, {"max_latency": 0}, LAST | {"steps": 500, "validations": 1})
    return Row(recipe, job, "zero-velocity")


SYSTEM_STUDIES = (
    Study(
        "systems-start",
        "Five systems and LTD after 500 steps, on validation.",
        (Row("zero-velocity"), *map(briefly, ("ltd", "dmgnn", "msr-gcn", "pgbig", "ses-gcn", "nermo"))),
        split="validation",
    ),
    Study("systems", "Every system, frozen and with memory.", every_system(papers=False)),
    Study("systems-papers", "The same, by the papers' CMU protocol.", every_system(papers=True), data="cmu-papers"),
    Study(
        "systems-latency",
        "NeRMo and predict-and-slice beside ALIEN, at latencies of 0 to 5.",
        (Row("zero-velocity"), row(Job("alien")), row(Job("ltd-sliced"), "alien"), row(Job("nermo"), "alien")),
        latency=jitter(0, 5),
    ),
    Study(
        "paper-size",
        "LTD and MoML at their published size.",
        (
            Row("zero-velocity"),
            row(published_size("ltd", "ltd")),
            Row("ltd, trained as MoML is", published_size("ltd-control", "ltd", **AS_MOML)),
            row(published_size("ltd-gc", "ltd-gc", **AS_MOML), "ltd, trained as MoML is"),
        ),
        data="cmu-papers",
        preset="paper",
    ),
)
