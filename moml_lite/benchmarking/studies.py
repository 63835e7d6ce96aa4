"""The project's studies. Each that is `STORED` gives the file of the same name in data/results."""

from typing import Any

from moml_lite.benchmarking.memory_controls import CopyNearest, mirror_averaged, untrained_kernel
from moml_lite.benchmarking.room_studies import ROOM_FAMILY, ROOM_STUDIES, STREAM_FORMS
from moml_lite.benchmarking.study import Job, Row, Study, balanced, row, without_validation
from moml_lite.benchmarking.systems import SYSTEM_STUDIES
from moml_lite.benchmarking.trials import FOR_PAPERS, TRIALS
from moml_lite.models import IgnoreLatency
from moml_lite.streaming import jitter

LTD, ALIEN, SLICED = Job("ltd"), Job("alien"), Job("ltd-sliced")
MEMORY = Job("ltd-memory", init=LTD)
ZERO = Row("zero-velocity")


def family(backbone: str) -> tuple[Row, ...]:
    """A frozen backbone, and the three methods of the MoML paper on it."""
    return row(Job(backbone)), *(row(Job(f"{backbone}-{method}"), backbone) for method in ("fc", "gc", "fast"))


ON_LTD = (*family("ltd"), row(MEMORY, "ltd"))
UNDER_LATENCY = (row(SLICED), row(ALIEN, "ltd-sliced"), row(Job("alien-memory", init=ALIEN), "alien"))
EVERY_SHIPPED = (*ON_LTD, *family("mixer"), *family("spgsn"), *UNDER_LATENCY, *ROOM_FAMILY, *STREAM_FORMS)
SHIPPED = [each.job for each in EVERY_SHIPPED if each.job]
"""The jobs whose seed 0 on cmu-stream is in data/checkpoints."""


def maml(label: str, name: str, recipe: str = "ltd-fc", **settings: Any) -> Row:
    """A row of MoML's Table 4: a short last stage from LTD's pretraining."""
    stage = {"steps": 300, "lr": 3e-4, "validations": 1}
    job = Job(f"table4-{name}", recipe, settings, stage, LTD, fork=True, prepare=without_validation)
    return Row(label, job, None if label == "ltd" else "ltd")


def inr(label: str, **settings: Any) -> Row:
    """A row of ALIEN's Table 2."""
    job = Job(f"alien-{label.lower().replace(' ', '-')}", "alien", settings, {"steps": 1000, "validations": 1})
    return Row(label, job, None if label == "full" else "full")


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

STUDIES = {
    study.name: study
    for study in (
        Study("test", "Every shipped model: MoML's Tables 1 to 3 and Fig. 5.", (ZERO, *EVERY_SHIPPED)),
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
        *ROOM_STUDIES,
        *TRIALS,
        *SYSTEM_STUDIES,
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
            "maml-ablation",
            "Which parameters adapt, and how: MoML's Table 4.",
            (
                maml("ltd", "control", "ltd"),
                maml("ltd + MAML", "maml", adapter="none", adapt="all"),
                maml("ltd-fc + MAML", "fc-maml", adapt="all"),
                maml("ltd-gc + MAML", "gc-maml", "ltd-gc", adapt="all"),
                maml("ltd-LL + MAML", "ll-maml", adapter="last", adapt="all"),
                maml("only LL, by gradient", "ll-gradient", adapter="none", adapt="head"),
                maml("ltd-fc", "fc"),
                maml("ltd-gc", "gc", "ltd-gc"),
                maml("ltd-fast", "fast", "ltd-fast"),
                maml("ltd-fast, eq. 7 as printed", "fast-printed", "ltd-fast", centred=False, initial_penalty=10.0),
            ),
        ),
        Study(
            "alien-ablation",
            "The implicit network's design: ALIEN's Table 2.",
            (
                inr("full"),
                inr("no Fourier features", frequencies=0),
                *(inr(f"depth {depth}", depth=depth) for depth in (1, 3, 7)),
                *(inr(f"width {width}", width=width) for width in (8, 32)),
                inr("no reconstruction head", reconstruction=0.0),
            ),
            split="validation",
            latency=jitter(0, 5),
        ),
        Study(
            "baselines",
            "The field's baselines, beside LTD on the same schedule.",
            (ZERO, Row("ltd, short", short("ltd")), *(row(job, "ltd, short") for job in RIVALS)),
        ),
        Study("cmu-papers", "The papers' CMU table, by their protocol.", ON_PAPERS, data="cmu-papers"),
        Study(
            "cmu-papers-choice",
            "The same models, on the takes that chose the best.",
            ON_PAPERS,
            "cmu-papers",
            "validation",
        ),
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
}
STORED = [name for name in STUDIES if name != "chico"]
"""Those that the project has run. CHICO cannot be downloaded."""


def study_named(name: str) -> Study:
    if name not in STUDIES:
        raise ValueError(f"There is no study {name!r}. Choose from: {', '.join(STUDIES)}.")
    return STUDIES[name]
