"""The studies that train MoML or ALIEN to test a claim of its paper.

`TRIALS` are those that the lessons look into, and MoML at its published size. `LARGER_TRIALS` have closer controls and
more people, and give the verdicts of docs/results.md.
"""

from dataclasses import replace
from typing import Any

from torch import Tensor

from moml_lite.benchmarking.labs import FIVE_LABS
from moml_lite.benchmarking.study import Job, Row, Study, balanced, row, without_validation
from moml_lite.datasets import Dataset
from moml_lite.models import Forecaster, State
from moml_lite.models.config import Config
from moml_lite.streaming import jitter
from moml_lite.training.presets import BACKBONES


class SwitchedOff(Forecaster):
    """MoML or Fast-MoML that is never given a support, so it predicts with the meta-learned weights as they are."""

    batched = True

    def __init__(self, model: Forecaster) -> None:
        super().__init__(model.spec)
        self.model, self.name = model, f"{model.name}, switched off"

    def forecast(self, state: State, past: Tensor) -> Tensor:
        return self.model.forecast({}, past)


def switched_off(model: Forecaster) -> Forecaster:
    return SwitchedOff(model).eval()


# 1. The small trials.

# Chosen on the validation takes of cmu-papers. All have one skeleton, so bodies are varied less than on cmu-stream.
FOR_PAPERS: dict[str, Any] = {"weight_decay": 0.3, "posture": 10.0, "scale": 0.05, "speed": 0.15, "reverse": 0.25}
FROM_THE_START = {"steps": 3000, "batch_size": 32, "pretrain": 0.0, "validations": 2, "keep_last": True}
ORIGINAL = {  # how Mao et al. trained LTD: with no augmentation, and the weights that validate best
    "batch_size": 16, "lr": 5e-4, "decay": 0.96, "warmup_steps": 0, "weight_decay": 0.0, "pretrain": 0.0,
    "mirror": False, "speed": 0.0, "scale": 0.0, "posture": 0.0,
}  # fmt: skip
FIFTY_EPOCHS = {"epochs": 50, "validations": 50}
AS_PRINTED: dict[str, Any] = {"second_order": False, "learn_start": False, "learn_rates": False, "inner_lr": 0.1}
EQ_7: dict[str, Any] = {"centred": False, "initial_penalty": 10.0}  # Fast-MoML as printed
LESSON_04 = ORIGINAL | {"steps": 1200, "lr": 0.025, "decay": None, "log_lr_factor": 3.0, "keep_last": True}
THREE_LARGE_STEPS = {"inner_steps": 3, "inner_lr": 0.5, "inner_loss": "mpjpe"}
ONE_SMALL_STEP = {"inner_steps": 1, "inner_lr": 0.01, "inner_loss": "squared"}  # that of the shipped ltd-fc
# MoML's eq. 5 scores only the future. Its step has ten times LTD's operations, so it takes fewer, of more clips.
AS_MOML: dict[str, Any] = {"whole_window": False, "batch_size": 64, "epochs": 25}
SMALL, LARGE = {"kind": "Small"}, BACKBONES["ltd"].model


def on_trial(label: str, name: str, recipe: str, papers: bool = False, **settings: Any) -> Row:
    """Meta-trained from the first step, as Algorithm 1 is. The control, "ltd", takes the same steps and clips."""
    lite, prepare = (FOR_PAPERS | FROM_THE_START, balanced) if papers else (FROM_THE_START, None)
    return Row(label, Job(f"trial-{name}", recipe, settings, lite, prepare=prepare), None if label == "ltd" else "ltd")


def moml_trial(papers: bool) -> tuple[Row, ...]:
    """The paper's three methods, their control, and the baseline of the paper's own tables."""
    original = Row("ltd, original recipe", Job("trial-original", "ltd", ORIGINAL | FIFTY_EPOCHS), "ltd")
    return *(on_trial(name, name, name, papers) for name in ("ltd", "ltd-fc", "ltd-gc", "ltd-fast")), original


def changed(label: str, backbone: Config, inner_loop: dict[str, Any], pretrain: float = 0.0) -> tuple[Row, Row]:
    """One step of lesson 11's investigation: lesson 04's experiment, and its control with no inner loop."""
    settings = LESSON_04 | {"pretrain": pretrain, "backbone": backbone, "adapter_width": 16}
    method = Job(f"change-{label.split()[-1]}", "ltd-fc", settings | inner_loop)
    control = Job(f"{method.name}-control", "ltd-fc", settings | {"inner_steps": 0})
    return Row(f"{label}, control", control), Row(label, method, f"{label}, control")


def published_size(name: str, recipe: str, **settings: Any) -> Job:
    """The `paper` preset, but with all 20 DCT coefficients, as in the stored result."""
    return Job(name, recipe, {"validations": 10, "low_pass": False, **settings})


def maml(label: str, name: str, recipe: str = "ltd-fc", **settings: Any) -> Row:
    """A row of MoML's Table 4: a short last stage from LTD's pretraining."""
    stage = {"steps": 300, "lr": 3e-4, "validations": 1}
    job = Job(f"table4-{name}", recipe, settings, stage, Job("ltd"), fork=True, prepare=without_validation)
    return Row(label, job, None if label == "ltd" else "ltd")


