"""A training step on an NVIDIA GPU: what a CUDA graph, `torch.compile` and mixed precision each save."""

import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import torch
from tqdm import tqdm

import moml_lite as ml
from moml_lite.benchmarking.speed.timing import Job, Row, compared, in_turns
from moml_lite.training import Clips, recipe_for
from moml_lite.training.loop import Loop
from moml_lite.training.steps import faster_blocks
from moml_lite.training.trainer import new_model

STEPS = 10  # in one turn, which ends by reading their losses back
PLAIN, GRAPH = "plain steps", "the CUDA graph alone"
WAYS = {  # a CUDA graph, compiled blocks, and mixed precision
    PLAIN: (False, False, False),
    GRAPH: (True, False, False),
    "compile=True": (True, True, False),
    "mixed_precision=True": (True, False, True),
}
CASES = (("ltd", "lite", 64, 2), ("ltd-gc", "paper", 16, 2), ("ltd", "paper", 16, 4), ("ltd", "paper", 1024, 4))
"""A recipe, its preset, the clips in a batch, and how many of the ways are tried."""


def measure(rounds: int) -> list[Row]:
    """By the clock, with drawing the clips. Without such a GPU there are no rows."""
    if not torch.cuda.is_available():
        return []
    data, rows = ml.Dataset.from_bodies([ml.generate(30)]), []
    for name, preset, clips, tried in CASES:
        with ExitStack() as stack:
            jobs = {way: training(stack, data, name, preset, clips, *WAYS[way]) for way in [*WAYS][:tried]}
            times = {way: ms / STEPS for way, ms in in_turns(jobs, rounds, clock=time.perf_counter).items()}
        step = f"A step of `{name}`, `{preset}` size, {clips:,} clips, as a CUDA graph"
        rows.append(compared(step, PLAIN, times[GRAPH], times[PLAIN], faster=True))
        rows += [compared(f"With `{way}`", GRAPH, times[way], times[GRAPH], faster=True) for way in [*WAYS][2:tried]]
    return rows


def training(
    stack: ExitStack, data: ml.Dataset, name: str, preset: str, clips: int, graph: bool, compiled: bool, mixed: bool
) -> Job:
    """Some steps. They have run once, so that all compiling and recording is done."""
    recipe = replace(recipe_for(name, preset), batch_size=clips)
    model = new_model(name, recipe, data).cuda()
    loop = Loop(
        recipe, Clips(data, recipe, model.clip_frames, model.clip_frames, torch.device("cuda")), 0, cuda_graph=graph
    )
    stack.enter_context(faster_blocks(model, mixed, compiled))
    job = partial(loop.stretch, model, loop.step(model, loop.optimiser(model)), range(STEPS), 0, tqdm(disable=True))
    job()
    return job
