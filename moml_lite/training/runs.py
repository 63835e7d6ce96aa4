"""What a training run keeps: its best weights, and enough to carry on after being killed."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from moml_lite.checkpoint_files import IN_RUN, save
from moml_lite.models import Forecaster
from moml_lite.tensor_files import read_tensors, write_tensors
from moml_lite.training.recipe import Recipe

FORMAT, VERSION = "training run", 1
PROGRESS = "progress.safetensors"
REMEDY = "Choose another folder. overwrite=True replaces what is in out=, and never a shared pretrained= folder."


class Run:
    """One stage of training, kept in `folder`, or only in memory. `plan` is everything that decides its weights.

    Weights from before the step `settled` are kept only until there are later ones.
    """

    def __init__(self, folder: Path | None, plan: dict[str, Any], settled: int = 0) -> None:
        self.folder, self.plan, self.settled = folder, json.loads(json.dumps(plan)), settled
        self.history: list[dict[str, Any]] = []
        self.best: dict[str, Tensor] = {}

    def saved(self) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        """What an earlier attempt at this very plan saved. A folder that holds another plan is refused."""
        if self.folder is None or not (self.folder / PROGRESS).exists():
            return None
        tensors, facts = read_tensors(self.folder / PROGRESS, FORMAT, VERSION)
        earlier = asdict(Recipe()) | facts["plan"]  # a setting that is newer than the run was at its default
        if differing := [name for name in self.plan | earlier if earlier.get(name) != self.plan.get(name)]:
            raise ValueError(
                f"{self.folder} holds a run with another {', '.join(differing)}, which only its own settings resume. "
                + REMEDY
            )
        return tensors, facts

    def resume(self, model: Forecaster, optimiser: torch.optim.Optimizer, first_step: int) -> int:
        """Load what an earlier attempt saved, if there was one. Returns the step to go on from."""
        if (earlier := self.saved()) is None:
            return first_step
        tensors, facts = earlier
        self.history, self.best = facts["history"], section(tensors, "best")
        model.load_state_dict(section(tensors, "model"))
        saved = optimiser.state_dict()
        for name, tensor in section(tensors, "optimiser").items():
            index, moment = name.split("/")
            saved["state"].setdefault(int(index), {})[moment] = tensor
        optimiser.load_state_dict(saved)
        return self.history[-1]["step"]

    def record(
        self, model: Forecaster, optimiser: torch.optim.Optimizer, step: int, loss: float | None, error_mm: float | None
    ) -> None:
        """Note a validation, keep the weights if they are the best yet, and save."""
        weights = model.state_dict()
        self.history.append({"step": step, "loss": loss, "validation_mm": error_mm})
        improved = self.selected() is self.history[-1] and all(tensor.isfinite().all() for tensor in weights.values())
        if improved:
            self.best = {name: tensor.detach().clone() for name, tensor in weights.items()}
        if self.folder is None:
            return
        moments = {
            f"{i}/{name}": v for i, state in optimiser.state_dict()["state"].items() for name, v in state.items()
        }
        sections = {"model": weights, "best": self.best, "optimiser": moments}
        tensors = {f"{prefix}/{name}": tensor for prefix, part in sections.items() for name, tensor in part.items()}
        write_tensors(self.folder / PROGRESS, FORMAT, VERSION, tensors, {"plan": self.plan, "history": self.history})
        if improved:
            self.publish(model)

    def selected(self) -> dict[str, Any]:
        """The entry of the history with the lowest validation error; the latest if there is no validation."""
        validated = [entry for entry in self.history if entry["validation_mm"] is not None]
        finite = [entry for entry in validated if math.isfinite(entry["validation_mm"])]
        finite = [entry for entry in finite if entry["step"] >= self.settled] or finite
        return min(finite, key=lambda entry: entry["validation_mm"]) if finite else self.history[-1]

    def restore_best(self, model: Forecaster) -> None:
        if self.best:
            model.load_state_dict(self.best)
        model.eval()

    def finish(self, model: Forecaster) -> None:
        self.restore_best(model)
        self.publish(model)

    def publish(self, model: Forecaster) -> None:
        model.recipe = self.plan | {"selected_step": self.selected()["step"], "history": self.history}
        if self.folder is not None:
            save(model, self.folder / IN_RUN, overwrite=True)

    def kept(self) -> str:
        """A sentence on what survives a run that failed."""
        if self.folder is None or not self.best:
            return "No checkpoint had been saved."
        return f"The last good checkpoint is {self.folder / IN_RUN}."


def section(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {
        name.removeprefix(f"{prefix}/"): tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}/")
    }


def claim(folder: Path, overwrite: bool) -> None:
    """Make sure that training into `folder` destroys nothing that the user did not give up."""
    if folder.is_file():
        raise ValueError(f"{folder} is a file, and a run needs a folder. Choose another name.")
    if not overwrite and (folder / IN_RUN).exists() and not (folder / PROGRESS).exists():
        raise ValueError(f"{folder} already holds a checkpoint. {REMEDY}")


def start_over(folder: Path) -> None:
    """Give up the run in `folder`. Its checkpoint stays until the new run has one."""
    for stage in (folder, folder / "pretraining"):
        (stage / PROGRESS).unlink(missing_ok=True)