TRIALS = (
    Study(
        "trial",
        "MoML, meta-trained from the first step.",
        (
            *moml_trial(papers=False),
            on_trial("ltd-fc, Algorithm 1 as printed", "fc-printed", "ltd-fc", **AS_PRINTED),
            on_trial("ltd-fast, eq. 7 as printed", "fast-printed", "ltd-fast", **EQ_7),
        ),
    ),
    Study(
        "trial-papers",
        "MoML from the first step, and ALIEN, by the papers' CMU protocol.",
        (*moml_trial(papers=True), on_trial("alien", "alien", "alien", papers=True, max_latency=0)),
        data="cmu-papers",
    ),
    Study(
        "one-change",
        "From lesson 04's experiment to the shipped ltd-fc, one change at a time.",
        (
            *changed("real data", SMALL, THREE_LARGE_STEPS),
            *changed("the inner loop", SMALL, ONE_SMALL_STEP),
            *changed("the network", LARGE, ONE_SMALL_STEP),
            *changed("the schedule", LARGE, ONE_SMALL_STEP, pretrain=0.925),
        ),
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
            maml("ltd-fast, eq. 7 as printed", "fast-printed", "ltd-fast", **EQ_7),
        ),
    ),
)


# 2. The larger trials. Each job's size on a CPU is in its `lite`, so `--preset paper` runs it at the published size.

ON_LARGE = FROM_THE_START | {"full_rate": 0.15, "validations": 3}
ONLY_THE_FUTURE = {"ltd": {"whole_window": False}, "mixer": {}, "spgsn": {"whole_window": False}}  # MoML's eq. 5
BEST_INNER_RATE = 0.1  # of those in moml-suspects, on validation. Training learns a factor on it.


def large(name: str, recipe: str, **settings: Any) -> Job:
    """On cmu-large, from the first step. With the same seed and latency, these jobs train on the same clips."""
    return Job(f"large-{name}", recipe, settings, ON_LARGE)


def frozen(backbone: str) -> Row:
    return Row(backbone, large(backbone, backbone, **ONLY_THE_FUTURE[backbone]))


def with_controls(backbone: str, adapter: str) -> tuple[Row, Row, Row]:
    """Adapters that are trained with no inner step; MoML's weights when they do not adapt; and MoML."""
    name, recipe = f"{backbone}-{adapter}", f"{backbone}-fc"
    settings = {"adapter": adapter, "inner_lr": BEST_INNER_RATE, **ONLY_THE_FUTURE[backbone]}
    control = Row(f"{name}, no inner step", large(f"{name}-control", recipe, inner_steps=0, **settings), backbone)
    job = large(name, recipe, **settings)
    return control, Row(f"{name}, switched off", job, control.label, switched_off), Row(name, job, control.label)


LARGE_FAST = large("ltd-fast", "ltd-fast")
MAML = {"adapt": "all", **ONLY_THE_FUTURE["ltd"]}  # every weight adapts, so a step is three times as slow
MOML_LARGE = (
    frozen("ltd"),
    Row("ltd, 20 frames", large("ltd-20-frames", "ltd-history", history_frames=20), "ltd"),  # the support and the query
    *(each for adapter in ("fc", "gc", "fc-left", "gc-left") for each in with_controls("ltd", adapter)),
    Row("ltd-fast, switched off", LARGE_FAST, "ltd", switched_off),
    Row("ltd-fast", LARGE_FAST, "ltd"),
    Row("ltd-fast, eq. 7 as printed", large("fast-printed", "ltd-fast", **EQ_7), "ltd"),
    Row("ltd + MAML", large("maml", "ltd-fc", adapter="none", **MAML), "ltd", one_seed=True),
    Row("ltd-fc + MAML", large("fc-maml", "ltd-fc", **MAML), "ltd-fc", one_seed=True),
    # In the paper's LTD each coordinate is a node. That gives eq. 7 three times the rows, and a third of the outputs.
    Row("ltd on coordinates", large("coordinates", "ltd", nodes="coordinates", **ONLY_THE_FUTURE["ltd"]), "ltd"),
    Row(
        "eq. 7 on coordinates", large("fast-coordinates", "ltd-fast", nodes="coordinates", **EQ_7), "ltd on coordinates"
    ),
)


def both_adapters(backbone: str) -> tuple[Row, ...]:
    return frozen(backbone), *with_controls(backbone, "fc"), *with_controls(backbone, "gc")


def beside_control(adapter: str) -> tuple[Row, Row]:
    control, _, method = with_controls("ltd", adapter)
    return replace(control, control=None), method


# LTD's published depth, dropout, graph and batches, with no augmentation. Only the width and the schedule are cut.
NARROW = ORIGINAL | {"nodes": "coordinates", "depth": 12, "dropout": 0.5, "low_pass": True, "width": 32}
NARROW |= {"steps": 1500, "lr": 3e-3, "decay": None, "log_lr_factor": 1.0}


