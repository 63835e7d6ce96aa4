"""What the tests that go through every kind of model share."""

from dataclasses import replace

import torch

import moml_lite as ml
from moml_lite.training import Clips, recipe_for, trainer

DISTINCT = [
    name
    for name in ml.recipes()
    if name.startswith(("ltd", "room", "alien")) or not name.endswith(("-fc", "-gc", "-fast", "-memory"))
]
"""Every network, and every method. The other recipes pair them in further ways."""


def loop_for(name, data, device, **settings):
    """The loop of this recipe's untrained model, with two clips in a batch."""
    recipe = replace(recipe_for(name), batch_size=2, **settings)
    model = trainer.new_model(name, recipe, data).to(device).train()
    clips = Clips(data, recipe, model.clip_frames, model.shortest_clip, torch.device(device), model.in_room)
    return trainer.Trainer(recipe, clips).loop(model)
