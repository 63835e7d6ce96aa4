"""The one training loop. For MoML it is Algorithm 1's outer loop; a model's `loss` holds whatever is its own."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from tqdm import tqdm

from moml_lite.models import Forecaster
from moml_lite.terminal import printable
from moml_lite.training.clips import Clips
from moml_lite.training.recipe import Recipe
from moml_lite.training.runs import Run
from moml_lite.training.steps import PlainStep, RecordedStep, Step, can_record, faster_blocks

Watcher = Callable[[int, float, float | None], object]
"""Called with the step, the recent mean loss, and the validation error in mm when there is a new one."""

WATCH_EVERY = 20


class DivergedError(ValueError):
    """The loss or its gradient stopped being finite."""


@dataclass
class Loop:
    recipe: Recipe
    clips: Clips
    seed: int
    progress: bool = True
    watch: Watcher | None = None
    cuda_graph: bool = False
    compile: bool = False

    def fit(self, model: Forecaster, steps: range, run: Run, validate: Callable[[], float] | None = None) -> None:
        """Take these steps of the recipe. The model ends with the weights that validated best, or else the last."""
        optimiser = self.optimiser(model)
        done = run.resume(model, optimiser, steps.start)
        take_step = self.step(model, optimiser)
        stops = np.unique(np.linspace(steps.start, steps.stop, self.recipe.validations + 1).round().astype(int))
        if validate and not run.history:
            run.record(model, optimiser, steps.start, None, validate())
        with tqdm(total=self.recipe.steps, initial=done, desc=printable(model.name), disable=not self.progress) as bar:
            for first, stop in pairwise(stops[stops >= done].tolist()):
                try:
                    with faster_blocks(model, self.recipe.mixed_precision, self.compile):
                        loss = self.stretch(model, take_step, range(first, stop), steps.start, bar)
                    error_mm = validate() if validate else None
                except (DivergedError, torch.linalg.LinAlgError) as error:  # a solve fails before its loss can
                    run.restore_best(model)
                    raise DivergedError(f"{error} {run.kept()} Try a lower lr or inner_lr.") from None
                run.record(model, optimiser, stop, loss, error_mm)
                bar.set_postfix(loss=loss, **({} if error_mm is None else {"validation_mm": error_mm}))
                if self.watch:
                    self.watch(stop, loss, error_mm)
        run.finish(model)

    def step(self, model: Forecaster, optimiser: torch.optim.Optimizer) -> Step:
        plain = PlainStep(model, optimiser, self.recipe)
        return RecordedStep(plain) if self.cuda_graph and can_record(model) else plain

    def stretch(self, model: Forecaster, take_step: Step, steps: range, start: int, bar: tqdm) -> float:
        """The steps between two saves. They are seeded by where they begin, so a resumed run repeats them exactly."""
        recipe, per_epoch = self.recipe, len(self.clips) / self.recipe.batch_size
        clip_seed, model_seed = np.random.SeedSequence([self.seed, steps.start]).generate_state(2).tolist()
        random = torch.Generator().manual_seed(clip_seed)  # apart from dropout's, so a control sees the same clips
        torch.manual_seed(model_seed)
        losses: list[float] = []
        unread = []  # each step's loss and gradient norm stay on the device until the next report
        model.train()
        for step in steps:
            unread.append(take_step(self.clips.sample(recipe.batch_size, random), recipe.rate(step, start, per_epoch)))
            bar.update()
            if (step + 1) % WATCH_EVERY == 0 or step + 1 == steps.stop:
                losses += read_back(unread, model.name, steps.start + len(losses))
                unread.clear()
                if self.watch and step + 1 < steps.stop:
                    self.watch(step + 1, float(np.mean(losses[-WATCH_EVERY:])), None)
        model.eval()
        return float(np.mean(losses[-5 * WATCH_EVERY :]))

    def optimiser(self, model: Forecaster) -> torch.optim.Optimizer:
        """AdamW. Only matrices decay, and parameters named log_* have a rate of their own."""
        groups: dict[tuple[float, float], list[torch.Tensor]] = {}
        for name, parameter in model.named_parameters():
            if parameter.requires_grad and not (self.recipe.fixed_backbone and "backbone" in name.split(".")):
                is_log = name.rpartition(".")[2].startswith("log_")
                factor = self.recipe.log_lr_factor if is_log else 1.0
                decay = self.recipe.weight_decay if parameter.ndim > 1 and not is_log else 0.0
                groups.setdefault((factor, decay), []).append(parameter)
        if not groups:
            raise ValueError(f"{model.name} has no parameters to train.")
        return torch.optim.AdamW(
            [{"params": group, "factor": factor, "weight_decay": decay} for (factor, decay), group in groups.items()],
            fused=model.tensor(0).device.type in ("cpu", "cuda"),
        )


def read_back(unread: list[torch.Tensor], name: str, done: int) -> list[float]:
    """The losses of the steps after `done`. Nothing is saved before this has found them and their gradients finite."""
    pairs = torch.stack(unread).tolist()
    for step, (loss, norm) in enumerate(pairs, start=done + 1):
        if not math.isfinite(loss + norm):
            raise DivergedError(f"Training {name} stopped at step {step}: the loss is not finite.")
    return [loss for loss, _ in pairs]