def suspect(name: str, recipe: str = "ltd-gc", **settings: Any) -> Job:
    return Job(f"suspect-{name}", recipe, {"whole_window": False, "keep_last": True, **settings}, NARROW)


SUSPECTS = (  # each row differs from its control in one thing
    Row("ltd", suspect("ltd", "ltd")),
    Row("no inner step", suspect("control", inner_steps=0), "ltd"),
    Row("no inner step, no LN", suspect("no-norm", inner_steps=0, adapter_norm=False), "no inner step"),
    Row("ltd-gc", suspect("gc"), "no inner step"),
    Row("switched off", suspect("gc"), "ltd-gc", switched_off),
    Row("support in training mode", suspect("support", eval_support=False), "ltd-gc"),
    *(Row(f"inner rate {rate}", suspect(f"rate-{rate}", inner_lr=rate), "ltd-gc") for rate in (0.001, 0.1)),
    Row("two inner steps", suspect("two-steps", inner_steps=2), "ltd-gc"),
)


def as_one_lab(data: Dataset, split: str) -> Dataset:
    """The people of all labs as one dataset, in mm, since labs as such are scored with no latency."""
    return Dataset(data.name, data.skeleton, data.fps, data.takes)


def table_2(label: str, **changes: Any) -> Row:
    """A row of ALIEN's Table 2, whose heads are not multiplied by time. A CPU allows a quarter of its width."""
    settings = {"coefficients": 8, "velocity_heads": False, "width": 256} | changes
    lite = ON_LARGE | {"width": settings["width"] // 4, "batch_size": 16, "steps": 2000}
    job = Job(f"table2-{label.lower().replace(' ', '-')}", "alien", settings, lite)
    return Row(label, job, None if label == "full" else "full")


def for_longer(recipe: str, **settings: Any) -> Row:
    """A step of ALIEN takes about as long as three of LTD. So this control has about the same time to train."""
    longer = Job(f"large-{recipe}-longer", recipe, settings, ON_LARGE | {"steps": 3 * ON_LARGE["steps"]})
    return Row(f"{recipe}, three times the steps", longer, recipe)


ON_CMU: dict[str, Any] = {"coefficients": 8}  # of the DCT, as in ALIEN's supplement
FOR_LATENCY = (
    Row("ltd-sliced", large("ltd-sliced", "ltd-sliced")),
    Row("alien", large("alien", "alien", **ON_CMU), "ltd-sliced"),
)
LATE_RIVALS = (
    Row("ses-gcn", large("ses-gcn", "ses-gcn", max_latency=5), "ltd-sliced"),
    Row("nermo", large("nermo", "nermo", max_latency=5), "ltd-sliced", one_seed=True),
)
WITH_NO_LATENCY = (
    frozen("ltd"),
    Row("alien, trained with no latency", large("alien-prompt", "alien", max_latency=0, **ON_CMU), "ltd"),
    for_longer("ltd", **ONLY_THE_FUTURE["ltd"]),
)
TABLE_2 = (
    table_2("full"),
    table_2("no Fourier features", frequencies=0),
    *(table_2(f"depth {depth}", depth=depth) for depth in (1, 3, 7)),
    table_2("twice the width", width=512),
    table_2("multiplied by time", velocity_heads=True),
)
IN_LABS = Study("", "", (), "cmu-large", seeds=(0, 1, 2), scored_on=FIVE_LABS)
ONE_SEED = replace(IN_LABS, seeds=(0,))
LATE = replace(IN_LABS, latency=jitter(0, 5), cut=as_one_lab)

LARGER_TRIALS = (
    replace(IN_LABS, name="moml-large", question="MoML from the first step, in five labs.", rows=MOML_LARGE),
    replace(ONE_SEED, name="moml-large-mixer", question="The same, on MotionMixer.", rows=both_adapters("mixer")),
    replace(ONE_SEED, name="moml-large-spgsn", question="The same, on SPGSN.", rows=both_adapters("spgsn")),
    replace(
        IN_LABS,
        name="moml-large-along",
        question="Does the gain last along a take? MoML's Fig. 6.",
        rows=(*beside_control("fc"), *beside_control("gc")),
        edges=(0, 10),
        cut=as_one_lab,
    ),
    Study("moml-suspects", "Why might MoML lose with a deep LTD and dropout?", SUSPECTS, "cmu-papers", "validation"),
    replace(IN_LABS, name="alien-large", question="ALIEN with no latency, in five labs.", rows=WITH_NO_LATENCY),
    replace(
        LATE,
        name="alien-large-late",
        question="ALIEN at latencies of 0 to 5, in five labs.",
        rows=(*FOR_LATENCY, *LATE_RIVALS, for_longer("ltd-sliced")),
    ),
    replace(
        IN_LABS,
        name="alien-large-between",
        question="ALIEN half-way between frames, on the eight test people of mhad.",
        rows=FOR_LATENCY,
        scored_on="mhad",
        shift=0.5,
    ),
    replace(LATE, name="alien-large-design", question="ALIEN's Table 2, in its own form.", rows=TABLE_2, seeds=(0,)),
)
