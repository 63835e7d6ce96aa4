"""The studies that give each paper a fair trial: MoML meta-trained from the first step, and ALIEN trained steadily."""

from typing import Any

from moml_lite.benchmarking.study import Job, Row, Study, balanced, row
from moml_lite.models.config import Config
from moml_lite.streaming import Faults, jitter
from moml_lite.training.presets import BACKBONES, VARIED

# Chosen on the validation takes of cmu-papers. All have one skeleton, so bodies are varied less than on cmu-stream.
FOR_PAPERS: dict[str, Any] = {"weight_decay": 0.3, "posture": 10.0, "scale": 0.05, "speed": 0.15, "reverse": 0.25}
FROM_THE_START = {"steps": 3000, "batch_size": 32, "pretrain": 0.0, "validations": 2, "keep_last": True}
ORIGINAL = {  # how Mao et al. trained LTD: with no augmentation, and the weights that validate best
    "batch_size": 16, "lr": 5e-4, "decay": 0.96, "warmup_steps": 0, "weight_decay": 0.0, "pretrain": 0.0,
    "mirror": False, "speed": 0.0, "scale": 0.0, "posture": 0.0,
}  # fmt: skip
FIFTY_EPOCHS = {"epochs": 50, "validations": 50}
AS_PRINTED: dict[str, Any] = {"second_order": False, "learn_start": False, "learn_rates": False, "inner_lr": 0.1}
LESSON_04 = ORIGINAL | {"steps": 1200, "lr": 0.025, "decay": None, "log_lr_factor": 3.0, "keep_last": True}
BOLD = {"inner_steps": 3, "inner_lr": 0.5, "inner_loss": "mpjpe"}
TIMID = {"inner_steps": 1, "inner_lr": 0.01, "inner_loss": "squared"}  # that of the shipped ltd-fc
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


def steady(recipe: str) -> Job:
    """With the last weights, and MotionMixer's stronger augmentation."""
    return Job(f"{recipe}-steady", recipe, lite=VARIED | {"keep_last": True, "validations": 4})


ALIENS = (
    row(Job("ltd-sliced")),
    row(Job("alien"), "ltd-sliced"),
    row(steady("ltd-sliced")),
    row(steady("alien"), "ltd-sliced-steady"),
)
TRIALS = (
    Study(
        "trial",
        "MoML, meta-trained from the first step.",
        (
            *moml_trial(papers=False),
            on_trial("ltd-fc, Algorithm 1 as printed", "fc-printed", "ltd-fc", **AS_PRINTED),
            on_trial("ltd-fast, eq. 7 as printed", "fast-printed", "ltd-fast", centred=False, initial_penalty=10.0),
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
            *changed("real data", SMALL, BOLD),
            *changed("the inner loop", SMALL, TIMID),
            *changed("the network", LARGE, TIMID),
            *changed("the schedule", LARGE, TIMID, pretrain=0.925),
        ),
    ),
    Study("alien-choice", "Two trainings of ALIEN, on validation.", ALIENS, split="validation", latency=jitter(0, 5)),
    Study("alien-uneven", "Two trainings of ALIEN, at latencies of 0 to 5.", ALIENS, latency=jitter(0, 5)),
    Study(
        "alien-tracked",
        "Two trainings of ALIEN, through a noisy tracker with an uneven clock.",
        ALIENS,
        tracker=Faults(noise_mm=10, interval_ms=(17, 67)),
    ),
)
